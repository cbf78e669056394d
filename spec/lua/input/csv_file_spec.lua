local csv_file = require("benchbox.input.csv")
local saved = require("spec.lua.input.saved")
local shell = require("spec.support.shell")

local function columns(description)
  local list = {}
  for name, kind, mark in description:gmatch("([^%s:]+):?(%a*)(!?)") do
    list[#list + 1] = { name = name, kind = kind ~= "" and kind or nil, required = mark == "!" }
  end
  return list
end

local ORDERS = "order_id:integer note:text total:number"
local LOADED = 'order_id,note,total\n1,"café",1.5\n2,,20\n'

---The column names and the load CSV, or the message.
local function load(content, options, description)
  local dir <close> = shell.folder()
  local _, result = pcall(function()
    local source, message = csv_file.open(dir:write("f.csv", content), columns(description or ORDERS), options)
    if not source then return message end
    local chunks = { table.concat(source.columns, ",") .. "\n" }
    for chunk in source.next do
      chunks[#chunks + 1] = chunk
    end
    return table.concat(chunks) .. (select(2, next(source.warnings)) or "")
  end)
  return (result:gsub("^" .. dir.path:gsub("%p", "%%%0") .. "/f.csv:", ""))
end

local function says(expected, ...) assert.matches(expected, load(...), 1, true) end

local function value(kind, cell, options)
  local result = load('id,v\n1,"' .. cell .. '"\n', options, "id:integer v:" .. kind)
  return result:match('^id,v\n1,"?(.-)"?\n$') or result
end

describe("a CSV file", function()
  for name, save in pairs(saved) do
    it("loads the same when saved as " .. name, function()
      local content = 'order_id,note,total\n1,"é,\n""b""",2\n'
      assert.equal(content, load(save(content)))
    end)
  end

  for form, content in pairs({
    ["semicolons"] = "order_id;note;total\n1;café;1.5\n2;;20",
    ["tabs"] = "order_id\tnote\ttotal\n1\tcafé\t1.5\n2\t\t20\n",
    ["pipes that also end each row"] = "1|café|1.5|\n2||20|\n",
    ["a sep= line"] = "sep=:\norder_id:note:total\n1:café:1.5\n2::20\n",
    ["a header in other case and spacing"] = " Order ID ,NOTE,Total\n1,café,1.5\n2,,20\n",
    ["no header"] = "1,café,1.5\n2,,20\n",
    ["empty lines"] = "\norder_id,note,total\n\n1,café,1.5\n  \n2,,20\n\n",
    ["spaces after the commas, but for a quoted value"] = 'order_id, note, total\n1,"café",1.5\n2, , 20\n',
    ["a title"] = "Total\nOrders; 2024,,\nBy:,me,today\n\norder_id,note,total\n1,café,1.5\n2,,20\n",
    ["spaces after the commas"] = 'order_id, note, total\n1, "café", 1.5\n2, , 20\n',
    ["empty columns at the sides"] = ",order_id,note,total,,\n,1,café,1.5,,\n,2,,20,,\n",
    ["quoted numbers"] = '"order_id","note","total"\n"1","café","1.5"\n"2",,"20"\n',
  }) do
    it("loads the same with " .. form, function() assert.equal(LOADED, load(content)) end)
  end

  it("may have some of the columns, in any order, or no rows", function()
    assert.equal("total,order_id\n1.5,1\n", load("total,order_id\n1.5,1"))
    assert.equal("order_id,note,total\n", load("order_id,note,total"))
    assert.equal('a_b,ab\n1,"007"\n', load("a_b,ab\n1,007", nil, "ab a_b"))
  end)

  it("keeps text as it is", function()
    assert.equal('note,total\n" 5"" pipe ",\n"",1\n"007",2\n', load('note,total\n 5" pipe ,""\n"",1\n007,2'))
    assert.equal('order_id,note,total\n1,"a",2\n2,"total",3\n', load("1,a,2\n2,total,3"))
  end)

  it("asks whether a doubtful row is a header", function()
    says("1: this row names none of the table's columns", "a,b,c\n1,café,1.5")
    says("header = false", "x,y\n", nil, "a:text b:text")
    assert.equal('a,b\n"x","y"\n', load("x,y\n", { header = false }, "a:text b:text"))
    says("1: this row could be data, but line 2 could be a header", "x\nname\ny", nil, "name:text")
    says("1: the table has no column 'totl'; did you mean 'total'?", "order_id,note,totl\n1,a,2")
    for _, header in ipairs({ "a,b,c", "id,note,sum" }) do
      assert.equal(LOADED, load(header .. "\n1,café,1.5\n2,,20", { header = true }))
    end
    says("no column 'id'", "total,note,id\n1,a,2", { header = true })
    says("names the column total twice", "total,Total\n1,2")
  end)

  it("asks for the delimiter when two would do", function()
    says('1: the delimiter is ambiguous; set delimiter = "," or ";"', "1;a,b;2,5")
    assert.equal('order_id,note,total\n1,"a,b",2.5\n', load("1;a,b;2,5", { delimiter = ";", decimal = "," }))
  end)

  it("asks what a NULL marker means", function()
    says([[2: 'NULL' in the column note is ambiguous; set null = "NULL"]], "note,total\nNULL,1")
    assert.equal('note,total\n"NULL",\n', load("note,total\nNULL,", { null = false }))
    local all_quoted = '"note","total"\n"","1"'
    says([[set null = "" if it means NULL, or null = false]], all_quoted)
    assert.equal("note,total\n,1\n", load(all_quoted, { null = "" }))
    assert.equal('note,total\n"",1\n', load(all_quoted, { null = false }))
    says([[set null = "N/A"]], "note,total\na,N/A")
    assert.equal('note,total\n,\n"\\N",\n', load('note,total\n\\N,\\N\n"\\N","\\N"', { null = "\\N" }))
    assert.equal('note,total\n"NULL",\n,\n', load("note,total\nNULL,\n-1,-1", { null = "-1" }))
  end)

  it("names the line of a broken row", function()
    local start = 'order_id,note,total\n1,"a\nb",2\n\n'
    says("5: this row has 4 values, not 3; a value that holds", start .. "2,Smith, John,\n")
    says("5: this row has 2 values, not 3", start .. "2,a\n")
    says("5: a quote in this row is never closed", start .. '2,"a,3\n3,b,4\n')
    says("5: text follows a closing quote", start .. '2,"a,3\n3,"b",4\n')
    says("5: this row repeats the header", start .. start)
    says("2: value 1, '0', belongs to no column", ",note\n0,a")
    says("1: no header names the table's columns, and this row fills 2 of them, not 3", "1;2")
    says("the CSV file is empty", "\n")
    says("200005: the CSV file is not UTF-8", start .. ("1,a,2\n"):rep(2e5) .. "1,\xE9,2")
  end)

  it("says that it leaves out rows with no value", function()
    local result = load('order_id,note,total\n1,café,1.5\n,,\n"","",""\n2,,20\n')
    assert.equal(LOADED, result:sub(1, #LOADED))
    assert.matches("f.csv:3: this row has no value", result)
  end)

  it("drops the spaces of a file typed as a, b whatever one row does", function()
    local two = "id:integer name:text"
    assert.equal('id,name\n1,"Lois"\n3,"Clark, Kent"\n', load('1, Lois\n3,"Clark, Kent"', nil, two))
    assert.equal('id,name\n1,"Lois"\n3,"Clark"\n', load("id, name\n1, Lois\n3,Clark", nil, two))
    assert.equal('id,name\n1," Lois"\n', load('"id","name"\n1, Lois', nil, two))
  end)

  it("does not let stray quotes join rows unremarked", function()
    local two, content = "id:integer title:text", '1\t"Cheap flights\n2\tWeather\n3\tMonitor 27"\n4\tNews\n'
    for _, delimiter in ipairs({ "\t", "|" }) do
      says("1: a quote here joins several lines", (content:gsub("\t", delimiter)), nil, two)
    end
    says("f.csv:1: a quote here joins several lines", (content:gsub("\t", ",")), nil, two)
    local four = 'id,title\n1,"""Cheap flights"\n2,"Weather"\n3,"Monitor 27"""\n4,"News"\n'
    assert.equal(four, load(content, { quote = false }, two))
    says('1,"Cheap flights\n2\tWeather\n3\tMonitor 27"\n4,"News"', content, { quote = '"' }, two)
    assert.equal('id,title\n1,"a\nb\tc"\n', load('1\t"a\nb\tc"', nil, two))
  end)

  it("takes another quote, and an escape", function()
    local two = "id:integer v:text"
    assert.equal('id,v\n1,"it\'s, ""a""\nb"\n2,"""x"\n', load([[1,'it''s, "a"]] .. "\nb'\n2,\"x", { quote = "'" }, two))
    local escaped = [[1,"a \"b\", \\"]] .. "\n" .. [[2,"c\d"]] .. "\n" .. [[3,e\]] .. "\n4,\n"
    assert.equal('id,v\n1,"a ""b"", \\"\n2,"c\\d"\n3,"e\\"\n4,\n', load(escaped, { escape = "\\" }, two))
    says("2: a quote in this row is never closed", '1,a\n2,"b\\"\n', { escape = "\\" }, two)
    says('set format = "text"', "", { escape = "\\", quote = false })
  end)

  it("gives empty text to a column that takes no NULL", function()
    local three = "id:integer a:text! b:text"
    assert.equal('id,a,b\n1,"",\n', load("1,,", nil, three))
    assert.equal("id,a,b\n1,,\n", load("1,,", { null = "" }, three))
    assert.equal("id,a,b\n1,,\n", load("1,NULL,", { null = "NULL" }, three))
  end)

  it("is read in the encoding that is named", function()
    assert.equal(LOADED, load("1,caf\xE9,1.5\n2,,20", { encoding = "windows-1252" }))
    assert.equal(LOADED, load("\u{FEFF}1,café,1.5\n2,,20", { encoding = "latin1" }))
    assert.equal(
      "v\n" .. ('"表"\n'):rep(30000),
      load(("\x95\x5C\n"):rep(30000), { encoding = "cp932", header = false }, "v:text")
    )
    says("2: the CSV file is not valid windows-1252", "1,a,2\n2,\x81,3", { encoding = "windows-1252" })
    says("iconv cannot read klingon", "1,a,2", { encoding = "klingon" })
    says('encoding = "windows-1252"', "1,caf\xE9,1.5")
  end)

  it("may be in COPY's text form", function()
    local text, two = { format = "text" }, "id:integer v:text"
    for line, field in pairs({
      ['"a'] = '"""a"',
      [""] = '""',
      ["NULL"] = '"NULL"',
      [" a"] = '" a"',
      ["\\N"] = "",
      ["\\\\N"] = '"\\N"',
      ["a\\tb\\nc\\r\\\\\\'"] = '"a\tb\nc\r\\\'"',
      ["a\\\tb\\\nc"] = '"a\tb\nc"',
      ["\\303\\251\\x41\\xg"] = '"éAxg"',
    }) do
      assert.equal("id,v\n1," .. field .. "\n", load("1\t" .. line .. "\n\\.\n", text, two))
    end
    assert.equal('v\n""\n\n"v"\n', load("\n\\N\nv\n", text, "v:text"))
    local piped = { format = "text", delimiter = "|", null = "", header = true }
    assert.equal('v,id\n,1\n"N",2\n', load("v|id\n|1\n\\N|2", piped, two))
    says("3: 'x' in the column id", "1\ta\\nb\n2\tc\nx\td", text, two)
    says("1: an escape in this row gives a NUL byte", "1\t\\0", text, two)
    says("1: this row ends with a backslash", "1\ta\\", text, two)
  end)

  it("has limits on a row", function()
    says("2: this row is larger than the limit of 16 MiB", 'note\n"' .. ("x"):rep(17 << 20))
    says("2: this row has more than the limit of 20000 values", "note\n" .. (","):rep(30000) .. "\na")
  end)

  it("is read in bounded memory", function()
    local dir <close> = shell.folder()
    local row = '1,"' .. ("x"):rep(500) .. '\n",2\n'
    local source = assert(csv_file.open(dir:write("f.csv", row:rep(20000)), columns(ORDERS)))
    collectgarbage()
    local before_kib, bytes = collectgarbage("count"), 0
    for chunk in source.next do
      bytes = bytes + #chunk
      assert.is_true(#chunk < 100000)
    end
    collectgarbage()
    assert.equal(#row * 20000, bytes)
    assert.is_true(collectgarbage("count") - before_kib < 1024)
  end)

  it("checks its options", function()
    says("unknown CSV option 'sep'; did you mean 'delimiter'?", "", { sep = ";" })
    says("did you mean 'header'?", "", { headers = true })
    says('date_order must be "dmy" or "mdy"', "", { date_order = "DD/MM" })
  end)
end)

describe("a value in a CSV file", function()
  it("is brought to one form", function()
    for _, case in ipairs({
      { "integer", " +007 ", "7" },
      { "integer", "12.0", "12" },
      { "integer", "-9223372036854775807", "-9223372036854775807" },
      { "integer", "1.000", "1000", { decimal = "," } },
      { "number", "\u{2212}.5E-3", "-0.5E-3" },
      { "number", "12345678901234567890.123456789", "12345678901234567890.123456789" },
      { "number", "1\u{202F}234'567.50", "1234567.50" },
      { "number", "1.234.567,5", "1234567.5", { decimal = "," } },
      { "number", "12,34,567.5", "1234567.5", { decimal = "." } },
      { "boolean", "YES", "true" },
      { "boolean", "0", "false" },
      { "date", "2024/2/29", "2024-02-29" },
      { "date", "20240131", "2024-01-31" },
      { "date", "31.01.2024 00:00", "2024-01-31" },
      { "date", "Sept 2, 2024", "2024-09-02" },
      { "date", "02-OCT-2024", "2024-10-02" },
      { "date", "01/02/2024", "2024-02-01", { date_order = "dmy" } },
      { "timestamp", "1/2/2024 12:05 am", "2024-01-02 00:05:00", { date_order = "mdy" } },
      { "timestamp", "2024-01-31T13:45:07.123456Z", "2024-01-31 13:45:07.123456+00:00" },
      { "timestamp", "2024-01-31 1:45:07 PM -0530", "2024-01-31 13:45:07-05:30" },
      { "timestamp", "2024-01-31", "2024-01-31 00:00:00" },
    }) do
      assert.equal(case[3], value(case[1], case[2], case[4]))
    end
  end)

  it("stops the load, with its line and the fix, when it is in doubt or wrong", function()
    for _, case in ipairs({
      { "number", "1,5", 'is ambiguous; set decimal = ","' },
      { "number", "1,234.5", "is ambiguous" },
      { "number", "1,5", 'is not a number with decimal = "."', { decimal = "." } },
      { "number", "0.125", "is not a number", { decimal = "," } },
      { "number", "1 234,567", "is not a number", { decimal = "." } },
      { "number", "$5", "is not a number" },
      { "number", "0x10", "is not a number" },
      { "number", "NaN", "is not a number" },
      { "number", "1e999", "is too large" },
      { "integer", "1.000", "is ambiguous" },
      { "integer", "1.5", "is not an integer" },
      { "integer", "1.23E+11", "has an exponent" },
      { "integer", "9223372036854775808", "does not fit" },
      { "boolean", "2", "is not true or false" },
      { "date", "01/02/2024", 'is ambiguous; set date_order = "dmy" for 2024-02-01, or "mdy" for 2024-01-02' },
      { "date", "01/13/2024", "is not a date with", { date_order = "dmy" } },
      { "date", "1900-02-29", "is not a date" },
      { "date", "45321", "is not a date" },
      { "date", "1/2/24", "has no century" },
      { "date", "2024-01-31 10:00", "has a time of day" },
      { "timestamp", "2024-01-31 25:00", "has no time" },
      { "timestamp", "2024-01-31 10:00 CET", "has no time" },
    }) do
      local expected = ("2: '%s' in the column v %s"):format(case[2], case[3])
      assert.equal(expected, value(case[1], case[2], case[4]):sub(1, #expected))
    end
  end)

  it("doubts 1.234 between semicolons, unless another value shows the decimal point", function()
    says("2: '1.234' in the column total is ambiguous", "note;total\na;1.234")
    assert.equal('note,total\n"a",1.234\n"b",0.5\n', load("note;total\na;1.234\nb;0.5"))
  end)
end)
