local fs = require("benchbox.fs")
local json = require("benchbox.json")
local run = require("spec.support.run")
local sample = require("spec.support.sample")
local shell = require("spec.support.shell")

local function with_variants(...)
  local variants = {}
  for index, name in ipairs({ ... }) do
    variants[index] = ("{ name = %q }"):format(name)
  end
  local text = 'return { iterations = 1, queries = { { id = "a", sql = "SELECT 1" } }, variants = { %s } }'
  return text:format(table.concat(variants, ", "))
end

local function folder()
  local dir = shell.folder()
  dir:write("q.sql", "SELECT 1;")
  dir:write("a.json", json.encode(sample.bundle()))
  return dir
end

describe("the files of variants", function()
  it("are distinct, however alike their names", function()
    local dir <close> = shell.folder()
    dir:write("s.lua", with_variants("+index", "-index", "Index 2", "no index", "<", ">"))
    assert.equal(0, dir:benchbox({ "s.lua", "-o", "out/r.json" }).status)
    local variants = {}
    for _, name in ipairs(fs.list(dir.path .. "/out")) do
      variants[name] = run.read_bundle(dir.path .. "/out/" .. name).config.variant
    end
    assert.same({
      ["r-index_1.json"] = "+index",
      ["r-index_2_2.json"] = "-index",
      ["r-index_2.json"] = "Index 2",
      ["r-no_index.json"] = "no index",
      ["r-scenario_5.json"] = "<",
      ["r-scenario_6.json"] = ">",
    }, variants)
  end)
end)

describe("a file at the output's path", function()
  for command, path in pairs({
    ["anonymize a.json -o mine.lua"] = "mine.lua",
    ["anonymize a.json -o Makefile"] = "Makefile",
    ["q.sql -o package.json"] = "package.json",
    ["q.sql --vs sqlite -o r.json"] = "r-b.json",
    ["submit a.json -o ."] = "bundle/a.json",
    ["submit a.json -o pack"] = "pack/a.manifest.json",
  }) do
    it("is replaced only if it is empty or ours: " .. command, function()
      local dir <close> = folder()
      for _, content in ipairs({ "return {}", '{"name": "app", "version": "2.2"}', "{ broken", (" "):rep(99) .. "x" }) do
        dir:write(path, content)
        local result = dir:sh('"$BENCHBOX" ' .. command)
        assert.equal(2, result.status, result.stderr)
        assert.matches(path .. " exists and is not", result.stderr, 1, true)
        assert.equal(content, dir:read(path))
      end
      dir:write(path, "")
      for _ = 1, 2 do
        assert.equal(0, dir:sh('"$BENCHBOX" ' .. command).status)
        assert.is_table(json.decode(dir:read(path)))
      end
    end)
  end

  it("is kept by merge, and behind a link", function()
    local dir <close> = folder()
    dir:write("package.json", "{}")
    assert.equal(2, dir:sh('ln -s package.json link.json; "$BENCHBOX" merge a.json -o link.json').status)
    assert.equal("{}", dir:read("package.json"))
  end)
end)

describe("output that cannot be written", function()
  for _, command in ipairs({
    "show a.json --json",
    "show a.json",
    "validate a.json",
    "compare a.json a.json --json",
    "list",
    "--version",
    "--help",
    "run --help",
    "q.sql --dry-run",
    "q.sql",
  }) do
    it("fails " .. command, function()
      local dir <close> = folder()
      assert.equal(0, dir:sh(('"$BENCHBOX" %s'):format(command)).status)
      local result = dir:sh(('"$BENCHBOX" %s >/dev/full'):format(command))
      assert.equal(1, result.status)
      assert.matches("cannot write to standard output", result.stderr)
    end)
  end
end)

describe("a bundle past the limits on other JSON #slow", function()
  it("is read if it has the form that we write", function()
    local dir <close> = shell.folder()
    local text = json.encode(sample.bundle({ ["phases.power_test.counts"] = { "here" } }))
    dir:write("big.json", (text:gsub('"here"', ("1,               "):rep(8000000) .. "1")))
    assert.is_true(fs.stat(dir.path .. "/big.json").size > json.max_bytes)
    assert.equal(0, dir:benchbox({ "validate", "big.json" }).status)
    local refused = dir:sh('{ echo; cat big.json; } >other.json; "$BENCHBOX" validate other.json')
    assert.matches("limit of 128 MiB", refused.stderr)
  end)
end)
