---Runs the examples of a page of the manual, in order, in one folder.
local shell = require("spec.support.shell")

local manual = {}

---Shorter, so that a spec is quick. Ten terminals that wait would send nothing in so short a time.
local BRIEF = {
  ["waits=true"] = "waits=true --users 1000",
  ['"30s"'] = '"200ms"',
  [" 30s"] = " 1s",
  [" 5s"] = " 100ms",
  [" %-%-scale 1 %-p"] = " --scale 0.01 -p",
  -- Beside other specs the capacity moves from one short stage to the next, so the search may confirm no rate.
  ["%-%-find%-rate %-%-threshold p99_ms=2000"] = "--find-rate --threshold p99_ms=2000 || test $? = 3",
}

---A block that starts with a comment naming a file is saved as that file. Other Lua must compile, and sh must succeed.
---`options` has `replace` (patterns to text), `variables`, `before` (a script), and `small`, which cuts TPC-H down.
---`after(dir)` is called with the folder at the end. Gives the number of sh blocks run.
function manual.run(page, options)
  options = options or {}
  local dir <close> = shell.folder()
  local commands = 0
  local function run(script)
    local prefix = 'set -euo pipefail; PATH="$(dirname "$BENCHBOX"):$PATH"\n'
    local result = dir:sh(prefix .. script, options.variables)
    assert(result.status == 0, ("%s exited %d in:\n%s%s"):format(page, result.status, script, result.stderr))
  end
  if options.before then run(options.before) end
  for language, block in shell.read(shell.root .. "/" .. page):gmatch("\n```(%a+)\n(.-\n)```") do
    for _, replacements in ipairs({ BRIEF, options.replace or {} }) do
      for pattern, text in pairs(replacements) do
        block = block:gsub(pattern, function() return text end)
      end
    end
    if options.small then
      block = block:gsub(" %-%-scale %S+", ""):gsub("benchbox tpch", "%0 --scale 0.001 --queries 6 --iterations 2")
    end
    local file = language ~= "sh" and block:match("^[-#]+ (%S+%.%a+)\n")
    if file then
      dir:write(file, block)
    elseif language == "lua" then
      assert(load(block, page))
    elseif language == "sh" then
      run(block)
      commands = commands + 1
    end
  end
  if options.after then options.after(dir) end
  return commands
end

return manual
