---Loads the parts of a data set, or indexes or analyzes its tables, on a thread and a connection for each processor.
local progress = require("benchbox.run.progress")
local protect = require("benchbox.util.protect")
local system = require("benchbox.system")
local tables = require("benchbox.util.tables")
local value_digest = require("benchbox.util.value_digest")
local worker_pool = require("benchbox.run.load.worker_pool")

local MOST_CONNECTIONS <const> = 32

local loads = 0

---Set-up may have given the data set a changed copy of its context.
---@param ctx benchbox.Context
---@return table
local function plain_fields(ctx)
  local fields = { options = ctx.options }
  for key, value in pairs(ctx) do
    local kind = type(value)
    if key ~= "connection" and (kind == "number" or kind == "string" or kind == "boolean") then fields[key] = value end
  end
  return fields
end

---@param run_spec benchbox.RunSpec With the settings that set-up has made so far.
---@param data { name: string, rows: benchbox.RowsOf }
---@param ctx benchbox.Context
---@param list benchbox.TablePart[]|benchbox.TableStep[]
---@return benchbox.LoadedPart[]? loaded Nil if the threads could not take it on; then nothing was loaded.
return function(run_spec, data, ctx, list)
  local count = math.min(#list, math.max(system.cpu_count(), 2), MOST_CONNECTIONS)
  local workers <close> = worker_pool.start(count, "benchbox.run.part_worker")
  local ready = workers:order({
    action = "connect",
    run_spec = run_spec,
    dataset = data.name,
    digest = value_digest(data.rows),
    verbose = protect.verbose,
  })
  if tables.find(ready, false) then return nil end
  local work = ({ index = "indexing %d tables", analyze = "analyzing %d tables" })[list[1].step] or "loading %d parts"
  progress.show((work .. " on %d connections"):format(#list, count), true)
  loads = loads + 1
  local loaded, order = {}, { action = "load", parts = list, ctx = plain_fields(ctx), counter = "parts " .. loads }
  for _, own in ipairs(workers:order(order)) do
    tables.append(loaded, own)
  end
  return loaded
end
