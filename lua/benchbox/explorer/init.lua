---Builds the Results Explorer: bundles become records, which become the read model and the site's data.
local exit = require("benchbox.util.exit")
local finally = require("benchbox.util.finally")
local json = require("benchbox.json")
local ranking = require("benchbox.explorer.ranking")
local site = require("benchbox.explorer.site")
local system = require("benchbox.system")
local threads = require("benchbox.threads")

local explorer = {}

local MOST_WORKERS <const> = 8

---@class benchbox.Entry What is kept of a bundle until all have been read.
---@field file string
---@field result benchbox.ResultRow
---@field cohort benchbox.CohortRow
---@field answers benchbox.Answers
---@field lines benchbox.ModelLines
---@field sibling? benchbox.Sibling
---@field script string
---@field history string Its timeline, as JSON.

---Deals the files out in turn, so that the answers can be taken in the files' order.
---@param files string[]
---@param workers benchbox.Channel[] Gets each as it starts.
local function start_workers(files, workers)
  local count = math.min(system.cpu_count(), MOST_WORKERS, #files)
  for number = 1, count do
    local worker, message = threads.start("benchbox.explorer.worker")
    if not worker then exit.fatal("cannot start a thread: %s", message) end
    local share = {}
    for index = number, #files, count do
      share[#share + 1] = files[index] .. "\0"
    end
    workers[number] = worker
    workers[number]:send(table.concat(share))
  end
end

---@param worker benchbox.Channel
---@param file string
---@return benchbox.Entry?
---@return string? message
local function receive_entry(worker, file)
  local answer = worker:receive()
  if not answer then exit.fatal("stopped while reading %s", file) end
  ---@cast answer -nil
  if answer:find("^%-") then return nil, answer:sub(2) end
  local parts, script, history = ("s4s4s4"):unpack(answer, 2)
  local result, cohort, answers, lines, sibling = table.unpack((json.decode(parts)))
  return {
    file = file,
    result = result,
    cohort = cohort,
    answers = answers,
    lines = lines,
    sibling = sibling,
    script = script,
    history = history,
  }
end

---@param files string[]
---@param folder string
---@param on_skip fun(message: string) The message starts with the file's name.
---@return { results: integer, repeats: integer, skipped: integer, page: string }
function explorer.build(files, folder, on_skip)
  site.check(folder)
  local entries, by_id, workers, repeats = {}, {}, {}, 0
  local _ <close> = finally(function()
    for _, worker in ipairs(workers) do
      worker:close()
    end
  end)
  start_workers(files, workers)
  for index, file in ipairs(files) do
    local entry, message = receive_entry(workers[(index - 1) % #workers + 1], file)
    local first = entry and by_id[entry.result.result_id]
    if not entry then
      on_skip(message --[[@as string]])
    elseif not first then
      entries[#entries + 1], by_id[entry.result.result_id] = entry, entry
    elseif first.lines.query_results == entry.lines.query_results then
      repeats = repeats + 1
    else
      on_skip(("%s: it is the same run as %s, but its measurements differ"):format(file, first.file))
    end
  end
  if #entries == 0 then exit.fatal("no file was a usable bundle, so nothing was written") end

  table.sort(entries, function(a, b)
    if a.result.started_at ~= b.result.started_at then return a.result.started_at > b.result.started_at end
    return a.result.result_id < b.result.result_id
  end)
  local cohorts = ranking.assign(entries)
  local page = site.write(folder, entries, cohorts)
  return { results = #entries, repeats = repeats, skipped = #files - #entries - repeats, page = page }
end

return explorer
