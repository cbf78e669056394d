---The isolated half of spec/causes/run. Each cause gets a new server, three runs before it is planted, and one after.
local compare = require("benchbox.compare")
local json = require("benchbox.json")
local planted = require("spec.causes.planted")
local postgres = require("spec.support.postgres")
local profile = require("benchbox.compare.profile")
local reader = require("benchbox.result.read")
local relay = require("spec.support.relay")
local server = require("spec.support.server")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")
local why = require("benchbox.compare.why")

local NO_CAUSE = { same = true, none = true }

local function measure(dir, cause, url, file)
  local flags = cause.flags or { "--iterations", 30 }
  shell.succeeded(dir:benchbox({ "cause.lua", "-p", url, "--explain", "-o", file, table.unpack(flags) }))
end

local function causes_in(lines)
  return tables.map(lines or {}, function(line) return not NO_CAUSE[line.code] and line or nil end)
end

---The first row that is slower or faster, as the command gives it, and every cause that it names anywhere.
local function judge(dir, a, b)
  local data = assert(json.decode(dir:benchbox({ "compare", a, b, "--json" }).stdout))
  local first, named = nil, causes_in(data.why)
  for _, row in ipairs(data.queries) do
    first = first or (row.verdict == "slower" or row.verdict == "faster") and row or nil
    named[#named + 1] = causes_in(row.why)[1]
  end
  return first, named
end

---What would be said if noise had given every row a verdict.
local function forced(dir, a, b)
  local sides = tables.map(
    { a, b },
    function(file) return { name = file, profile.of(assert(reader.read(dir.path .. "/" .. file))) } end
  )
  for _, row in ipairs(compare.sides(sides)[1].queries) do
    local line = causes_in((why.of_row(sides[1], sides[2], row)))[1]
    if line then return line end
  end
end

local function try(cause, tally)
  local db <close> = postgres.private_server()
  local dir <close> = shell.folder()
  dir:write("cause.lua", ([[return { queries = { { id = "q", %s } } }]]):format(cause.query))
  db:psql(cause.before .. "; SELECT pg_reload_conf(); CHECKPOINT")
  for _, file in ipairs({ "a.json", "a1.json", "a2.json" }) do
    measure(dir, cause, db.url, file)
  end
  for _, file in ipairs({ "a1.json", "a2.json" }) do
    local row, named = judge(dir, "a.json", file)
    local would = forced(dir, "a.json", file)
    tally.pairs, tally.verdicts = tally.pairs + 1, tally.verdicts + (row and 1 or 0)
    tally.named, tally.forced = tally.named + (named[1] and 1 or 0), tally.forced + (would and 1 or 0)
    if named[1] or would then
      io.stderr:write(("A against A (%s): %s\n"):format(cause.name, (named[1] or would).message))
    end
  end

  if cause.plant then db:psql(cause.plant) end
  if cause.restarts then
    db:stop()
    db:start()
  end
  local link <close> = cause.delay_ms and relay.start(db.port, { delay_ms = cause.delay_ms })
  local psql = { "psql", "-Xq", "-h", db.socket_dir, "-p", db.port, "-U", db.user, db.name, "-c", cause.neighbour }
  local neighbour <close> = cause.neighbour and server.start(psql)
  measure(dir, cause, link and db:url_at(link.port) or db.url, "b.json")
  assert(not neighbour or neighbour:running(), "the neighbour ended early")

  local row = judge(dir, "a.json", "b.json")
  local line = row and row.why[1]
  local is_right = row
    and row.verdict == "slower"
    and line
    and line.code == cause.code
    and line.message:find(cause.says)
  tally.missed = tally.missed + (is_right and 0 or 1)
  local said = line and "`" .. line.message .. "`" or row and "Nothing" or "No verdict"
  print(
    ("| %s | %s | %s | %s |"):format(
      cause.title,
      row and ("%.1f"):format(row.ratio) or "",
      is_right and "Yes" or "No",
      said
    )
  )
end

local tally, by_name = { missed = 0, pairs = 0, verdicts = 0, named = 0, forced = 0 }, tables.by(planted, "name")
local chosen = tables.map(
  { table.unpack(arg) },
  function(name) return assert(by_name[name], "no such cause: " .. name) end
)
print("| Cause | Time B/A | Named | The first line |\n|---|--:|---|---|")
for _, cause in ipairs(chosen[1] and chosen or planted) do
  try(cause, tally)
end
local text = "\nA against A: %d comparisons, %d with a verdict, %d naming a cause (%d, had every row had a verdict)."
print(text:format(tally.pairs, tally.verdicts, tally.named, tally.forced))
os.exit(tally.missed <= 1 and tally.named == 0)
