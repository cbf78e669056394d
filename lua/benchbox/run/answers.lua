---One platform as the judge of another: `--save-answers`, `--answers`, and the rows behind an "answers differ".
local answer = require("benchbox.scenario.answer")
local errors = require("benchbox.util.errors")
local exit = require("benchbox.util.exit")
local fs = require("benchbox.fs")
local json = require("benchbox.json")
local kept_rows = require("benchbox.scenario.kept_rows")
local privacy = require("benchbox.privacy")
local sql = require("benchbox.sql")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local units = require("benchbox.util.units")

local answers = {}

local FORMAT <const> = 1
local PRIVATE_FOLDER <const> = tonumber("700", 8)
local PRIVATE_FILE <const> = tonumber("600", 8)
local MOST_KEPT_BYTES <const> = 128 * 1024 * 1024

---What a side does with the rows that its queries give when their values are read.
---@class benchbox.SideAnswers
---@field save_in? string
---@field judge_by? string
---@field judges table<string, string> By query, the platform whose saved answer it has.
---@field awaited table<string, boolean> The queries that only the judge can pass.
---@field kept table<string, benchbox.KeptRows> For a comparison with other sides.
---@field saved table<string, integer> Their numbers of rows.
---@field room integer Bytes that `kept` may still take.

---@param side benchbox.Side
---@param query benchbox.ReadyQuery
---@return boolean
function answers.only_reads(side, query)
  return query.sql ~= nil
    and (query.read_only or query.read_only == nil and sql.is_read(query.sql, side.adapter.dialect.syntax))
end

---@param statement string
---@param syntax? benchbox.Syntax
---@return boolean selects Whatever its functions do.
local function is_select(statement, syntax)
  local bare = (sql.split(statement, syntax) or {})[1]
  local text = (bare and bare.sql or statement):lower()
  local first = text:match("^[%s(]*(%a+)")
  if first ~= "with" then return first == "select" end
  for _, verb in ipairs({ "insert", "update", "delete", "merge" }) do
    if text:find("%f[%w_]" .. verb .. "%f[^%w_]") then return false end
  end
  return true
end

---What a write returns, such as a new key, differs from side to side without being wrong.
---@param side benchbox.Side
---@param query benchbox.ReadyQuery
---@return boolean
function answers.has_answer(side, query)
  if not query.sql then return false end
  local is_judged = side.answers ~= nil and side.answers.judges[query.id] ~= nil
  return is_judged or answers.only_reads(side, query) or is_select(query.sql, side.adapter.dialect.syntax)
end

---@param folder string
---@param id string
---@return string
local function path_of(folder, id)
  return ("%s/%s.jsonl"):format(folder, id:gsub("[^%w_-]", function(byte) return ("%%%02X"):format(byte:byte()) end))
end

---@param path string
---@return { platform: string, seed: integer, scale: number }|benchbox.KeptRows
local function read(path)
  local text, message = fs.read_text(path, { what = "saved answer" })
  local first, rest = (text or exit.usage("%s", message)):match("^([^\n]*)\n?(.*)")
  local saved = json.decode(first)
  if
    type(saved) ~= "table"
    or saved.answer_format ~= FORMAT
    or type(saved.platform) ~= "string"
    or math.type(saved.rows) ~= "integer"
    or saved.text_columns ~= nil and not json.is_array(saved.text_columns)
  then
    exit.usage("%s was not written by --save-answers", path)
  end
  local rows, faulty = kept_rows.decode(rest)
  if not rows then exit.usage("%s:%d: this is not a row of values", path, faulty + 1) end
  if not saved.digest and #rows ~= saved.rows then
    exit.usage("%s has %s, and its first line says %d", path, units.plural(#rows, "row"), saved.rows)
  end
  if saved.digest then return tables.merge(saved, { count = saved.rows }) end
  return tables.merge(saved, { count = saved.rows, text = rest, digest = answer.digest(assert(rows)) })
end

---@param side benchbox.Side
---@param folder string
---@return table<string, string> judges
local function find_judges(side, folder)
  local judges, settings = {}, side.run_spec.settings
  for _, query in ipairs(side.executor.queries) do
    local path = path_of(folder, query.id)
    local saved = fs.stat(path) and read(path)
    for _, name in ipairs(saved and { "seed", "scale" } or {}) do
      if saved and saved[name] ~= settings[name] then
        exit.usage("%s was saved with --%s %s, and this run has %s", path, name, saved[name], settings[name])
      end
    end
    judges[query.id] = saved and saved.platform or nil
  end
  if not next(judges) then
    exit.usage("%s has no answer to any of these queries; --save-answers writes them", folder)
  end
  return judges
end

---Refuses, before any work, what could not be saved or judged.
---@param sides benchbox.Side[]
---@param args table
function answers.prepare(sides, args)
  local save_in, judge_by = args.save_answers, args.answers
  if (save_in or judge_by) and args.shard then exit.usage("a shard takes neither --save-answers nor --answers") end
  for _, folder in pairs({ save_in, judge_by }) do
    if folder:find("/", 1, true) then privacy.identifier("path", folder) end
  end
  if save_in and fs.stat(save_in) and (fs.list(save_in) or { save_in })[1] then
    exit.usage("%s exists already; give --save-answers a new or empty folder", save_in)
  end
  for index, side in ipairs((save_in or judge_by or sides[2]) and sides or {}) do
    side.answers = {
      save_in = index == 1 and save_in or nil,
      judge_by = judge_by,
      judges = judge_by and find_judges(side, judge_by) or {},
      awaited = {},
      kept = {},
      saved = {},
      room = sides[2] and MOST_KEPT_BYTES // #sides or 0,
    }
    for _, query in ipairs(judge_by and side.executor.queries or {}) do
      local is_judged = side.answers.judges[query.id] ~= nil
      side.answers.awaited[query.id] = is_judged or not query.expect and answers.has_answer(side, query)
    end
  end
  if not save_in then return end
  local ok, message = fs.make_directory(save_in, PRIVATE_FOLDER)
  if not ok then exit.usage("--save-answers cannot make its folder: %s", message) end
end

---@param side benchbox.Side
---@param id string
---@return boolean is_wanted Its values must be read, even without a warm-up.
function answers.is_wanted(side, id)
  return side.answers ~= nil and (side.answers.save_in or side.answers.judges[id]) ~= nil
end

---@param side benchbox.Side
---@param id string
---@param rows benchbox.KeptRows
local function save(side, id, rows)
  local settings, folder = side.run_spec.settings, assert(side.answers.save_in)
  local header = json.encode({
    answer_format = FORMAT,
    platform = side.adapter.name,
    seed = settings.seed,
    scale = settings.scale,
    rows = rows.count,
    text_columns = rows.text_columns,
    digest = not rows.text and rows.digest or nil,
  }, { compact = true })
  local path = path_of(folder, id)
  -- Where file names ignore case, two ids can have one path.
  local ok, message = side.answers.saved[id] or not fs.stat(path), path .. " exists already" ---@type any, string?
  if ok then
    ok, message = fs.write(path, header:match("[^\n]*") .. "\n" .. (rows.text or ""), PRIVATE_FILE)
  end
  if not ok then return side:fail("answers", errors.new("other", "an answer could not be saved: " .. message)) end
  side.answers.saved[id] = rows.count
end

---@param difference benchbox.RowDifference
---@param found_name string
---@param expected_name string
---@return string
local function describe_rows(difference, found_name, expected_name)
  if not difference.found then return "" end
  local line = "\n  %-" .. math.min(math.max(#found_name, #expected_name), 99) .. "s  %s"
  return line:format(expected_name, difference.expected) .. line:format(found_name, difference.found)
end

---@param side benchbox.Side
---@param query benchbox.ReadyQuery
---@param rows benchbox.KeptRows
---@return benchbox.Error? problem Without any value.
---@return string? shown The rows that differ, for the screen alone.
function answers.take(side, query, rows)
  local own = assert(side.answers)
  if own.judges[query.id] then
    local saved = read(path_of(own.judge_by, query.id))
    local difference = kept_rows.difference(rows, saved, query.expect and query.expect.tolerance)
    if difference then
      local problem =
        errors.new("wrong_answer", ("not the answer saved from %s: %s"):format(saved.platform, difference.summary))
      return problem, describe_rows(difference, "got", "saved")
    end
  end
  if own.save_in then save(side, query.id, rows) end
  if rows.text and #rows.text <= own.room then
    own.kept[query.id], own.room = rows, own.room - #rows.text
  end
end

---@param side benchbox.Side
---@param stream "stdout"|"stderr"
function answers.report_saved(side, stream)
  local own, lacking, empty = side.answers, {}, {}
  if not (own and own.save_in) then return end
  for _, query in ipairs(side.executor.queries) do
    if not own.saved[query.id] then lacking[#lacking + 1] = query.id end
    if own.saved[query.id] == 0 then empty[#empty + 1] = query.id end
  end
  local count = #side.executor.queries - #lacking
  io[stream]:write(terminal.clean(("Saved %s in %s\n"):format(units.plural(count, "answer"), own.save_in)))
  if lacking[1] then
    terminal.report(
      "warning",
      "only one statement that reads and succeeds has an answer, so none was saved for " .. table.concat(lacking, ", ")
    )
  end
  if empty[1] then
    terminal.report("warning", "these answers have no rows, and so prove little: " .. table.concat(empty, ", "))
  end
end

---@param sides benchbox.Side[]
---@param stream "stdout"|"stderr"
function answers.report_differences(sides, stream)
  local first = sides[1]
  for index = 2, #sides do
    local side = sides[index]
    for _, query in ipairs(first.executor.queries) do
      local a, b = first.answers.kept[query.id], side.answers.kept[query.id]
      if a and b and a.digest ~= b.digest then
        local difference = kept_rows.difference(b, a, query.expect and query.expect.tolerance)
        local text = difference and difference.summary .. describe_rows(difference, side.label, first.label)
        text = ("\nThe answers of %s and %s to %s: %s\n"):format(
          first.label,
          side.label,
          query.id,
          text or "they differ only by rounding, or in how a value is written"
        )
        io[stream]:write(terminal.clean(text))
      end
    end
  end
end

return answers
