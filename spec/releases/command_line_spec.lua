local releases = require("spec.releases.releases")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

releases.describe("the command", function(release)
  for line in io.lines(release:path("flags.txt")) do
    local command, flags = line:match("(%S+) (.*)")

    it(command .. " keeps its flags", function()
      local dir <close> = shell.folder()
      local help = shell.succeeded(dir:benchbox({ command, "--help" })).stdout:gsub("\nExamples:.*", "")
      local offered = {}
      for flag in help:gmatch("%f[%w-]%-[%w-]+") do
        offered[flag] = true
      end
      for flag in flags:gmatch("%S+") do
        assert.is_true(offered[flag], flag)
      end
    end)
  end

  it("gives its version", function()
    local dir <close> = shell.folder()
    assert.matches("^benchbox %d+%.%d+%.%d+", shell.succeeded(dir:benchbox({ "--version" })).stdout)
  end)

  it("generates TPC-H's files", function()
    local dir <close> = shell.folder()
    shell.succeeded(dir:benchbox({ "generate", "tpch", "--scale", "0.001", "--threads", "1", "-o", "data" }))
    assert.matches("^0|AFRICA|", dir:read("data/region.tbl"))
  end)
end)

releases.describe_one("0.1.0", "the exit status", function(release)
  local FILES = {
    ["wrong.lua"] = [[return { queries = { { id = "q", sql = "SELECT 1", expect = { value = 2 } } } }]],
    ["failing.lua"] = [[return { queries = { { id = "q", sql = "SELECT * FROM absent" } } }]],
    ["faulty.lua"] = [[return { querys = {} }]],
    ["limited.lua"] = [[return { queries = { { id = "q", sql = "SELECT 1" } }, thresholds = { q = { max_ms = 1e-9 } } }]],
    ["invalid.json"] = "{}",
  }

  for _, case in ipairs({
    { 0, "a good run", "run ping.lua" },
    { 1, "a wrong answer", "wrong.lua" },
    { 1, "a failed query", "failing.lua" },
    { 1, "no connection", "ping.lua -p sqlite:absent/folder.db" },
    { 1, "a run that is cut short", "ping.lua --duration 1m --max-time 200ms" },
    { 1, "an invalid file", "validate invalid.json" },
    { 1, "runs that are not comparable", "compare bundles/public.json bundles/tpch.json" },
    { 2, "an unknown flag", "ping.lua --no-such-flag" },
    { 2, "a faulty scenario", "faulty.lua" },
    { 2, "an output that is not JSON", "ping.lua -o orders.csv" },
    { 3, "a missed threshold", "limited.lua" },
  }) do
    local status, situation, arguments = table.unpack(case)

    it(("is %d for %s"):format(status, situation), function()
      local dir <close> = release:home()
      for name, text in pairs(FILES) do
        dir:write(name, text)
      end
      local result = dir:sh('"$BENCHBOX" ' .. arguments)
      assert.equal(status, result.status, result.stderr)
    end)
  end

  it("is 3 when the regression gate misses a query", function()
    local dir <close> = release:home()
    shell.succeeded(dir:benchbox({ "orders.lua", "--queries", "total", "-o", "fewer.json" }))
    local result = dir:benchbox({ "compare", "bundles/public.json", "fewer.json", "--fail-on-regression", "10%" })
    assert.equal(3, result.status, result.stderr)
  end)

  for signal, number in pairs({ HUP = 1, INT = 2, TERM = 15 }) do
    it(("is %d after SIG%s, with a bundle"):format(128 + number, signal), function()
      local job <close> = run.start([[return { queries = { { id = "q", run = function()
        print("waiting")
        assert(require("benchbox.clock").sleep(60))
      end } } }]])
      job:await("waiting")
      job:signal(signal)
      local result = job:finish()
      assert.equal(128 + number, result.status, result.output)
      assert.is_table(result.bundle)
    end)
  end
end)
