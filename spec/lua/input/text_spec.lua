local saved = require("spec.lua.input.saved")
local shell = require("spec.support.shell")
local text = require("benchbox.input.text")

local function read(content, options)
  local dir <close> = shell.folder()
  local result, message = text.read(dir:write("é f.sql", content), options)
  return result, message and message:sub(#dir.path + 2)
end

describe("a text file", function()
  for name, save in pairs(saved) do
    it("reads the same when saved as " .. name, function()
      local content = "SELECT 'café\n一€😀';\n\n-- end é"
      assert.equal(content, read(save(content)))
      assert.equal("", read(save("")))
    end)

    it("keeps characters and line ends that straddle two blocks in " .. name, function()
      for shift = 0, 10 do
        local content = ("x"):rep(shift) .. ("😁\né€"):rep(7000)
        assert.is_true(content == read(save(content)))
      end
    end)
  end

  it("refuses Windows-1252 with the line and the fix", function()
    local _, message = read(("a\r\n"):rep(50000) .. "caf\xE9 noir\n", { what = "SQL file" })
    assert.matches("é f.sql:50001: the SQL file is not UTF-8; save it as UTF-8", message, 1, true)
    assert.matches(":1: the file is not UTF-8", select(2, read("caf\xE9")), 1, true)
  end)

  it("refuses damaged UTF-16", function()
    for _, content in ipairs({ "\xFF\xFEa\0b", "\xFF\xFEa\0\x3D\xD8", "\xFF\xFE\x00\xDCa\0" }) do
      assert.matches("not valid UTF-16", select(2, read(content)), 1, true)
    end
  end)

  it("names binary data", function()
    assert.matches(":2: the file holds binary data", select(2, read(("a"):rep(80) .. "\nb\0")), 1, true)
    assert.matches("binary data", select(2, text.read("/dev/zero")))
    assert.matches("binary data", select(2, text.read(shell.benchbox_path)))
    assert.matches("spreadsheet", select(2, read("PK\3\4\20\0")))
    assert.matches("gzip", select(2, read("\x1F\x8B\8\0")))
    assert.matches("UTF%-32", select(2, read("\xFF\xFE\0\0a\0\0\0")))
  end)

  it("names a folder, a missing file and the limit", function()
    assert.same({ nil, "spec is a folder, not a SQL file" }, { text.read("spec", { what = "SQL file" }) })
    assert.same({ nil, "cannot read the file nowhere: No such file or directory" }, { text.read("nowhere") })
    assert.equal("12345", read("12345", { limit = 5 }))
    assert.same({ nil, "é f.sql: the file is larger than the limit of 5 bytes" }, { read("123456", { limit = 5 }) })
  end)

  it("may be a pipe, even an endless one", function()
    local dir <close> = shell.folder()
    dir:write("cat.lua", [[print(require("benchbox.input.text").read("/dev/stdin", { limit = 1 << 20 }))]])
    local host = shell.quote((shell.benchbox_path:gsub("benchbox$", "spec-host")))
    assert.equal("a\nb\n", dir:sh([[printf 'a\r\nb' | ]] .. host .. " cat.lua").stdout)
    assert.matches("limit of 1 MiB", dir:sh("yes | " .. host .. " cat.lua").stdout)
  end)
end)
