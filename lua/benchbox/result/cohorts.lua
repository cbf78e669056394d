---Divides runs into the cohorts in which they may be ranked, by what benchbox.result.likeness says of each.
local likeness = require("benchbox.result.likeness")
local tables = require("benchbox.util.tables")
local traits = require("benchbox.result.traits")
local values = require("benchbox.result.values")

local cohorts = {}

---Runs of one cohort that state the same facts.
---@class (private) benchbox.Kind
---@field facts benchbox.Trait
---@field names string[] Of the facts.
---@field age integer Its place in the order of first runs.
---@field group? benchbox.KindGroup

---@alias benchbox.KindGroup { facts: benchbox.Trait, founder: benchbox.Kind }

---@param known benchbox.Trait
---@param facts benchbox.Trait
---@return boolean
local function agrees(known, facts)
  for name, value in pairs(facts) do
    if (known[name] or value) ~= value then return false end
  end
  return true
end

---A fact that is not stated is no difference. But runs that could belong to several groups join none of them.
---@param kinds benchbox.Kind[]
---@return benchbox.KindGroup[]
local function group(kinds)
  local order, groups = tables.merge(kinds), {}
  table.sort(order, function(a, b) return #a.names > #b.names or #a.names == #b.names and a.age < b.age end)
  for _, kind in ipairs(order) do
    local fitting = tables.map(groups, function(each) return agrees(each.facts, kind.facts) and each or nil end)
    if #fitting ~= 1 then groups[#groups + 1] = { founder = kind } end
    kind.group = #fitting == 1 and fitting[1] or groups[#groups]
    kind.group.facts = tables.merge(kind.group.facts, kind.facts)
  end
  return groups
end

---@param own benchbox.KindGroup
---@param groups benchbox.KindGroup[]
---@return string[] labels Of the facts that set it apart.
local function labels_of(own, groups)
  local seen, telling = {}, {}
  for _, each in ipairs(groups) do
    for name, value in pairs(each.facts) do
      seen[name] = seen[name] or value
      telling[name] = telling[name] or seen[name] ~= value or nil
    end
  end
  local names = telling[traits.ALL_ROWS] and { traits.ALL_ROWS } or {}
  for _, name in ipairs(tables.sorted_keys(telling)) do
    -- The total says enough.
    names[#names + 1] = not (telling[traits.ALL_ROWS] and name:find("^rows ")) and name or nil
  end
  return tables.map(names, function(name) return ("%s %s"):format(name, own.facts[name] or "not stated") end)
end

---Runs that did the same work show that two values of a key mean the same, even for runs that do not state their work.
---@param runs benchbox.Cohort[] Oldest first.
---@param key_of fun(run: benchbox.Cohort): string?
---@return fun(run: benchbox.Cohort): benchbox.Cohort oldest The oldest run whose key means the same.
local function oldest_alike(runs, key_of)
  local earlier, first_by_key, first_by_work = {}, {}, {}
  local function root(index)
    while earlier[index] do
      index = earlier[index]
    end
    return index
  end
  local function join(firsts, key, index)
    firsts[key] = firsts[key] or index
    local a, b = root(firsts[key]), root(index)
    if a ~= b then earlier[math.max(a, b)] = math.min(a, b) end
  end
  for index, run in ipairs(runs) do
    local key = key_of(run)
    if key then join(first_by_key, key, index) end
    if key and run.work_id then join(first_by_work, run.work_id, index) end
  end
  return function(run) return key_of(run) and runs[root(first_by_key[key_of(run)])] or run end
end

---A scenario whose comments or layout changed stays in its cohort.
---@param runs benchbox.Cohort[] Oldest first.
local function join_same_work(runs)
  local by_id = oldest_alike(runs, function(run) return run.cohort_id end)
  local by_parts = oldest_alike(runs, function(run) return run.facts.parts end)
  for _, run in ipairs(runs) do
    local founder = by_id(run)
    run.cohort_id, run.workload, run.facts.parts = founder.cohort_id, founder.workload, by_parts(run).facts.parts
  end
end

---@class benchbox.DividedCohort: benchbox.Cohort
---@field family_id? string Shared by the cohorts that only their data, design or route sets apart.

---The group of a cohort's oldest run keeps its id, so that links last as runs are added.
---@param runs benchbox.DividedCohort[] Oldest first. Each is completed in place.
function cohorts.divide(runs)
  join_same_work(runs)
  local kinds_by_id, known, kind_of = {}, {}, {}
  for index, run in ipairs(runs) do
    local key, kinds = run.cohort_id .. values.text(run.facts), kinds_by_id[run.cohort_id] or {}
    if not known[key] then
      known[key] = { facts = run.facts, names = tables.sorted_keys(run.facts), age = #kinds + 1 }
      kinds_by_id[run.cohort_id], kinds[#kinds + 1] = kinds, known[key]
    end
    kind_of[index] = known[key]
  end
  local naming = {}
  for id, kinds in pairs(kinds_by_id) do
    local groups = group(kinds)
    for _, each in ipairs(groups[2] and groups or {}) do
      local own_id = each == kinds[1].group and id or likeness.short_id({ id, values.text(each.founder.facts) })
      naming[each] = { id = own_id, label = table.concat(labels_of(each, groups), ", ") }
    end
  end
  for index, run in ipairs(runs) do
    local name = naming[kind_of[index].group]
    if name then
      run.family_id = run.cohort_id
      run.cohort_id, run.workload = name.id, (run.workload and run.workload .. ", " or "") .. name.label
    end
  end
end

return cohorts
