-- Keeps the native connection, and feeds it a load's chunks.
local bulk = require("benchbox.bulk")

return {
  api = 1,
  name = "streaming",
  extends = "sqlite",
  load = function(db, table_name, source)
    local insert = ("INSERT INTO %s%s VALUES (?, ?)"):format(table_name, bulk.column_list(db, source))
    local rows = bulk.stream(db, insert, source)
    print(("streaming loaded %d rows"):format(rows))
    return rows
  end,
}
