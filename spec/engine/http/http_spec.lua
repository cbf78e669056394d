local clock = require("benchbox.clock")
local crypto = require("benchbox.crypto")
local errors = require("benchbox.errors")
local gzip = require("benchbox.gzip")
local http = require("benchbox.http")
local script = require("spec.support.script")
local server = require("spec.support.server")
local web = require("spec.support.web")

local function chunks(...)
  local list = { ... }
  return function() return table.remove(list, 1) end
end

local function digest(text) return crypto.hex(crypto.sha256(text)) end

local GZIP = { ["Content-Encoding"] = "gzip" }

describe("http.origin", function()
  it("gives the host and port that a request would use", function()
    assert.same({ host = "db.example", port = 443, tls = true }, http.origin("HTTPS://DB.Example/a?b=//c"))
    assert.same({ host = "::1", port = 8123, tls = false }, http.origin("http://[::1]:8123"))
    for _, url in ipairs({ "ftp://db.example", "http://me@db.example", "http:///db.example", "http://a:99999" }) do
      assert.is_nil(http.origin(url), url)
    end
  end)
end)

describe("benchbox.http", function()
  local site, client
  setup(function() site = web.start() end)
  teardown(function() site:close() end)
  before_each(function() client = http.client() end)
  after_each(function() client:close() end)

  local function fetch(reply, request)
    site:answer({ ["*"] = reply })
    request = request or {}
    request.url = site.url .. (request.url or "/")
    return client:request(request)
  end

  local function failure_of(response, failure)
    assert.is_nil(response)
    assert.is_true(errors.is(failure))
    return failure
  end

  it("gives the status, headers, body and address, and times the reply to its last byte", function()
    local before_ns = clock.now_ns()
    local response = assert(fetch({ status = 418, headers = { ["X-Mixed"] = " A b " }, body = "a\0b", drip = 0.02 }))
    assert.same({ 418, "A b", "a\0b" }, { response.status, response.headers["x-mixed"], response.body })
    assert.same({ "127.0.0.1", site.port }, { response.address, response.port })
    assert.equal(response.end_ns - response.start_ns, response.elapsed_ns)
    assert.is_true(before_ns <= response.start_ns and response.end_ns <= clock.now_ns() and response.elapsed_ns >= 60e6)
  end)

  it("joins repeated headers, and keeps those of an interim reply and of trailers out", function()
    local text =
      "HTTP/1.1 103 X\r\nEarly: 1\r\n\r\nHTTP/1.1 200 X\r\nSet: a\r\nset: b\r\nTransfer-Encoding: chunked\r\n\r\n"
    local response = assert(fetch({ raw = true, body = text .. "2\r\nhi\r\n0\r\nLate: 1\r\n\r\n" }))
    assert.same({ set = "a, b", ["transfer-encoding"] = "chunked" }, response.headers)
    assert.same({ 200, "hi" }, { response.status, response.body })
  end)

  it("sends each method as given on one connection, with nothing left over from the last request", function()
    site:answer({ ["*"] = {} })
    for _, request in ipairs({
      { body = "a\0b", headers = { ["Content-Type"] = "text/plain", Empty = "", Count = 5 } },
      { method = "HEAD" },
      { method = "PUT", body = chunks("ab", "", "cd"), body_size = 4 },
      { method = "DELETE", headers = { ["accept-encoding"] = false } },
      { body = chunks("abc", "de") },
      { method = "POST" },
      { body = ("x"):rep(2 << 20) },
      {},
    }) do
      request.url = site.url .. "/a/../b%2F?q=1"
      assert.equal(200, assert(client:request(request)).status)
    end
    local seen, summary = site:requests(), {}
    for index, request in ipairs(seen) do
      summary[index] = request.line:match("^(%u+) /a/%.%./b%%2F%?q=1$") .. " " .. request.size
      assert.equal(seen[1].connection, request.connection)
      assert.matches("^benchbox/%d", request.headers["user-agent"])
      assert.is_nil(request.headers.expect)
      assert.equal(index == 1 and "text/plain" or nil, request.headers["content-type"])
      assert.equal(index ~= 4 and "gzip" or nil, request.headers["accept-encoding"])
    end
    assert.same({ "POST 3", "HEAD 0", "PUT 4", "DELETE 0", "POST 5", "POST 0", "POST 2097152", "GET 0" }, summary)
    assert.same({ "", "5" }, { seen[1].headers.empty, seen[1].headers.count })
    assert.same({ digest("abcd"), "4" }, { seen[3].sha256, seen[3].headers["content-length"] })
    assert.same({ digest("abcde"), "chunked" }, { seen[5].sha256, seen[5].headers["transfer-encoding"] })
  end)

  it("streams a large body each way", function()
    local piece, left, received, largest = ("0123456789"):rep(10007), 200, 0, 0
    local response = assert(fetch({ status = 201, body = piece, copies = 700 }, {
      body = function()
        left = left - 1
        return left >= 0 and piece or nil
      end,
      on_body = function(chunk, so_far)
        received, largest = received + #chunk, math.max(largest, #chunk)
        assert(so_far.status == 201)
      end,
    }))
    assert.same({ "", #piece * 700 }, { response.body, received })
    assert.is_true(largest < 8 << 20)
    assert.equal(digest(piece:rep(200)), site:requests()[1].sha256)
  end)

  it("never completes a body that is not of its stated size", function()
    for size, body in pairs({ [0] = chunks("a"), [2] = chunks("ab", "c"), [3] = chunks("abcd"), [9] = chunks("abc") }) do
      assert.error_matches(function() fetch({}, { body = body, body_size = size }) end, "body_size")
      assert.same({}, site:requests())
    end
  end)

  it("decodes gzip in small pieces, and caps what it decodes to", function()
    local packed, largest, total = gzip.compressor(9):finish(("a"):rep(5 << 20)), 0, 0
    local function measure(chunk)
      largest, total = math.max(largest, #chunk), total + #chunk
    end
    assert(fetch({ headers = GZIP, body = packed }, { on_body = measure }))
    assert.same({ 1 << 16, 5 << 20 }, { largest, total })
    assert.equal("resource", failure_of(fetch({ headers = GZIP, body = packed, copies = 13 })).class)
    assert.equal("hello", fetch({ headers = GZIP, body = gzip.compressor():finish("hello"), drip = 0.001 }).body)
  end)

  it("caps a body exactly", function()
    assert.equal("12345", fetch({ body = "12345" }, { max_body = 5 }).body)
    assert.equal("resource", failure_of(fetch({ body = "123456" }, { max_body = 5 })).class)
  end)

  local head = "HTTP/1.1 200 OK\r\n"
  for name, reply in pairs({
    ["no reply"] = { raw = true },
    ["half of the headers"] = { raw = true, body = head .. "Server: x\r\n" },
    ["too short a body"] = { raw = true, body = head .. "Content-Length: 9\r\n\r\nabc" },
    ["no last chunk"] = { raw = true, body = head .. "Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n" },
    ["cut-off gzip"] = { headers = GZIP, body = gzip.compressor():finish("hello"):sub(1, -3) },
    ["damaged gzip"] = { headers = GZIP, body = "this is no gzip" },
    ["a reply that is not HTTP"] = { raw = true, body = "hello\r\n" },
  }) do
    it("fails on " .. name, function()
      local failure =
        failure_of(fetch(reply, { url = "/?X-Amz-Signature=marker", headers = { Authorization = "marker" } }))
      assert.same({ "connection", true }, { failure.class, failure.sent })
      assert.not_matches("marker", failure.message)
      assert.equal("fine", fetch({ body = "fine" }).body)
    end)
  end

  it("hands over what arrived before a failure", function()
    local seen = ""
    local reply = { raw = true, body = head .. "Transfer-Encoding: chunked\r\n\r\n5\r\nerror\r\n" }
    failure_of(fetch(reply, { on_body = function(chunk) seen = seen .. chunk end }))
    assert.equal("error", seen)
  end)

  it("does not follow a redirect", function()
    assert.equal(302, fetch({ status = 302, headers = { Location = site.url .. "/other" } }).status)
    assert.same({ "GET /" }, site:lines())
  end)

  it("never sends a write twice when a reused connection dies", function()
    for _, request in ipairs({ { body = "INSERT" }, { body = chunks("INSERT") }, { method = "DELETE" } }) do
      assert(fetch({}))
      local failure = failure_of(fetch({ raw = true }, request))
      assert.same({ "connection", true, 1 }, { failure.class, failure.sent, #site:requests() })
      assert.matches("without a reply", failure.message)
    end
  end)

  it("does send a GET again when a reused connection dies", function()
    assert(fetch({}))
    failure_of(fetch({ raw = true }))
    assert.equal(2, #site:requests())
  end)

  it("says when a request never left, and has not touched its body", function()
    local url = "http://127.0.0.1:" .. server.free_port() .. "/?sig=marker"
    local failure = failure_of(client:request({ url = url, body = error }))
    assert.same({ "connection", false }, { failure.class, failure.sent })
    assert.matches("^cannot connect to 127.0.0.1:%d+: Connection refused$", failure.message)
    failure = failure_of(clock.within(0, fetch, {}))
    assert.same({ "timeout", false }, { failure.class, failure.sent })
  end)

  it("refuses other schemes, passwords in URLs and injected lines, without echoing them", function()
    site:answer({ ["*"] = {} })
    for _, request in ipairs({
      { url = "file:///marker" },
      { url = "127.0.0.1:" .. site.port .. "/marker" },
      { url = "http://me:marker@127.0.0.1:" .. site.port },
      { url = site.url .. "/a\r\nmarker: 1" },
      { url = site.url .. "/a\0marker" },
      { url = site.url, method = "GET / HTTP/1.1\r\nmarker: 1" },
      { url = site.url, headers = { A = "1\r\nmarker: 2" } },
      { url = site.url, headers = { A = "marker\n" } },
      { url = site.url, headers = { A = "marker\0" } },
      { url = site.url, headers = { ["marker: 1"] = "2" } },
    }) do
      local failure = failure_of(client:request(request))
      assert.same({ "invalid_request", false }, { failure.code, failure.sent })
      assert.not_matches("marker", failure.message)
    end
    assert.same({}, site:requests())
  end)

  it("obeys the deadline, whether the server is silent or drips", function()
    for _, reply in ipairs({ { delay = 60 }, { body = ("x"):rep(9000), drip = 0.005 } }) do
      local failure = failure_of(clock.within(0.2, fetch, reply))
      assert.same({ "timeout", true }, { failure.class, failure.sent })
      assert.equal("next", fetch({ body = "next" }).body)
    end
  end)

  it("gives up on silence only when there is no deadline", function()
    client = http.client({ stall_timeout = 0.25 })
    assert.equal("timeout", failure_of(fetch({ delay = 60 })).class)
    assert.equal(40, #fetch({ body = ("x"):rep(40), drip = 0.01 }).body)
    assert.equal(200, clock.within(30, fetch, { delay = 0.3 }).status)
  end)

  it("passes a callback's error on, and stays usable", function()
    local problem = {}
    local _, raised = pcall(fetch, { body = "x" }, { on_body = function() error(problem) end })
    assert.equal(problem, raised)
    for _, meddle in ipairs({ client.close, function() client:request({ url = site.url }) end }) do
      local function on_body() meddle(client) end
      assert.error_matches(function() fetch({ body = "x" }, { on_body = on_body }) end, "middle of a request")
    end
    assert.equal("y", fetch({ body = "y" }).body)
  end)

  it("raises on a misspelt or mistyped option", function()
    assert.error_matches(function() http.client({ verify = false }) end, "unknown option 'verify'")
    assert.error_matches(function() http.client({ verify_tls = "false" }) end, "must be a boolean")
    assert.error_matches(function() client:request({ url = site.url, header = {} }) end, "unknown option 'header'")
  end)

  describe("over TLS", function()
    local secure
    setup(function() secure = web.start({ tls = true }) end)
    teardown(function() secure:close() end)

    it("checks the certificate and its name, unless told not to", function()
      secure:answer({ ["*"] = {} })
      local trusting <close> = http.client({ ca_file = secure.certificate })
      local careless <close> = http.client({ verify_tls = false })
      for checking, url in pairs({ [client] = secure.url, [trusting] = "https://localhost:" .. secure.port }) do
        local failure = failure_of(checking:request({ url = url }))
        assert.same({ "certificate", false }, { failure.code, failure.sent })
      end
      assert.equal(200, trusting:request({ url = secure.url }).status)
      assert.equal(200, careless:request({ url = secure.url }).status)
    end)

    it("notices that an idle connection was closed before writing to it, and resumes the session", function()
      secure:answer({ ["POST /last"] = { close = 0.01 }, ["*"] = {} })
      local trusting <close> = http.client({ ca_file = secure.certificate })
      assert(trusting:request({ url = secure.url .. "/last", body = "1" }))
      clock.sleep(0.3)
      assert(trusting:request({ url = secure.url, body = "2" }))
      local seen = secure:requests()
      assert.same({ 2, seen[1].connection + 1, true }, { #seen, seen[2].connection, seen[2].resumed })
    end)
  end)

  describe("reached_remote", function()
    local function visit(options, url, proxy)
      local source = [[
        local http = require("benchbox.http")
        local response, failure = http.client(%s):request({ url = %q })
        print(http.reached_remote(), response and response.address or failure and failure.message)]]
      site:answer({ ["*"] = {} })
      return script.output(source:format(options, url), { http_proxy = proxy })
    end

    it("is false after loopback, which no proxy is used for", function()
      assert.equal("false\t127.0.0.1", visit("", "http://localhost:" .. site.port, "http://127.0.0.1:1"))
      assert.equal("false\t127.0.0.1", visit("", site.url, site.url))
      assert.same({ "GET /" }, site:lines())
    end)

    it("is true after a remote host behind a proxy on loopback, even on the same port", function()
      for _, url in ipairs({ "http://warehouse.invalid/", "http://warehouse.invalid:" .. site.port .. "/" }) do
        assert.equal("true\tnil", visit("", url, site.url))
        assert.same({ "GET " .. url }, site:lines())
      end
    end)

    it("is false after a Unix socket", function()
      local daemon <close> = web.start({ unix = true })
      assert.equal(
        "false\tnil",
        visit(("{ unix_socket = %q }"):format(daemon.socket), "http://daemon.invalid/", site.url)
      )
      assert.same({ "GET /" }, daemon:lines())
    end)

    it("is false when the proxy cannot be used, whose password stays out of the message", function()
      local output = visit("", "http://warehouse.invalid/", "bad://me:marker@127.0.0.1:1")
      assert.matches("^false\tcannot connect", output)
      assert.not_matches("marker", output)
    end)
  end)
end)
