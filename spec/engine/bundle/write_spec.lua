local bundle = require("benchbox.bundle")
local fs = require("benchbox.fs")
local json = require("benchbox.json")
local sample = require("spec.support.sample")
local shell = require("spec.support.shell")

local function private_bundle(changes)
  return sample.with(
    sample.bundle({ ["platform.raw_config"] = { host = "db1", password = "pw", note = "x://u:p@h" } }),
    changes
  )
end

---The bundle that a failed write saved, which is then removed.
local function rescued(message)
  local path = assert(message:match("not anonymized, in (%S+)"), message)
  local mode, text = fs.stat(path).mode, shell.read(path)
  os.remove(path)
  assert.equal(tonumber("600", 8), mode)
  return json.decode(text)
end

describe("bundle.write", function()
  it("makes folders, returns what is in the file, and leaves its argument alone", function()
    local dir <close> = shell.folder()
    local value = private_bundle({ ["export.anonymized"] = false })
    local written = assert(bundle.write(value, dir.path .. "/é new/b.json"))
    assert.equal(json.encode(written), dir:read("é new/b.json"))
    assert.is_true(written.export.anonymized)
    assert.same({ "b.json" }, fs.list(dir.path .. "/é new"))
    assert.equal("db1", value.platform.raw_config.host)
  end)

  it("keeps identifiers but no secrets in a private bundle, which only its owner reads", function()
    local dir <close> = shell.folder()
    local path = dir:write("b.json", "readable by all")
    local written = assert(bundle.write(private_bundle(), path, { private = true }))
    assert.same({ host = "db1", password = "<redacted>", note = "<redacted>" }, written.platform.raw_config)
    assert.is_false(written.export.anonymized)
    assert.equal(tonumber("600", 8), fs.stat(path).mode)
  end)

  it("saves an invalid bundle elsewhere and keeps the old file", function()
    local dir <close> = shell.folder()
    local path = dir:write("b.json", "old")
    local written, message = bundle.write(private_bundle({ ["queries.2.ms"] = 0 / 0, ["run.id"] = 5 }), path)
    assert.is_nil(written)
    assert.matches("queries[1].ms: JSON cannot hold NaN", message, 1, true)
    assert.matches("run.id: must be a string", message, 1, true)
    local saved = rescued(message)
    assert.same(
      { 10.5, "db1", "<redacted>" },
      { saved.queries[1].ms, saved.platform.raw_config.host, saved.platform.raw_config.password }
    )
    assert.equal("old", dir:read("b.json"))
  end)

  it("saves the measurements when the disk is full", function()
    local _, message = bundle.write(private_bundle(), "/dev/full")
    assert.matches("cannot write /dev/full: No space left", message)
    assert.equal(22, #rescued(message).queries)
  end)

  it("writes through a device, a FIFO and a link, and leaves each in place", function()
    local dir <close> = shell.folder()
    dir:write("in.json", json.encode(sample.bundle()))
    local result = dir:sh([[
      mkfifo fifo; touch target; ln -s target link; echo first >appended
      cat fifo >piped & "$BENCHBOX" anonymize in.json -o fifo && wait
      "$BENCHBOX" anonymize in.json -o link && "$BENCHBOX" anonymize in.json -o /dev/fd/3 3>>appended
      test -p fifo && test -L link && cmp in.json piped && cmp in.json target]])
    assert.equal(0, result.status, result.stderr)
    assert.equal("first\n" .. dir:read("in.json"), dir:read("appended"))
  end)

  it("reports a closed pipe and a file that cannot grow, leaving no part of one", function()
    local dir <close> = shell.folder()
    dir:write("in.json", json.encode(sample.bundle()))
    local closed = dir:sh('exec 3> >(true); wait $!; "$BENCHBOX" anonymize in.json -o - >&3')
    assert.equal(1, closed.status)
    assert.matches("cannot write to standard output: Broken pipe", closed.stderr)
    local old = json.encode(sample.bundle({ ["run.id"] = "old" }))
    dir:write("out/b.json", old)
    local limited = dir:sh('ulimit -f 1; "$BENCHBOX" anonymize in.json -o out/b.json')
    assert.equal(1, limited.status)
    assert.same({ "b.json" }, fs.list(dir.path .. "/out"))
    assert.equal(old, dir:read("out/b.json"))
  end)
end)

describe("bundle.check_writable", function()
  it("accepts a path whose folders are missing, and makes nothing", function()
    local dir <close> = shell.folder()
    assert.is_true(bundle.check_writable(dir.path .. "/a/b/c.json"))
    assert.is_true(bundle.check_writable("/dev/null"))
    assert.same({}, fs.list(dir.path))
  end)

  it("refuses what could never be written", function()
    local dir <close> = shell.folder()
    for path, reason in pairs({
      [dir.path] = "Is a directory",
      [dir:write("file", "") .. "/b.json"] = "Not a directory",
      [dir.path .. "/" .. ("x"):rep(300)] = "too long",
      [dir.path .. "/missing/" .. ("x"):rep(300)] = "too long",
      ["/proc/new/b.json"] = "cannot write /proc/new/b.json",
      [""] = "No such file",
    }) do
      assert.matches(reason, select(2, bundle.check_writable(path)))
    end
  end)
end)

describe("bundle.write_file", function()
  it("writes any bytes with the mode given", function()
    local dir <close> = shell.folder()
    assert.is_true(bundle.write_file(dir.path .. "/a/b", "\0\255", tonumber("600", 8)))
    assert.equal("\0\255", dir:read("a/b"))
    assert.equal(tonumber("600", 8), fs.stat(dir.path .. "/a/b").mode)
    assert.matches("Not a directory", select(2, bundle.write_file(dir.path .. "/a/b/c", "")))
  end)
end)
