---A data set's receipt: made first, to show that the schema is ours, and filled last, to show that the load is
---complete. Rows are only ever added, as not every platform can change one. Beside a row for each table, it has:
---  #DIGEST  All that the data was made from.
---  @TABLE   A stamp of the table's files.
---  +TABLE   A claim, with a stamp of the columns. A schema that the user names may hold tables of others, so there each
---           of ours is claimed before it is made, and another table may take its name later.
---  ^NAME    A note, whose highest number counts.
local receipt = {}

---@type benchbox.TableSpec
receipt.TABLE = {
  name = "benchbox_receipt",
  columns = { { name = "table_name", type = "varchar(64)" }, { name = "row_count", type = "bigint" } },
}

---The note of how long the load took.
receipt.LOAD_TIME = "^load_us"

---For a table of a load that made no claims.
receipt.ANY_COLUMNS = 0

---@class benchbox.Receipt
---@field recorded table<string, integer> Empty unless the load was completed.
---@field claims table<string, integer>
---@field notes table<string, integer>

---@param name string A table's.
---@return string
function receipt.claim_of(name) return "+" .. name:sub(1, 63) end

---@param name string A table's.
---@return string
function receipt.stamp_of(name) return "@" .. name:sub(1, 63) end

---@return benchbox.Receipt
function receipt.empty() return { recorded = {}, claims = {}, notes = {} } end

---@param db benchbox.Db
---@param schema string
---@return benchbox.Receipt
function receipt.read(db, schema)
  local found, sql = receipt.empty(), "SELECT table_name, row_count FROM "
  for _, row in ipairs(db:query(sql .. db.dialect.qualify(schema, receipt.TABLE.name))) do
    local name, number = row[1], math.tointeger(tonumber(row[2]))
    if name:find("^%^") then
      found.notes[name] = math.max(found.notes[name] or 0, number or 0)
    elseif name:find("^%+") then
      found.claims[name] = number
    else
      found.recorded[name] = number
    end
    if not name:find("^[+#@^]") then
      local claim = receipt.claim_of(name)
      found.claims[claim] = found.claims[claim] or receipt.ANY_COLUMNS
    end
  end
  return found
end

---@param db benchbox.Db
---@param schema string
---@param rows any[][]
function receipt.add(db, schema, rows)
  db:load(db.dialect.qualify(schema, receipt.TABLE.name), function(index) return table.unpack(rows[index] or {}) end)
end

return receipt
