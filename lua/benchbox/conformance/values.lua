---Checks that values survive the way in, by binding and by bulk load, and the way out.
local bytes = require("benchbox.bytes")
local finally = require("benchbox.util.finally")
local fs = require("benchbox.fs")
local null = require("benchbox.system").null
local subjects = require("benchbox.conformance.subject")

local expect = subjects.expect

---The first whole number that a float cannot hold.
local BIG <const> = (1 << 53) + 1

local AWKWARD = {
  "plain",
  "",
  "a,b|c;d\te",
  'say "hi", ""twice""',
  "it's ''quoted''",
  "back\\slash \\n \\' \\",
  "two\nlines\r\nand a third",
  "  padded",
  "naïve 日本語 🙂",
  "NULL",
  "\\N",
  "? $1 :a @b %s {c:d} -- /*",
  "007",
}

---@param check string
---@return string
local function or_declare(check) return (" If the platform cannot, say why in 'conformance.lacks.%s'."):format(check) end

---@param subject benchbox.Subject
---@return string name
local function samples(subject)
  return subject:table(
    "samples",
    "id integer, small integer, big bigint, amount decimal(18,2), due date, label varchar(20)",
    {
      { 1, 2147483647, BIG, 1234567.89, "2024-02-29", "one" },
      { 2, -2147483647, BIG - 1, -0.05, "1970-01-01", "two" },
      { 3, 0, -math.maxinteger, 12.25, "1969-12-31", "three" },
      { 4, null, null, null, null, null },
    }
  )
end

---@param subject benchbox.Subject
---@param list string
---@param ... any
---@return benchbox.Rows rows Of the samples that are not NULL.
local function select_from_samples(subject, list, ...)
  return subject.db:query(("SELECT %s FROM %s WHERE id < 4 ORDER BY id"):format(list:format(...), samples(subject)))
end

---@param subject benchbox.Subject
local function check_binding(subject)
  local db, name, list = subject.db, samples(subject), {}
  for index in ipairs(AWKWARD) do
    list[index] = "? AS c" .. index
  end
  local echoed = db:query("SELECT " .. table.concat(list, ", "), table.unpack(AWKWARD))[1] or {}
  for index, text in ipairs(AWKWARD) do
    expect("bound text", text, echoed[index])
  end
  local function ids(condition, ...) return db:query("SELECT id FROM " .. name .. " WHERE " .. condition, ...) end
  if not subject:lacks("integers") then expect("the row with a bound big integer", { { 1 } }, ids("big = ?", BIG)) end
  expect("the row with a bound negative integer", { { 1 } }, ids("id-? = 3", -2))
  expect("the row between two bound floats", { { 3 } }, ids("amount > ? AND amount < ?", 12.125, 12.375))
  -- Without a boolean type, a condition may not be a value either.
  if not subject:lacks("booleans") or db:try("SELECT (id = 2) AS is_two FROM " .. name) then
    expect("the row with a bound boolean", { { 2 } }, ids("(id = 2) = ?", true))
  end
  expect("the row with a bound NULL", { { 2 } }, ids("coalesce(?, label) = ?", nil, "two"))
end

---@param subject benchbox.Subject
local function check_load(subject)
  local rows = { { 0, null } }
  for index, text in ipairs(AWKWARD) do
    rows[index + 1] = { index, text }
  end
  local name = subject:table("awkward", "id integer, body varchar(60)", rows)
  local found = subject.db:query(("SELECT id, body FROM %s ORDER BY id"):format(name))
  for index, row in ipairs(rows) do
    expect("a loaded row", row, found[index])
  end
  expect("the rows in the table", #rows, #found)
end

---@param subject benchbox.Subject
local function check_load_file(subject)
  local name = subject:table("from_file", "id integer, city varchar(20), remark varchar(20), due date")
  local folder = assert(fs.temporary_directory())
  local _ <close> = finally(function() fs.remove_tree(folder) end)
  assert(fs.write(folder .. "/rows.csv", 'remark,due,id,city\r\n"a, ""b""",2001-02-03,1,Oslo\r\n,,2,Łódź\r\n'))
  expect("the rows loaded", 2, subject.db:load(name, folder .. "/rows.csv"))
  local rows = subject.db:query(("SELECT id, city, remark, due FROM %s ORDER BY id"):format(name))
  local first_due = rows[1] and rows[1][4]
  local due = subject:lacks("dates") and first_due ~= null and first_due or "2001-02-03"
  expect("the rows", { { 1, "Oslo", 'a, "b"', due }, { 2, "Łódź", null, null } }, rows)
end

---If one were cut short or unescaped on its way, it would equal another, or none.
local BINARY = { "", "a", "a\0", "a\0b", "\xff", "\xfe", "Az", "\\101z", "\\x41", "true", "\xc3\",'\r\n\\" }

---@param subject benchbox.Subject
local function check_bytes(subject)
  local db, rows = subject.db, { { 0, null, "\\x41" } }
  for index, content in ipairs(BINARY) do
    rows[index + 1] = { index, bytes.new(content), "\\x41" }
  end
  local name = subject:table("binaries", ("id integer, body %s, label varchar(20)"):format(db.dialect.binary), rows)
  local function ids(condition, ...) return db:query(("SELECT id FROM %s WHERE %s"):format(name, condition), ...) end
  expect("the row with NULL, and text that looks binary", { { 0 } }, ids("body IS NULL AND label = ?", "\\x41"))
  for index, content in ipairs(BINARY) do
    local value = bytes.new(content)
    expect(
      ("the row loaded with the bytes '%s'"):format(value:hex()),
      { { index } },
      ids("body = " .. db.dialect.literal(value))
    )
    expect(("the row with the bound bytes '%s'"):format(value:hex()), { { index } }, ids("body = ?", value))
  end
end

---@type benchbox.Check[]
return {
  {
    name = "integers",
    about = "integers are exact to 64 bits",
    advice = "Give them as Lua integers: with benchbox.service, a column's kind is 'integer'."
      .. or_declare("integers"),
    run = function(subject)
      local wanted = { { 2147483647, BIG }, { -2147483647, BIG - 1 }, { 0, -math.maxinteger } }
      expect("integers", wanted, select_from_samples(subject, "small, big"))
      expect("a count", 4, subject.db:value("SELECT count(*) FROM " .. samples(subject)))
    end,
  },
  {
    name = "floats",
    about = "floats keep every digit",
    advice = "Give them as Lua floats, of the kind 'float'. If their type is not DOUBLE PRECISION, give 'conformance.float'."
      .. or_declare("floats"),
    run = function(subject)
      local rows =
        select_from_samples(subject, "CAST(id AS %s) / 3 AS third", subject.hints.float or "DOUBLE PRECISION")
      expect("thirds", { { 1 / 3 }, { 2 / 3 }, { 1.0 } }, rows)
    end,
  },
  {
    name = "booleans",
    about = "booleans are true and false",
    advice = "Give them as true and false: with benchbox.service, a column's kind is 'boolean'."
      .. or_declare("booleans"),
    run = function(subject)
      expect("booleans", { { false }, { true }, { false } }, select_from_samples(subject, "(id = 2) AS is_two"))
    end,
  },
  {
    name = "decimals",
    about = "decimals are exact text",
    advice = "Give them as text with all their digits: for JSON numbers, set 'numbers_as_text'."
      .. or_declare("decimals"),
    run = function(subject)
      expect("decimals", { { "1234567.89" }, { "-0.05" }, { "12.25" } }, select_from_samples(subject, "amount"))
    end,
  },
  {
    name = "dates",
    about = "dates are ISO text",
    advice = "Give them as YYYY-MM-DD: with benchbox.service, a column's kind may be a function."
      .. or_declare("dates"),
    run = function(subject)
      expect("dates", { { "2024-02-29" }, { "1970-01-01" }, { "1969-12-31" } }, select_from_samples(subject, "due"))
    end,
  },
  {
    name = "nulls",
    about = "NULL of every type is benchbox.null",
    advice = "Give NULL as benchbox.null, not nil, and load an empty bare field of CSV as NULL.",
    run = function(subject)
      local sql = ("SELECT small, big, amount, due, label FROM %s WHERE id = 4"):format(samples(subject))
      expect("a row of NULLs", { { null, null, null, null, null } }, subject.db:query(sql))
    end,
  },
  {
    name = "columns",
    about = "columns have their names, even with no rows",
    advice = "The details that 'execute' gives need 'columns', a list of names." .. or_declare("columns"),
    run = function(subject)
      for id, count in ipairs({ 0, 1 }) do
        local sql = ("SELECT label AS zebra, id FROM %s WHERE id < %d"):format(samples(subject), id)
        local rows = subject.db:query(sql)
        expect("the rows", count, #rows)
        expect(("the columns of %d rows"):format(count), "zebra,id", table.concat(rows.columns, ","):lower())
      end
    end,
  },
  {
    name = "binding",
    about = "awkward text, big integers, floats, booleans and NULL bind",
    advice = "Send 'parameters' from 1 to its 'n', where nil is NULL, and give the dialect 'placeholder' unless that is ?."
      .. " Or give it 'bind = dialect.bind_literals(literal)', which writes them into the SQL.",
    run = check_binding,
  },
  {
    name = "placeholders",
    about = "a ? in quotes or a comment is left alone",
    advice = "Leave each ? in the SQL that 'execute' is given: the dialect's 'placeholder' or 'bind' replaces the right ones.",
    run = function(subject)
      local rows = subject.db:query("SELECT '?' AS a, /* ? */ ? AS b, '??' AS c -- ?\n, ? AS d", "x", "y")
      expect("the row", { { "?", "x", "??", "y" } }, rows)
      local operator = subject.hints.question_operator
      if operator then expect("the query with ??", "x", subject.db:value(operator, "x")) end
    end,
  },
  {
    name = "load",
    about = "a bulk load keeps awkward text, and empty apart from NULL",
    advice = "In the CSV that 'load' gets, only an empty bare field is NULL, and a backslash escapes nothing. Without"
      .. " 'load', the dialect's 'literal' writes the text: see 'dialect.backslash_literal'.",
    run = check_load,
  },
  {
    name = "load_file",
    about = "a CSV file loads with its columns in another order",
    advice = "'load' must fill the columns in 'source.columns': see 'bulk.column_list'. A table's own are taken from the"
      .. " details of a result with no rows.",
    run = check_load_file,
  },
  {
    name = "bytes",
    about = "binary values load and bind whole",
    advice = "'literal', binding and 'load' must each keep them: see 'bulk.with_bytes'. Or set 'binary = false' in the dialect.",
    run = check_bytes,
  },
}
