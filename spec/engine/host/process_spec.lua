local clock = require("benchbox.clock")
local process = require("benchbox.process")
local script = require("spec.support.script")
local server = require("spec.support.server")
local shell = require("spec.support.shell")

local function sh(command) return assert(process.spawn({ "sh", "-c", command })) end

local function stat(pid)
  local file <close> = io.open("/proc/" .. pid .. "/stat")
  return (file and file:read("a") or ""):match("%) (%a) %d+ (%d+)")
end

local function ends(pid)
  return server.wait_until(function() return (stat(pid) or "Z") == "Z" end, 5)
end

describe("benchbox.process", function()
  it("passes arguments and variables as they are", function()
    local argv = { "sh", "-c", 'printf "%s\\n" "$1" "$ADDED" "$HOME" "$PATH"', "sh", "$(id); 'a' *" }
    local child <close> = assert(process.spawn(argv, { env = { ADDED = "a=b", HOME = "replaced" } }))
    for _, expected in ipairs({ "$(id); 'a' *", "a=b", "replaced", os.getenv("PATH") }) do
      assert.equal(expected, child:read_line())
    end
    assert.error_matches(function() process.spawn({ "echo", "a\0b" }) end, "NUL")
  end)

  it("reads lines, counts of bytes and whatever has arrived", function()
    local child <close> = assert(process.spawn({ "cat" }))
    assert(child:write("one\n\na\0b\nrest"))
    child:close_input()
    assert.same({ "one", "", "a\0b\n" }, { child:read_line(), child:read_line(), (child:read(4)) })
    assert.equal("cat ended with status 0", select(2, child:read_line()).message)
    assert.equal("rest", child:read())
    assert.same({ 0, 0 }, { child:close(), child:close() })
  end)

  it("does not deadlock when every pipe is full", function()
    local child <close> = assert(process.spawn({ "tee", "/dev/stderr" }))
    local line = ("0123456789 "):rep(300000)
    assert(clock.within(30, child.write, child, line .. "\n"))
    assert.is_true(line == clock.within(30, child.read_line, child))
    assert.matches("^0123456789 0", child:stderr())
    assert.is_true(#child:stderr() <= 1500)
  end)

  it("explains an end by the status and standard error", function()
    local failing <close> = sh("echo no module named x >&2; exit 3")
    local _, failure = failing:read_line()
    assert.same({ "connection", "sh ended with status 3: no module named x" }, { failure.class, failure.message })
    assert.equal(failure.message, select(2, failing:write("more")).message)
    local killed <close> = assert(process.spawn({ "cat" }))
    killed:signal("TERM")
    assert.equal("cat was ended by SIGTERM", select(2, killed:read()).message)
    assert.equal(143, killed:close())
    assert.equal("cannot start absent: No such file or directory", select(2, process.spawn({ "/no/absent" })).message)
  end)

  it("notices an end while a grandchild holds the pipes, and ends that one too", function()
    local child <close> = sh("sleep 600 & echo $!; exit 4")
    local grandchild = child:read_line()
    assert.equal("sh ended with status 4", select(2, clock.within(30, child.read_line, child)).message)
    child:close()
    assert.is_true(ends(grandchild))
  end)

  it("obeys the deadline, and loses nothing by it", function()
    local child <close> = sh("printf half; read -r _; echo ' done'; exec sleep 600")
    assert.equal("timeout", select(2, clock.within(0.1, child.read_line, child)).class)
    assert(child:write("\n"))
    assert.equal("half done", child:read_line())
    assert.equal("timeout", select(2, clock.within(0.1, child.write, child, ("x"):rep(1 << 20))).class)
    assert.equal(137, clock.within(0, child.close, child, 0.05))
  end)

  it("caps a line that never ends", function()
    local child <close> = assert(process.spawn({ "cat", "/dev/zero" }))
    assert.equal("resource", select(2, child:read_line()).class)
    child:close(0)
  end)

  it("gives the child another process group, default signals and none of our files", function()
    local _ <close> = assert(io.open("/dev/null"))
    local child <close> = assert(process.spawn({ "cat", "/proc/self/stat", "/proc/self/status" }))
    assert.not_equal(select(2, stat("self")), assert(child:read_line():match("%) %a %d+ (%d+)")))
    for line in child.read_line, child do
      local mask = line:match("^Sig[BI]%a%a:%s*(%x+)")
      assert.equal(0, tonumber(mask or "0", 16) & 0x7fffffff)
    end
    local lister <close> = sh("ls -m /proc/$$/fd; exit")
    assert.equal("0, 1, 2", lister:read_line())
  end)

  it("reaps the child when it is closed or collected", function()
    local pid = sh("echo $$; exec sleep 600"):read_line()
    collectgarbage()
    assert.is_nil((stat(pid)))
  end)

  it("takes the child and its children along when we are killed", function()
    local folder <close> = shell.folder()
    local path = folder:write(
      "parent.lua",
      [[
      local child = require("benchbox.process").spawn({ "sh", "-c", "sleep 600 & echo $$ $!; wait" })
      print(require("benchbox.system").describe().pid, child:read_line())
      io.flush()
      child:read()]]
    )
    local parent <close> = server.start(
      { script.host_path, path },
      { ready = function(it) return it:output():find("\n") end }
    )
    local parent_pid, child, grandchild = parent:output():match("(%d+)%s(%d+) (%d+)")
    os.execute("kill -s KILL " .. parent_pid)
    assert.is_true(ends(child) and ends(grandchild))
  end)
end)
