---What the public suites share. Their SQL is the user's own copy, and names its tables without a schema.
local dataset = require("benchbox.dataset")
local fs = require("benchbox.fs")
local sql = require("benchbox.sql")

local suite = {}

local USE = {
  postgres = "SET search_path = %s",
  redshift = "SET search_path TO %s",
  snowflake = "USE SCHEMA %s",
  databricks = "USE SCHEMA %s",
}
local NOT_COLUMNS = { primary = true, unique = true, constraint = true, foreign = true, key = true, index = true }

---Runs are compared by what the files hold, and not by where they are.
---@param help string
---@return benchbox.OptionSpec
function suite.path_option(help) return { type = "string", identifying = "path", stored = false, help = help } end

---@param ctx benchbox.Context
---@param name string An option's.
---@param what string
---@return string path
function suite.folder(ctx, name, what)
  local given = ctx.options[name] or error(("give --set %s=DIR: %s"):format(name, what))
  local path = fs.real_path(given)
  if not path or (fs.stat(path) or {}).kind ~= "directory" then
    error(("%s is not a folder; --set %s takes %s"):format(given, name, what))
  end
  return path
end

---@param folder string
---@return string pattern For a glob, which then takes the folder's name as it is.
function suite.within(folder) return folder:gsub("[*?[\\]", "\\%0") .. "/" end

---@param pattern string A file, a folder or a glob.
---@return string[] paths
function suite.files(pattern)
  local kind = (fs.stat(pattern) or {}).kind
  if kind == "directory" then return assert(fs.glob(suite.within(pattern) .. "[!_]*")) end
  return kind and { pattern } or assert(fs.glob(pattern))
end

---@param path string
---@return string? ending Of the file once it is unpacked.
function suite.ending(path) return path:lower():gsub("%.gz$", ""):gsub("%.zst$", ""):match("%.(%w+)$") end

---Finds a table's data in a folder: NAME.ENDING, perhaps packed, or the files of a subfolder NAME.
---@param folder string
---@param name string
---@return string path
---@return string? ending
function suite.table_data(folder, name)
  local found = suite.files(suite.within(folder) .. name .. ".*")
  found[#found + 1] = fs.stat(folder .. "/" .. name) and folder .. "/" .. name or nil
  if #found ~= 1 then
    error(("%s needs one file or subfolder for the table %s, and has %d"):format(folder, name, #found))
  end
  return found[1], suite.ending(suite.files(found[1])[1] or "")
end

---Refuses a folder that lacks a table's data.
---@param folder string
---@param tables { name: string }[]
function suite.check_data(folder, tables)
  for _, spec in ipairs(tables) do
    suite.table_data(folder, spec.name)
  end
end

---@param spec benchbox.DatasetTable Its definition gets the size of the files, which is the same for a copy of them.
---@param pattern string Its data, as for `files`.
---@return any[] facts They change when a file does, or is added or removed.
function suite.note_files(spec, pattern)
  local facts, bytes = {}, 0
  for index, path in ipairs(suite.files(pattern)) do
    local file = assert(fs.stat(path))
    facts[index], bytes = { path, file.size, file.modified_ns }, bytes + file.size
  end
  spec.definition = ("%s\n-- %d bytes"):format(spec.definition, bytes)
  return facts
end

---@param ctx benchbox.Context
---@param path string
---@return { sql: string, line: integer }[]
function suite.statements(ctx, path)
  local statements, message, line = sql.split(assert(fs.read_text(path)), ctx.dialect.syntax)
  return statements or error(("%s:%d: %s"):format(path, line, message))
end

---The tables of a file of CREATE TABLE statements. Each is made as it is written, but in the data set's schema.
---@param ctx benchbox.Context
---@param path string
---@return benchbox.DatasetTable[]
function suite.tables(ctx, path)
  local tables = {}
  for index, statement in ipairs(suite.statements(ctx, path)) do
    local text = statement.sql
    local first, name, after, list = text:lower():match("^create%s[%a%s]-table%s[%a%s]-()([%w_]+)()%s*(%b())")
    if not name then error(("%s:%d: only CREATE TABLE NAME (...) can be run here"):format(path, statement.line)) end
    local columns = {}
    for column in ("," .. list:sub(2, -2):gsub("%-%-[^\n]*", ""):gsub("%b()", "")):gmatch(',%s*["`]?([%w_]+)') do
      columns[#columns + 1] = not NOT_COLUMNS[column] and { name = column, type = "" } or nil
    end
    local function create(db, schema)
      db:execute(text:sub(1, first - 1) .. db.dialect.qualify(schema, name) .. text:sub(after))
    end
    tables[index] = { name = name, columns = columns, create = create, definition = text }
  end
  return tables
end

---@param ctx benchbox.Context
---@param name string The data set's.
---@return string
local function schema_of(ctx, name)
  return dataset.define({ name = name, tables = {}, rows = function() end }):schema(ctx)
end

---Makes a scenario's queries find a data set's tables by their bare names.
---@param name string The data set's.
---@param tables_of fun(ctx: benchbox.Context): { name: string }[]
---@param scenario table Gets the hooks `session` and `context`.
---@return benchbox.Scenario
function suite.scenario(name, tables_of, scenario)
  -- SQLite's stand-in for a schema is a prefix. A view may be made before its table.
  function scenario.session(db, ctx)
    for _, spec in ipairs(db.platform == "sqlite" and tables_of(ctx) or {}) do
      local qualified = db.dialect.qualify(schema_of(ctx, name), spec.name)
      db:execute(("CREATE TEMP VIEW %s AS SELECT * FROM %s"):format(spec.name, qualified))
    end
  end
  -- Not in `session`, as most platforms refuse a schema that is not there yet.
  function scenario.context(db, ctx)
    if db.platform ~= "sqlite" then db:execute((USE[db.platform] or "USE %s"):format(schema_of(ctx, name))) end
  end
  return scenario
end

return suite
