local exit = require("benchbox.util.exit")
local interrupt = require("benchbox.interrupt")
local logs = require("benchbox.import.logs")
local tables = require("benchbox.util.tables")
local targets = require("benchbox.platform.target")
local terminal = require("benchbox.util.terminal")
local units = require("benchbox.util.units")

local SHOWN_QUERIES <const> = 10

local REASONS <const> = {
  { "write", "write or take locks; --writes keeps them" },
  { "call", "call a function that might write; --writes keeps them" },
  { "top", "are of rarer shapes; a larger --top keeps them" },
  { "rare", "are of shapes too rare to keep count of" },
  { "database", "ran in other databases" },
  { "no_database", "ran in a database that the log does not name; see --prefix" },
  { "failed", "failed, or were in a transaction that failed" },
  { "unfinished", "were in a transaction that did not end" },
  { "partial", "were in a transaction with a statement that cannot be run again" },
  { "no_values", "have parameters that the log does not give" },
  { "hidden", "are hidden from this user; pg_read_all_stats shows them" },
  { "setting", "change a session's settings; put any that matter in a session hook" },
  { "other", "are of other kinds, such as DDL, COPY, SHOW and cursors" },
  { "large", "have over 1 MiB or 1,000 values" },
  { "unreadable", "are cut short, or not UTF-8" },
}

---Rounded down, so that only all is 100%.
---@param part integer
---@param whole integer
---@return string
local function share(part, whole) return ("%.1f%%"):format(math.floor(part / whole * 1000) / 10) end

---@param imported benchbox.Imported
---@param top integer
---@return benchbox.MixGroup[] kept
---@return integer covered Statements.
---@return integer total
local function choose(imported, top)
  local kept, covered = {}, 0
  for index, group in ipairs(imported.mix:ranked()) do
    if index <= top then
      kept[index], covered = group, covered + group.count * #group.steps
    else
      imported.mix:leave_out("top", group.count * #group.steps)
    end
  end
  local total = covered
  for _, count in pairs(imported.mix.left_out) do
    total = total + count
  end
  return kept, covered, total
end

---@param rows string[][]
---@param alignment string
---@return string
local function columns(rows, alignment)
  return table.concat(terminal.columns(rows, alignment, terminal.painter("stdout")), "\n") .. "\n"
end

---@param left_out table<string, integer>
---@param total integer
---@return string
local function describe_left_out(left_out, total)
  local rows = tables.map(REASONS, function(reason)
    local count = left_out[reason[1]]
    return count and { "  " .. units.format_count(count), share(count, total), reason[2] }
  end)
  return rows[1] and "\nStatements left out:\n" .. columns(rows, "rrl") or ""
end

---@param groups benchbox.MixGroup[]
---@param ids string[]
---@return string
local function describe_queries(groups, ids)
  local rows, weights = { { "  query", "weight", "share", "rows of values" } }, 0
  for _, group in ipairs(groups) do
    weights = weights + group.count
  end
  for index = 1, math.min(#groups, SHOWN_QUERIES) do
    local group = groups[index]
    rows[index + 1] = {
      "  " .. ids[index],
      units.format_count(group.count),
      share(group.count, weights),
      units.format_count(#group.rows),
    }
  end
  return columns(rows, "lrrr")
    .. (#groups > SHOWN_QUERIES and ("  and %d more\n"):format(#groups - SHOWN_QUERIES) or "")
end

---@param args table
---@return benchbox.Imported
---@return benchbox.ImportOptions
local function read(args)
  local top = math.tointeger(tonumber(args.top))
  if not top or top < 1 then exit.usage("--top takes a whole number from 1") end
  local options = { top = top, writes = args.writes, database = args.database, prefix = args.prefix }
  local is_live = args.platform or args.profile
  if (is_live ~= nil) == (args.logs[1] ~= nil) then exit.usage("give either log files, or a server with -p") end
  if is_live and (args.database or args.prefix) then exit.usage("--database and --prefix are for log files") end
  logs.require_unused(args.output)
  interrupt.catch()
  if not is_live then return logs.read(args.logs, options), options end
  local given = targets.parse_pairs(args.platform_option, "--platform-option")
  return logs.read_live(targets.resolve({ platform = args.platform, profile = args.profile, options = given }), options),
    options
end

---@type benchbox.Command
return {
  summary = "Make a scenario from a server's logs, or from pg_stat_statements",
  examples = {
    "benchbox import postgresql.log -o shop",
    "benchbox import mysql-slow.log --writes --top 200 -o shop",
    "benchbox import -p postgres://me@localhost/shop -o shop",
  },

  configure = function(parser)
    parser
      :argument("logs", "PostgreSQL's logs, or MySQL's slow or general logs, oldest first.")
      :argname("LOG")
      :args("*")
    parser:option("-o --output", "A new or empty folder for the scenario."):argname("DIR"):count(1)
    parser:option("--top", "How many of the most frequent shapes to keep.", "50"):argname("N")
    parser:flag("--writes", "Keep the statements that change data, or might.")
    parser:option("--database", "Keep only this database's statements."):argname("NAME")
    parser:option("--prefix", "PostgreSQL's log_line_prefix."):argname("TEXT")
    parser:option("-p --platform", "Read this server's pg_stat_statements."):argname("NAME|URL")
    parser:option("--platform-option", "One of the platform's options."):argname("K=V"):count("*")
    parser:option("--profile", "Options saved in ~/.config/benchbox/profiles.ini."):argname("NAME")
  end,

  run = function(args)
    local imported, options = read(args)
    for _, warning in ipairs(imported.warnings) do
      terminal.report("warning", warning)
    end
    local groups, covered, total = choose(imported, options.top)
    if total == 0 then
      exit.fatal(
        "found no statements; set log_min_duration_statement = 0 and an English lc_messages on PostgreSQL, or long_query_time = 0 on MySQL"
      )
    end
    local left_out = describe_left_out(imported.mix.left_out, total)
    if covered == 0 then exit.fatal("no statement can be imported\n%s", left_out:sub(1, -2)) end

    local coverage = ("%s of %s (%s)"):format(
      units.format_count(covered),
      units.plural(total, "statement"),
      share(covered, total)
    )
    local ids = logs.write(args.output, groups, imported.platform, {
      ("Imported from %s. It covers %s."):format(imported.origin, coverage),
      options.writes and "It changes data: run it on a copy." or "Writes were left out.",
      "Each weight is a count of executions. The load is only a start: set it to your own.",
    })
    local path = args.output:find("/", 1, true) and args.output or "./" .. args.output
    local text = ("Imported %s from %s, covering %s.\n\n"):format(
      units.plural(#groups, "query", "queries"),
      imported.origin,
      coverage
    )
    io.stdout:write(text, describe_queries(groups, ids), left_out, "\n")
    local unfilled = tables.map(
      groups,
      function(group) return group.steps[1].types ~= "" and not group.rows[1] or nil end
    )
    if unfilled[1] then
      text = "pg_stat_statements has no values. Add rows of them to the %s in %s/values, or import a log.\n"
      io.stdout:write(terminal.clean(text:format(units.plural(#unfilled, "file"), args.output)))
    end
    io.stdout:write(terminal.clean(("Run it with: benchbox %s -p %s://...\n"):format(path, imported.platform)))
  end,
}
