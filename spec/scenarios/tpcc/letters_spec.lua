local csv = require("benchbox.csv")
local datagen = require("benchbox.datagen")
local script = require("benchbox.input.script")

describe("fill_letters", function()
  it("changes only the marks, by its seed", function()
    local text = '1,"???????????",>@\255\191\0?'
    local filled = datagen.fill_letters(text, 1)
    assert.equal(text, (filled:gsub("[a-z]", "?")))
    assert.is_nil(filled:find("?", 1, true))
    assert.equal(filled, datagen.fill_letters(text, 1))
    assert.are_not.equal(filled, datagen.fill_letters(text, 2))
  end)

  it("gives every pair of letters about as often", function()
    local counts, kinds = {}, 0
    for pair in datagen.fill_letters(("?"):rep(2 * 676 * 200), 1):gmatch("..") do
      kinds, counts[pair] = kinds + (counts[pair] and 0 or 1), (counts[pair] or 0) + 1
    end
    assert.equal(676, kinds)
    for _, count in pairs(counts) do
      assert.near(200, count, 70)
    end
  end)
end)

describe("tpcc's items", function()
  it("have texts of their own, of which a tenth are ORIGINAL", function()
    local source = script.built_in_part("scenarios/tpcc", "population")("item", { scale = 1 }, 1)
    local seen, count, originals = {}, 0, 0
    for chunk in source.next, source do
      for _, row in ipairs(csv.rows(chunk)) do
        local before, word = row[5]:match("^(%l*)(%u*)%l*$")
        if seen[row[3]] or not (before and row[3]:find("^%l+$")) then error(csv.line(table.unpack(row))) end
        seen[row[3]], count, originals = true, count + 1, originals + (word == "ORIGINAL" and 1 or 0)
      end
    end
    assert.same({ 100000, 100000, 10000 }, { count, source.row_count, originals })
  end)
end)
