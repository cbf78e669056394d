local bulk = require("benchbox.bulk")
local connection = require("benchbox.connection")
local dialect = require("benchbox.platform.dialect")
local evidence = require("sqlite_evidence")
local url = require("benchbox.url")

local MEMORY <const> = ":memory:"
local PRAGMA_OPTIONS = { "journal_mode", "synchronous", "cache_size", "mmap_size" }
local SETTINGS = { "page_size", "temp_store", "threads", "foreign_keys", "locking_mode", table.unpack(PRAGMA_OPTIONS) }

---The PRAGMAs that belong to a connection. The others, such as user_version, write to the database.
local SESSION_PRAGMAS = [[analysis_limit automatic_index busy_timeout cache_size cache_spill cell_size_check
  checkpoint_fullfsync foreign_keys fullfsync ignore_check_constraints journal_mode journal_size_limit
  legacy_alter_table locking_mode max_page_count mmap_size read_uncommitted recursive_triggers
  reverse_unordered_selects secure_delete synchronous temp_store threads trusted_schema wal_autocheckpoint query_only]]

---@param db benchbox.Db
---@return benchbox.Setting[]
local function session_settings(db)
  local found = {}
  local function add(name, value)
    found[#found + 1] = value and { name = name, set = ("PRAGMA %s = %s"):format(name, value) }
  end
  for _, row in ipairs(db:query("SELECT name, file FROM pragma_database_list WHERE seq > 1 AND file <> ''")) do
    local name = db.dialect.quote(row[1])
    found[#found + 1] = {
      name = "database " .. name,
      set = ("ATTACH %s AS %s"):format(db.dialect.literal(row[2]), name),
      undo = "DETACH " .. name,
    }
    for pragma in ("cache_size journal_mode locking_mode mmap_size secure_delete synchronous"):gmatch("%S+") do
      add(name .. "." .. pragma, db:value(("PRAGMA %s.%s"):format(name, pragma)))
    end
  end
  for name in SESSION_PRAGMAS:gmatch("%S+") do
    add(name, db:value("PRAGMA " .. name))
  end
  add("case_sensitive_like", db:value("SELECT 'a' NOT LIKE 'A'"))
  return found
end

---@param statement string
---@return boolean
local function is_setting(statement)
  local verb, word = dialect.first_words(statement)
  local name = word:match("[^.]*$")
  local is_known = name == "case_sensitive_like" or name ~= "" and SESSION_PRAGMAS:find("%f[%w_]" .. name .. "%f[^%w_]")
  return verb == "pragma" and is_known and statement:find("[=(]") ~= nil or false
end

---@param options table
---@param context benchbox.ConnectContext
---@return string
local function address(options, context)
  if options.path ~= MEMORY then return "file:" .. url.encode(options.path) end
  return context.shared and ("file:/benchbox-%s?vfs=memdb"):format(context.id) or MEMORY
end

---Runs `body` as one unit, inside a transaction or not.
---@param db benchbox.Db
---@param body function
---@return any
local function atomically(db, body)
  if db:state() == "idle" then return db:transaction(body) end
  db:execute("SAVEPOINT benchbox")
  local _ <close> = benchbox.finally(
    function(raised) db:send((raised and "ROLLBACK TO benchbox; " or "") .. "RELEASE benchbox") end
  )
  return body()
end

---A lone integer key is the row id, which needs no index.
---@param spec benchbox.TableSpec
---@return boolean
local function keyed_by_row_id(spec) return spec.key ~= nil and #spec.key == 1 end

return {
  api = 1,
  name = "sqlite",
  title = "SQLite",
  summary = "Embedded; in memory unless given a file",
  schemes = { "sqlite3" },
  blocking = true,

  options = {
    path = { default = MEMORY, identifying = "path", help = "The database file." },
    journal_mode = { choices = { "delete", "truncate", "persist", "memory", "wal", "off" }, help = "The PRAGMA." },
    synchronous = { choices = { "off", "normal", "full", "extra" }, help = "The PRAGMA." },
    cache_size = { type = "integer", help = "The PRAGMA: pages, or KiB if negative." },
    mmap_size = { type = "integer", help = "The PRAGMA, in bytes." },
  },

  connect = function(options, context)
    local opened, problem = connection.open("sqlite", { path = address(options, context) })
    if not opened then return nil, ("%s: %s"):format(options.path, problem and problem.message) end
    local statements = { "PRAGMA schema_version" } -- Fails on a file that is not a database.
    for _, name in ipairs(PRAGMA_OPTIONS) do
      if options[name] then statements[#statements + 1] = ("PRAGMA %s = %s"):format(name, options[name]) end
    end
    local ok, refusal = opened:execute(table.concat(statements, ";"))
    if ok then return opened end
    opened:close()
    return nil, refusal
  end,

  dialect = {
    binary = "BLOB",
    syntax = { backticks = true, brackets = true, trigger_bodies = true },
    -- Every transaction is serializable. One that takes its lock at the start waits its turn instead of failing.
    begin = function(options) return options.read_only and "BEGIN" or "BEGIN IMMEDIATE" end,
    is_setting = is_setting,
    date = function(iso) return ("'%s'"):format(iso) end,
    year = function(expression) return ("CAST(substr(%s, 1, 4) AS INTEGER)"):format(expression) end,
    type = function(portable)
      return portable:find("int") and "INTEGER" or portable:find("^decimal") and "REAL" or "TEXT"
    end,
    -- A file has no schemas, so a prefix stands in.
    qualify = function(schema, name) return schema .. "__" .. name end,
    create_schema = function() end,
    required_columns = function(db, table_name)
      local schema, name = table_name:match("^([%w_]+%.)(.+)")
      local names = {}
      for _, row in ipairs(db:try(("PRAGMA %stable_info(%s)"):format(schema or "", name or table_name)) or {}) do
        names[#names + 1] = row[4] == 1 and row[2] or nil
      end
      return names
    end,
    list_tables = function(db, schema)
      local sql =
        "SELECT substr(name, ?) FROM sqlite_master WHERE type IN ('table', 'view') AND instr(lower(name), ?) = 1"
      return dialect.first_column(db:query(sql, #schema + 3, schema .. "__"))
    end,
    create_table = function(db, schema, spec)
      local key = keyed_by_row_id(spec) and (", PRIMARY KEY (%s)"):format(spec.key[1]) or ""
      local columns = dialect.column_definitions(db, spec)
      db:execute(("CREATE TABLE %s (%s%s)"):format(db.dialect.qualify(schema, spec.name), columns, key))
    end,
    index = function(db, schema, spec)
      local name = db.dialect.qualify(schema, spec.name)
      if spec.key and not keyed_by_row_id(spec) then
        db:execute(("CREATE UNIQUE INDEX %s_key ON %s (%s)"):format(name, name, table.concat(spec.key, ", ")))
      end
      for number, columns in ipairs(spec.indexes or {}) do
        db:execute(("CREATE INDEX %s_%d ON %s (%s)"):format(name, number, name, table.concat(columns, ", ")))
      end
    end,
    indexes = require("sqlite_indexes"),
    analyze = function(db, schema, spec) db:execute("ANALYZE " .. db.dialect.qualify(schema, spec.name)) end,
    exclusively = function(db, _, build) atomically(db, build) end,
  },

  conformance = {
    lacks = { booleans = "SQLite gives 1 and 0", decimals = "SQLite keeps them as floats" },
    drop_schema = function() end,
  },

  load = function(db, table_name, source)
    local width = source.columns and #source.columns or #bulk.table_columns(db, table_name)
    local insert = ("INSERT INTO %s%s VALUES (%s)"):format(
      table_name,
      bulk.column_list(db, source),
      ("?"):rep(width, ", ")
    )
    return atomically(db, function() return bulk.stream(db, insert, bulk.with_bytes(source)) end)
  end,

  settings = session_settings,
  explain = evidence.explain,
  counters = evidence.counters,
  sizes = evidence.sizes,

  observe_timeout = 10, -- For `sizes`, which reads every page.
  observe = function(db)
    local settings = {}
    for _, name in ipairs(SETTINGS) do
      settings[name] = db:value("PRAGMA " .. name)
    end
    local heap_limit = db:value("PRAGMA hard_heap_limit") or 0
    return {
      source = "observed",
      settings = settings,
      -- The PRAGMA counts the threads that may help with a sort.
      compute = { threads = 1 + settings.threads, memory_limit = heap_limit > 0 and heap_limit .. " B" or nil },
      storage = { table_engine = "btree", medium = db.options.path == MEMORY and "memory" or "disk" },
      deployment = { connection_mode = db.options.path == MEMORY and "in-memory" or "file" },
    }
  end,
}
