local adapter = require("spec.support.adapter")
local run = require("spec.support.run")
local server = require("spec.support.server")
local web = require("spec.support.web")

local function settings_reply(rows)
  local meta = {}
  for index, name in ipairs({ "name", "value", "readonly" }) do
    meta[index] = { name = name, type = name == "readonly" and "UInt8" or "String" }
  end
  return { ["*"] = { body = { meta = meta, data = rows } } }
end

local BEGUN = '{"meta":[{"name":"n","type":"UInt64"}],\n"data":\n[\n["1"],\n["2"]'
local OOM = "Code: 241. DB::Exception: Memory limit exceeded. (MEMORY_LIMIT_EXCEEDED)"

local function unfinished_chunks(text)
  local head = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nX-ClickHouse-Exception-Tag: abcdefgh\r\n\r\n"
  return { raw = true, body = ("%s%x\r\n%s\r\n"):format(head, #text, text) }
end

describe("the ClickHouse adapter, against a stand-in,", function()
  local site

  lazy_setup(function() site = web.start() end)
  lazy_teardown(function() site:close() end)

  local function connect(reply, known)
    site:answer(settings_reply(known or { { "use_query_cache", "0", 0 } }))
    local db = assert(adapter.connect("clickhouse://127.0.0.1:" .. site.port))
    site:answer({ ["*"] = reply })
    return db
  end

  local between_marks = ("\r\n__exception__\r\nabcdefgh\r\n%s\n%d abcdefgh\r\n__exception__\r\n"):format(OOM, #OOM + 1)
  for form, reply in pairs({
    ["as text"] = { body = BEGUN .. OOM .. "\n" },
    ["as text, in the middle of a string"] = { body = BEGUN .. ',["3' .. OOM .. "\n" },
    ["as text, before any row"] = { body = OOM },
    ["as a key"] = { body = BEGUN .. '],"rows":2,"exception":"' .. OOM .. '"}' },
    ["between marks"] = unfinished_chunks(BEGUN .. between_marks),
  }) do
    it("fails on an error that follows HTTP 200 " .. form, function()
      local db = connect(reply)
      for _, on_row in ipairs({ false, function() end }) do
        local count, problem = db:send("SELECT n FROM t", nil, on_row or nil)
        assert.same({ nil, "resource", "241", OOM }, { count, problem.class, problem.code, problem.message })
      end
      assert.equal("idle", db:state())
    end)
  end

  for form, reply in pairs({
    ["ends cleanly in the middle"] = { body = BEGUN },
    ["lacks its last chunk"] = unfinished_chunks(BEGUN .. "]}"),
    ["is empty"] = { body = "" },
    ["is a web page"] = { body = "<html>Welcome</html>" },
  }) do
    it(
      "fails on a reply that " .. form,
      function() assert.equal("connection", select(2, connect(reply):try("SELECT n FROM t")).class) end
    )
  end

  it("takes a row that looks like an error for a row", function()
    local db = connect({ body = { meta = { { name = "text", type = "String" } }, data = { { OOM } } } })
    assert.equal(OOM, db:value("SELECT text FROM t"))
  end)

  it("sends a write once when its outcome is unknown, and then asks the server to stop it", function()
    assert.equal("connection", select(2, connect({ status = 504 }):try("INSERT INTO t VALUES (1)")).class)
    local lines = site:lines()
    assert.same({ 2, "POST /" }, { #lines, lines[1] })
  end)

  it("reads a write's rows and time from the summary", function()
    local db = connect({ headers = { ["X-ClickHouse-Summary"] = '{"written_rows":"7","elapsed_ns":"2500000"}' } })
    local count, _, details = db:send("INSERT INTO t SELECT 1")
    assert.same({ 7, 2.5 }, { count, details.server_ms })
    local loaded, problem = pcall(db.load, db, "t", function(index) return index <= 9 and index or nil end)
    assert.same({ false, "t took 7 of the 9 rows that it was sent" }, { loaded, problem.message })
  end)

  it("turns off the caches that it may, and records one that stays on", function()
    local known = { { "use_query_cache", "1", 1 }, { "use_query_condition_cache", "1", 0 } }
    local db = connect(settings_reply(known)["*"], known)
    local compute = db.adapter.observe(db).compute
    assert.matches("use_query_condition_cache=0", site:lines()[1])
    assert.not_matches("use_query_cache", site:lines()[1])
    assert.is_true(compute.result_cache_enabled)
    assert.same({ cache_disabled = false, validated = true, source = "observed" }, compute.cache_control)
  end)

  it("asks for progress only where it may also set how often", function()
    for fixed, asks in pairs({ [0] = true, [1] = false }) do
      local known =
        { { "send_progress_in_http_headers", "0", 0 }, { "http_headers_progress_interval_ms", "100", fixed } }
      connect({}, known):execute("OPTIMIZE TABLE t")
      assert.equal(asks, site:lines()[1]:find("send_progress_in_http_headers=1") ~= nil)
    end
  end)

  it("reads a reply after 16 hours' worth of progress headers", function()
    local line = 'X-ClickHouse-Progress: {"read_rows":"9000000000000","read_bytes":"900000000000000",'
      .. '"written_rows":"9000000000000","written_bytes":"900000000000000","total_rows_to_read":"9000000000000",'
      .. '"elapsed_ns":"57600000000000","memory_usage":"90000000000"}\r\n'
    local body = "HTTP/1.1 200 OK\r\n%sContent-Length: %d\r\n\r\n%s]}"
    local db = connect({ raw = true, body = body:format(line:rep(16 * 3600 // 50), #BEGUN + 2, BEGUN) })
    assert.equal(2, db:execute("SELECT n FROM t"))
  end)

  it("fails a write that fails, or is cut off, after a progress header", function()
    local begun = 'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nX-ClickHouse-Progress: {"read_rows":"1"}\r\n'
    local failed = begun .. 'X-ClickHouse-Summary: {"written_rows":"1"}\r\nX-ClickHouse-Exception-Code: 241\r\n\r\n'
    for body, class in pairs({
      [begun] = "connection",
      [failed .. "0\r\n\r\n"] = "resource",
      [("%s%x\r\n%s\r\n0\r\n\r\n"):format(failed, #OOM, OOM)] = "resource",
    }) do
      assert.equal(class, select(2, connect({ raw = true, body = body }):try("INSERT INTO t SELECT 1")).class)
    end
  end)

  it("does not take a server for Cloud by its host's name", function()
    site:answer(settings_reply({ { "cloud_mode", "0", 0 } }))
    local db = assert(adapter.connect("clickhouse://x.eu-west-1.aws.clickhouse.cloud?endpoint=" .. site.url))
    local seen = db.adapter.observe(db)
    assert.same({ {} }, { seen.cloud, seen.title, seen.runtime_type })
  end)

  it("records the cache as only requested when the server will not say", function()
    local db = connect({ status = 403, body = "Code: 497. DB::Exception: Not enough privileges." })
    local observation = db.adapter.observe(db)
    assert.equal("permission", observation.error_class)
    assert.same({ cache_disabled = true, validated = false, source = "requested" }, observation.compute.cache_control)
  end)

  it("verifies TLS, wakes a cloud service, and records its region but not its name", function()
    local secure <close> = web.start({ tls = true })
    local cloud = "clickhouse://me:s3cret-of-mine@k7x2mq9.eu-west-1.aws.clickhouse.cloud?endpoint=" .. secure.url
    assert.equal("certificate", select(2, adapter.connect(cloud)).code)
    assert.same({}, secure:requests())

    secure:answer({ ["*"] = { status = 503 } })
    local job <close> =
      run.start("link", { "-p", cloud .. "&ca_file=" .. secure.certificate, "--no-link-probe", "--iterations", "1" })
    assert(server.wait_until(function() return secure:requests()[2] end, 30))
    secure:answer(settings_reply({ { "cloud_mode", "1", 1 } }))
    local result = job:finish()
    assert.message(result.output).equal(0, result.status)
    local runtime, where = result.bundle.environment.platform_runtime, result.bundle.platform.cloud
    assert.same({ "managed_cloud", "observed" }, { runtime.runtime_type, runtime.source })
    assert.equal("ClickHouse Cloud", result.bundle.platform.name)
    assert.same({ "aws", "eu-west-1", "inferred" }, { where.provider, where.region, where.source })
    assert.not_matches("k7x2mq9", job.dir:read("out.json"))
  end)
end)
