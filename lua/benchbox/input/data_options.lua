---What `db:load` may be told about a file.
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")

local data_options = {}

---@class benchbox.DataOptions
---@field format? "csv"|"text"|"jsonl"|"parquet"
---@field encoding? string
---@field delimiter? string
---@field quote? string|false
---@field escape? string
---@field header? boolean
---@field decimal? "."|","
---@field null? string|false
---@field date_order? "dmy"|"mdy"
---@field columns? string[]
---@field epoch? "s"|"ms"|"us"

---@param ... any
---@return fun(value: any): any
local function one_of(...)
  local choices = { ... }
  return function(value) return tables.find(choices, value) end
end

---@param value any
---@return any
local function is_mark(value) return type(value) == "string" and value:find("^%p$") end

---@param value any
---@return boolean
local function is_names(value)
  if type(value) ~= "table" or not value[1] then return false end
  return #tables.map(value, function(name) return type(name) == "string" or nil end) == #value
end

---@type table<string, { formats: string, expected: string, accepts: fun(value: any): any }>
local OPTIONS <const> = {
  format = {
    formats = "csv text jsonl parquet",
    expected = '"csv", "text", "jsonl" or "parquet"',
    accepts = one_of("csv", "text", "jsonl", "parquet"),
  },
  encoding = {
    formats = "csv text jsonl",
    expected = 'a name that iconv knows, such as "windows-1252"',
    accepts = function(value) return type(value) == "string" and value:find("^[%w_.:-]+$") end,
  },
  delimiter = {
    formats = "csv text",
    expected = 'one ASCII character, such as ";" or "\\t"',
    accepts = function(value) return type(value) == "string" and value:find('^[^"\r\n\0\x80-\xFF]$') end,
  },
  quote = {
    formats = "csv",
    expected = [[one punctuation mark, such as "'", or false]],
    accepts = function(value) return value == false or is_mark(value) end,
  },
  escape = { formats = "csv", expected = [[one punctuation mark, such as "\\"]], accepts = is_mark },
  header = {
    formats = "csv text",
    expected = "true or false",
    accepts = function(value) return type(value) == "boolean" end,
  },
  decimal = { formats = "csv text", expected = '"." or ","', accepts = one_of(".", ",") },
  null = {
    formats = "csv text",
    expected = 'text, such as "NULL", or false',
    accepts = function(value) return value == false or type(value) == "string" end,
  },
  date_order = { formats = "csv text jsonl", expected = '"dmy" or "mdy"', accepts = one_of("dmy", "mdy") },
  columns = { formats = "jsonl parquet", expected = "a list of names", accepts = is_names },
  epoch = { formats = "parquet", expected = '"s", "ms" or "us"', accepts = one_of("s", "ms", "us") },
}

local TITLES <const> = { csv = "CSV", text = "text", jsonl = "JSON Lines", parquet = "Parquet" }

---What other tools call these options.
local SYNONYMS <const> = {
  sep = "delimiter",
  separator = "delimiter",
  thousands = "decimal",
  na_values = "null",
  nullstr = "null",
  dayfirst = "date_order",
  dateformat = "date_order",
  date_format = "date_order",
  quotechar = "quote",
  escapechar = "escape",
  charset = "encoding",
}

---@param given table
---@param format string
---@return string? fault
function data_options.check(given, format)
  local title = TITLES[format]
  if not title then return "the option format must be " .. OPTIONS.format.expected end
  for _, name in ipairs(tables.sorted_keys(given)) do
    local option = OPTIONS[name]
    if not option then
      local hint = suggest.hint(SYNONYMS[name] or name, tables.sorted_keys(OPTIONS))
      return ("unknown %s option '%s'; %s"):format(title, name, hint)
    end
    if not option.formats:find(format) then return ("a %s file has no option %s"):format(title, name) end
    if not option.accepts(given[name]) then
      return ("the %s option %s must be %s"):format(title, name, option.expected)
    end
  end
  if given.escape and given.quote == false then
    return 'escape works inside quotes; for backslashes without quotes, set format = "text"'
  end
  local delimiter = given.delimiter
  if delimiter and (delimiter == given.quote or delimiter == (format == "text" and "\\" or given.escape)) then
    return "the delimiter must differ from the quote and the escape"
  end
end

return data_options
