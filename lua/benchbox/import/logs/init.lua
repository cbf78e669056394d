---`benchbox import`: from logs, or a live server, to a scenario's folder and an account of what it covers.
local adapters = require("benchbox.platform.adapter")
local exit = require("benchbox.util.exit")
local fs = require("benchbox.fs")
local lines = require("benchbox.import.logs.lines")
local live = require("benchbox.import.logs.live")
local mixes = require("benchbox.import.logs.mix")
local scenario = require("benchbox.import.logs.scenario")
local sessions = require("benchbox.import.logs.sessions")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")
local units = require("benchbox.util.units")

local logs = {}

local OWNER_ONLY <const> = tonumber("700", 8)
local DOUBTFUL_SHARE <const> = 0.05
local GC_PAUSE_PERCENT <const> = 150

---@class benchbox.ImportOptions
---@field top integer
---@field writes? boolean
---@field database? string
---@field prefix? string

---@class benchbox.LogFormat
---@field title string
---@field platform string
---@field signs string[] Patterns, of which such a log has one.
---@field read fun(file: benchbox.LogFile, sink: benchbox.LogSessions, options: benchbox.ImportOptions)

---@class benchbox.Imported
---@field origin string
---@field platform string
---@field mix benchbox.Mix
---@field warnings string[]

local FORMATS <const> = { require("benchbox.import.logs.postgres"), require("benchbox.import.logs.mysql") }

---@param platform string
---@return benchbox.Syntax
function logs.syntax_of(platform) return adapters.find(platform).dialect.syntax end

---A statement may quote another log, so the format whose sign comes first wins.
---@param file benchbox.LogFile
---@return benchbox.LogFormat?
local function format_of(file)
  local head, found, first = "\n" .. file.head, nil, math.huge
  for _, family in ipairs(FORMATS) do
    for _, format in ipairs(family) do
      for _, sign in ipairs(format.signs) do
        local at = head:find(sign)
        if at and at < first then
          found, first, head = format, at, head:sub(1, at + 4096)
        end
      end
    end
  end
  return found
end

---@param sink benchbox.LogSessions
---@param options benchbox.ImportOptions
---@return string[]
local function warnings_of(sink, options)
  local warnings, names = {}, tables.sorted_keys(sink.databases)
  if sink.is_cut then warnings[#warnings + 1] = "a log ends in the middle of an entry, which was left out" end
  if sink.mismatches > math.max(1, DOUBTFUL_SHARE * sink.transactions) then
    warnings[#warnings + 1] = ("%s had no beginning or no end, so statements may be grouped wrongly; the log must hold every statement, and tell sessions apart (see --prefix)"):format(
      units.plural(sink.mismatches, "transaction")
    )
  end
  if sink.split > 0 then
    warnings[#warnings + 1] = ("%s too long to keep together, so their statements count one by one"):format(
      units.plural(sink.split, "transaction was", "transactions were")
    )
  end
  if names[1] and (options.database and not sink.databases[options.database] or not options.database and names[2]) then
    table.sort(
      names,
      function(a, b) return sink.databases[a] > sink.databases[b] or sink.databases[a] == sink.databases[b] and a < b end
    )
    warnings[#warnings + 1] = ("the statements are from %s%s; --database chooses one"):format(
      table.concat(names, ", ", 1, math.min(#names, 5)),
      names[6] and " and more" or ""
    )
  end
  return warnings
end

---@param paths string[] In the order in which they were written: a transaction may go on in the next.
---@param options benchbox.ImportOptions
---@return benchbox.Imported
function logs.read(paths, options)
  collectgarbage("incremental", GC_PAUSE_PERCENT)
  local mix, sink, first, warnings = mixes.new(), nil, nil, {}
  for _, path in ipairs(paths) do
    local file = lines.open(path)
    local format = format_of(file)
    if format then
      first = first or format
      if format ~= first then
        exit.usage(
          "%s is a %s, and the file before it a %s; import one kind at a time",
          path,
          format.title,
          first.title
        )
      end
      sink = sink or sessions.new(mix, logs.syntax_of(format.platform), options)
      format.read(file, sink, options)
    elseif file.head:find("%S") then
      warnings[#warnings + 1] = ("%s has no entry of a PostgreSQL log in English, or of a MySQL slow or general log"):format(
        path
      )
    end
  end
  terminal.status()
  if not (sink and first) then return exit.unless(nil, warnings[1] or "the log is empty") end
  sink:close_all()
  for _, warning in ipairs(warnings_of(sink, options)) do
    warnings[#warnings + 1] = warning
  end
  return { origin = "a " .. first.title, platform = first.platform, mix = mix, warnings = warnings }
end

---@param target benchbox.Target
---@param options benchbox.ImportOptions
---@return benchbox.Imported
function logs.read_live(target, options)
  local mix = mixes.new()
  live.read(target, mix, options)
  return { origin = "pg_stat_statements", platform = "postgres", mix = mix, warnings = {} }
end

---@param folder string
function logs.require_unused(folder)
  local names = fs.stat(folder) and (fs.list(folder) or { folder })
  if names and names[1] then exit.fatal("%s exists already; give a new or empty folder", folder) end
end

---@param folder string
---@param groups benchbox.MixGroup[]
---@param platform string
---@param remarks string[]
---@return string[] ids
function logs.write(folder, groups, platform, remarks)
  local files, ids = scenario.files(groups, logs.syntax_of(platform), remarks)
  logs.require_unused(folder)
  exit.unless(fs.make_directory(folder))
  for _, name in ipairs(tables.sorted_keys(files)) do
    if name ~= "init.lua" then
      exit.unless(fs.make_directory(folder .. "/values", OWNER_ONLY))
      exit.unless(fs.write(folder .. "/" .. name, files[name]))
    end
  end
  exit.unless(fs.write(folder .. "/init.lua", files["init.lua"]))
  return ids
end

return logs
