---Finds a scenario and loads it.
local adapters = require("benchbox.platform.adapter")
local blocks = require("benchbox.scenario.blocks")
local built_ins = require("benchbox.util.built_ins")
local exit = require("benchbox.util.exit")
local form = require("benchbox.scenario.form")
local fs = require("benchbox.fs")
local params_file = require("benchbox.scenario.params_file")
local parts = require("benchbox.scenario.parts")
local paths = require("benchbox.util.paths")
local privacy = require("benchbox.privacy")
local protect = require("benchbox.util.protect")
local script = require("benchbox.input.script")
local sql_queries = require("benchbox.scenario.sql_queries")
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

local scenario = {}

---All that was read, as plain data: every connection loads the same scenario, whatever happens to the files.
---@class benchbox.Source
---@field path string
---@field name string
---@field folder string
---@field text? string The Lua; absent for SQL.
---@field maker? string A module whose `scenario(data)` makes it; `text` then only says what the work is.
---@field data? table
---@field parts_digest? string|false Of the other files of that Lua, as they were when it was first loaded.
---@field parts_work? string Their digest without comments and layout.
---@field params_files? table<string, benchbox.PackedRows>
---@field sql_files table<string, benchbox.SqlFile> By path and by adapter, as splitting follows the dialect.
---@field per_file? boolean Each SQL file is one query.
---@field scripts? { setup: string[], teardown: string[] } The files of --setup and --teardown.

---@return string[]
function scenario.built_in_names() return built_ins.names("scenarios/") end

---@param word string
---@param other_words string[]
---@return string
local function complain_of(word, other_words)
  local complaint = ("'%s' is neither a command nor a built-in scenario"):format(word)
  for _, path in ipairs({ word, word .. ".lua", word .. ".sql" }) do
    if fs.stat(path) then return ("%s; a path has a / or an extension, as in ./%s"):format(complaint, path) end
  end
  local names = scenario.built_in_names()
  return complaint .. "; " .. suggest.hint(word, tables.append(names, other_words))
end

---A folder with SQL files directly in it is a folder of queries, whatever else it holds.
---@param folder string
---@return string? path
local function script_in(folder)
  local path = folder:gsub("/+$", "") .. "/init.lua"
  if not fs.stat(path) then return nil end
  for _, name in ipairs(fs.list(folder) or {}) do
    if name:lower():find("%.sql$") then
      terminal.report("warning", ("%s has SQL files, so they are run; to run its script, name %s"):format(folder, path))
      return nil
    end
  end
  return path
end

---@param reference string A path, or the name of a built-in.
---@param commands? string[] What else a mistyped name may have meant.
---@return benchbox.Source
function scenario.read(reference, commands)
  if not reference:find("[/.]") then
    local path = script.find("built-in:scenarios/" .. reference)
      or exit.usage("%s", complain_of(reference, commands or {}))
    return { path = path, name = reference, folder = ".", text = script.read(path, "scenario"), sql_files = {} }
  end
  if reference:find("://", 1, true) then exit.usage("the scenario comes first, and a platform's URL follows -p") end
  if reference:lower():find("%.json$") then
    exit.usage("%s is not a scenario; 'benchbox show' prints a bundle", reference)
  end
  local base = (reference:find("%.%.?/*$") and fs.real_path(reference) or reference):match("([^/]+)/*$") or "sql"
  local source = { path = reference, name = base:match("^(.+)%.%a+$") or base, folder = ".", sql_files = {} }
  local path = reference:lower():find("%.lua$") and reference or script_in(reference)
  if path then
    source.path, source.text, source.folder = path, script.read(path, "scenario"), paths.folder_of(path)
  end
  if reference:find("/", 1, true) then privacy.identifier("path", reference) end
  return source
end

---Runs the file afresh.
---@param source benchbox.Source
---@return benchbox.Scenario
function scenario.load(source)
  if not source.text then return { queries = source.path } end
  if source.maker then
    local made, internals = require(source.maker).scenario(source.data)
    form.check(made, source)
    made.internals = internals
    return made
  end
  local definition, read = script.load(source.text, source.path, "a scenario")
  if source.parts_digest == nil then
    local digest, work = parts.digest(source.path, read)
    source.parts_digest, source.parts_work = digest or false, work
  end
  form.check(definition, source)
  return definition
end

---A query, made definite for one platform.
---@class benchbox.ReadyQuery: benchbox.Query
---@field id string
---@field sql? string
---@field weight number
---@field allowed table<string, boolean>
---@field block? { first: string, last: string } The transaction of several queries that it is part of.
---@field hide_values? fun(message: string): string Takes out those of its last execution, if they came from a file.
---@field is_elsewhere? boolean It belongs to another group.
---@field where? string Its place in a SQL file.

---@param queries benchbox.ReadyQuery[]
---@param wanted string[]
---@return benchbox.ReadyQuery[]
local function choose(queries, wanted)
  local ids, picked = tables.pluck(queries, "id"), {}
  for _, id in ipairs(wanted) do
    local index = tables.find(ids, id) or tables.find(ids, id:match("^[Qq](%d+)$"))
    picked[index or exit.usage("--queries names the unknown query '%s'; %s", id, suggest.hint(id, ids))] = true
  end
  local chosen = tables.map(queries, function(query, index) return picked[index] and query end)
  blocks.check_whole(chosen)
  return chosen
end

---Calls a function of the scenario, whose failure is a usage error.
---@param fn function
---@param argument any
---@return any, any
local function ask(fn, argument)
  local ok, result, second = protect.call(fn, argument)
  if ok then return result, second end
  exit.usage("%s", result.where and result.where:find("^built%-in:") and result.message or protect.describe(result))
end

---@param definition benchbox.Scenario
---@param source benchbox.Source
---@param by_target benchbox.AdaptersByTarget
---@param ctx benchbox.Context
---@param wanted? string[] From --queries.
---@param place { side: string, shard: { index: integer, count: integer } }
---@return benchbox.ReadyQuery[]
---@return string[] ids Of all, wanted or not.
---@return benchbox.SqlFile? file If they came from SQL.
function scenario.queries(definition, source, by_target, ctx, wanted, place)
  local adapter = by_target.own
  local written, amend = definition.queries, nil ---@type any, any
  if type(written) == "function" then
    written, amend = ask(written, ctx)
  end
  local file = sql_queries.are_paths(written) and sql_queries.read(written, source, adapter) or nil
  if source.per_file and not file then
    exit.usage("--per-file is for queries in SQL files, and this scenario has none")
  end
  written = file and sql_queries.of(file) or written
  if file and type(amend) == "function" then ask(amend, written) end
  form.check_queries(written, definition, source, by_target)
  local queries = {}
  for index, query in
    ipairs(written --[[@as benchbox.Query[] ]])
  do
    local ready = tables.merge(query, { id = tostring(query.id), weight = query.weight or 1, allowed = {} })
    local lineage = (by_target.others[query.on] or adapter).lineage
    if type(ready.sql) == "table" then ready.sql = adapters.pick(ready.sql, lineage) or ready.sql.default end
    for _, class in ipairs(query.allow_errors or definition.allow_errors or {}) do
      ready.allowed[class] = true
    end
    ready.where = file and file.queries[index].file .. ":" .. file.queries[index].line
    queries[index] = ready
  end
  blocks.mark(queries)
  local ids = tables.pluck(queries, "id")
  queries = wanted and choose(queries, wanted) or queries
  for _, query in ipairs(queries) do
    if type(query.params) == "table" then
      params_file.resolve(query, source, (by_target.others[query.on] or adapter).dialect.syntax, place)
    end
  end
  return queries, ids, file
end

return scenario
