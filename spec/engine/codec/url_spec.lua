local url = require("benchbox.url")

local function parses(text, expected)
  expected.scheme, expected.path, expected.query = expected.scheme or "pg", expected.path or "", expected.query or {}
  assert.same({ expected }, { url.parse(text) })
end

describe("a URL", function()
  it("gives its parts, decoded", function()
    parses("PG://us%65r:p%40ss@host:5432/d%20b?sslmode=require&options=-c%20a=b+c&empty=&", {
      user = "user",
      password = "p@ss",
      host = "host",
      port = 5432,
      path = "/d b",
      query = { sslmode = "require", options = "-c a=b+c", empty = "" },
    })
    parses("pg://", {})
    parses("pg://me@corp:100%@host", { user = "me@corp", password = "100%", host = "host" })
  end)

  it("takes every form of host that libpq does", function()
    parses("pg://[::1]:5433/db", { host = "::1", port = 5433, path = "/db" })
    parses("pg:///db?host=/tmp", { path = "/db", query = { host = "/tmp" } })
    parses("pg://me@%2Ftmp:5433", { user = "me", host = "/tmp", port = 5433 })
    parses("pg://a:1,[::1]:2,c/db", { host = "a:1,[::1]:2,c", path = "/db" })
  end)

  it("leaves a file's name as it is", function()
    for _, path in ipairs({ "FILE", "dir/my file%20?#@.db", ":memory:", "/a/b", "" }) do
      parses("sqlite:" .. path, { scheme = "sqlite", path = path, opaque = true })
    end
  end)

  it("takes a password that was not escaped", function()
    for _, password in ipairs({ "p@ss", "p#ss", "p/ss", "/p", "p?s=s", "p@s/s#w@rd", "12#3", "p:s s&" }) do
      parses(
        "pg://me:" .. password .. "@host:1/db?sslmode=require",
        { user = "me", password = password, host = "host", port = 1, path = "/db", query = { sslmode = "require" } }
      )
    end
  end)

  it("keeps an @ that belongs to a path or parameter", function()
    parses("pg://h:1?user=me@corp.com", { host = "h", port = 1, query = { user = "me@corp.com" } })
    parses("pg://me:pw@h?password=a@b#c", { user = "me", password = "pw", host = "h", query = { password = "a@b#c" } })
    parses("pg:///home/me@corp/a.db", { path = "/home/me@corp/a.db" })
  end)

  it("is refused, without an echo, when it is broken or in doubt", function()
    for _, text in ipairs({
      "hunter2",
      "pg://me:hunter2",
      "pg://me:123/hunter2@host",
      "pg://me:hunter2@host:1/a@b",
      "pg://me:a/hunter2@host/db?user=a@b",
      "pg://me:a@hunter2?name=x@host/db",
      "pg://corp/me:hunter2@host",
      "pg://host?password=a&hunter2",
      "pg://me:hunter2@host:65536",
      "pg://me:hunter2@[::1",
      "pg://me:hunter2%00@host",
      "pg://me:hunter2@host\0",
    }) do
      local parsed, message = url.parse(text)
      assert.is_nil(parsed, text)
      assert.not_matches("hunter2", message)
    end
  end)

  it("never has part of a random password for its host", function()
    math.randomseed(1)
    local alphabet, accepted = "@@//?#:=&,[]aZ19", 0
    for _ = 1, 20000 do
      local password = ("."):rep(math.random(10)):gsub(".", function()
        local at = math.random(#alphabet)
        return alphabet:sub(at, at)
      end)
      local parsed = url.parse("pg://me:" .. password .. "@host/db")
      if parsed and (parsed.host ~= "host" or parsed.password ~= password) then error(password) end
      accepted = accepted + (parsed and 1 or 0)
    end
    assert.is_true(accepted > 17000)
  end)

  it("encodes by RFC 3986, and sorts a query by key", function()
    assert.equal("aZ9-._~%20%2B%2F%00%C3%A9", url.encode("aZ9-._~ +/\0é"))
    assert.equal("é+%zz%4", url.decode("%c3%A9+%zz%4"))
    assert.equal("B=true&a=1&a-b=x%26y", url.query({ ["a-b"] = "x&y", a = 1, B = true }))
    assert.equal("", url.query({}))
    assert.has_error(function() url.query({ a = {} }) end)
  end)
end)
