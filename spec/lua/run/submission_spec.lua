local json = require("benchbox.json")
local run = require("spec.support.run")
local sample = require("spec.support.sample")
local shell = require("spec.support.shell")

local NAMED = [[return { name = %q, setup = function() print("loading") end,
  queries = { { id = "1", sql = "SELECT 1", %s } } }]]
local CHECKED = "expect = { rows = 1 }"

describe("the note that a scale cannot be submitted", function()
  it("is one line before set-up, for the scales that the gate refuses", function()
    local dir <close> = shell.folder()
    for scale, is_refused in pairs({ ["0.999"] = true, ["1"] = false }) do
      local result = run.inside(dir, NAMED:format("tpch", CHECKED), { "--scale", scale })
      local note = "note: tpch at scale 0.999 cannot be submitted: that takes --scale 1 or more\n"
      assert.same({ 0, (is_refused and note or "") .. "loading\n" }, { result.status, result.stderr })
      assert.equal(is_refused, dir:benchbox({ "submit", "out.json" }).stderr:find("scale of 1 or more") ~= nil)
    end
  end)

  it("says that a scale has no answers, until they are given", function()
    local dir <close> = shell.folder()
    local result = run.inside(dir, NAMED:format("tpch", ""), { "--scale", "10", "--save-answers", "saved" })
    assert.matches("^note: tpch at scale 10 cannot be submitted: [^\n]*%-%-answers[^\n]*\nloading", result.stderr)
    assert.equal("not_validated", result.bundle.summary.validation)
    result = run.inside(dir, NAMED:format("tpch", ""), { "--scale", "10", "--answers", "saved" })
    assert.same({ "loading\n", "passed" }, { result.stderr, result.bundle.summary.validation })
  end)

  it("spares runs that nobody would submit", function()
    local dir <close> = shell.folder()
    dir:write("tpch.lua", NAMED:format("tpch", CHECKED))
    dir:write("mine.lua", NAMED:format("mine", ""))
    for _, words in ipairs({
      "mine.lua",
      "tpch.lua --queries 1",
      "tpch.lua --phases setup",
      "tpch.lua --dry-run",
      "tpch.lua --vs sqlite",
      "tpch.lua --sweep connections=1,2 --requests 4",
    }) do
      local result = dir:sh('"$BENCHBOX" ' .. words .. " --scale 0.1")
      assert.equal(0, result.status, result.stderr)
      assert.not_matches("submitted", result.stderr)
    end
  end)
end)

describe("a small scale that its bundle does not own up to", function()
  it("is refused with --strict", function()
    local dir <close> = shell.folder()
    dir:write("b.json", json.encode(sample.bundle({ ["benchmark.scale_factor"] = 0.5 })))
    assert.equal(0, dir:benchbox({ "submit", "b.json" }).status)
    local result = dir:benchbox({ "submit", "b.json", "--strict" })
    assert.equal(1, result.status)
    assert.matches("error: b.json: benchmark.scale_factor: must be 1 or more", result.stderr, 1, true)
  end)
end)
