---The read model: a SQLite file for people to query. Later releases may add to it, but never rename or remove.
local connection = require("benchbox.connection")
local csv = require("benchbox.csv")
local exit = require("benchbox.util.exit")
local system = require("benchbox.system")
local tables = require("benchbox.util.tables")

local read_model = {}

local VERSION <const> = 13
local APPLICATION_ID <const> = "BBRM"
local APPLICATION_ID_OFFSET <const> = 68

local FIGURES <const> = [[
  succeeded INTEGER NOT NULL,
  failed INTEGER NOT NULL,
  throughput_per_s REAL,
  min_ms REAL,
  median_ms REAL,
  p90_ms REAL,
  p99_ms REAL,
  max_ms REAL,
  allowed INTEGER NOT NULL,
  timeouts INTEGER NOT NULL,
  p999_ms REAL,
  service_median_ms REAL,
  service_p99_ms REAL,
]]

---A column is a line that starts with its name in lower case. Its value is the field of that name in a row.
local TABLES = {
  metadata = [[
  read_model_version INTEGER NOT NULL,
  benchbox_version TEXT NOT NULL
]],
  cohorts = [[
  cohort_id TEXT PRIMARY KEY,
  benchmark_id TEXT NOT NULL,
  benchmark_name TEXT NOT NULL,
  scale_factor REAL NOT NULL,
  test_type TEXT NOT NULL,
  query_count INTEGER NOT NULL,
  workload TEXT,
  topology TEXT NOT NULL,
  storage_backing TEXT,
  metric TEXT NOT NULL,
  headline_name TEXT,
  headline_unit TEXT,
  headline_better TEXT
]],
  results = [[
  result_id TEXT PRIMARY KEY,
  run_id TEXT NOT NULL,
  started_at TEXT NOT NULL,
  benchmark_id TEXT NOT NULL,
  benchmark_name TEXT NOT NULL,
  scale_factor REAL NOT NULL,
  test_type TEXT NOT NULL,
  platform_name TEXT NOT NULL,
  platform_version TEXT,
  variant TEXT,
  interleaved_group TEXT,
  interleaved_side TEXT,
  deployment_class TEXT NOT NULL,
  runtime_type TEXT NOT NULL,
  platform_cloud TEXT,
  platform_region TEXT,
  storage_backing TEXT,
  client_os TEXT,
  client_arch TEXT,
  client_cpu_model TEXT,
  client_cpu_count INTEGER,
  client_memory_gb REAL,
  client_cloud TEXT,
  client_region TEXT,
  link_status TEXT,
  statement_overhead_min_ms REAL,
  statement_overhead_median_ms REAL,
  custom_probe INTEGER NOT NULL,
  locality TEXT NOT NULL,
  validation TEXT NOT NULL,
  geomean_ms REAL,
  throughput_per_s REAL,
  p99_ms REAL,
  cohort_id TEXT NOT NULL REFERENCES cohorts,
  rank INTEGER,
  unranked_reason TEXT,
  marks TEXT,
  storage_medium TEXT,
  headline REAL
]],
  query_results = [[
  result_id TEXT NOT NULL REFERENCES results,
  stage INTEGER NOT NULL,
  query_id TEXT NOT NULL,
  answer TEXT,
]] .. FIGURES .. [[
  PRIMARY KEY (result_id, stage, query_id)
]],
  load_stages = [[
  result_id TEXT NOT NULL REFERENCES results,
  stage INTEGER NOT NULL,
  connections INTEGER,
  duration_ms REAL,
  target_per_s REAL,
  rate_missed INTEGER NOT NULL,
  client_bound INTEGER NOT NULL,
]] .. FIGURES .. [[
  PRIMARY KEY (result_id, stage)
]],
  load_groups = [[
  result_id TEXT NOT NULL REFERENCES results,
  stage INTEGER NOT NULL,
  group_name TEXT NOT NULL,
  connections INTEGER,
  users INTEGER,
  target_per_s REAL,
  rate_missed INTEGER NOT NULL,
]] .. FIGURES:gsub(",\n$", "\n"),
  events = [[
  result_id TEXT NOT NULL REFERENCES results,
  stage INTEGER NOT NULL,
  event_id TEXT NOT NULL,
  at_s REAL,
  duration_ms REAL,
  status TEXT
]],
  metrics = [[
  result_id TEXT NOT NULL REFERENCES results,
  stage INTEGER NOT NULL,
  name TEXT NOT NULL,
  value REAL,
  unit TEXT,
  better TEXT,
  kind TEXT
]],
  tags = [[
  result_id TEXT NOT NULL REFERENCES results,
  name TEXT NOT NULL,
  value TEXT NOT NULL
]],
  targets = [[
  result_id TEXT NOT NULL REFERENCES results,
  name TEXT NOT NULL,
  platform_name TEXT,
  platform_version TEXT,
  statement_overhead_min_ms REAL
]],
}

---The tables whose rows depend on one bundle alone.
local OWN_TABLES = { "query_results", "load_stages", "load_groups", "events", "metrics", "tags", "targets" }
local TABLE_ORDER = { "metadata", "cohorts", "results", table.unpack(OWN_TABLES) }

---@type table<string, string[]>
local COLUMNS = {}
for name, definition in pairs(TABLES) do
  COLUMNS[name] = {}
  for column in ("\n" .. definition):gmatch("\n  (%l[%w_]*)") do
    table.insert(COLUMNS[name], column)
  end
end

---@param name string The table's.
---@param row table
---@param known? table Values for the columns that the row lacks.
---@return string load_csv
local function line(name, row, known)
  local columns, values = COLUMNS[name], {}
  for index = 1, #columns do
    local value = row[columns[index]]
    if value == nil and known then value = known[columns[index]] end
    values[index] = value
  end
  return csv.line(table.unpack(values, 1, #columns))
end

---@alias benchbox.ModelLines table<string, string> By table.

---The rows that depend on one bundle alone. Raises if SQLite could not hold one of its values.
---@param record benchbox.Record
---@return benchbox.ModelLines
function read_model.lines(record)
  local lines = {}
  local function add(name, rows, stage)
    lines[name] = lines[name] or {}
    for _, row in ipairs(rows or {}) do
      table.insert(lines[name], line(name, row, { result_id = record.result.result_id, stage = stage }))
    end
  end
  for stage, rows in ipairs(record.queries) do
    local load = record.stages[stage]
    add("query_results", rows, stage)
    add("load_stages", { load }, stage)
    add("load_groups", load and load.groups, stage)
    add("events", load and load.events, stage)
    add("metrics", record.metrics[stage], stage)
  end
  add("tags", record.tags)
  add("targets", record.targets)
  -- Tried now, while a fault can still be put down to this file.
  line("results", record.result)
  line("cohorts", record.cohort)
  for name, own in pairs(lines) do
    lines[name] = table.concat(own)
  end
  return lines
end

---@param head string The first bytes of a file.
---@return boolean
function read_model.recognizes(head)
  return head:find("^SQLite format 3\0") ~= nil
    and ("c4"):unpack(head .. ("\0"):rep(72), APPLICATION_ID_OFFSET + 1) == APPLICATION_ID
end

---@param path string Where there is no file yet.
---@param entries benchbox.Entry[]
---@param cohorts benchbox.CohortRow[]
function read_model.write(path, entries, cohorts)
  local function check(value, problem)
    if not value then exit.fatal("cannot write the read model: %s", problem.message) end
    return value
  end
  local chunks = {
    metadata = { line("metadata", { read_model_version = VERSION, benchbox_version = system.version }) },
    cohorts = tables.map(cohorts, function(cohort) return line("cohorts", cohort) end),
    results = tables.map(entries, function(entry) return line("results", entry.result) end),
  }
  for _, name in ipairs(OWN_TABLES) do
    chunks[name] = tables.pluck(tables.pluck(entries, "lines"), name)
  end

  local db <close> = check(connection.open("sqlite", { path = path }))
  check(db:execute("PRAGMA journal_mode = MEMORY"))
  check(db:execute("BEGIN"))
  check(db:execute(("PRAGMA application_id = %d"):format((">i4"):unpack(APPLICATION_ID))))
  check(db:execute(("PRAGMA user_version = %d"):format(VERSION)))
  for _, name in ipairs(TABLE_ORDER) do
    check(db:execute(("CREATE TABLE %s (\n%s)"):format(name, TABLES[name])))
    check(db:begin_load(("INSERT INTO %s VALUES (%s)"):format(name, ("?"):rep(#COLUMNS[name], ", "))))
    check(db:load_chunk(table.concat(chunks[name])))
    check(db:end_load(true))
  end
  check(db:execute("COMMIT"))
end

return read_model
