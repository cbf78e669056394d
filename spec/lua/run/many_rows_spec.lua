local gate = require("benchbox.bundle")
local json = require("benchbox.json")
local reader = require("benchbox.result.read")
local records = require("benchbox.util.records")
local run = require("spec.support.run")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

describe("a serial run's rows, as records", function()
  local frame

  lazy_setup(function() frame = run.passing([[return { queries = { { id = "q", sql = "SELECT 1" } } }]]) end)

  ---The same bundle twice: with plain rows, and with records.
  local function both(change)
    local plain, packed = json.array(), records.new("iter", "ms")
    for index = 1, 1100 do
      local id = index % 2 == 0 and "q" or "postgres://me:hunter2hunter2@db.example.com/x"
      local row = { id = id, iter = (index + 1) // 2, stream = 0, run_type = "measurement", status = "FAILED" }
      if index % 7 > 0 then
        row.status, row.ms, row.rows = "SUCCESS", index == 900 and change or index / 8, index % 3
      end
      plain[index] = row
      records.add(packed, tables.merge(row), id .. tostring(row.rows))
    end
    return tables.merge(frame, { queries = plain }), tables.merge(frame, { queries = packed })
  end

  for _, private in ipairs({ false, true }) do
    it(("are written and read as plain rows are, %s"):format(private and "in private" or "in public"), function()
      local dir <close> = shell.folder()
      local plain, packed = both()
      local from_plain = reader.normalize(assert(gate.write(plain, dir.path .. "/a.json", { private = private })))
      local from_packed = reader.normalize(assert(gate.write(packed, dir.path .. "/b.json", { private = private })))
      assert.equal(dir:read("a.json"), dir:read("b.json"))
      assert.not_matches("hunter2", dir:read("b.json"))
      assert.is_true(records.is(from_packed.queries))
      assert.equal(json.encode(from_plain.document), json.encode(from_packed.document))
      assert.equal(json.encode(from_plain.stages), json.encode(from_packed.stages))
    end)
  end

  it("are each validated, not only the first of a kind", function()
    local dir <close> = shell.folder()
    for _, ms in ipairs({ -1.0, 1e15, 0 / 0 }) do
      local written, message = gate.write(select(2, both(ms)), dir.path .. "/a.json", { copy = true })
      assert.is_nil(written)
      assert.matches("queries[899].ms", message, 1, true)
    end
  end)

  it("take under 64 MiB for 100,000 iterations, and none is left out #slow", function()
    local dir <close> = shell.folder()
    dir:write("one.lua", [[return { queries = { { id = "q", sql = "SELECT 1" } } }]])
    local mebibytes, result = run.peak_memory(dir, "one.lua -p sqlite -o out.json --iterations 100000")
    assert.equal(0, result.status, result.stderr)
    assert.is_true(mebibytes < 64 or os.getenv("BENCHBOX_SANITIZE") ~= nil, mebibytes)
    local count = 0
    for iteration in dir:read("out.json"):gmatch('"iter": (%d+)') do
      if tonumber(iteration) == count then count = count + 1 end
    end
    assert.equal(100001, count)
  end)
end)
