local json = require("benchbox.json")

local function compact(value) return json.encode(value, { compact = true }) end

describe("json.encode", function()
  it("writes the canonical form", function()
    local text = json.encode({ b = { 1, 2.0, json.null }, a = {}, ["é"] = 'é/"\\\n\1\127', Z = json.array() })
    assert.equal(
      '{\n  "Z": [],\n  "a": {},\n  "b": [\n    1,\n    2.0,\n    null\n  ],\n  "é": "é/\\"\\\\\\n\\u0001\127"\n}\n',
      text
    )
  end)

  it("writes floats with the fewest digits, as Python does", function()
    local texts = "0.0 -0.0 0.1 100.0 0.0001 1e-05 1.5e-07 1000000000000000.0 1e+16 1.2345e+20 0.30000000000000004 "
      .. "5e-324 1.7976931348623157e+308 2.2250738585072014e-308 5.684341886080802e-14 -12.25 1e+23"
    for text in texts:gmatch("%S+") do
      assert.equal(text, compact(tonumber(text)))
    end
  end)

  it("writes rounded figures, and integers of every length, as C does", function()
    math.randomseed(2)
    for _ = 1, 5000 do
      local whole = math.random(0) >> math.random(0, 63)
      assert(compact(whole) == ("%d"):format(whole), whole)
      local text = ("%d.%06d"):format(math.random(0, 999999999) >> math.random(0, 30), math.random(100, 999999))
      text = text:sub(1, -math.random(1, 3)):gsub("(%..-%d)0*$", "%1")
      assert(compact(tonumber(text)) == text, text)
    end
  end)

  it("round-trips random floats and extreme integers", function()
    math.randomseed(1)
    for _ = 1, 5000 do
      local value = string.unpack("d", string.pack("j", math.random(0)))
      if value - value == 0 and json.decode(compact(value)) ~= value then error(("%a"):format(value)) end
    end
    assert.same({ math.mininteger, math.maxinteger }, json.decode(compact({ math.mininteger, math.maxinteger })))
  end)

  it(
    "replaces what is not UTF-8",
    function()
      assert.equal(
        '{"\u{FFFD}":"a\u{FFFD}\u{FFFD}\u{FFFD}😀\u{FFFD}"}',
        compact({ ["\255"] = "a\237\160\128😀\195" })
      )
    end
  )

  it("loses no member of a table with holes or mixed keys", function()
    assert.equal('{"1":1,"3":3}', compact({ 1, nil, 3 }))
    assert.equal('{"1":1,"a":2}', compact({ 1, a = 2 }))
    assert.equal("[1,null,3]", compact(json.array({ 1, nil, 3 })))
  end)

  it("names the place of a value that JSON cannot hold", function()
    local cycle = {}
    cycle.left, cycle.right = cycle, cycle
    assert.error_matches(function() json.encode({ a = { 1, 0 / 0 } }) end, "a[1]: JSON cannot hold NaN", 1, true)
    assert.error_matches(function() json.encode({ f = print }) end, "f: JSON cannot hold a function")
    assert.error_matches(function() json.encode(cycle) end, "contains itself")
    assert.error_matches(function() json.encode({ [true] = 1 }) end, "a key")
  end)
end)

describe("json.decode", function()
  it("keeps integers, floats, empty containers and nulls apart", function()
    local text = '[5,5.0,[],{},null,false,"\\u0000"]'
    assert.equal(text, compact(json.decode(text)))
    assert.is_true(json.is_array(json.decode("[]")))
    assert.is_false(json.is_array(json.decode("{}")))
  end)

  it("reads decimals exactly", function()
    math.randomseed(2)
    for _ = 1, 5000 do
      local text = ("%d.%0" .. math.random(9) .. "d"):format(
        math.random(0, 10 ^ math.random(9) // 1),
        math.random(0, 99999)
      )
      if json.decode(text) ~= tonumber(text) then error(text) end
    end
  end)

  it("refuses what is nearly JSON", function()
    for text in
      ([[01 1. .5 1.2.3 +1 1e NaN tru [1,] [1}  {"a":1,} {"a"1} {a:1} "a "\x" "\ [1]x {"a\":1}]]):gmatch("%S+")
    do
      assert.is_nil(json.decode(text), text)
    end
    assert.is_nil(json.decode('"\t"'))
    assert.is_nil(json.decode('"\255"'))
  end)

  it("says where the text is broken without quoting it", function()
    local value, message = json.decode('{\n"password": hunter}')
    assert.is_nil(value)
    assert.matches("line 2", message)
    assert.not_matches("hunter", message)
    assert.matches("duplicate", select(2, json.decode('{"a":1,"a":2}')))
  end)

  it("refuses what is past its limits", function()
    assert.is_table(json.decode(("["):rep(64) .. '"[[["' .. ("]"):rep(64)))
    assert.matches("limit of 64 levels", select(2, json.decode(("["):rep(65) .. ("]"):rep(65))))
    assert.matches("limit of 8000000", select(2, json.decode("[" .. ("0,"):rep(8000000) .. "0]")))
    assert.matches("limit of 128 MiB", select(2, json.decode((" "):rep(1024):rep(json.max_bytes // 1024 + 1))))
  end)
end)
