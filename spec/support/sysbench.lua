---Runs one sysbench command line with the real program, and with benchbox.
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local sysbench = {}

---@return string options sysbench's, for a database of postgres.lua or mysql.lua.
local function connection(db)
  local driver = db.server and "mysql" or "pgsql"
  local text = "--db-driver=@ --@-host=%s --@-port=%d --@-user=%s --@-password=%s --@-db=%s"
  return text:gsub("@", driver):format(db.host, db.port, db.user, db.password, db.name)
end

---Gives { status, stdout, stderr, bundle }.
function sysbench.ours(dir, db, words, flags)
  os.remove(dir.path .. "/out.json")
  local result = dir:sh(
    ('"$BENCHBOX" sysbench %s %s -- %s'):format(
      db and connection(db) or "",
      words,
      (words:find("run$") and "-o out.json " or "") .. (flags or "")
    )
  )
  result.bundle = run.read_bundle(dir.path .. "/out.json")
  return result
end

function sysbench.real(dir, db, words) return dir:sh(("sysbench %s %s"):format(connection(db), words)) end

function sysbench.metric(result, name)
  for _, metric in ipairs(result.bundle.summary.metrics) do
    if metric.name == name then return metric.value end
  end
end

---Runs the text as `test.lua`.
function sysbench.script(db, text, words, flags)
  local dir <close> = shell.folder()
  dir:write("test.lua", text)
  return sysbench.ours(dir, db, "test.lua " .. (words or "--events=1 run"), flags)
end

return sysbench
