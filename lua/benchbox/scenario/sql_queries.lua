---Queries that a scenario gives as paths of SQL files.
local adapters = require("benchbox.platform.adapter")
local exit = require("benchbox.util.exit")
local form = require("benchbox.scenario.form")
local paths = require("benchbox.util.paths")
local protect = require("benchbox.util.protect")
local sql_file = require("benchbox.input.sql_file")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

local sql_queries = {}

---@alias benchbox.SqlPaths string|string[]|table<string, string|string[]> A file or folder, a list, or either by platform.

---@param written any What `queries` holds or has returned.
---@return boolean
function sql_queries.are_paths(written)
  if type(written) ~= "table" then return type(written) == "string" end
  return type(written[1]) == "string" or written[1] == nil and next(written) ~= nil and not (written.sql or written.run)
end

---@param given any
---@param folder string
---@return string|string[]
local function resolve(given, folder)
  if type(given) == "string" then return paths.resolve(folder, given) end
  return tables.map(given, function(path) return paths.resolve(folder, path) end)
end

---@param written any
---@param source benchbox.Source
---@param adapter benchbox.Adapter
---@return benchbox.SqlFile
function sql_queries.read(written, source, adapter)
  local by_platform = type(written) == "table" and not written[1] and written or { default = written }
  form.check_paths(by_platform, source, adapter.lineage)
  local given = resolve(adapters.pick(by_platform, adapter.lineage) or by_platform.default, source.folder)
  local key = adapter.name .. "\0" .. (type(given) == "table" and table.concat(given, "\0") or given)
  if source.sql_files[key] then return source.sql_files[key] end

  local scripts = source.scripts or { setup = {}, teardown = {} }
  local except = tables.append(tables.merge(scripts.teardown), scripts.setup)
  local file, message = sql_file.read(given, adapter.dialect.syntax, { per_file = source.per_file, except = except })
  if not file then exit.usage("%s", message) end
  ---@cast file -nil
  for _, warning in ipairs(file.warnings) do
    terminal.report("warning", warning)
  end
  if by_platform == written then -- It is one scenario, whichever platform runs it.
    local texts = tables.map(
      tables.sorted_keys(written),
      function(name) return name .. "\0" .. sql_file.text_of(resolve(written[name], source.folder), except) end
    )
    file.text = table.concat(texts, "\0")
  end
  if source.per_file then file.text = file.text .. "\0per file" end
  source.sql_files[key] = file
  return file
end

---@param steps benchbox.FileStatement[]
---@return benchbox.Hook
local function run_in_turn(steps)
  return function(db)
    for _, step in ipairs(steps) do
      local ok, problem = protect.call(db.execute, db, step.sql)
      if not ok then
        problem.where = step.file .. ":" .. step.line
        error(problem)
      end
    end
  end
end

---@param file benchbox.SqlFile
---@return benchbox.Query[]
function sql_queries.of(file)
  return tables.map(file.queries, function(query)
    local run = query.steps and run_in_turn(query.steps)
    return { id = query.id, weight = query.weight, sql = not run and query.sql or nil, run = run }
  end)
end

return sql_queries
