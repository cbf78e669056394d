local gzip = require("benchbox.gzip")
local shell = require("spec.support.shell")

describe("benchbox.gzip", function()
  it("streams what the gzip command reads, and reads what it writes", function()
    math.randomseed(5)
    local folder <close> = shell.folder()
    local compressor, plain, packed = gzip.compressor(), {}, {}
    for index = 1, 30000 do
      plain[index] = string.pack("j", math.random(0)) .. ",text\n"
      packed[index] = compressor:write(plain[index])
    end
    local text = table.concat(plain)
    assert.is_true(#table.concat(packed) > 0)
    folder:write("ours.gz", table.concat(packed) .. compressor:finish())
    assert.is_true(text == folder:sh("gzip -dc ours.gz").stdout)
    assert.is_true(text == gzip.decompress(folder:sh("gzip -dc ours.gz | gzip -9").stdout))
    assert.error_matches(function() compressor:write("more") end, "has finished")
  end)

  it("reads several members, empty ones too, as one text", function()
    local function member(text) return gzip.compressor():finish(text) end
    local full_piece = ("a"):rep(1 << 16)
    assert.equal(full_piece .. "b", gzip.decompress(member(full_piece) .. member("") .. member("b")))
  end)

  it("refuses what is cut off, damaged or too large", function()
    local packed = gzip.compressor():finish(("a"):rep(1000))
    for length = 0, #packed - 1 do
      assert.same({ nil, "the gzip data is cut off" }, { gzip.decompress(packed:sub(1, length)) })
    end
    assert.same({ nil, "the gzip data is damaged" }, { gzip.decompress(packed .. "trailing") })
    assert.same({ nil, "the gzip data holds more than 999 bytes" }, { gzip.decompress(packed, 999) })
    assert.equal(1000, #gzip.decompress(packed, 1000))
  end)
end)
