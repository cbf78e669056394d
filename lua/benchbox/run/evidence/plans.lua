---Each query's plan, once the measuring is over. A write is only planned.
local answers = require("benchbox.run.answers")
local ask = require("benchbox.run.evidence.ask")
local evidence = require("benchbox.result.evidence")
local json = require("benchbox.json")
local load_plan = require("benchbox.run.load.plan")
local progress = require("benchbox.run.progress")
local protect = require("benchbox.util.protect")
local shape = require("benchbox.run.evidence.shape")
local sql = require("benchbox.sql")
local tables = require("benchbox.util.tables")

local plans = {}

---After EXPLAIN, other statements are refused at best; some, such as a PRAGMA, take effect.
local PLANNED = { "select", "with", "insert", "update", "delete", "merge", "replace", "values", "table", "from" }
local ENDS_OF_TRANSACTIONS = { "begin", "start", "commit", "end", "rollback" }
local MOST_STATEMENTS <const> = 30

---@param statement string
---@return string
local function verb_of(statement) return (statement:gsub("^/%*.-%*/", ""):match("^[%s(]*(%a+)") or ""):lower() end

---@param session benchbox.Session
---@param text string
---@return string? statement Without its semicolon.
---@return string? reason Why it has no plan.
local function plannable(session, text)
  local statements = sql.split(text, session.adapter.dialect.syntax) or {}
  -- EXPLAIN would apply to the first, and the others would run.
  if #statements ~= 1 then return nil, "it is not one statement" end
  if not tables.find(PLANNED, verb_of(statements[1].sql)) then return nil, "such a statement has no plan" end
  return statements[1].sql
end

---@param side benchbox.Side
---@param query benchbox.ReadyQuery
---@return string? target Where it ran, if not on the main platform.
local function target_of(side, query)
  local stages = side.run_spec.settings.stages or {}
  local last = stages[#stages]
  for _, group in ipairs(last and not query.on and last.groups or {}) do
    if load_plan.runs(last, group, query.id) then return group.on end
  end
  return query.on
end

---@param side benchbox.Side
---@return table<string, true> ids
local function timed_out_in(side)
  local ids = side:timed_out()
  for _, tally in ipairs((side.stages[#side.stages] or {}).queries or {}) do
    if tables.find(tables.pluck(tally.failures, "class"), "timeout") then ids[tally.id] = true end
  end
  return ids
end

---@param side benchbox.Side
---@param query benchbox.ReadyQuery
---@return string? reason
local function why_not(side, query)
  if query.block then return "it is part of a transaction of several queries" end
  if query.before and not query.read_only then return "its 'before' hook would have to run again; say read_only" end
  if not (query.sql or side.captured[query.id]) then return "its hook's statements were not seen in a warm-up" end
  return nil
end

---@param side benchbox.Side
---@param query benchbox.ReadyQuery
---@param held_back? string
---@return string reason Why its plan has no actual figures.
local function why_only_planned(side, query, held_back)
  if held_back then return held_back end
  if query.read_only == false then return "it says that it writes, and a write is only planned" end
  if not query.sql then return "those of its hook's statements that may write are only planned" end
  if answers.only_reads(side, query) then return "the platform gave no actual figures" end
  return "its text does not show that it only reads, and a write is only planned; a read can say read_only"
end

---One tree for a hook's statements. A figure is given only if every statement has it.
---@param parts benchbox.Plan[]
---@return benchbox.Plan
local function join(parts)
  if #parts == 1 then return parts[1] end
  local sums = tables.map(parts, function(part) return { values = part.figures or {} } end)
  return {
    analyzed = #tables.map(parts, function(part) return part.analyzed or nil end) == #parts,
    root = { operator = "Statements", children = tables.pluck(parts, "root") },
    figures = assert(evidence.add_counters(sums)).values,
  }
end

---@param side benchbox.Side
---@param query benchbox.ReadyQuery
---@param session benchbox.Session
---@param may_execute boolean
---@return benchbox.Plan? plan
---@return string? lack What it leaves out, or why there is none.
local function explain_hook(side, query, session, may_execute)
  local dialect, parts, lack = session.adapter.dialect, {}, nil
  for _, sent in ipairs(side.captured[query.id]) do
    local statement = plannable(session, sent.sql)
    if statement and #parts < MOST_STATEMENTS then
      local analyze = may_execute and query.read_only ~= false and sql.is_read(statement, dialect.syntax)
      parts[#parts + 1] = session.adapter.explain(session.db, statement, sent.params, { analyze = analyze })
    elseif statement or not tables.find(ENDS_OF_TRANSACTIONS, verb_of(sent.sql)) then
      lack = "some of its hook's statements, such as settings, are left out"
    end
  end
  if not parts[1] then return nil, "its hook sent no statement that has a plan" end
  return join(parts), lack
end

---@param side benchbox.Side
---@param query benchbox.ReadyQuery
---@param session benchbox.Session
---@param may_execute boolean
---@return benchbox.Plan? plan
---@return string? lack
local function explain_sql(side, query, session, may_execute)
  local statement, reason = plannable(session, query.sql)
  if not statement then return nil, reason end
  local params = query.params and table.pack(query.params(side.executor.ctx))
  local analyze = may_execute and answers.only_reads(side, query) or false
  return session.adapter.explain(session.db, statement, params, { analyze = analyze })
end

---@param side benchbox.Side
---@param query benchbox.ReadyQuery
---@param held_back? string Why not even its reads are executed.
---@param named table[] Gets the tables of its plan.
---@return benchbox.Collected
local function plan_of(side, query, held_back, named)
  local executor, reason = side.executor:at(target_of(side, query)), why_not(side, query)
  local session, ctx = executor.session, executor.ctx
  if not session.adapter.explain then return ask.not_told() end
  if reason then return ask.unavailable(reason) end
  local function explain(db)
    -- The values of its first measured execution in a serial run.
    ctx.random:seed(side.run_spec.settings.seed, query.id, 1)
    executor.journal.noted, ctx.iteration = nil, 1
    session:require_connection()
    if query.before then query.before(db, ctx) end
    local ok, given, lack =
      xpcall(query.sql and explain_sql or explain_hook, protect.note, side, query, session, not held_back)
    if not ok then session:roll_back() end
    if query.before and query.after then query.after(db, ctx) end
    if not ok then error(given, 0) end
    if not given and lack then return ask.unavailable(lack) end
    local plan, is_cut, own = shape.plan(given)
    if not executor.on then tables.append(named, own) end
    lack = lack or is_cut and "it is too large to keep as it is" or nil
    local reasons = { lack }
    reasons[#reasons + 1] = not plan.analyzed and why_only_planned(side, query, held_back) or nil
    local status = lack and "partial" or "available"
    return tables.merge(plan, { collection_status = status, reason = reasons[1] and table.concat(reasons, "; ") })
  end
  local found, failure = ask.within(session, explain, session.timeout)
  return found or failure
end

---@param side benchbox.Side
---@return benchbox.QueryPlan[] plans
---@return { schema?: string, name: string }[] tables Those that they name.
function plans.collect(side)
  local timed_out, named = timed_out_in(side), {}
  local found = tables.map(side.executor.queries, function(query)
    progress.show(side:prefixed("explaining query " .. query.id), true)
    local plan = plan_of(side, query, timed_out[query.id] and "it had timed out, so it is only planned", named)
    -- What failed to execute may still be planned.
    local may_have_executed = not timed_out[query.id] and (not query.sql or answers.only_reads(side, query))
    if plan.detail and may_have_executed then
      plan = plan_of(side, query, "it failed to execute, so it is only planned", named)
    end
    return tables.merge(plan, { id = query.id })
  end)
  return json.array(found), named
end

return plans
