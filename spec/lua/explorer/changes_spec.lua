local json = require("benchbox.json")
local shell = require("spec.support.shell")
local view_rules = require("benchbox.explorer.view_rules")

---For each case, how many of its seeded histories gave each outcome. See changes.cjs.
local function outcomes_of(cases)
  local dir <close> = shell.folder()
  local words = { shell.root .. "/spec/lua/explorer/changes.cjs", json.encode(view_rules.changes), json.encode(cases) }
  local ran = dir:sh(("node %s %s %s"):format(shell.quote(words[1]), shell.quote(words[2]), shell.quote(words[3])))
  return assert(json.decode(ran.stdout), ran.stderr)
end

describe("History's change points", function()
  it("name the query and the run, and tell an odd run from a lasting step", function()
    local expected = {
      { "8@6x1", { { row = 8, from = 6, factor = 2 } } },
      { "8@6x4", { { row = 8, from = 6, to = 9, factor = 2 } } },
      { "8@9x1", { { row = 8, from = 9, factor = 0.5 } } },
      { "8@3x3 8@6x4", { { row = 8, from = 3, to = 5, factor = 2 } } },
      { "8@2x1 8@7x1", { { row = 8, from = 2, factor = 2 }, { row = 8, from = 7, factor = 2 } } },
      { "2@4x6 8@6x1", { { row = 8, from = 6, factor = 2 }, { row = 2, from = 4, to = 9, factor = 0.7 } } },
      -- A run without a time is neither a change, nor in the way of one.
      { "none", { { row = 8, from = 6 } } },
      { "8@7x3", { { row = 8, from = 6, to = 9, factor = 2 }, { row = 8, from = 6 } } },
    }
    local cases = {}
    for index, pair in ipairs(expected) do
      cases[index] = { noise = 0.03, trials = 50, planted = pair[2] }
    end
    for index, counts in ipairs(outcomes_of(cases)) do
      assert((counts[expected[index][1]] or 0) >= 49, expected[index][1] .. " is not in " .. json.encode(counts))
    end
  end)

  it("name nothing in too few runs, or for a small step between times that have no noise", function()
    local cases = {
      { noise = 0, runs = 4, trials = 1, planted = { { row = 0, from = 3, factor = 9 } } },
      { noise = 0, trials = 1, planted = { { row = 0, from = 5, to = 9, factor = 1.08 } } },
      { noise = 0, trials = 1, planted = { { row = 0, from = 5, to = 9, factor = 1.12 } } },
    }
    assert.same({ { none = 1 }, { none = 1 }, { ["0@5x5"] = 1 } }, outcomes_of(cases))
  end)

  it("name something in at most 1% of histories of pure noise #slow", function()
    local cases = {
      { noise = 0.03, trials = 2000 },
      { noise = 0.1, trials = 2000 },
      { noise = 0.03, most_noise = 0.1, trials = 2000 },
      { noise = 0.03, common = 0.1, trials = 2000 },
      { noise = 0.1, queries = 1, trials = 2000 },
      { noise = 0.1, runs = 5, trials = 2000 },
      { noise = 0.1, runs = 30, trials = 2000 },
    }
    for index, counts in ipairs(outcomes_of(cases)) do
      assert(counts.none >= 0.99 * cases[index].trials, json.encode({ cases[index], counts.none }))
    end
  end)
end)
