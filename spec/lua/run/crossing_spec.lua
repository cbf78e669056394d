---Generated scenarios, run in every way on every local platform, and judged by what the database holds afterwards.
local connection = require("benchbox.connection")
local postgres = require("spec.support.postgres")
local random = require("benchbox.random")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local POSTGRES = {
  read = "current_setting('work_mem')",
  value = "%dMB",
  default = "4MB",
  set = "SET work_mem = '%dMB'",
  otherwise = "SELECT set_config('work_mem', '%dMB', false)",
  hang = "SELECT pg_sleep(60)",
}
local COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1e12) SELECT max(i) FROM n"
local DIALECTS = {
  postgres = POSTGRES,
  session_pooler = POSTGRES,
  transaction_pooler = POSTGRES,
  sqlite = {
    read = "(SELECT cache_size FROM pragma_cache_size)",
    value = "%d",
    default = "-2000",
    set = "PRAGMA cache_size = %d",
    otherwise = "PRAGMA main.cache_size(%d)",
    hang = COUNTING,
  },
  duckdb = {
    read = "coalesce(getvariable('v'), 0)",
    value = "%d",
    default = "0",
    set = "SET VARIABLE v = %d",
    otherwise = "SET VARIABLE v = (SELECT count(*) + %d - 1 FROM setups)",
    hang = COUNTING,
  },
}

local SCENARIO = [[
local function insert(db, ctx, query)
  db:execute("INSERT INTO log SELECT ?, ?, ?, CAST(READ AS varchar)", ctx.random:uuid(), ctx.options.side, query)
end
return { options = { side = "only" }, warmup = 0, allow_errors = { "constraint", "timeout" }, VARIANTS
  setup = function(db)
    db:execute("CREATE TABLE log (id varchar PRIMARY KEY, side varchar, query varchar, setting varchar NOT NULL)")
    db:execute("CREATE TABLE setups (n integer)")
    db:execute(SETUP)
  end,
  session = function(db) SESSION end,
  queries = {
    { id = "plain", weight = 4, sql = "INSERT INTO log SELECT ?, ?, 'plain', CAST(READ AS varchar)",
      params = function(ctx) return ctx.random:uuid(), ctx.options.side end },
    { id = "pair", weight = 4, run = function(db, ctx)
      db:transaction(function() insert(db, ctx, "pair") insert(db, ctx, "pair") end) end },
    { id = "mixed", weight = 4, run = function(db, ctx)
      db:transaction(function()
        insert(db, ctx, "mixed")
        if ctx.iteration % 3 == 2 then db:execute("INSERT INTO log VALUES ('x', 'x', 'x', NULL)") end
        if ctx.iteration == HANG_AT then db.timeout = 0.05 local _, problem = db:try(HANG) db.timeout = 60 error(problem) end
      end) end },
  },
}]]

local function setting(dialect, draw, number)
  return (draw:choice({ "%s", "-- tuning\n%s", "/* a */ %s -- b" })):format(
    draw:choice({ dialect.set, dialect.otherwise }):format(number)
  )
end

---Gives the scenario, and by side the setting that must be in force.
local function generate(name, mode, seed)
  local dialect, draw = DIALECTS[name], random.new(name, mode, seed)
  local has_settings = name ~= "transaction_pooler"
  local parts =
    { READ = dialect.read, HANG = ("%q"):format(dialect.hang), HANG_AT = draw:int(1, 4), VARIANTS = "", SESSION = "" }
  local batch, wanted =
    "INSERT INTO setups VALUES (1)", { only = has_settings and dialect.value:format(11) or dialect.default }
  if has_settings and mode == "sharded" then
    parts.SESSION = ("db:execute(%q)"):format(dialect.set:format(11))
  elseif has_settings then
    batch = batch .. ";\n" .. setting(dialect, draw, 11)
  end
  parts.SETUP = ("%q"):format(batch)
  if mode:find("interleaved") then
    local hook = ("%s = function(db) db:execute(%q) end"):format(
      draw:choice({ "session", "setup" }),
      dialect.set:format(22)
    )
    local sides = {
      "{ name = 'a', options = { side = 'a' } }",
      ("{ name = 'b', options = { side = 'b' }, %s }"):format(has_settings and hook or ""),
    }
    table.insert(sides, draw:int(1, 2), table.remove(sides))
    parts.VARIANTS = ("variants = { %s },"):format(table.concat(sides, ", "))
    wanted = { a = wanted.only, b = has_settings and dialect.value:format(22) or wanted.only }
  end
  return SCENARIO:gsub("%f[%w_][%u_]+%f[^%w_]", parts), wanted, draw
end

local function successes(bundle, id)
  for _, query in ipairs(bundle.config.load and run.stage(bundle).queries or {}) do
    if query.id == id then return query.requests end
  end
  local count = 0
  for _, row in ipairs(run.rows(bundle, id)) do
    count = count + (row.status == "SUCCESS" and 1 or 0)
  end
  return count
end

local STATE = [[SELECT side || ' ' || query || ' ' || setting || ' ' || count(*) FROM log GROUP BY side, query, setting
  UNION ALL SELECT 'set up ' || count(*) FROM setups ORDER BY 1]]

local function embedded_state(name, path)
  local db <close> = assert(
    connection.open(name, { path = path, library = name == "duckdb" and os.getenv("BENCHBOX_TEST_DUCKDB_1") or nil })
  )
  local lines = {}
  assert(db:execute(STATE, nil, function(row) lines[#lines + 1] = row[1] end))
  return table.concat(lines, "\n")
end

local function cross(name, mode, seed)
  local dir <close> = shell.folder()
  local db <close> = DIALECTS[name] == POSTGRES and postgres.database() or nil
  local pooler <close> = name:find("pooler") and db:pooler(name:match("^%l+")) or nil
  if db then db:log_statements() end
  local url = (pooler or db or { url = name .. ":" .. dir.path .. "/a.db" }).url
  local text, wanted, draw = generate(name, mode, seed)
  local flags = { "-p", url, "--seed", seed, "--iterations", "4" }
  if mode:find("load") or mode == "sharded" then
    local prepared = name ~= "transaction_pooler" and draw:choice({ "on", "off" }) or "off"
    flags = { "-p", url, "--seed", seed, "--connections", draw:int(2, 4), "--prepared", prepared, "--requests", "60" }
    table.move(
      mode == "sharded" and { "--rate", "60" } or mode ~= "load" and { "--iterations", "2" } or {},
      1,
      2,
      #flags + 1,
      flags
    )
  end
  local variables, result = { BENCHBOX_DUCKDB_LIBRARY = os.getenv("BENCHBOX_TEST_DUCKDB_1") }
  if mode == "sharded" then
    run.inside(dir, text, { "-p", url, "--phases", "setup" })
    result = run.shards(dir, "scenario.lua", 2, flags)
  else
    result = run.sides(dir, text, flags, variables)
  end
  assert.equal(0, result.status, result.stderr .. result.stdout .. text)

  local lines = { "set up 1" }
  for _, bundle in ipairs(result.bundles or { result.bundle }) do
    local side = bundle.config.variant or "only"
    for id, rows in pairs({ plain = 1, pair = 2, mixed = 1 }) do
      local count = rows * successes(bundle, id)
      lines[#lines + 1] = count > 0 and ("%s %s %s %d"):format(side, id, wanted[side], count) or nil
    end
    if db then assert.equal(wanted[side], bundle.platform.raw_metadata.settings.work_mem) end
  end
  table.sort(lines)
  assert.equal(table.concat(lines, "\n"), db and db:psql(STATE) or embedded_state(name, dir.path .. "/a.db"), text)
  local sent = 0
  for _, entry in ipairs(db and db:log() or {}) do
    sent = sent + ((entry.statement or ""):find("INSERT INTO setups") and 1 or 0)
  end
  assert.equal(db and 1 or 0, sent)
end

local TAGS = { sqlite = "", duckdb = " #duckdb" }

for name in pairs(DIALECTS) do
  describe(("generated scenarios on %s%s"):format(name, TAGS[name] or " #postgres"), function()
    for _, mode in ipairs({ "serial", "load", "interleaved", "interleaved load", "sharded" }) do
      -- Only one process can open a DuckDB file.
      for seed = 1, name == "duckdb" and mode == "sharded" and 0 or 2 do
        local tag = (seed > 1 or mode == "sharded") and " #slow" or ""
        it(("leave what they report: %s, seed %d%s"):format(mode, seed, tag), function() cross(name, mode, seed) end)
      end
    end
  end)
end
