-- Extends a built-in, wraps its native connection, and has its own load, observation and dialect.
local bulk = require("benchbox.bulk")
local connection = require("benchbox.connection")
local dialect = require("benchbox.platform.dialect")
local errors = require("benchbox.errors")

return {
  api = 1,
  name = "wrapped",
  title = "Wrapped SQLite",
  summary = "SQLite behind a Lua table",
  extends = "sqlite",
  options = {
    flavour = { default = "plain", choices = { "plain", "spiced" }, env = "WRAPPED_FLAVOUR", help = "Any." },
    site = { identifying = "host", help = "A name to keep out of bundles." },
    mmap_size = false,
  },
  connect = function(options, context)
    assert(context.id)
    local inner, problem = connection.open("sqlite", { path = options.path })
    if not inner then return nil, problem end
    return {
      execute = function(_, sql, parameters, on_row)
        if sql == "FORBIDDEN" then return nil, errors.new("permission", "not here", 42) end
        return inner:execute(sql, parameters, on_row)
      end,
      state = function() return inner:state() end,
      info = function() return { embedded = true } end,
      close = function() inner:close() end,
    }
  end,
  dialect = { bind = dialect.bind_literals(dialect.backslash_literal) },
  load = function(db, table_name, source)
    assert(#bulk.table_columns(db, table_name) == 2)
    local rows = bulk.insert(db, table_name, source)
    print(("wrapped loaded %d rows"):format(rows))
    return rows
  end,
  observe = function(db)
    return { version = "7.7", settings = { flavour = db.options.flavour, answer = db:value("SELECT 42") } }
  end,
  probe = { statement = "SELECT 3", samples = 4 },
}
