---@meta benchbox.csv_parser

---A cell that was quoted keeps its quotes, as in load CSV. A bare one never starts with a quote.
---@class benchbox.CsvRow
---@field [integer] string
---@field line integer

---@class benchbox.CsvParser
local Parser = {} -- luacheck: ignore 241 (only its type is used)

---Gives the rows that this text completes, up to any fault. Empty lines give none.
---@param text string? With LF line ends; nil at the end of the file.
---@return benchbox.CsvRow[] rows After `convert_plain_rows`, a run of those is one string of load CSV instead.
---@return string? fault
---@return integer line Where the unfinished or faulty row starts.
---@return integer plain_count The rows in those strings.
function Parser:feed(text) end

---From now on, rows that need no judgement are converted at once.
---@param kinds string A letter of engine/codec/plain_rows.h for each cell.
---@param null string|false|nil A bare cell with this text is NULL.
---@param ... string|false|nil A cell with such a text needs judgement.
function Parser:convert_plain_rows(kinds, null, ...) end

---Counts the rows that start in a range of a file's bytes.
---@param path string
---@param from integer From 0.
---@param to integer
---@param crlf boolean
---@return integer? rows Only if all are plain, and mean the same to any reader of CSV.
function Parser:count_plain_rows(path, from, to, crlf) end

function Parser:close() end

---@class benchbox.csv_parser
local csv_parser = {}

---@param delimiter string One byte.
---@param options benchbox.DataOptions In the text form, each value comes in quotes, and NULL as a bare `\N`.
---@param trim? boolean Drop the spaces round each cell.
---@return benchbox.CsvParser
function csv_parser.new(delimiter, options, trim) end

return csv_parser
