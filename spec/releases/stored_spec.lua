local connection = require("benchbox.connection")
local json = require("benchbox.json")
local releases = require("spec.releases.releases")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local succeeded = shell.succeeded

local function select_rows(path, sql)
  local db <close> = assert(connection.open("sqlite", { path = path }))
  local rows = {}
  assert(db:execute(sql, nil, function(row) rows[#rows + 1] = { table.unpack(row) } end))
  return rows
end

releases.describe("a bundle", function(release)
  for _, name in ipairs(release:list("stored/bundles")) do
    it("opens in every command: " .. name, function()
      local dir <close> = release:home()
      local path, stored = "bundles/" .. name, release:json("stored/bundles/" .. name)
      succeeded(dir:benchbox({ "validate", path }))
      succeeded(dir:benchbox({ "compare", path, path }))
      succeeded(dir:benchbox({ "explore", path, "-o", "site" }))
      assert.matches(stored.platform.name, succeeded(dir:benchbox({ "show", path })).stdout, 1, true)
      assert.equal(stored.run.id, json.decode(succeeded(dir:benchbox({ "show", "--json", path })).stdout).run.id)
      succeeded(dir:benchbox({ "anonymize", path, "-o", "again.json" }))
      assert.is_true(json.decode(dir:read("again.json")).export.anonymized)
      if stored.export.anonymized then assert.equal(dir:read(path), dir:read("again.json")) end
    end)
  end

  it("is packaged by submit if its answers were checked, a load test too", function()
    local dir <close> = release:home()
    for _, name in ipairs({ "public", "private", "postgres", "postgres-load", "interleaved-a" }) do
      succeeded(dir:benchbox({ "submit", ("bundles/%s.json"):format(name), "-o", "out" }))
    end
    succeeded(dir:benchbox({ "validate", "--submission", "--require-manifest", "out" }))
  end)

  it("compares with a new run of its scenario", function()
    local dir <close> = release:home()
    succeeded(dir:benchbox({ "orders.lua", "--profile", "scratch", "-o", "new.json" }))
    assert.matches("lookup", succeeded(dir:benchbox({ "compare", "bundles/public.json", "new.json", "--csv" })).stdout)
  end)

  it("compares with the other side of its interleaved run", function()
    local dir <close> = release:home()
    assert.matches("lookup", succeeded(dir:sh('"$BENCHBOX" compare --csv bundles/interleaved-*.json')).stdout)
  end)

  it("merges with the other shard into the same figures", function()
    local dir <close> = release:home()
    succeeded(dir:sh('"$BENCHBOX" merge bundles/shard-*.json -o merged.json'))
    local old = run.stage(release:json("stored/bundles/merged.json"))
    local new = run.stage(json.decode(dir:read("merged.json")))
    for _, key in ipairs({ "connections", "requests", "failed", "duration_ms", "histogram", "latency_ms" }) do
      assert.same(assert(old[key], key), new[key], key)
    end
  end)
end)

releases.describe("a profiles file", function(release)
  it("gives each profile's platform and options", function()
    local dir <close> = release:home()
    local config = succeeded(run.inside(dir, "ping.lua", { "--profile", "scratch" })).bundle.config
    assert.equal("wal", config.platform_options.journal_mode)
    assert.equal("saved_config", config.platform_option_sources.journal_mode)
    assert.matches("^SQLite format 3", dir:read("scratch.db"))
    config = succeeded(run.inside(dir, "ping.lua", { "--profile", "small-cache" })).bundle.config
    assert.equal(77, config.platform_options.cache_size)
  end)
end)

releases.describe("a salt", function(release)
  local function pseudonym(bundle) return assert(bundle.config.platform_options.path:match("^path_%x+$")) end

  it("gives a new run the same pseudonyms", function()
    local dir <close> = release:home()
    local bundle = succeeded(run.inside(dir, "ping.lua", { "--profile", "scratch" })).bundle
    assert.equal(pseudonym(release:json("stored/bundles/public.json")), pseudonym(bundle))
  end)

  it("gives a private bundle the same pseudonyms, also from the variable", function()
    local expected = pseudonym(release:json("stored/private-anonymized.json"))
    local arguments = { "anonymize", release:path("stored/bundles/private.json"), "-o", "-" }
    local home <close> = release:home()
    assert.equal(expected, pseudonym(json.decode(succeeded(home:benchbox(arguments)).stdout)))
    local elsewhere <close> = shell.folder()
    local variables = { BENCHBOX_MACHINE_ID_SALT = shell.read(release:path("stored/submission_salt")) }
    assert.equal(expected, pseudonym(json.decode(succeeded(elsewhere:benchbox(arguments, variables)).stdout)))
  end)
end)

releases.describe("an Explorer site", function(release)
  local function home_with_site()
    local dir = release:home()
    succeeded(dir:sh("tar -xzf " .. shell.quote(release:path("stored/site.tar.gz"))))
    return dir
  end

  it("keeps every table, view, column and value of results.sqlite", function()
    local dir <close> = home_with_site()
    succeeded(dir:benchbox({ "explore", "bundles", "-o", "new" }))
    local old, new = dir.path .. "/site/results.sqlite", dir.path .. "/new/results.sqlite"
    local relations = select_rows(
      old,
      [[SELECT m.name, group_concat('[' || c.name || ']') FROM sqlite_master m, pragma_table_info(m.name) c
        WHERE m.type IN ('table', 'view') AND m.name <> 'metadata' GROUP BY m.name]]
    )
    assert.is_true(#relations > 0)
    for _, relation in ipairs(relations) do
      local sql = ("SELECT %s FROM %s ORDER BY %s"):format(relation[2], relation[1], relation[2])
      assert.same(select_rows(old, sql), select_rows(new, sql), relation[1])
    end
    local versions = "SELECT read_model_version, user_version, benchbox_version FROM metadata, pragma_user_version"
    local before, after = select_rows(old, versions)[1], select_rows(new, versions)[1]
    assert.is_true(after[1] >= before[1])
    assert.equal(after[1], after[2])
  end)

  it("answers the manual's query as before", function()
    local dir <close> = home_with_site()
    local sql = shell.read(release:path("manual/explorer.md")):match("```sql\n(.-) DESC;") .. " DESC, query_id"
    local before = select_rows(dir.path .. "/site/results.sqlite", sql)
    succeeded(dir:benchbox({ "explore", "bundles", "-o", "site" }))
    assert.equal(22, #before)
    assert.same(before, select_rows(dir.path .. "/site/results.sqlite", sql))
  end)

  it("is replaced by a rebuild, which leaves only the user's own files", function()
    local dir <close> = home_with_site()
    dir:write("site/CNAME", "results.example.org")
    succeeded(dir:benchbox({ "explore", "bundles/public.json", "-o", "site" }))
    succeeded(dir:benchbox({ "explore", "bundles/public.json", "-o", "fresh" }))
    assert.equal("Only in site: CNAME\n", dir:sh("diff -rq site fresh").stdout)
  end)
end)

releases.describe("a loaded SQLite data set", function(release)
  local function run_on(name, scenario, arguments)
    local dir <close> = release:home()
    succeeded(dir:sh(("gzip -dc %s >old.db"):format(shell.quote(release:path(("stored/%s.db.gz"):format(name))))))
    return succeeded(run.inside(dir, scenario, { "-p", "sqlite:old.db", table.unpack(arguments or {}) })).bundle
  end

  it("of TPC-H is reused", function()
    local bundle = run_on("tpch", "tpch", { "--scale", "0.001", "--iterations", "1" })
    assert.is_true(bundle.phases.data_loading.reused)
    assert.same(run.row_counts(release:json("stored/bundles/tpch.json")), run.row_counts(bundle))
  end)

  it("of a user's own gives right answers", function()
    local bundle = run_on("squares", "squares.lua")
    assert.equal("passed", bundle.summary.validation)
  end)
end)

releases.describe_one("0.2.0", "what a user kept", function(release)
  local function home_with(name)
    local dir = release:home()
    succeeded(dir:sh(("cp -r %s ."):format(shell.quote(release:path("stored/" .. name)))))
    return dir
  end

  it("of their own data set is reused", function()
    local dir <close> = home_with("squares.db.gz")
    succeeded(dir:sh("gzip -d squares.db.gz"))
    local bundle = succeeded(run.inside(dir, "squares.lua", { "-p", "sqlite:squares.db" })).bundle
    assert.same({ true, "passed" }, { bundle.phases.data_loading.reused, bundle.summary.validation })
  end)

  it("as answers still judges a run", function()
    local dir <close> = home_with("answers")
    assert.equal("passed", succeeded(run.inside(dir, "ping.lua", { "--answers", "answers" })).bundle.summary.validation)
    dir:write("ping.lua", dir:read("ping.lua"):gsub("1 %+ 1", "1 + 2") .. "")
    assert.equal(1, dir:benchbox({ "ping.lua", "--answers", "answers" }).status)
  end)

  it("as an imported scenario runs", function()
    local dir <close> = home_with("imported")
    dir:write("setup.sql", "CREATE TABLE orders (id INTEGER, note TEXT);")
    local arguments = { "--setup", "setup.sql", "--connections", "1", "--requests", "40" }
    local stage = run.stage(succeeded(run.inside(dir, "imported/init.lua", arguments)).bundle)
    assert.same({ 40, 0 }, { stage.requests, stage.failed })
  end)

  it("as reports and series is replaced by the same command", function()
    local dir <close> = home_with("outputs")
    local command = '"$BENCHBOX" ../ping.lua --requests 9 --series series.csv --request-log requests.csv -o ../r.json'
    succeeded(dir:sh("cd outputs && " .. command .. " --report=report.{md,html,json,csv}"))
    for _, name in ipairs(release:list("stored/outputs")) do
      local old, new = shell.read(release:path("stored/outputs/" .. name)), dir:read("outputs/" .. name)
      assert.not_equal(old, new, name)
      if name:find("%.csv$") then assert.equal(1, new:find(old:match("[^\r\n]+"), 1, true), name) end
    end
  end)

  it("as a plan is shown", function()
    local dir <close> = release:home()
    assert.matches("Seq Scan", succeeded(dir:benchbox({ "show", "bundles/postgres.json", "--plan", "total" })).stdout)
  end)
end)
