---Calls an adapter's keys for evidence on a `db`, and reads their answers.
local assert = require("luassert")
local json = require("benchbox.json")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

local evidence = { LITERAL = "zq7planted" }

function evidence.explain(db, sql, analyze, ...)
  return db.adapter.explain(db, sql, select("#", ...) > 0 and table.pack(...) or nil, { analyze = analyze })
end

---Every node, parents first.
function evidence.nodes(node, found)
  found = found or {}
  found[#found + 1] = node
  for _, child in ipairs(node.children or {}) do
    evidence.nodes(child, found)
  end
  return found
end

---The first node that reads the table.
function evidence.reading(plan, name)
  for _, node in ipairs(evidence.nodes(plan.root)) do
    if node.table == name then return node end
  end
  return error("the plan does not read " .. name)
end

---Asserts that the planted literal is in no field of the plan but `detail`. Gives whether it is there.
function evidence.confines_literal(plan)
  local is_in_detail = false
  for _, node in ipairs(evidence.nodes(plan.root)) do
    for field, value in pairs(node) do
      local holds = type(value) == "string" and value:lower():find(evidence.LITERAL, 1, true) ~= nil
      assert.message(field .. ": " .. tostring(value)).is_false(holds and field ~= "detail")
      is_in_detail = is_in_detail or holds
    end
  end
  return is_in_detail
end

---Runs a filter on `orders.note` with --explain, and asserts that no public bundle, report or site has its literal.
function evidence.keeps_literal_private(platform, ...)
  local dir <close> = shell.folder()
  local scenario = [[return { queries = {
    { id = "written", sql = "SELECT id, 'LITERAL' FROM orders WHERE note LIKE '%LITERAL%' OR note = 'LITERAL' ORDER BY 1" },
    { id = "bound", sql = "SELECT count(*) FROM orders WHERE note = ?", params = function() return "LITERAL" end },
    { id = "hook", run = function(db) db:query("SELECT id FROM orders WHERE note > 'LITERAL' AND id < 9") end },
  } }]]
  dir:write("s.lua", (scenario:gsub("LITERAL", evidence.LITERAL)))
  local flags = table.concat(tables.map({ platform, ... }, shell.quote), " ")
  local made = dir:sh(([[set -e; mkdir public
    reports() { for kind in md json csv html; do echo --report "public/$1.$kind"; done; }
    run() { "$BENCHBOX" s.lua -p %s --explain --iterations 1 "$@"; }
    run -o public/bundle.json $(reports run) >public/screen.txt
    run --private -o private.json $(reports private) >/dev/null
    "$BENCHBOX" anonymize private.json -o public/anonymized.json
    "$BENCHBOX" show public/bundle.json --plan written >public/plan.txt
    "$BENCHBOX" compare private.json public/bundle.json $(reports compared) >public/compared.txt
    "$BENCHBOX" explore private.json public/bundle.json -o public/site]]):format(flags))
  assert.equal(0, made.status, made.stderr)
  local found = dir:sh("grep -rali " .. evidence.LITERAL .. " public")
  assert.same({ 1, "" }, { found.status, found.stdout })
  assert.equal(3, #tables.pluck(json.decode(dir:read("public/bundle.json")).execution.evidence.plans, "root"))
end

---The message of the `unsupported` error that explaining the statement raises.
function evidence.refusal(db, sql)
  local ok, problem = pcall(evidence.explain, db, sql, false)
  assert.is_false(ok)
  assert.message(tostring(problem)).equal("unsupported", problem.class)
  return problem.message
end

---How much each counter grows during `work`.
function evidence.growth(db, work)
  local before = db.adapter.counters(db)
  work()
  local after = db.adapter.counters(db)
  for name, value in pairs(after) do
    after[name] = before[name] and value - before[name]
  end
  return after
end

---The sessions by "class: event".
function evidence.waiting(db)
  local sessions = {}
  for _, wait in ipairs(db.adapter.waits(db)) do
    sessions[wait.class .. ": " .. wait.event] = wait.sessions
  end
  return sessions
end

function evidence.size(db, name, schema)
  local sizes = db.adapter.sizes(db, { { schema = schema, name = name } })
  assert.equal(1, #sizes)
  return sizes[1]
end

---The columns of a table's indexes, by name.
function evidence.index_columns(size)
  local columns = {}
  for _, index in ipairs(size.indexes) do
    columns[index.name] = index.columns
  end
  return columns
end

return evidence
