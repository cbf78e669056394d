local part = require("benchbox.input.script").built_in_part
local datagen = require("benchbox.datagen")
local digests = require("spec.engine.datagen.dbgen_digests")
local fs = require("benchbox.fs")
local schema = part("scenarios/tpch", "schema")
local shell = require("spec.support.shell")

local function read(name, scale, options, at_least)
  local source <close> = assert(datagen.tpch(name, scale, options))
  local chunks, bytes = {}, 0
  for chunk in source.next, source do
    chunks[#chunks + 1], bytes = chunk, bytes + #chunk
    if at_least and bytes >= at_least then break end
  end
  return table.concat(chunks)
end

local function rows_of(name, scale)
  local rows = {}
  for line in read(name, scale, { format = "tbl" }):gmatch("[^\n]+") do
    local row = {}
    for field in line:gmatch("([^|]*)|") do
      row[#row + 1] = field
    end
    rows[#rows + 1] = row
  end
  return rows
end

local function sha256(text)
  local dir <close> = shell.folder()
  dir:write("text", text)
  return dir:sh("sha256sum text").stdout:sub(1, 64)
end

local function resident_mib() return shell.read("/proc/self/status"):match("VmRSS:%s*(%d+)") / 1024 end

describe("benchbox.datagen", function()
  teardown(datagen.release)

  it("equals dbgen at tiny and odd scales", function()
    for scale, digest in pairs(digests.folders) do
      local files = {}
      for name in ("customer lineitem nation orders part partsupp region supplier"):gmatch("%a+") do
        files[#files + 1] = read(name, tonumber(scale), { format = "tbl" })
      end
      assert.equal(digest, sha256(table.concat(files)), scale)
    end
  end)

  it("starts as dbgen does at large scales, on both sides of the change to 64-bit keys", function()
    for scale, tables in pairs(digests.heads) do
      for name, digest in pairs(tables) do
        local head = read(name, scale, { format = "tbl", threads = 3 }, 4000000):sub(1, 4000000)
        assert.equal(digest, sha256(head):sub(1, 16), name .. " " .. scale)
      end
    end
  end)

  it("gives the same values as load CSV, with text and dates in quotes", function()
    for _, definition in ipairs(schema) do
      local lines = {}
      for position, row in ipairs(rows_of(definition.name, 0.002)) do
        for index, column in ipairs(definition.columns) do
          if column.type:find("char") or column.type == "date" then row[index] = '"' .. row[index] .. '"' end
        end
        lines[position] = table.concat(row, ",") .. "\n"
      end
      assert.is_true(table.concat(lines) == read(definition.name, 0.002), definition.name)
    end
  end)

  it("gives chunks of whole lines, about 1 MiB each, with their row counts", function()
    for _, name in ipairs({ "supplier", "customer", "part", "partsupp", "orders", "lineitem" }) do
      local source <close> = datagen.tpch(name, 10)
      local chunk, rows = source:next()
      assert.near(2 ^ 20, #chunk, 2 ^ 18)
      assert.equal("\n", chunk:sub(-1))
      assert.equal(rows, select(2, chunk:gsub("\n", "")))
    end
  end)

  it("stays at its end, and refuses use after close", function()
    local source = datagen.tpch("region", 1)
    assert.equal(5, select(2, source:next()))
    assert.is_nil(source:next())
    assert.is_nil(source:next())
    source:close()
    source:close()
    assert.error_matches(function() source:next() end, "closed")
  end)

  it("works only a little ahead of its reader, on threads that take no signals", function()
    read("region", 1)
    local known, before = {}, resident_mib()
    for _, task in ipairs(fs.list("/proc/self/task")) do
      known[task] = true
    end
    local _ <close> = datagen.tpch("lineitem", 100, { threads = 2 })
    os.execute("sleep 0.2")
    assert.is_true(resident_mib() - before < 64)
    local started = 0
    for _, task in ipairs(fs.list("/proc/self/task")) do
      if not known[task] then
        started = started + 1
        local blocked = tonumber(shell.read("/proc/self/task/" .. task .. "/status"):match("SigBlk:%s*(%x+)"), 16)
        local interrupt_and_terminate = 1 << 1 | 1 << 14
        assert.equal(interrupt_and_terminate, blocked & interrupt_and_terminate)
      end
    end
    assert.equal(2, started)
  end)

  it("keeps the shared text until it is released and its last source is closed", function()
    local expected = read("orders", 0.05, { threads = 1 })
    local source = datagen.tpch("orders", 0.05, { threads = 1 })
    datagen.release()
    local chunks = {}
    for chunk in source.next, source do
      chunks[#chunks + 1] = chunk
    end
    assert.is_true(expected == table.concat(chunks))
    local before = resident_mib()
    source:close()
    assert.is_true(before - resident_mib() > 250)
  end)

  it("needs little memory at the default scale", function()
    datagen.release()
    local before = resident_mib()
    local source <close> = datagen.tpch("nation", 0.01)
    assert.equal(25, select(2, source:next()))
    assert.is_true(resident_mib() - before < 100)
  end)

  it("reports the scale that the data really has", function()
    for asked, effective in pairs({ [0.0009] = 0, [0.0157] = 0.015, [0.1] = 0.1, [1.5] = 1, [30000] = 30000 }) do
      assert.equal(effective, datagen.tpch_scale(asked))
    end
    for _, scale in ipairs({ 0, -1, 100001, 0 / 0 }) do
      assert.matches("above 0 and at most 100000", select(2, datagen.tpch_scale(scale)))
    end
  end)

  it("raises on misuse", function()
    assert.error_matches(function() datagen.tpch("lineitems", 1) end, "lineitems")
    assert.error_matches(function() datagen.tpch("part", 0) end, "above 0")
    assert.error_matches(function() datagen.tpch("part", 1, { threads = 0 }) end, "threads")
    assert.error_matches(function() datagen.tpch("part", 1, { format = "json" }) end, "format")
  end)

  it("returns a failure to save, and leaves nothing behind", function()
    local dir <close> = shell.folder()
    dir:write("out/folder/file", "mine")
    for path, message in pairs({ ["/out/folder"] = "Is a directory", ["/out/no/x"] = "No such file or directory" }) do
      local source <close> = datagen.tpch("region", 1)
      assert.same({ nil, message }, { source:save(dir.path .. path) })
    end
    assert.same({ "folder" }, fs.list(dir.path .. "/out"))
  end)

  it("repeats a partsupp key only below the scale that the schema gives", function()
    local function repeats(scale)
      local seen = {}
      for key in ("\n" .. read("partsupp", scale)):gmatch("\n(%d+,%d+)") do
        if seen[key] then return true end
        seen[key] = true
      end
      return false
    end
    local limit = schema[6].key_unique_from_scale
    assert.is_true(repeats(limit - 0.0005))
    for thousandths = 0, 6 do
      assert.is_false(repeats(limit + thousandths / 1000))
    end
  end)
end)
