local adapters = require("benchbox.platform.adapter")
local conformance = require("spec.support.conformance")
local json = require("benchbox.json")
local manual = require("spec.support.manual")
local postgres = require("spec.support.postgres")
local s3 = require("spec.support.s3")
local shell = require("spec.support.shell")
local tables = require("benchbox.util.tables")

local SCENARIO = [[return {
  setup = function(db)
    db:execute("CREATE TABLE IF NOT EXISTS t (n INTEGER)")
    db:load("t", function(i) if i <= 3 then return i end end)
  end,
  queries = { { id = "all", sql = "SELECT * FROM t" } },
}]]

describe("DuckLake #ducklake #postgres #s3", function()
  local installed = {
    library = os.getenv("BENCHBOX_TEST_DUCKLAKE_LIBRARY"),
    extension_directory = os.getenv("BENCHBOX_TEST_DUCKLAKE_EXTENSIONS"),
    install_extensions = false,
  }
  local store

  lazy_setup(function() store = s3.start() end)
  lazy_teardown(function() store:close() end)

  local function with_keys(options)
    local keys = { access_key_id = store.key_id, secret_access_key = store.secret, region = store.region }
    return tables.merge(installed, keys, { s3_endpoint = store.url }, options)
  end

  local function run(folder, platform, options)
    folder:write("s.lua", SCENARIO)
    local words = { "s.lua", "-p", platform, "--iterations", "1", "-o", "-" }
    for name, value in pairs(options) do
      table.move({ "--platform-option", name .. "=" .. tostring(value) }, 1, 2, #words + 1, words)
    end
    local result = folder:benchbox(words)
    return json.decode(result.stdout) or error(result.stderr, 0), result
  end

  local function backing(bundle)
    local storage = bundle.platform.storage
    assert.same({ "ducklake", "observed" }, { storage.table_format, storage.source })
    assert.equal(storage.data_path_is_cloud and "object_store" or "disk", storage.medium)
    assert.is_true(bundle.platform.compute.threads >= 1)
    return { storage.catalog_backend, storage.storage_location, storage.data_path_is_cloud }
  end

  it("runs the example of its page", function()
    local database <close> = postgres.database()
    local variables = {}
    for name, value in pairs(with_keys({})) do
      variables["BENCHBOX_DUCKLAKE_" .. name:upper()] = value
    end
    local replace = {
      ["AWS_ACCESS_KEY_ID[^\n]*"] = "",
      ["my%-bucket"] = store:bucket("manual"),
      ["ducklake://me@catalog%-host/lake"] = database.url:gsub("^postgres", "ducklake"),
    }
    assert.equal(
      1,
      manual.run("docs/platforms/ducklake.md", { replace = replace, variables = variables, small = true })
    )
  end)

  it("conforms with a PostgreSQL catalog and data on S3", function()
    local database <close> = postgres.database()
    local options = with_keys({ data_path = "s3://" .. store:bucket("checks") .. "/lake/" })
    conformance.passes({ platform = database.url:gsub("^postgres", "ducklake"), options = options })
    assert.matches("lake/benchbox_conform_%x+/lineitem/[^/]*parquet", table.concat(store:keys("checks"), " "))
  end)

  for _, catalog in ipairs({ "duckdb", "sqlite" }) do
    it(("conforms, TPC-H apart, with a %s catalog on disk"):format(catalog), function()
      local options = tables.merge(installed, { catalog = catalog })
      conformance.passes({ platform = "ducklake:checks.lake", options = options, skip = "tpch" }, { "tpch" })
    end)

    it(("records the backing of a %s catalog, and puts even three rows in Parquet"):format(catalog), function()
      local folder <close> = shell.folder()
      local bundle = run(folder, "ducklake:my.lake", tables.merge(installed, { catalog = catalog }))
      assert.same({ catalog, "local_filesystem", false }, backing(bundle))
      assert.equal("local_process", bundle.environment.platform_runtime.runtime_type)
      assert.equal("false", bundle.platform.raw_metadata.settings.enable_external_file_cache)
      assert.matches("parquet", folder:sh("find my.lake.files").stdout)
    end)
  end

  it("reads back where an existing lake keeps its data, and hides the bucket", function()
    local folder <close> = shell.folder()
    local database <close> = postgres.database()
    local url = database.url:gsub("^postgres", "ducklake")
    run(folder, url, with_keys({ data_path = "s3://" .. store:bucket("zq7kept") .. "/zq7deep/" }))
    local bundle, result = run(folder, url, with_keys())
    assert.same({ "postgres", "cloud_object_store", true }, backing(bundle))
    assert.equal(6, bundle.queries[1].rows)
    assert.not_matches("zq7", result.stdout)

    bundle, result = run(folder, url, with_keys({ secret_access_key = "not-the-right-one" }))
    assert.equal(1, result.status)
    assert.matches("403", result.stderr)
    assert.matches("HTTP Error", bundle.errors[1].message)
    assert.not_matches("zq7", result.stdout)
  end)

  it("keeps secrets, even a password that the catalog's error quotes", function()
    local database <close> = postgres.database()
    local url = database.url:gsub("^postgres", "ducklake")
    local options = with_keys({ data_path = "s3://" .. store:bucket("zq7vault") .. "/zq7prefix/" })
    conformance.keeps_secrets({ platform = url, options = options, identifiers = { "zq7vault", "zq7prefix" } })

    local folder <close> = shell.folder()
    local ok, message = pcall(run, folder, url, tables.merge(options, { password = [[zq7'wr\ong9]] }))
    assert.is_false(ok)
    assert.matches("authentication failed", message)
    assert.not_matches("ong9", message)
  end)

  it("counts a store off loopback as remote", function()
    local function is_remote(options)
      local folder <close> = shell.folder()
      local given = { catalog = "duckdb", path = folder.path .. "/a.lake", data_path = "s3://unread/" }
      local lake = assert(adapters.find("ducklake").connect(tables.merge(with_keys(given), options), { id = "a" }))
      local remote = lake:info().remote_store
      lake:close()
      return remote
    end
    -- Attaching a lake sends nothing to its store.
    assert.same({ false, true }, { is_remote({}), is_remote({ s3_endpoint = "http://store.invalid" }) })
  end)

  it("lets a prepared statement see what another connection has written since", function()
    local folder <close> = shell.folder()
    local options = tables.merge(installed, { catalog = "duckdb", path = folder.path .. "/a.lake" })
    local reader = assert(adapters.find("ducklake").connect(options, { id = "a" }))
    local writer = assert(adapters.find("ducklake").connect(options, { id = "b" }))
    finally(function()
      reader:close()
      writer:close()
    end)
    assert(writer:execute("CREATE TABLE t AS SELECT 1 AS n"))
    reader:reuse_statements(true)
    for rows = 1, 3 do
      assert.equal(rows, reader:execute("SELECT * FROM t WHERE n > 0"))
      assert(writer:execute("INSERT INTO t VALUES (2)"))
    end
  end)

  it("names a missing extension", function()
    local folder <close> = shell.folder()
    local options = tables.merge(installed, { extension_directory = folder.path })
    assert.error_matches(function() run(folder, "ducklake", options) end, "extension 'ducklake' is needed")
  end)
end)
