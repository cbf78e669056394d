---The sizes and indexes of the tables that a run used.
local ask = require("benchbox.run.evidence.ask")
local json = require("benchbox.json")
local shape = require("benchbox.run.evidence.shape")
local tables = require("benchbox.util.tables")

local sizes = {}

---@param side benchbox.Side
---@return table<string, true> words In lower case.
local function words_of(side)
  local texts, words = tables.pluck(side.executor.queries, "sql"), {}
  texts[#texts + 1] = side.run_spec.source.text
  for word in table.concat(texts, " "):lower():gmatch("[%w_$\128-\255]+") do
    words[word] = true
  end
  return words
end

---@param side benchbox.Side
---@param planned { schema?: string, name: string }[]
---@return { schema?: string, name: string }[] known
---@return table<string, true> qualified Where a schema is only a prefix, plans and the current schema give these names.
local function known_tables(side, planned)
  local ledger, known, seen, qualified = (side.shares_database_with or side).session.ledger, {}, {}, {}
  local function add(entry)
    if seen[entry.name] or qualified[entry.name:lower()] then return end
    known[#known + 1], seen[entry.name] = entry, true
    if entry.schema then qualified[side.adapter.dialect.qualify(entry.schema, entry.name):lower()] = true end
  end
  for _, written in ipairs(tables.sorted_keys(ledger.tables)) do
    local bare = written:gsub('["`]', "")
    add({ schema = bare:match("([^.]+)%.[^.]+$") or ledger.schema, name = bare:match("[^.]*$") })
  end
  for _, entry in ipairs(planned) do
    add(entry)
  end
  return known, qualified
end

---Of the current schema it keeps only the tables that the scenario mentions: the others are no part of the run, and
---their names are not ours to publish.
---@param side benchbox.Side
---@param planned { schema?: string, name: string }[] Those in its plans.
---@return benchbox.Sizes
function sizes.collect(side, planned)
  local measure = side.adapter.sizes
  if not measure then return ask.not_told() end
  local found, failure = ask.within(side.session, function(db)
    local words, known, qualified = words_of(side), known_tables(side, planned)
    local by_name = tables.by(known[1] and shape.sizes(measure(db, known)), "table")
    for _, size in ipairs(shape.sizes(measure(db, nil))) do
      local is_mentioned = words[size.table:lower():match("[^.]*$")] and not qualified[size.table:lower()]
      by_name[size.table] = by_name[size.table] or is_mentioned and size or nil
    end
    return json.array(tables.map(tables.sorted_keys(by_name), function(name) return by_name[name] end))
  end)
  return failure or { collection_status = "available", tables = found }
end

return sizes
