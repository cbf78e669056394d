local part = require("benchbox.input.script").built_in_part
local datagen = require("benchbox.datagen")
local parameters = part("scenarios/tpch", "parameters")

local random = { int = function(_, low, high) return math.random(low, high) end }

---The sorted values that a parameter takes in many draws.
local function values_of(number, name)
  local seen, values = {}, {}
  for _ = 1, 2500 do
    local drawn = parameters.draw(number, 1, random)[name]
    for _, value in ipairs(type(drawn) == "table" and drawn or { drawn }) do
      if not seen[value] then values[#values + 1] = value end
      seen[value] = true
    end
  end
  table.sort(values)
  return values
end

local function table_text(name)
  local source <close> = datagen.tpch(name, 0.02, { format = "tbl" })
  return (source:next())
end

describe("TPC-H's parameters", function()
  before_each(function() math.randomseed(22) end)
  teardown(datagen.release)

  it("cover the specification's ranges, and no more", function()
    for _, case in ipairs({
      { 1, "delta", 60, 120, 61 },
      { 2, "size", 1, 50, 50 },
      { 3, "date", "1995-03-01", "1995-03-31", 31 },
      { 4, "date", "1993-01-01", "1997-10-01", 58 },
      { 5, "date", "1993-01-01", "1997-01-01", 5 },
      { 6, "discount", 0.02, 0.09, 8 },
      { 6, "quantity", 24, 25, 2 },
      { 10, "date", "1993-02-01", "1995-01-01", 24 },
      { 14, "date", "1993-01-01", "1997-12-01", 60 },
      { 15, "date", "1993-01-01", "1997-10-01", 58 },
      { 16, "sizes", 1, 50, 50 },
      { 18, "quantity", 312, 315, 4 },
      { 19, "quantity1", 1, 10, 10 },
      { 19, "quantity2", 10, 20, 11 },
      { 19, "quantity3", 20, 30, 11 },
      { 22, "codes", 10, 34, 25 },
    }) do
      local values = values_of(case[1], case[2])
      assert.same(case, { case[1], case[2], values[1], values[#values], #values })
    end
  end)

  it("use every word that the data has, and no other", function()
    for _, case in ipairs({
      { 2, "region", "region", 5 },
      { 3, "segment", "customer", 5 },
      { 8, "type", "part", 150 },
      { 9, "color", "part", 92 },
      { 12, "shipmode1", "lineitem", 7 },
      { 17, "brand", "part", 25 },
      { 17, "container", "part", 40 },
      { 21, "nation", "nation", 25 },
    }) do
      local values, text = values_of(case[1], case[2]), table_text(case[3])
      assert.equal(case[4], #values, case[2])
      for _, value in ipairs(values) do
        assert.truthy(text:find("|" .. value .. (case[2] == "color" and " " or "|"), 1, true), value)
      end
    end
  end)

  it("keep the rules between values", function()
    local nations, regions = table_text("nation"), table_text("region")
    for _ = 1, 200 do
      local q7, q8, q12 = parameters.draw(7, 1, random), parameters.draw(8, 1, random), parameters.draw(12, 1, random)
      assert.not_equal(q7.nation1, q7.nation2)
      assert.not_equal(q12.shipmode1, q12.shipmode2)
      assert.equal(nations:match("|" .. q8.nation .. "|(%d)"), regions:match("(%d)|" .. q8.region))
      local codes = parameters.draw(22, 1, random).codes
      table.sort(codes)
      assert.equal(7, #codes)
      assert.is_nil(table.concat(codes, " "):match("(%d%d) %1"))
    end
  end)

  it("scale query 11's fraction, without an exponent", function()
    assert.equal("0.01", parameters.validation(11, 0.01).fraction)
    assert.equal("0.0001", parameters.validation(11, 1).fraction)
    assert.equal("0.0000000033", parameters.draw(11, 30000, random).fraction)
    assert.equal("10", parameters.validation(11, 0.00001).fraction)
  end)

  it("are the caller's to change", function()
    parameters.validation(16, 1).sizes[1] = 0
    parameters.order(0)[1] = 0
    assert.equal(49, parameters.validation(16, 1).sizes[1])
    assert.equal(14, parameters.order(0)[1])
  end)

  it("order all 22 queries differently for 41 streams, then wrap", function()
    assert.equal("14 2 9 20 6 17 18 8 21 13 3 22 16 4 11 15 1 10 19 5 7 12", table.concat(parameters.order(0), " "))
    local seen = {}
    for stream = 0, 40 do
      local order = parameters.order(stream)
      assert.same(order, parameters.order(stream + 41))
      assert.is_nil(seen[table.concat(order, " ")])
      seen[table.concat(order, " ")] = true
      table.sort(order)
      assert.equal("1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22", table.concat(order, " "))
    end
  end)

  it("raise for a query that does not exist", function()
    assert.error_matches(function() parameters.validation(23, 1) end, "no query 23")
  end)
end)
