local digests = require("spec.engine.datagen.dbgen_digests")
local fs = require("benchbox.fs")
local shell = require("spec.support.shell")

local function assert_same_as_dbgen(scale, ...)
  local dir <close> = shell.folder()
  local result = dir:benchbox({ "generate", "tpch", "--scale", scale, "-o", "new/data", ... })
  assert.same({ 0, "" }, { result.status, result.stderr })
  local found = {}
  for digest, name in dir:sh("cd new/data && sha256sum *").stdout:gmatch("(%x+)  (%S+)") do
    found[name:gsub("%.tbl$", "")] = digest
  end
  assert.same(digests.files[scale], found)
  return result.stdout
end

describe("benchbox generate tpch", function()
  it(
    "writes dbgen's files at scale 0.01, and lists them",
    function()
      assert.matches("new/data/lineitem.tbl +60175 rows +6.9 MiB", assert_same_as_dbgen("0.01", "--threads", "1"))
    end
  )

  it("writes dbgen's files at scale 0.1 on many threads", function() assert_same_as_dbgen("0.1", "--threads", "7") end)

  it("writes dbgen's files at scale 1 #slow", function() assert_same_as_dbgen("1") end)

  it("rounds a scale as dbgen does, and says so", function()
    local dir <close> = shell.folder()
    local result = dir:sh('"$BENCHBOX" generate tpch --scale 0.0157 -o data >/dev/null && cat data/* | sha256sum')
    assert.matches("scale 0.0157 is rounded down to 0.015", result.stderr, 1, true)
    assert.equal(digests.folders["0.0157"], result.stdout:sub(1, 64))
  end)

  it("refuses bad arguments before it writes anything", function()
    local dir <close> = shell.folder()
    for arguments, message in pairs({
      ["tpch -o data --scale 0"] = "above 0",
      ["tpch -o data --scale=-1"] = "above 0",
      ["tpch -o data --scale 1e999"] = "at most 100000",
      ["tpch -o data --scale 0,1"] = "needs a number",
      ["tpch -o data --threads 0"] = "at least 1",
      ["tpch -o data --threads 1.5"] = "whole number",
      ["tpch -o -"] = "needs a folder",
      ["tpch"] = "missing option",
      ["tpcds -o data"] = "tpch",
    }) do
      local result = dir:sh('"$BENCHBOX" generate ' .. arguments)
      assert.equal(2, result.status, arguments)
      assert.matches(message, result.stderr, 1, true)
    end
    assert.is_nil(fs.stat(dir.path .. "/data"))
  end)

  it("says why it cannot make the folder", function()
    local dir <close> = shell.folder()
    dir:write("taken", "mine")
    local result = dir:benchbox({ "generate", "tpch", "-o", "taken/data" })
    assert.equal(1, result.status)
    assert.matches("cannot make the folder: .*taken", result.stderr)
  end)

  it("keeps the earlier file, and leaves no part of the new one, when a write fails", function()
    local dir <close> = shell.folder()
    dir:write("data/lineitem.tbl", "earlier")
    local result = dir:sh([[trap '' XFSZ; ulimit -f 3000; "$BENCHBOX" generate tpch -o data]])
    assert.equal(1, result.status)
    assert.matches("cannot write data/lineitem.tbl: File too large", result.stderr, 1, true)
    assert.equal("earlier", dir:read("data/lineitem.tbl"))
    assert.equal(8, #fs.list(dir.path .. "/data"))
  end)
end)
