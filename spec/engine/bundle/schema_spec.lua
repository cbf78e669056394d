local bundle = require("benchbox.bundle")
local json = require("benchbox.json")
local sample = require("spec.support.sample")
local shell = require("spec.support.shell")

local ABSENT = sample.ABSENT

local function paths(value)
  local found = {}
  for index, problem in ipairs(bundle.validate(value)) do
    found[index] = problem.path
  end
  return found
end

describe("bundle.validate", function()
  local LINK = "environment.client_link"
  local function link(changes) return sample.with(sample.client_link(), changes) end

  it(
    "accepts the sample and the contract's client_link",
    function() assert.same({}, paths(sample.bundle({ [LINK] = link() }))) end
  )

  for expected, changes in pairs({
    ["result_schema_version"] = { result_schema_version = "3.0", version = "3.0" },
    ["version"] = { version = "2.1" },
    ["extra"] = { extra = 1 },
    ["*"] = { ["/home/ann"] = 1 },
    ["run"] = { run = ABSENT },
    ["run.timestamp"] = { ["run.timestamp"] = "yesterday" },
    ["benchmark.scale_factor"] = { ["benchmark.scale_factor"] = "1" },
    ["summary.queries.total"] = { ["summary.queries.total"] = 1.5 },
    ["queries"] = { queries = {} },
    ["queries[0]"] = { ["queries.1"] = json.null },
    ["queries[1].ms"] = { ["queries.2.ms"] = -1 },
    ["queries[1].id"] = { ["queries.2.id"] = 2 },
    ["queries[1].sql"] = { ["queries.2.sql"] = "SELECT 1" },
    ["queries[1].status"] = { ["queries.2.status"] = "OK" },
    ["queries[0].row_count_validation"] = {
      ["queries.1.row_count_validation"] = { status = "PASSED", expected = 5, actual = 4 },
    },
    ["queries[0].row_count_validation.actual"] = {
      ["queries.1.row_count_validation"] = { status = "FAILED", expected = 5, actual = 3 },
    },
    ["tables.orders.rows"] = { tables = { orders = { rows = -1 } } },
    ["environment.platform_runtime.runtime_type"] = { ["environment.platform_runtime.runtime_type"] = "vm" },
    ["platform.cloud.source"] = { ["platform.cloud.source"] = "guessed" },
    [LINK .. ".collection_status"] = { [LINK] = link({ collection_status = ABSENT }) },
    [LINK .. ".client_region"] = { [LINK] = link({ client_region = "<html>" }) },
    [LINK .. ".client_cloud"] = { [LINK] = link({ client_cloud = "acme" }) },
    [LINK .. ".hostname"] = { [LINK] = link({ hostname = "db1" }) },
    [LINK .. ".statement_overhead_ms.min"] = { [LINK] = link({ ["statement_overhead_ms.min"] = 2 }) },
    ["execution.clients[0].client_link.source"] = {
      ["execution.clients"] = { { client_link = link({ source = "x" }) } },
    },
  }) do
    it("points at " .. expected, function() assert.same({ expected }, paths(sample.bundle(changes))) end)
  end

  it("takes new fields and words from a later minor version, but not wrong types", function()
    local later = { version = "2.10", result_schema_version = ABSENT, validation = {}, ["queries.1.request_count"] = 1 }
    assert.same({}, paths(sample.bundle(later)))
    assert.same({ "queries[0].ms" }, paths(sample.with(sample.bundle(later), { ["queries.1.ms"] = "fast" })))
  end)

  it("refuses row counts under a label older than 2.2", function()
    local value = sample.bundle({ version = "2.1", result_schema_version = ABSENT })
    value.queries[1].row_count_validation = { status = "PASSED", expected = 4, actual = 4 }
    assert.same({ "queries[0].row_count_validation" }, paths(value))
  end)
end)

describe("benchbox validate", function()
  it("judges every file, lists every problem and exits 1", function()
    local dir <close> = shell.folder()
    dir:write("all/bad.json", json.encode(sample.bundle({ ["run.id"] = ABSENT, ["queries.1.ms"] = "x" })))
    dir:write("all/cut.json", '{"version": "2.2", ')
    dir:write("all/good.json", json.encode(sample.bundle()))
    local result = dir:benchbox({ "validate", "all", "gone.json" })
    assert.equal(1, result.status)
    assert.equal(
      "all/bad.json: invalid\nall/cut.json: invalid\nall/good.json: valid\ngone.json: invalid\n",
      result.stdout
    )
    for _, line in ipairs({
      "run.id: is required",
      "queries[0].ms: must be a number",
      "cut.json: not valid JSON",
      "No such file",
    }) do
      assert.matches(line, result.stderr, 1, true)
    end
    assert.equal(0, dir:benchbox({ "validate", "all/good.json" }).status)
  end)

  it("does not pass a folder with nothing in it", function()
    local dir <close> = shell.folder()
    assert.equal(1, dir:benchbox({ "validate", "." }).status)
  end)
end)
