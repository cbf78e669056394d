local clock = require("benchbox.clock")
local gzip = require("benchbox.gzip")
local staging = require("benchbox.service.staging")

local function source_of(...)
  local chunks = { ... }
  return {
    next = function()
      local chunk = table.remove(chunks, 1)
      return type(chunk) == "table" and error(chunk[1], 0) or chunk
    end,
  }
end

describe("staging", function()
  it("cuts parts of bounded size, each with its header, and counts rows but not quoted line breaks", function()
    local bodies, rows = {}, {}
    local source = source_of('1,"a\n""b"""\n', "", "2,\n", '3,""\n4,"x"\n', "5,\n")
    for part in staging.parts(source, { max_bytes = 20, gzip = true, header = "n,t\n" }) do
      bodies[part.number], rows[part.number] = gzip.decompress(part.body), part.rows
    end
    assert.same({ 'n,t\n1,"a\n""b"""\n2,\n', 'n,t\n3,""\n4,"x"\n5,\n' }, bodies)
    assert.same({ 2, 3 }, rows)
    assert.is_nil(staging.parts(source_of(), { header = "n\n" })())
  end)

  it("marks each NULL, and nothing inside quotes", function()
    assert.equal('%,"",%\n%\n"a,,\n\n"",",%,%\n%,1\n', staging.mark_nulls(',"",\n\n"a,,\n\n"",",,\n,1\n', "%"))
    assert.equal('1,""\n', staging.mark_nulls('1,""\n', "%"))
  end)

  local function store()
    local files = {}
    return files,
      {
        max_bytes = 1,
        place = "the store",
        convert = string.upper,
        put = function(part) files[part.number] = part.body end,
        remove = function(count)
          assert(clock.check())
          for number = 1, count do
            files[number] = nil
          end
        end,
      }
  end

  it("removes the parts when closed, unless they are kept", function()
    for _, keep in ipairs({ false, true }) do
      local files, plan = store()
      do
        local staged <close> = staging.upload({ timeout = 5 }, source_of("true\n", "false\n"), plan)
        assert.same({ 2, 2, { "TRUE\n", "FALSE\n" } }, { staged.count, staged.rows, files })
        staged.keep = keep
      end
      assert.equal(keep and 2 or 0, #files)
    end
  end)

  it("removes them when the source fails, and when an upload outlives the deadline", function()
    local files, plan = store()
    assert.error_matches(
      function() staging.upload({ timeout = 5 }, source_of("1\n", "2\n", { "bad row" }), plan) end,
      "bad row"
    )
    assert.same({}, files)
    function plan.put(part)
      files[part.number] = part.body
      error(select(2, clock.sleep(5)))
    end
    local _, problem = clock.within(0.02, pcall, staging.upload, { timeout = 5 }, source_of("1\n"), plan)
    assert.same({ "timeout", {} }, { problem.class, files })
  end)
end)
