---What the commands that stand in for another tool share: `benchbox TOOL [its arguments] [-- benchbox's flags]`.
---
---Such a command sets `peer`, and gets the tool's words as `args.peer`. It lays what they mean under the flags of
---a run, as text, puts a `peer.source` in `args.source`, and hands `args` to the run command.
local flags = require("benchbox.run.flags")
local tables = require("benchbox.util.tables")

local peer = {}

---The flags whose defaults are the tool's, and not a run's.
local OWN_HELP = {
  platform = "The server, unless the arguments before -- name it.",
  seed = "For random values (a new one each time).",
  timeout = "The limit for each statement.",
  warmup = "Unmeasured passes (none), or a duration.",
}

---@param words string[] Those after the command's name.
---@return string[] own Benchbox's flags.
---@return string[] theirs
function peer.split(words)
  local at = tables.find(words, "--") or #words + 1
  local theirs = table.move(words, 1, at - 1, 1, {})
  if tables.find(theirs, "--help") and #words == 1 then return theirs, {} end
  return table.move(words, at + 1, #words, 1, {}), theirs
end

---@param parser any
---@param name string The tool's.
---@param refused string[] The flags of a run that do not apply, as named in `args`. The help leaves them out.
function peer.declare(parser, name, refused)
  parser:usage(("Usage: benchbox %s [%s's own arguments] [-- options]"):format(name, name))
  flags.declare(parser)
  for _, option in ipairs(parser._options) do
    local target = option._target or option:_get_default_target()
    if OWN_HELP[target] then option:description(OWN_HELP[target]) end
    option:hidden(target == "cold" or tables.find(refused, target) ~= nil)
  end
end

---A scenario that `require(module).scenario(data)` makes afresh, for the run and for each connection on any thread.
---@param name string
---@param module string
---@param data table Plain. It is shared by a thread's connections, and never reaches a bundle.
---@param identity string What the work is, such as the scripts' text. Runs are alike only if it is; its digest is kept.
---@return benchbox.Source
function peer.source(name, module, data, identity)
  return { path = name, name = name, folder = ".", text = identity, maker = module, data = data, sql_files = {} }
end

return peer
