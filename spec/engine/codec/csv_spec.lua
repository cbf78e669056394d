local csv = require("benchbox.csv")
local null = require("benchbox").null

describe("load CSV", function()
  it("quotes text alone, and leaves NULL empty", function()
    assert.equal(
      '1,-2.5,"a ""b"",\n",,"",true,false,,\n',
      csv.line(1, -2.5, 'a "b",\n', nil, "", true, false, null, nil)
    )
    assert.equal("\n", csv.line(nil))
  end)

  it("is collected into chunks, with a pause after each that is full", function()
    local add, take = csv.collector(8)
    local go_on = coroutine.wrap(function()
      for number = 1, 3 do
        add(number, "a")
      end
      add(("z"):rep(5000))
    end)
    go_on()
    assert.same({ '1,"a"\n2,"a"\n', 2 }, { take() })
    go_on()
    assert.same({ '3,"a"\n' .. csv.line(("z"):rep(5000)), 2 }, { take() })
    assert.is_nil((take()))
  end)

  it("keeps integers exact, and floats short and floats", function()
    assert.equal("-9223372036854775808,9223372036854775807,0\n", csv.line(math.mininteger, math.maxinteger, 0))
    assert.equal("5.0,-0.0,0.1,0.000001,1e-07,19.99\n", csv.line(5.0, -0.0, 0.1, 1e-6, 1e-7, 19.99))
    assert.equal("0.30000000000000004,1e+100,10000000000.0\n", csv.line(0.1 + 0.2, 1e100, 1e10))
  end)

  it("reads back every float exactly", function()
    math.randomseed(1)
    for i = 1, 20000 do
      local value = i % 2 == 0 and ("d"):unpack(("j"):pack(math.random(0)))
        or math.random(-10 ^ 15, 10 ^ 15) // 10 ^ math.random(0, 14) / 10 ^ math.random(0, 8)
      if value - value == 0 then
        local back = csv.rows(csv.line(value))[1][1]
        if back ~= value or math.type(back) ~= "float" then error(("%a came back as %s"):format(value, back)) end
      end
    end
  end)

  it("decodes rows with their types", function()
    local rows = csv.rows('1,"1",,""\n\n"a""\n""",true,"true",2.0')
    assert.same({ { 1, "1", null, "" }, { null }, { 'a"\n"', true, "true", 2.0 } }, rows)
    assert.same({}, csv.rows(""))
  end)

  it("leaves as text a decimal that a float would round", function()
    local exact = { "99999999999999999999", "1234567890123456.78", "1e999" }
    assert.same({ exact }, csv.rows(table.concat(exact, ",") .. "\n"))
  end)

  it("names the column that cannot be loaded", function()
    assert.error_matches(function() csv.line(1, 0 / 0) end, "column 2 is NaN")
    assert.error_matches(function() csv.line(-math.huge) end, "column 1 is infinity")
    assert.error_matches(function() csv.line(1, 2, "a\0b") end, "column 3 holds a NUL byte")
    assert.error_matches(function() csv.line({ 1, 2 }) end, "column 1 is a table")
    assert.error_matches(function() csv.line() end, "at least one value")
  end)
end)
