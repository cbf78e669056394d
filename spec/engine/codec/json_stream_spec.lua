local json = require("benchbox.json")
local json_stream = require("benchbox.json_stream")

local function read(text, path, size, options)
  local elements = {}
  local reader = json_stream.reader(path, function(element) table.insert(elements, element) end, options)
  local counter = json_stream.reader(path, nil, options)
  for at = 1, #text, size or #text + 1 do
    local chunk = text:sub(at, at + (size or #text) - 1)
    assert.equal(counter:feed(chunk), reader:feed(chunk))
  end
  local outcome = table.pack(reader:finish())
  assert.same(outcome, table.pack(counter:finish()))
  return elements, table.unpack(outcome, 1, outcome.n)
end

local function random_value(depth)
  local kind = math.random(depth > 3 and 5 or 7)
  if kind <= 4 then
    return ({ json.null, math.random(2) == 1, math.random(0), math.random() * 10.0 ^ math.random(-30, 30) })[kind]
  end
  local parts = json.array()
  for index = 1, math.random(0, 5) do
    local characters = { '"', "\\", "\n", "\1", "]", "},", "é", "😀", "plain text" }
    parts[index] = kind == 5 and characters[math.random(#characters)] or random_value(depth + 1)
  end
  return kind == 5 and table.concat(parts) or kind == 6 and parts or { rows = parts, result = parts[1] }
end

describe("benchbox.json_stream", function()
  it("agrees with benchbox.json on random documents, however they are cut into chunks", function()
    math.randomseed(7)
    for _ = 1, 300 do
      local rows = json.array()
      for index = 1, math.random(0, 6) do
        rows[index] = random_value(1)
      end
      local whole = { a = random_value(1), result = { rows = rows, z = random_value(1) }, rows = random_value(1) }
      local text = json.encode(whole, { compact = math.random(2) == 1 })
      local elements, document, count = read(text, "result.rows", math.random(1, 40))
      assert.same({ #rows, 0 }, { count, #document.result.rows })
      document.result.rows = json.array(elements)
      assert.equal(json.encode(whole), json.encode(document))
    end
  end)

  it("follows the path through objects only, and through escaped keys", function()
    for text, count in pairs({
      ['{"a":{"b":[1,[2,3],{}]}}'] = 3,
      ['{"\\u0061":{"b":[1]}}'] = 1,
      ['{"a":{"b":[ ]}}'] = 0,
      ['{"a":{"b":null}}'] = 0,
      ['{"a":[{"b":[1]}]}'] = 0,
      ['{"a":[[1]]}'] = 0,
      ['{"a":{"b":{"c":[1]},"bb":[1]},"c":{"b":[1]},"b":[1]}'] = 0,
    }) do
      assert.equal(count, select(3, read(text, "a.b", 1)), text)
    end
    assert.same({ { 1, { 2 } }, {}, 2 }, { read(" [1, [2]] \n", "") })
    assert.same({ {}, 12, 0 }, { read("12", "") })
  end)

  it("keeps numbers exact", function()
    local text = "[9007199254740993,-9223372036854775808,9223372036854775808,0.10,1E+2,-0.0]"
    local exact = read(text, "", 3, { numbers_as_text = true })
    assert.same({ 9007199254740993, math.mininteger, "9223372036854775808", "0.10", "1E+2", "-0.0" }, exact)
    local rounded = read(text, "")
    assert.same(
      { "integer", "float", 2.0 ^ 63, 0.1 },
      { math.type(rounded[1]), math.type(rounded[5]), rounded[3], rounded[4] }
    )
  end)

  it("decodes escapes", function()
    local elements = read([=[["\b\f\n\r\t\/\\\"", "\u0000\u00e9\u20AC\ud83d\ude00", "\ud83dx\ude00"]]=], "", 1)
    assert.same({ '\b\f\n\r\t/\\"', "\0é€😀", "\u{FFFD}x\u{FFFD}" }, elements)
  end)

  it("fails on every proper prefix of a document", function()
    local text = '{"data":[["a\\u0041",-1.5e3,null],[true]],"rows":2}'
    for length = 0, #text - 1 do
      assert.same({ [2] = "the JSON is cut off", [3] = "" }, { select(2, read(text:sub(1, length), "data")) })
    end
  end)

  it("refuses malformed JSON, even in elements that it only counts", function()
    local malformed =
      [=[01 1. .5 - -a 1e 1e+ 1.2.3 1e1e1 +1 nul nulL NaN 'a' "\x" "\u12g4" 1, ,1 [} {] {1:2} {"a"} {"a":} {"a":1,} 1:2 "a""b"]=]
    for element in (malformed .. ' "a\1" 1\0'):gmatch("[^ ]+") do
      local _, document, message = read("[" .. element .. "]", "", 2)
      assert.same({ nil, "the text is not valid JSON" }, { document, message }, element)
    end
    assert.equal("the JSON repeats a key", select(3, read('{"a":[1],"a":[2]}', "a")))
  end)

  it("gives the text that follows or interrupts the document", function()
    assert.same(
      { { 1 }, nil, "text follows the JSON", "Code: 241. No memory" },
      { read("[1]\nCode: 241. No memory", "", 3) }
    )
    assert.same({ { 1 }, nil, "the text is not valid JSON", "Code: 241" }, { read("[1,\nCode: 241", "", 3) })
    assert.equal(64 << 10, #select(4, read("[]" .. ("x"):rep(1 << 20), "", 5000)))
  end)

  it("limits depth and what it holds, but not what it counts", function()
    assert.equal(1, select(3, read(("["):rep(128) .. ("]"):rep(128), "")))
    assert.equal("the JSON is nested too deeply", select(3, read(("["):rep(129), "")))
    local counter, holder, piece = json_stream.reader(""), json_stream.reader("data"), ("x"):rep(1 << 20)
    for _, reader in ipairs({ counter, holder }) do
      reader:feed('["')
      for _ = 1, 65 do
        reader:feed(piece)
      end
      reader:feed('"]')
    end
    assert.same({ {}, 1 }, { counter:finish() })
    assert.matches("too much", (select(2, holder:finish())))
  end)

  it("gives no count once a callback has raised", function()
    local reader = json_stream.reader("", error)
    assert.has_error(function() reader:feed('["stop", 2]') end, "stop")
    assert.error_matches(function() reader:finish() end, "callback has not returned")
  end)
end)
