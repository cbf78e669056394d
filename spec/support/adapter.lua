---An adapter's connection in the spec's own process, behind the `db` that scenarios get.
local adapters = require("benchbox.platform.adapter")
local random = require("benchbox.random")
local sessions = require("benchbox.db.session")
local targets = require("benchbox.platform.target")

local adapter = {}

---Gives the db, or nil and the error.
function adapter.connect(platform, options)
  local target = targets.resolve({ platform = platform, options = options })
  local found = adapters.of(target)
  local connection, problem = found.connect(target.options, { id = "spec", shared = false })
  if not connection then return nil, problem end
  local session = sessions.new({
    adapter = found,
    options = target.options,
    timeout = 60,
    folder = ".",
    random = random.new(),
    number = 1,
  })
  session:attach(connection)
  return session.db
end

return adapter
