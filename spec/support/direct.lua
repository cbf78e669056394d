---Drives an adapter from the spec's own process, statement by statement, against a stand-in.
local adapter = require("spec.support.adapter")
local assert = require("luassert")
local tables = require("benchbox.util.tables")
local warehouse = require("spec.support.warehouse")

local direct = {}

---A `db` in this process, and what closes it: `local db, _ <close> = direct.open(platform)`. Raises on failure.
function direct.open(platform)
  local given = {}
  for name, value in pairs(platform.options) do
    given[name] = tostring(value)
  end
  local db, problem = adapter.connect(platform.platform, given)
  return db or error(problem), db.connection
end

---A platform with the usual options and some changes to them, of which false removes one.
function direct.platform(name, usual, changes)
  local options = tables.merge(usual, changes)
  for key, value in pairs(options) do
    options[key] = value or nil
  end
  return { platform = name, options = options }
end

---The error that a call raises.
function direct.failure(fn, ...)
  local ok, problem = pcall(fn, ...)
  assert.message("it did not fail").is_false(ok)
  return problem
end

---Runs a scenario, and presses Ctrl-C once a statement with this word is running.
function direct.interrupt(standin, platform, scenario, word)
  standin:control({ slow = { match = word, seconds = 120 } })
  warehouse.interrupt(platform, scenario, function() return standin:outcomes(word)[1] == "running" end)
end

---Asserts that none of the values is in the text, in any case.
function direct.assert_absent(values, text)
  assert.is_true(#values > 0)
  for _, value in ipairs(values) do
    local at = text:lower():find(value:lower(), 1, true)
    assert(not at, at and ("%s is in: %s"):format(value, text:sub(math.max(at - 200, 1), at + 200)))
  end
end

return direct
