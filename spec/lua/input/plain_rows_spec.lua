local csv_parser = require("benchbox.csv_parser")
local new_converter = require("benchbox.input.csv.rows")
local shell = require("spec.support.shell")

local VALUES = { "", " ", " 1", "1 ", "a b", '5" pipe', "a,b", "é", "\\N", "NULL", "null", "name", "\\x41" }
for value in
  ([[0 -0 00 07 -1 1 +1 12.0 1. .5 0.5 -0.5 -0.0 00.5 1.234 1e5 1.5E-07 0e0 1e999 1e 1x 999999999999999999
  -999999999999999999 9223372036854775807 9223372036854775808 -9223372036854775808 12345678901234567890.5
  1234567890123456789.5 0.1234567890123456789012345678901234567890 true false t f TRUE truer 2024-02-29 2023-02-29 1900-02-29
  2000-02-29 0000-01-01 2024-00-10 2024-13-01 2024-04-31 2024-01-00 2024-1-1 2024-01-31_23:59:59 2024-01-31_24:00:00
  2024-01-31_00:00:60 2024-01-31_01:02:03.250 2024-01-31_01:02:03. 2024-01-31_01:02 2024-01-31_01:02:03Z]]):gmatch(
    "%S+"
  )
do
  VALUES[#VALUES + 1] = value:gsub("_", " ")
end

describe("a row that the parser converts by itself", function()
  it("is what the readers of cells make of it", function()
    local plain = 0
    for _, options in ipairs({
      {},
      { null = false },
      { null = "" },
      { null = "-1" },
      { null = "\\N" },
      { decimal = "," },
    }) do
      for _, kind in ipairs({ "integer", "number", "boolean", "date", "timestamp", "text", "required", "untyped" }) do
        for _, habits in ipairs({ false, true }) do
          local column = {
            name = "v",
            kind = kind ~= "untyped" and kind:gsub("required", "text") or nil,
            required = kind == "required",
          }
          local found = {
            delimiter = ",",
            columns = { column, { name = "w", kind = "text" } },
            quotes_all = habits,
            point_in_doubt = habits,
          }
          local converter = new_converter(found, options)
          converter.width = 2
          local slow <close>, fast = csv_parser.new(",", {}), csv_parser.new(",", {})
          converter:delegate(fast)
          for _, value in ipairs(VALUES) do
            for _, line in ipairs({ value .. ",x\n", '"' .. value:gsub('"', '""') .. '",\n' }) do
              local converted, row = fast:feed(line)[1], slow:feed(line)[1]
              if type(converted) == "string" then
                plain = plain + 1
                assert
                  .message(kind .. ": " .. line)
                  .equal(not converter:is_empty(row) and converter:convert(row), converted)
              end
            end
          end
        end
      end
    end
    assert.is_true(plain > 4000)
  end)
end)

describe("counting the plain rows of a file", function()
  local function count(content, cut, crlf)
    local dir <close>, parser = shell.folder(), csv_parser.new(",", {})
    parser:convert_plain_rows("it")
    local path = dir:write("f.csv", content)
    local before, after =
      parser:count_plain_rows(path, 0, cut, crlf), parser:count_plain_rows(path, cut, #content, crlf)
    return before and after and before + after
  end

  it("counts each once, wherever the file is cut", function()
    for cut = 0, 11 do
      assert.equal(3, count("1,a\n22,\n3,c", cut))
      assert.equal(2, count("1,a\r\n22,b\r\n", cut, true))
    end
    assert.equal(200001, count(("1,ab\n"):rep(1e5) .. "2," .. ("x"):rep(6e5) .. "\n" .. ("1,a\n"):rep(1e5), 7))
  end)

  it("gives up on anything that another reader might take differently", function()
    for _, line in ipairs({
      '1,"a\n2,b"',
      '1, "a"',
      "",
      ",",
      "1,a,",
      "1",
      "1.0,a",
      "1,\xE9",
      "1,\0",
      "1,a\r",
      "1,\xED\xA0\x80",
    }) do
      assert.message(line).is_nil(count(("1,a\n"):rep(7e4) .. line .. "\n1,a\n", 4))
    end
    assert.is_nil(count("1,a\r\n2,b\n", 0, true))
  end)
end)
