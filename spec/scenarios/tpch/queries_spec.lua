local part = require("benchbox.input.script").built_in_part
local answer_files = require("spec.scenarios.tpch.answer_files")
local answers = part("scenarios/tpch", "answers")
local datagen = require("benchbox.datagen")
local parameters = part("scenarios/tpch", "parameters")
local postgres = require("spec.support.postgres")
local queries = part("scenarios/tpch", "queries")
local schema = part("scenarios/tpch", "schema")
local shell = require("spec.support.shell")

local random = { int = function(_, low, high) return math.random(low, high) end }
local dialect = {
  table = function(name) return "bench." .. name end,
  date = function(iso) return "date '" .. iso .. "'" end,
  year = function(expression) return "extract(year from " .. expression .. ")" end,
}
local widening = setmetatable({ wide = function(e) return "cast(" .. e .. " as float8)" end }, { __index = dialect })

describe("TPC-H's query texts", function()
  it("have dates and bounds worked out", function()
    local function contains(number, values, text) assert.matches(text, queries.sql(number, values, dialect), 1, true) end
    contains(1, { delta = 90 }, "l_shipdate <= date '1998-09-02'")
    contains(4, { date = "1997-10-01" }, "o_orderdate < date '1998-01-01'")
    contains(14, { date = "1995-11-01" }, "l_shipdate < date '1995-12-01'")
    contains(6, { date = "1994-01-01", discount = 0.06, quantity = 24 }, "between 0.05 and 0.07")
  end)

  it("keep to what every platform accepts", function()
    for number = 1, 22 do
      local sql = queries.sql(number, parameters.validation(number, 1), dialect)
      for _, unwanted in ipairs({ "[;?@{}]", "interval", "substr%(", "substring%([^)]* from ", "create view" }) do
        assert.not_matches(unwanted, sql)
      end
    end
  end)

  it("take a table's name as it is given", function()
    local odd = setmetatable({ table = function(name) return '"%1 @part {date}".' .. name end }, { __index = dialect })
    assert.matches('from "%1 @part {date}".lineitem\n', queries.sql(6, parameters.validation(6, 1), odd), 1, true)
  end)

  it("raise for a missing parameter or query", function()
    assert.error_matches(function() queries.sql(9, {}, dialect) end, "needs the parameter 'color'")
    assert.error_matches(function() queries.sql(0, {}, dialect) end, "no query 0")
  end)
end)

describe("TPC-H's schema, data and queries together #postgres", function()
  local db

  setup(function()
    db = postgres.database()
    local dir <close> = shell.folder()
    local script = { "create schema bench; set search_path = bench;" }
    for _, definition in ipairs(schema) do
      local name, columns = definition.name, {}
      local source <close> = datagen.tpch(name, 0.01)
      assert(source:save(dir.path .. "/" .. name))
      for index, column in ipairs(definition.columns) do
        columns[index] = ("%s %s not null"):format(column.name, column.type)
      end
      script[#script + 1] = ("create table %s (%s);"):format(name, table.concat(columns, ", "))
      script[#script + 1] = ("\\copy %s from '%s/%s' csv"):format(name, dir.path, name)
      script[#script + 1] = ("alter table %s add primary key (%s);"):format(name, table.concat(definition.key, ", "))
      for _, index in ipairs(definition.indexes) do
        script[#script + 1] = ("create index on %s (%s);"):format(name, table.concat(index, ", "))
      end
      script[#script + 1] = ("analyze %s;"):format(name)
    end
    db:psql(table.concat(script, "\n"))
  end)

  teardown(function()
    datagen.release()
    db:close()
  end)

  local function run_all(values_for, sql_dialect)
    local script, results = { "\\pset format csv", "\\pset null NULL" }, {}
    for number = 1, 22 do
      script[#script + 1] = "\\echo next\n" .. queries.sql(number, values_for(number, 0.01, random), sql_dialect) .. ";"
    end
    for line in db:psql(table.concat(script, "\n")):gmatch("[^\n]+") do
      table.insert(line == "next" and results or results[#results], line == "next" and {} or answer_files.parse(line))
    end
    return results
  end

  it("give the known answers, with decimals widened or not", function()
    for _, sql_dialect in ipairs({ dialect, widening }) do
      local results = run_all(parameters.validation, sql_dialect)
      for number = 1, 22 do
        assert.same({ number, true }, { number, answers.expectation(number, 0.01).check(results[number]) })
      end
    end
  end)

  it("run with drawn parameters", function()
    math.randomseed(1)
    local results = run_all(parameters.draw, dialect)
    assert.equal(22, #results)
    assert.equal(7, #results[22])
    assert.is_false(answers.expectation(6, 0.01).check(results[6]))
  end)
end)
