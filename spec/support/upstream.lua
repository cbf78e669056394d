---Asks the BenchBox project's own code about bundles, for specs that carry the upstream tag. It runs no benchmark.
local json = require("benchbox.json")
local shell = require("spec.support.shell")

local upstream = {}

---For each path, { schema, loader, submission }: lists of complaints, empty when it is accepted.
function upstream.judge(paths)
  local words = {
    shell.quote(assert(os.getenv("BENCHBOX_UPSTREAM_PYTHON"), "run this spec through scripts/test")),
    shell.quote(shell.root .. "/spec/support/upstream.py"),
  }
  for _, path in ipairs(paths) do
    words[#words + 1] = shell.quote(path)
  end
  local dir <close> = shell.folder()
  local result = shell.succeeded(dir:sh(table.concat(words, " ")))
  return assert(json.decode(result.stdout))
end

return upstream
