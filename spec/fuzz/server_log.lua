---A log is refused in plain words, or becomes a scenario that sends the log's shapes and does nothing else.
local csv_parser = require("benchbox.csv_parser")
local exit = require("benchbox.util.exit")
local logs = require("benchbox.import.logs")
local scenario = require("benchbox.import.logs.scenario")
local sql = require("benchbox.sql")

local function sent_by(query, width)
  if query.sql then return { { sql = query.sql, values = width } } end
  local db, sent, row = {}, {}, {}
  for position = 1, width do
    row[position] = position
  end
  function db.transaction(_, body) body() end
  function db.execute(_, text, ...) sent[#sent + 1] = { sql = text, values = select("#", ...) } end
  query.run(db, nil, row)
  return sent
end

local function without_spaces(text) return (text:gsub("%s", "")) end

local function check_statements(sent, steps, syntax)
  assert(#sent == #steps)
  for index, step in ipairs(steps) do
    local fragments = sql.fragments(step.sql, syntax)
    assert(sent[index].values == #fragments - 1, step.sql)
    assert(without_spaces(sent[index].sql) == without_spaces(fragments[2] and step.sql or fragments[1]), step.sql)
  end
end

local function check_values(text, width, count)
  local parser <close> = csv_parser.new(",", {})
  local rows, fault = parser:feed(text)
  assert(not fault and #rows == count + 1, text)
  for _, row in ipairs(rows) do
    assert(#row == width, text)
  end
end

local function check(path, options)
  local ok, imported = pcall(logs.read, { path }, options)
  if not ok then return assert(exit.is(imported), imported) end
  local groups, syntax = imported.mix:ranked(), logs.syntax_of(imported.platform)
  local files = scenario.files(groups, syntax, {})
  for _, text in pairs(files) do
    assert(utf8.len(text), text)
  end
  local made = assert(load(files["init.lua"], "=init.lua", "t", { table = table, benchbox = {} }))()
  assert(#made.queries == #groups)
  for index, query in ipairs(made.queries) do
    local width = query.params and #query.params.types or 0
    check_statements(sent_by(query, width), groups[index].steps, syntax)
    if query.params then check_values(files[query.params.file], width, groups[index].count) end
  end
end

return function(text, path)
  check(path, { writes = #text % 2 == 0, prefix = #text % 3 == 0 and "%m [%p] %q%u@%d " or nil })
end
