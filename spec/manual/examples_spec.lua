local fs = require("benchbox.fs")
local json = require("benchbox.json")
local manual = require("spec.support.manual")
local postgres = require("spec.support.postgres")
local sample = require("spec.support.sample")
local server = require("spec.support.server")
local shell = require("spec.support.shell")

local function pages()
  local all = { "README.md" }
  for _, folder in ipairs({ "docs", "docs/platforms" }) do
    for _, name in ipairs(fs.list(folder)) do
      if name:find("%.md$") then all[#all + 1] = folder .. "/" .. name end
    end
  end
  return all
end

describe("the manual's examples #postgres #slow", function()
  for page, options in pairs({
    ["README.md"] = {},
    ["docs/adapters.md"] = {},
    ["docs/command-line.md"] = {},
    ["docs/comparing.md"] = {
      before = [[echo 'return { queries = { { id = "q", sql = "SELECT 1" } } }' >scenario.lua
        for output in before.json after.json main-runs branch-runs; do benchbox scenario.lua -o $output; done]],
      replace = { ["postgres://%a+/app"] = "sqlite", ["regression 10%%"] = "regression 100000%" },
    },
    ["docs/evidence.md"] = {},
    ["docs/explorer.md"] = { before = "benchbox link" },
    ["docs/hosting.md"] = {
      -- The upstream spec submits a real run at scale 1, which takes a minute.
      before = "mkdir -p results-repo/bundles; echo " .. shell.quote(json.encode(sample.bundle())) .. " >sample.json",
      replace = {
        ["benchbox tpch %-%-scale 1 %-o"] = "cp sample.json",
        ["benchbox tpch %-p snowflake [^\n]* %-o"] = "sed s/PostgreSQL/Snowflake/ sample.json >",
      },
    },
    ["docs/load.md"] = {},
    ["docs/metrics.md"] = {},
    ["docs/pgbench.md"] = {},
    ["docs/platforms.md"] = {},
    ["docs/privacy.md"] = { before = "benchbox link --private -o private.json" },
    ["docs/reports.md"] = {},
    ["docs/scenarios.md"] = {},
    ["docs/tpcc.md"] = { replace = { ["waits=true"] = "waits=true --users 500" } }, -- Ten might send nothing in 1 s.
    ["docs/tpch.md"] = { small = true, replace = { ["generate tpch"] = "generate --scale=0.001 tpch" } },
    ["docs/traffic.md"] = { replace = { ['at = "100ms"'] = 'at = "10ms"' } },
    ["docs/tutorial.md"] = {},
    ["docs/watching.md"] = {},
  }) do
    it("run in " .. page, function()
      local db <close> = postgres.database()
      options.replace = options.replace or {}
      options.replace["postgres://me@localhost/bench"] = db.url
      assert.is_true(manual.run(page, options) > 0)
    end)
  end
end)

describe("the recipes #postgres #slow", function()
  it("run, with a real pooler, replica and failover", function()
    local primary <close> = postgres.private_server()
    local replica <close> = primary:replica()
    local pooler <close> = primary:pooler("transaction")
    local hosts = ("%d,127.0.0.1:%d"):format(primary.port, replica.port)
    local variables = {
      POOLER = pooler.url,
      REPLICA = replica.url,
      BOTH = primary.url:gsub(":" .. primary.port, ":" .. hosts) .. "?target_session_attrs=read-write",
      STOP_PRIMARY = "kill -QUIT " .. primary.process.pid,
    }
    -- A busy replica can take seconds to be promoted.
    local replace = { ["postgres://me@localhost/bench"] = primary.url, ['"6s"'] = '"20s"' }
    local options = { variables = variables, replace = replace }
    assert.equal(6, manual.run("docs/recipes.md", options))
    assert.equal("f", replica:psql("SELECT pg_is_in_recovery()"))
    -- A server counts only the rows that it has written itself, and may do so only as their session ends.
    local since_promotion = "SELECT n_tup_ins > 0 FROM pg_stat_user_tables WHERE relname = 'posts'"
    assert.is_true(server.wait_until(function() return replica:psql(since_promotion) == "t" end, 30))
  end)
end)

describe("the manual", function()
  it("links only to files and headings that exist", function()
    local function has_heading(path, anchor)
      for heading in shell.read(path):gmatch("\n#+ ([^\n]+)") do
        if heading:lower():gsub("[^%w_ -]", ""):gsub(" ", "-") == anchor then return true end
      end
    end
    for _, page in ipairs(pages()) do
      for target, anchor in shell.read(page):gmatch("%]%(([^:#)]*)#?([^:)]*)%)") do
        local path = target == "" and page or (page:match(".*/") or "") .. target
        assert.truthy(fs.stat(path), page .. " links to " .. target)
        assert.truthy(anchor == "" or has_heading(path, anchor), page .. " links to " .. target .. "#" .. anchor)
      end
    end
  end)

  it("names every command, every flag of a run and every platform", function()
    local cli, text = require("benchbox.cli"), shell.read("docs/command-line.md")
    for _, name in ipairs(require("benchbox.util.built_ins").command_names()) do
      assert.truthy(text:find("[`[]" .. name), name)
    end
    for flag in cli.parser("run"):get_help():gmatch("\n   (%-[%w-]+)") do
      assert.truthy(flag == "-h" or text:find(flag, 1, true), flag)
    end
    for _, name in ipairs(require("benchbox.platform.adapter").names()) do
      assert.truthy(shell.read("docs/platforms.md"):find("[`" .. name .. "`]", 1, true), name)
    end
  end)
end)
