local contexts = require("benchbox.run.context")
local frozen = require("benchbox.frozen")
local rows = require("benchbox.util.rows")
local run = require("spec.support.run")
local serialize = require("benchbox.util.serialize")
local shell = require("spec.support.shell")

local function share(value) return contexts.shared_data(frozen.new(value)) end

describe("ctx.data", function()
  it("gives back every kind of plain value, under every kind of key", function()
    local benchbox = require("benchbox")
    local values = { 0, math.mininteger, 2.0, -1 / 0, "", "a\0b", ("x"):rep(100000), true, false, benchbox.null }
    local keys = { 0, -1, 12, 1.5, "", "a", "a\0", "b", "ab", true, false, benchbox.null }
    local keyed = {}
    for index, key in ipairs(keys) do
      keyed[key] = index
    end
    local data = share({ values = values, keyed = keyed, nan = 0 / 0, raw = benchbox.bytes("\0\1") })
    assert.equal(#values, #data.values)
    for index, value in ipairs(values) do
      assert.equal(value, data.values[index])
      assert.equal(math.type(value), math.type(data.values[index]))
    end
    for index, key in ipairs(keys) do
      assert.equal(index, data.keyed[key])
    end
    assert.same(keyed, serialize.decode(serialize.encode(data.keyed)))
    assert.same({ 3, 0 }, { data.keyed[12.0], data.values[1.0] })
    assert.same({}, { data.keyed[1], data.keyed["12"], data.keyed[0 / 0], data.keyed[nil], data.keyed[{}] })
    assert.is_true(data.nan ~= data.nan)
    assert.equal("0001", data.raw:hex())
    assert.same({ 5, "text", false }, { share(5), share("text"), share(false) })
  end)

  it("is a table to Lua's own functions", function()
    local data = share({ "c", "a", "b", extra = {} })
    assert.same({ "table", "c,a,b" }, { type(data), table.concat(data, ",") })
    assert.same({ "c", "a", "b" }, { table.unpack(data) })
    local keys = {}
    for key in pairs(data) do
      keys[#keys + 1] = key
    end
    assert.same({ 1, 2, 3, "extra" }, keys)
    assert.same({ 2, "a" }, { serialize.next(data, 1) })
    assert.is_nil(serialize.next(data.extra))
    assert.has_error(function() serialize.next(data, "absent") end)
    for _, change in ipairs({ table.sort, table.remove, function() data.extra.x = 1 end }) do
      assert.matches("read%-only", tostring(select(2, pcall(change, data))))
    end
  end)

  it("keeps a table's identity while it is held, and finds a table that is a key", function()
    local data = share({ list = { {}, {} }, by_table = { [{ 7 }] = "seven" } })
    local seen = { [data.list[1]] = true }
    collectgarbage()
    assert.same({ true }, { seen[data.list[1]], seen[data.list[2]] })
    local key = serialize.next(data.by_table)
    assert.same({ 7, "seven" }, { key[1], data.by_table[key] })
  end)

  it("knows the columns of rows, in any case", function()
    local list = rows.name({ { 1, false }, { 2, true } }, { "Id", "flag" })
    local data = share({ list = list, one = list[2] })
    assert.same({ 1, 1, false, 2 }, { data.list[1].Id, data.list[1].ID, data.list[1].flag, data.one.id })
    assert.same({ "Id", "flag" }, data.list.columns)
    assert.same({}, { data.list.id, data.one.columns, data.one.absent })
  end)

  it("keeps those columns when a row is deferred, or kept in ctx.state for another round", function()
    local data = share(rows.name({ { 1, "a", 3 }, { 2, "b", 4 } }, { "id", "Name", "id" }))
    local copy = serialize.decode(serialize.encode({ row = data[2], list = data }))
    assert.same({ 2, 2, "b", "a" }, { data[2].id, copy.row.id, copy.row.name, copy.list[1].Name })
    assert.same({ "id", "Name", "id" }, copy.list.columns)
  end)

  it("is a copy, of what `pairs` shows", function()
    local own = { n = 1, inner = share({ 4, x = 5 }) }
    local data = share(own)
    own.n = 2
    assert.same({ 1, 4, 5 }, { data.n, data.inner[1], data.inner.x })
  end)

  it("refuses what is not plain", function()
    local circle = {}
    circle[1] = circle
    assert.error_matches(function() share(circle) end, "holds itself")
    assert.error_matches(function() share({ { [print] = 1 } }) end, "holds a function")
    assert.error_matches(function() share({ io.stdout }) end, "holds a userdata")
  end)

  it("does not fill a state with the rows that it has read", function()
    local list = {}
    for index = 1, 30000 do
      list[index] = { index }
    end
    local data, sum = share(list), 0
    for index = #list, 1, -1 do
      list[index] = nil
    end
    collectgarbage()
    local before_kib = collectgarbage("count")
    for _, row in ipairs(data) do
      sum = sum + row[1]
    end
    collectgarbage()
    assert.equal(30000 * 30001 // 2, sum)
    assert.is_true(collectgarbage("count") - before_kib < before_kib / 2)
  end)

  it("is one copy, however many threads read it #slow #threads", function()
    local dir <close> = shell.folder()
    dir:write(
      "big.lua",
      [[return {
        context = function(db)
          return db:query("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000)"
            .. " SELECT i AS id, 'customer-' || i AS name FROM n")
        end,
        queries = { { id = "q", run = function(_, ctx)
          local id = ctx.random:int(1, 200000)
          assert(#ctx.data == 200000 and ctx.data[id].name == "customer-" .. id)
        end } },
      }]]
    )
    local mebibytes, result =
      run.peak_memory(dir, "big.lua -p sqlite:big.db -o out.json --connections 16 --threads 16 --requests 50000")
    assert.equal(0, result.status, result.stderr)
    assert.equal(50000, run.read_bundle(dir.path .. "/out.json").phases.throughput_test.stages[1].requests)
    assert.is_true(mebibytes < 128 or os.getenv("BENCHBOX_SANITIZE") ~= nil, mebibytes)
  end)
end)
