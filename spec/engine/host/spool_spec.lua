local server = require("spec.support.server")
local shell = require("spec.support.shell")
local spool = require("benchbox.spool")

describe("a spool #threads", function()
  it("writes every line in order, however long", function()
    local dir <close> = shell.folder()
    local lines, expected = spool.open(dir:write("f", "before") and dir.path .. "/f", 1 << 24), {}
    for index = 1, 2000 do
      expected[index] = index .. ("x"):rep(index % 500 == 0 and 9000 or 9) .. "\n"
      lines:write(expected[index])
    end
    assert.same({ 2000, 0 }, { lines:finish(30) })
    assert.equal(table.concat(expected), dir:read("f"))
  end)

  it("drops what does not fit while a FIFO has no reader, and gives a late reader the rest", function()
    local dir <close> = shell.folder()
    dir:sh("mkfifo f")
    local lines = spool.open(dir.path .. "/f", 10)
    for _, text in ipairs({ "a\nb\n", "c\nd\n", "e\nf\n" }) do
      lines:write(text)
    end
    local reader <close> = assert(io.open(dir.path .. "/f"))
    assert.same({ 4, 2 }, { lines:finish(30) })
    assert.equal("a\nb\nc\nd\n", reader:read("a"))
  end)

  it("gives up on a reader that has stopped, having written only whole lines", function()
    local dir <close> = shell.folder()
    dir:sh("mkfifo f")
    local lines, line = spool.open(dir.path .. "/f", 1 << 24), ("x"):rep(99) .. "\n"
    lines:write(line:rep(50000))
    local reader <close> = assert(io.open(dir.path .. "/f"))
    local written, dropped = lines:finish(0.3)
    assert.equal(50000, written + dropped)
    assert.is_true(dropped > 0)
    local read = reader:read("a") -- Which lets the one piece through that was under way.
    assert.equal(0, #read % #line)
    assert.is_true(#read >= written * #line and #read <= written * #line + 4096)
  end)

  it("says why it could not write", function()
    local lines = spool.open("/dev/full", 100)
    lines:write("a\nb\n")
    assert.same({ 0, 2, "No space left on device" }, { lines:finish(30) })
  end)

  it("repeats a reminder while nothing else is written", function()
    local dir <close> = shell.folder()
    dir:write("f", "")
    local lines <close> = spool.open(dir.path .. "/f", 100)
    lines:remind(0.02, "100% busy")
    assert.truthy(server.wait_until(function() return dir:read("f"):find("^%[%d+ s%] 100%% busy\n%[") end, 30))
  end)
end)
