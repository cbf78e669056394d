local random = require("benchbox.random")
local units = require("benchbox.util.units")

local DRAWS = 60000

local function shares(method, low, high, parameter)
  local draw, counts = random.new(method), {}
  for _ = 1, DRAWS do
    local value = draw[method](draw, low, high, parameter)
    assert(value >= low and value <= high)
    counts[value] = (counts[value] or 0) + 1 / DRAWS
  end
  return counts
end

describe("random values", function()
  it("are uniform unless another distribution is named", function()
    local counts = shares("int", -2, 2)
    for value = -2, 2 do
      assert.near(0.2, counts[value], 0.008)
    end
    assert.equal("integer", math.type(random.new(1):int(math.mininteger, math.maxinteger)))
  end)

  it("follow Zipf's law for any exponent", function()
    for _, exponent in ipairs({ 0.5, 0.99, 1, 2 }) do
      local counts, total = shares("zipfian", 11, 30, exponent), 0
      for rank = 1, 20 do
        total = total + rank ^ -exponent
      end
      for rank = 1, 20 do
        assert.near(rank ^ -exponent / total, counts[10 + rank], 0.008)
      end
    end
  end)

  it(
    "follow a bell with 68% in the middle third",
    function() assert.near(0.6845, shares("gaussian", 1, 3)[2], 0.008) end
  )

  it("are exponential about their mean", function()
    local draw, sum, above = random.new(1), 0, 0
    for _ = 1, DRAWS do
      local value = draw:exponential(5)
      sum, above = sum + value, above + (value > 5 and 1 or 0)
    end
    assert.near(5, sum / DRAWS, 0.08)
    assert.near(math.exp(-1), above / DRAWS, 0.008)
  end)

  it("follow weights, in whatever order a table gives them", function()
    local weights, keys = { a = 5, b = 3, [7] = 1.5, [false] = 0.5, never = 0 }, { "a", "b", 7, false, "never" }
    local function in_order(at, step)
      return setmetatable({}, {
        __pairs = function()
          local position = at - step
          return function()
            position = position + step
            return keys[position], weights[keys[position]]
          end
        end,
      })
    end
    local forward, backward, counts = in_order(1, 1), in_order(5, -1), {}
    local first, second, third = random.new(1), random.new(1), random.new(1)
    for _ = 1, DRAWS do
      local key = first:weighted(weights)
      assert(key == second:weighted(forward) and key == third:weighted(backward))
      counts[key] = (counts[key] or 0) + 1
    end
    for key, weight in pairs(weights) do
      assert.near(weight / 10, (counts[key] or 0) / DRAWS, weight > 0 and 0.008 or 0)
    end
  end)

  it("are permuted by the first key alone", function()
    local one, other, stranger = random.new(1, "a"), random.new(1, "b"), random.new(2, "a")
    other:seed("anything"):copy_from(stranger)
    for _, count in ipairs({ 1, 2, 3, 16, 17, 1000, 4097 }) do
      local seen, kept, shared = {}, 0, 0
      for index = 1, count do
        local place = one:permute(index, count)
        assert(place >= 1 and place <= count and not seen[place] and place == other:permute(index, count))
        seen[place], kept = true, kept + (place == index and 1 or 0)
        shared = shared + (place == stranger:permute(index, count) and 1 or 0)
      end
      assert.is_true(kept < 8 and shared < 8)
    end
    assert.is_true(one:permute(math.maxinteger, math.maxinteger) > 0)
  end)

  it("are timestamps with both ends included", function()
    local draw, seen = random.new(1), {}
    for _ = 1, 50 do
      seen[draw:timestamp("2024-02-29T23:59:59Z", "2024-03-01")] = true
    end
    assert.same({ ["2024-02-29 23:59:59"] = true, ["2024-03-01 00:00:00"] = true }, seen)
    assert.equal("1969-12-31 23:59:59", draw:timestamp(-1, "1969-12-31 23:59:59"))
  end)

  it("are words and bytes of the length asked for", function()
    local draw, seen, kinds = random.new(1), {}, 0
    assert.matches("^%l+ %l+ %l+$", draw:words(3))
    assert.same({ "", 0, 13 }, { draw:words(0), #draw:bytes(0), #draw:bytes(13) })
    for byte in tostring(draw:bytes(5000)):gmatch(".") do
      kinds, seen[byte] = kinds + (seen[byte] and 0 or 1), true
    end
    assert.equal(256, kinds)
  end)

  it("refuse arguments that mean nothing", function()
    local draw = random.new(1)
    for _, call in ipairs({
      { "timestamp", "2023-02-29", "2024-01-01" },
      { "timestamp", "2023-01-01 10:00:00+02:00", "2024-01-01" },
      { "timestamp", "2024-01-02", "2024-01-01" },
      { "timestamp", 0, 1700000000000 },
      { "weighted", {} },
      { "weighted", { a = 0 } },
      { "weighted", { a = 1, b = -1 } },
      { "weighted", { "a", "b" } },
      { "weighted", { [{}] = 1 } },
      { "exponential", -1 },
      { "permute", 0, 5 },
      { "permute", 6, 5 },
      { "bytes", -1 },
    }) do
      assert.error_matches(function() draw[call[1]](draw, table.unpack(call, 2)) end, "bad argument")
    end
  end)

  it("repeat from their keys, and differ between them", function()
    assert.equal(random.new(1, "a"):string(20), random.new(1, "a"):string(20))
    assert.not_equal(random.new(1, 23):string(20), random.new(12, 3):string(20))
  end)
end)

describe("units", function()
  it("read durations", function()
    assert.same(
      { 0.25, 5400, 2, 1.5 },
      { units.seconds("250ms"), units.seconds("1h30m"), units.seconds("2"), units.seconds(1.5) }
    )
    for _, text in ipairs({ "", "-1s", "1,5s", "5 parsecs", "s", "1.2.3s" }) do
      assert.is_nil(units.seconds(text), text)
    end
  end)

  it("read times with their zone, and refuse those without", function()
    for _, text in ipairs({ "2024-02-29T23:30:00.5Z", "2024-03-01 01:30:00.500+02:00", "1709249400.5" }) do
      assert.equal("2024-02-29T23:30:00.500000+00:00", units.timestamp(units.parse_timestamp(text)))
    end
    assert.is_nil(units.parse_timestamp("2024-02-29T23:30:00"))
  end)

  it("print three significant digits", function()
    assert.same(
      { "1.00 ms", "999 µs", "10.0 s" },
      { units.format_ms(0.9996), units.format_ms(0.999), units.format_ms(9999) }
    )
    assert.same(
      { "1,234,567", "100", "0.5" },
      { units.format_count(1234567), units.format_count(100), units.format_count(0.5) }
    )
  end)
end)
