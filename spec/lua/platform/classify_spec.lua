local run = require("spec.support.run")
local shell = require("spec.support.shell")

local function run_with(classify, arguments)
  local dir <close> = shell.folder()
  dir:write("mine.lua", ('return { api = 1, name = "mine", extends = "sqlite", classify = %s }'):format(classify))
  local scenario = [[return { allow_errors = { "resource" },
    queries = { { id = "good", sql = "SELECT 1" }, { id = "bad", sql = "SELECT * FROM busy" } } }]]
  return run.inside(dir, scenario, { "-p", "mine.lua", table.unpack(arguments or {}) })
end

describe("an adapter's classify", function()
  local BY_MESSAGE = "function(problem) if problem.message:find('busy') then return 'resource' end end"

  it("gives a native connection's errors their class, serially and under load", function()
    assert.equal(0, run_with(BY_MESSAGE).status)
    local result = run_with(BY_MESSAGE, { "--requests", "40", "--connections", "2" })
    assert.same({ 0, "resource" }, { result.status, run.stage(result.bundle).queries[2].failures[1].class })
  end)

  it("leaves the class as it is by giving nil", function()
    local result = run_with("function() end")
    assert.same({ 1, "syntax" }, { result.status, result.bundle.errors[1].type })
  end)

  it("is at fault for a class that does not exist", function()
    local result = run_with("function() return 'odd' end")
    assert.equal(2, result.status)
    assert.matches("'classify' gave the unknown class 'odd'", result.stderr)
  end)
end)
