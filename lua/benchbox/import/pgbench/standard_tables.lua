---pgbench's four tables: making them, vacuuming them before a run, and reading their scale.
local bulk = require("benchbox.db.bulk")
local errors = require("benchbox.util.errors")
local terminal = require("benchbox.util.terminal")
local units = require("benchbox.util.units")

local standard_tables = {}

local ALL <const> = "pgbench_accounts, pgbench_branches, pgbench_history, pgbench_tellers"
local ACCOUNTS_IN_BRANCH <const> = 100000
local LEAST_SCALE_FOR_BIGINT <const> = 20000
local ROWS_IN_CHUNK <const> = 10000
local LEAST_VERSION_FOR_FREEZE <const> = 140000
local UNDEFINED_TABLE <const> = "42P01"

---In an order that foreign keys allow. A row is made from its key and its branch.
local FILLED = {
  { name = "pgbench_branches", key = "bid", in_branch = 1, line = "%d\t0\t\\N\n", values = "0" },
  { name = "pgbench_tellers", key = "tid", in_branch = 10, line = "%d\t%d\t0\t\\N\n", values = "(n - 1) / 10 + 1, 0" },
  {
    name = "pgbench_accounts",
    key = "aid",
    in_branch = ACCOUNTS_IN_BRANCH,
    line = "%d\t%d\t0\t\n",
    values = "(n - 1) / 100000 + 1, 0, ''",
  },
}
local FOREIGN_KEYS = {
  { "tellers", "bid", "branches" },
  { "accounts", "bid", "branches" },
  { "history", "bid", "branches" },
  { "history", "tid", "tellers" },
  { "history", "aid", "accounts" },
}

---@param words string
---@param name? string
---@return string
local function tablespace(words, name) return name and (' %s "%s"'):format(words, (name:gsub('"', '""'))) or "" end

---@param given benchbox.PgbenchArguments
---@param number integer
---@return string
local function partition_bounds(given, number)
  local count = given.partitions
  if given.partition_method == "hash" then return ("WITH (MODULUS %d, REMAINDER %d)"):format(count, number - 1) end
  local size = (ACCOUNTS_IN_BRANCH * given.scale + count - 1) // count
  return ("FROM (%s) TO (%s)"):format(
    number == 1 and "MINVALUE" or (number - 1) * size + 1,
    number == count and "MAXVALUE" or number * size + 1
  )
end

---@param db benchbox.Db
---@param fill fun(spec: table): any
local function refill(db, fill)
  db:transaction(function()
    db:execute("TRUNCATE " .. ALL)
    for _, spec in ipairs(FILLED) do
      fill(spec)
    end
  end)
end

---By the letters of -I.
---@type table<string, fun(db: benchbox.Db, given: benchbox.PgbenchArguments)>
local STEPS = {}

function STEPS.d(db) db:execute("DROP TABLE IF EXISTS " .. ALL) end

function STEPS.t(db, given)
  local account = given.scale >= LEAST_SCALE_FOR_BIGINT and "bigint" or "int"
  local packing = (" WITH (fillfactor = %d)"):format(given.fillfactor)
  local split = given.partitions > 0 and (" PARTITION BY %s (aid)"):format(given.partition_method or "range")
  local function create(name, definition)
    -- A partitioned table holds no rows, and new servers refuse to call it unlogged.
    local kind = given.unlogged_tables and not (split and name == "accounts") and "UNLOGGED " or ""
    local place = tablespace("TABLESPACE", given.tablespace)
    db:execute(("CREATE %sTABLE pgbench_%s %s%s"):format(kind, name, definition, place))
  end
  create("history", ("(tid int, bid int, aid %s, delta int, mtime timestamp, filler char(22))"):format(account))
  create("tellers", "(tid int NOT NULL, bid int, tbalance int, filler char(84))" .. packing)
  create("accounts", ("(aid %s NOT NULL, bid int, abalance int, filler char(84))%s"):format(account, split or packing))
  create("branches", "(bid int NOT NULL, bbalance int, filler char(88))" .. packing)
  for number = 1, given.partitions do
    create(
      "accounts_" .. number,
      "PARTITION OF pgbench_accounts FOR VALUES " .. partition_bounds(given, number) .. packing
    )
  end
end

function STEPS.g(db, given)
  local may_freeze = "SELECT relkind = 'r' AND current_setting('server_version_num')::int >= ? FROM pg_class"
    .. " WHERE oid = ?::regclass"
  refill(db, function(spec)
    if given.is_dry then
      return db:load(spec.name, function() end)
    end
    local done, total = 0, spec.in_branch * given.scale
    local function next_chunk()
      if done == total then return nil end
      if db.on_progress then db.on_progress(("loading %s: %s rows"):format(spec.name, units.format_count(done))) end
      local lines = {}
      for row = done, math.min(done + ROWS_IN_CHUNK, total) - 1 do
        lines[#lines + 1] = spec.line:format(row + 1, row // spec.in_branch + 1)
      end
      done = done + #lines
      return table.concat(lines)
    end
    local frozen = db:value(may_freeze, LEAST_VERSION_FOR_FREEZE, spec.name) and " (FREEZE)" or ""
    bulk.stream(db, ("COPY %s FROM STDIN%s"):format(spec.name, frozen), { next = next_chunk })
  end)
end

function STEPS.G(db, given)
  local sql = "INSERT INTO %s SELECT n, %s FROM generate_series(1, %d) AS n"
  refill(db, function(spec) db:execute(sql:format(spec.name, spec.values, spec.in_branch * given.scale)) end)
end

function STEPS.v(db, given)
  if given.no_vacuum then return end
  for name in ALL:gmatch("[%w_]+") do
    db:execute("VACUUM ANALYZE " .. name)
  end
end

function STEPS.p(db, given)
  local place = tablespace("USING INDEX TABLESPACE", given.index_tablespace)
  for _, spec in ipairs(FILLED) do
    db:execute(("ALTER TABLE %s ADD PRIMARY KEY (%s)%s"):format(spec.name, spec.key, place))
  end
end

function STEPS.f(db)
  local sql = "ALTER TABLE pgbench_%s ADD CONSTRAINT pgbench_%s_%s_fkey FOREIGN KEY (%s) REFERENCES pgbench_%s"
  for _, key in ipairs(FOREIGN_KEYS) do
    db:execute(sql:format(key[1], key[1], key[2], key[2], key[3]))
  end
end

---@param db benchbox.Db
---@param given benchbox.PgbenchArguments
function standard_tables.initialize(db, given)
  local adds_keys = given.foreign_keys and not given.init_steps:find("f")
  for letter in (given.init_steps .. (adds_keys and "f" or "")):gmatch("%S") do
    STEPS[letter](db, given)
  end
end

---@param db benchbox.Db
---@return integer
function standard_tables.scale(db)
  local rows, problem = db:try("SELECT count(*) FROM pgbench_branches")
  if problem and problem.code ~= UNDEFINED_TABLE then error(problem) end
  local scale = rows and rows[1][1] or 0
  return scale > 0 and scale
    or errors.raise("other", "pgbench's tables are missing or empty; run 'benchbox pgbench -i'")
end

---As in pgbench, a failure does not stop the run: a script of the user's may have other tables.
---@param db benchbox.Db
---@param accounts_too? boolean
function standard_tables.vacuum(db, accounts_too)
  local statements = { "vacuum pgbench_branches", "vacuum pgbench_tellers", "truncate pgbench_history" }
  statements[#statements + 1] = accounts_too and "vacuum analyze pgbench_accounts" or nil
  for _, sql in ipairs(statements) do
    local _, problem = db:try(sql)
    if problem and (db:state() == "lost" or problem.class == "interrupted") then error(problem) end
    if problem then terminal.report("warning", ("%s failed (-n leaves it out): %s"):format(sql, problem.message)) end
  end
end

return standard_tables
