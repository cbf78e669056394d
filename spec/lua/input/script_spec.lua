local json = require("benchbox.json")
local shell = require("spec.support.shell")

local function run(dir, ...)
  local result = dir:benchbox({ "run", "--iterations", "1", "-o", "-", ... })
  assert.message(result.stderr).equal(0, result.status)
  return json.decode(result.stdout), result.stderr
end

local SHOP = {
  ["shop/init.lua"] = 'return { queries = { { id = require("names"), sql = benchbox.read_part("sql/one.sql") } } }',
  ["shop/names.lua"] = 'return "from_script"',
  ["shop/sql/one.sql"] = "SELECT 1",
}

describe("a folder", function()
  it("is a scenario with its parts", function()
    local dir <close> = shell.folder_with(SHOP)
    assert.equal("from_script", run(dir, "./shop").queries[1].id)
  end)

  it("is a folder of queries if it has SQL files directly in it", function()
    local dir <close> = shell.folder_with(SHOP)
    dir:write("shop/plain.sql", "SELECT 2")
    local bundle, stderr = run(dir, "./shop")
    assert.equal("plain", bundle.queries[1].id)
    assert.matches("name ./shop/init.lua", stderr, 1, true)
  end)

  it("is an adapter with its parts and those that it shares", function()
    local dir <close> = shell.folder_with({
      ["mine/init.lua"] = 'return { api = 1, name = "mine", extends = "sqlite", title = require("title") }',
      ["mine/title.lua"] = 'return require("_shared.word") .. " " .. benchbox.adapter("sqlite").title',
      ["_shared/word.lua"] = 'return "Tuned"',
    })
    assert.equal("Tuned SQLite", run(dir, "link", "-p", "./mine").platform.name)
  end)
end)

describe("a script", function()
  it("reads text, INI and JSON, and warns without a secret", function()
    local dir <close> = shell.folder_with({
      ["keys.ini"] = "[main]\r\nAccess-Key: made-up-key-5521\r\n",
      ["q.json"] = '\u{FEFF}{"id": "decoded"}',
      ["s.lua"] = [[
        local fs = require("benchbox.fs")
        local key = fs.read_ini("keys.ini").main.access_key
        require("benchbox.privacy").secret(key)
        local _ <close> = benchbox.finally(function() benchbox.warn("used " .. key) end)
        return { queries = { benchbox.merge(require("cjson").decode(fs.read_text("q.json")), { sql = "SELECT 1" }) } }]],
    })
    local bundle, stderr = run(dir, "s.lua")
    assert.equal("decoded", bundle.queries[1].id)
    assert.matches("warning: used ", stderr, 1, true)
    assert.not_matches("made-up-key", stderr, 1, true)
  end)
end)
