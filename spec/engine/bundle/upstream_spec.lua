local bundle = require("benchbox.bundle")
local json = require("benchbox.json")
local reader = require("benchbox.result.read")
local sample = require("spec.support.sample")
local shell = require("spec.support.shell")
local upstream = require("spec.support.upstream")

describe("the BenchBox project's code #upstream", function()
  it("accepts what submit packages", function()
    local dir <close> = shell.folder()
    dir:write("b.json", json.encode(sample.bundle({ ["environment.client_link"] = sample.client_link() })))
    assert.equal(0, dir:sh('"$BENCHBOX" submit b.json -o out && cp out/b.manifest.json out/bundle/').status)
    assert.same({ { schema = {}, loader = {}, submission = {} } }, upstream.judge({ dir.path .. "/out/bundle/b.json" }))
  end)

  it("accepts a packaged load test, with its streams as rows", function()
    local dir <close> = shell.folder()
    dir:write(
      "s.lua",
      [[return { queries = { { id = "a", sql = "SELECT 1", expect = { rows = 1 } } },
      stream = function() return { { id = "a" } } end }]]
    )
    local result = dir:sh([["$BENCHBOX" s.lua --connections 2 -o b.json &&
      "$BENCHBOX" submit b.json -o out --strict && cp out/b.manifest.json out/bundle/]])
    assert.equal(0, result.status, result.stderr)
    assert.same({ { schema = {}, loader = {}, submission = {} } }, upstream.judge({ dir.path .. "/out/bundle/b.json" }))
  end)

  it("loads the bundles of real runs: a SQL file, a failed query, a load test and TPC-H", function()
    local dir <close> = shell.folder()
    dir:write("fine.sql", "SELECT 1; SELECT 2")
    dir:write("failing.sql", "SELECT 1; SELECT * FROM missing")
    local files = {}
    for index, case in ipairs({
      { "fine.sql", 0 },
      { "failing.sql", 1 },
      { "fine.sql --requests 50", 0 },
      { "tpch --iterations 1", 0 },
    }) do
      files[index] = ("%s/%d.json"):format(dir.path, index)
      local result = dir:sh(('"$BENCHBOX" %s -o %d.json'):format(case[1], index))
      assert.equal(case[2], result.status, result.stderr)
    end
    for _, verdict in ipairs(upstream.judge(files)) do
      assert.same({ {}, {} }, { verdict.schema, verdict.loader })
    end
  end)

  it("accepts a packaged TPC-H run at scale 1 #postgres #slow", function()
    local db <close> = require("spec.support.postgres").database()
    local dir <close> = shell.folder()
    local result = dir:sh(([["$BENCHBOX" tpch --scale 1 --iterations 1 -p '%s?sslmode=disable' -o b.json &&
      "$BENCHBOX" submit b.json -o out && cp out/b.manifest.json out/bundle/]]):format(db.url))
    assert.equal(0, result.status, result.stderr)
    assert.matches("all 22 right", result.stdout)
    assert.same({ { schema = {}, loader = {}, submission = {} } }, upstream.judge({ dir.path .. "/out/bundle/b.json" }))
  end)

  it("refuses what our gate refuses, except where ours is meant to be stricter", function()
    local dir <close> = shell.folder()
    local cases, files = require("spec.engine.bundle.refusals"), {}
    for index, case in ipairs(cases) do
      files[index] = dir:write(index .. ".json", json.encode(sample.bundle(case[2])))
    end
    for index, verdict in ipairs(upstream.judge(files)) do
      assert.equal(cases[index].ours == true, #verdict.submission == 0, cases[index][1])
    end
  end)

  it("agrees with our gate on its own published bundles", function()
    local folder = shell.shared("bundles")
    if not folder then return pending("needs the shared folder") end
    local files, accepted = {}, 0
    for _, file in ipairs(reader.find({ folder })) do
      if not file:find("/environment/") then files[#files + 1] = file end
    end
    local ours = bundle.check_submissions(files)
    for index, verdict in ipairs(upstream.judge(files)) do
      assert.equal(
        #verdict.submission == 0,
        #ours[index].problems == 0,
        files[index] .. json.encode({ verdict, ours[index] })
      )
      if #verdict.submission == 0 then accepted = accepted + 1 end
    end
    assert.is_true(accepted > 0 and accepted < #files)
  end)
end)
