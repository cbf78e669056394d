local bundles = require("spec.lua.explorer.bundles")
local compare = require("benchbox.compare")
local explained = require("spec.lua.explorer.explained")
local json = require("benchbox.json")
local pairs_of_runs = require("spec.lua.explorer.pairs")
local profile = require("benchbox.compare.profile")
local random = require("benchbox.random")
local reader = require("benchbox.result.read")
local rules = require("benchbox.compare.rules")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")

---What the command line makes of each pair. With none given, of every pair of runs.
local function write_expectations(dir, chosen)
  local profiles, cases = {}, {}
  for _, file in ipairs(reader.find({ dir.path .. "/in" })) do
    local result = assert(reader.read(file))
    profiles[result.run.id] = profile.of(result)
  end
  if not chosen then
    chosen = {}
    for a in pairs(profiles) do
      for b in pairs(profiles) do
        chosen[#chosen + 1] = { { a }, { b } }
      end
    end
  end
  for index, ids in ipairs(chosen) do
    local sides = { { name = "A" }, { name = "B" } }
    for position, side in ipairs(sides) do
      for place, id in ipairs(ids[position]) do
        side[place] = profiles[id]
      end
    end
    local comparisons = compare.sides(sides)
    local changes = tables.map(
      comparisons[1].queries,
      function(row) return row.unit == "per_s" and row.ratio and units.format_change(1 / row.ratio) or nil end
    )
    cases[index] = { ids = ids, expected = compare.data(comparisons), changes = json.array(changes) }
  end
  dir:write("expected.json", json.encode(cases, { compact = true }))
end

---`words` are the verdicts, reasons, methods, warning codes and explanations that the pairs must reach.
local function assert_agreement(dir, chosen, words)
  local built = bundles.explore(dir)
  assert.equal(0, built.status, built.stderr)
  write_expectations(dir, chosen)
  local outcome = dir:sh("node " .. shell.quote(shell.root .. "/spec/lua/explorer/parity.cjs"))
  assert.equal(0, outcome.status, outcome.stderr)
  local reached = " " .. outcome.stdout:gsub("\n", " ")
  local unreached = words:gsub("%S+", function(word) return reached:find(" " .. word .. " ", 1, true) and "" end)
  assert.is_nil(unreached:match("%S.*"))
end

describe("the Explorer's page, under node, agrees with the command line", function()
  it("on random pairs", function()
    local dir <close> = shell.folder()
    local runs, chosen = pairs_of_runs.make(random.new(7), 40, 300)
    bundles.write(dir, "in", runs)
    assert_agreement(
      dir,
      chosen,
      [[faster slower same inconclusive missing failed answers unmeasured errors samples paired runs single data
      benchmark scale queries digests scenario version settings hardware storage evidence locality mixed
      blocks better worse repeats zero]]
    )
  end)

  it("on every code and sentence of an explanation #slow", function()
    local dir <close> = shell.folder()
    local runs, chosen = explained.make(random.new(7), 21, 70)
    bundles.write(dir, "in", runs)
    local wanted = {
      "code:same code:none code:" .. table.concat(rules.why.codes, " code:"),
      table.concat(tables.sorted_keys(rules.why.words), " why:"),
      table.concat(tables.pluck(rules.why.measures, "name"), " why:"),
    }
    assert_agreement(dir, chosen, table.concat(wanted, " why:"))
  end)

  it("on serial, interleaved and load runs", function()
    local dir <close> = shell.folder()
    assert.equal(
      0,
      dir:sh("cp -r " .. shell.quote(shell.root .. "/spec/releases/0.1.0/stored/bundles") .. " in").status
    )
    local made =
      dir:sh([[echo "SELECT 1;" >s.sql && "$BENCHBOX" s.sql --connections 1 --requests 300 --vs sqlite -o in/ &&
      "$BENCHBOX" s.sql --vs sqlite --iterations 50 -o in/]])
    assert.equal(0, made.status, made.stderr)
    assert_agreement(dir, nil, "paired single per_s phase")
  end)

  local shared = shell.shared("bundles")
  if not shared then return pending("on upstream's bundles (needs the shared bundles)") end
  it("on upstream's bundles", function()
    local dir <close> = shell.folder()
    dir:sh(("mkdir in && cp %s/*.json in"):format(shell.quote(shared)))
    assert_agreement(dir, nil, "locality slower faster")
  end)
end)
