local json = require("benchbox.json")
local manual = require("spec.support.manual")
local postgres = require("spec.support.postgres")

describe("the worked data set #postgres #slow", function()
  it("loads, reuses and checks as its page says", function()
    local db <close> = postgres.database()
    local bundles, wrong = {}, nil
    manual.run("docs/datasets.md", {
      replace = { ["postgres://me@localhost/bench"] = db.url },
      after = function(dir)
        for _, name in ipairs({ "sqlite", "postgres", "top", "keys", "seed", "larger" }) do
          bundles[name] = json.decode(dir:read(name .. ".json"))
        end
        db:psql("UPDATE benchbox_shop_sf2.orders SET cents = 0")
        dir:benchbox({ "./shop", "-p", "sqlite", "--scale", "2", "--save-answers", "larger" })
        wrong = dir:benchbox({ "./shop", "-p", db.url, "--scale", "2", "--answers", "larger" })
      end,
    })
    local reused = {}
    for name, bundle in pairs(bundles) do
      assert.message(name).equal("passed", bundle.summary.validation)
      reused[name] = bundle.phases.data_loading.reused or nil
    end
    assert.same({ top = true, keys = true }, reused)
    assert.equal("all", bundles.top.benchmark.index_design)
    assert.equal("keys", bundles.keys.benchmark.index_design)
    assert.equal("40000", db:psql("SELECT count(DISTINCT id) FROM benchbox_shop_sf1.orders"))
    assert.equal("80000", db:psql("SELECT count(DISTINCT id) FROM benchbox_shop_sf2.orders"))
    assert.equal(1, wrong.status)
    assert.matches("by_city", wrong.stdout .. wrong.stderr)
  end)
end)
