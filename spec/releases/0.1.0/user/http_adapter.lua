-- A statement is posted to /query. A load is only printed.
local service = require("benchbox.service")

local ROWS = { path = "result.rows", columns = function(document) return document.columns end }

return {
  api = 1,
  name = "over_http",
  title = "Over HTTP",
  options = service.options({ token = { help = "Sent with each statement." } }),
  dialect = { begin = false },
  connect = function(options)
    return service.connect(options, {
      execute = function(statement, sql)
        local headers = { Authorization = service.basic("me", options.token) }
        statement:request({ path = "/query", headers = headers, body = sql, rows = ROWS })
      end,
    })
  end,
  load = function(_, _, source)
    local text = ""
    for chunk in source.next, source do text = text .. chunk end
    print(text)
    return select(2, text:gsub("\n", ""))
  end,
  observe = function(db)
    return service.observe(function(try) return { version = tostring(try(db.value, db, "SELECT version()")) } end)
  end,
}
