local part = require("benchbox.input.script").built_in_part
local answer_files = require("spec.scenarios.tpch.answer_files")
local answers = part("scenarios/tpch", "answers")
local fingerprint = part("scenarios/tpch", "fingerprint")
local null = require("benchbox").null
local shapes = part("scenarios/tpch", "result_shapes")
local shell = require("spec.support.shell")

local folder = shell.shared("tpch/answers")

local function map(rows, change)
  local result = {}
  for position, row in ipairs(rows) do
    result[position] = {}
    for index, value in ipairs(row) do
      result[position][index] = value == null and null or change(value, index)
    end
  end
  return result
end

local function copy(rows)
  return map(rows, function(value) return value end)
end

describe("TPC-H's answer check", function()
  local function check(number, rows) return { answers.expectation(number, 1).check(rows) } end

  it("exists only at the three known scales", function()
    assert.equal(18314, answers.expectation(16, 1.0).rows)
    assert.is_nil(answers.expectation(16, 10))
    assert.is_nil(answers.expectation(16, 1.5))
  end)

  it("allows only the rounding that the platform applied", function()
    for _, value in ipairs({ 348406.0542857143, "348406.054286", "348406.05" }) do
      assert.same({ true }, check(17, { { value } }))
    end
    for _, value in ipairs({ "348406.0549", "348406.07", 348406 }) do
      assert.is_false(check(17, { { value } })[1])
    end
  end)

  it("tells NULL from zero", function()
    assert.is_true(answers.expectation(17, 0.01).check({ { null } }))
    assert.is_false(answers.expectation(17, 0.01).check({ { 0 } }))
    assert.is_false(check(17, { { null } })[1])
  end)

  it("takes rows that tie in ORDER BY in either order, but not with their values mixed", function()
    local function take(rows) return assert(fingerprint.take(rows, shapes[11])) end
    local figures = take({ { 7, "9.10" }, { 3, "9.10" }, { 5, "2.00" } })
    assert.same(figures, take({ { 3, 9.1 }, { 7, 9.100000000001 }, { 5, 2 } }))
    assert.not_same(figures, take({ { 7, "9.10" }, { 5, "9.10" }, { 3, "2.00" } }))
  end)

  it("says what is wrong", function()
    local mail, ship = { "MAIL      ", 6202, "9324" }, { "SHIP", 6200.0, 9262 }
    assert.same({ true }, check(12, { mail, ship }))
    assert.same({ false, "expected 2 rows, got 1" }, check(12, { mail }))
    assert.same({ false, "row 2 is out of order" }, check(12, { ship, mail }))
    assert.same({ false, "expected 3 columns, got 2" }, check(12, { mail, { "SHIP", 6200 } }))
    assert.same({ false, "low_line_count in row 2 is NULL" }, check(12, { mail, { "SHIP", 6200, null } }))
    assert.same({ false, "low_line_count differs from the known answer" }, check(12, { mail, { "SHIP", 6200, 9263 } }))
    for _, value in ipairs({ 0 / 0, math.huge, "many", true }) do
      assert.same({ false, "revenue in row 1 is not a valid number" }, check(6, { { value } }))
    end
    assert.matches("expected a total of 123141078.2283, got 5", check(6, { { 5 } })[2], 1, true)
  end)
end)

describe("TPC-H's answer check, on the full answers,", function()
  local test = folder and it or pending

  ---The largest result takes part only where `all` is set, to keep the spec quick.
  local function each_answer(visit, all)
    for _, scale in ipairs({ 0.01, 0.1, 1 }) do
      for number, shape in ipairs(shapes) do
        local expectation = answers.expectation(number, scale)
        local function verdict(expected, rows, what)
          local ok, reason = expectation.check(rows)
          assert.equal(expected, ok, ("Q%d at %s, %s: %s"):format(number, scale, what, reason))
        end
        if all or expectation.rows < 2000 then visit(answer_files.read(folder, scale, number), shape, verdict) end
      end
    end
  end

  test("accepts them", function()
    each_answer(function(rows, _, verdict) verdict(true, rows, "as text") end, true)
  end)

  test("accepts noisy floats, padded text and rounding to cents", function()
    math.randomseed(3)
    each_answer(function(rows, shape, verdict)
      local function noisy(value, index)
        local kind = shape.columns[index].kind
        if kind == "text" then return value .. "   " end
        return kind == "integer" and tonumber(value) or value * (1 + (math.random() - 0.5) * 2e-13)
      end
      local function rounded(value, index)
        return shape.columns[index].kind == "real" and ("%.2f"):format(value) or value
      end
      verdict(true, map(rows, noisy), "as floats")
      verdict(true, map(rows, rounded), "in cents")
    end)
  end)

  test("refuses one wrong value in any column", function()
    math.randomseed(4)
    each_answer(function(rows, shape, verdict)
      for index, column in ipairs(shape.columns) do
        local wrong = copy(rows)
        local row = wrong[math.random(#wrong)]
        local step = ({ integer = 1, cents = 0.01, real = 0.5 })[column.kind]
        if column.kind == "real" and row[index] ~= null then step = math.min(step, row[index] * 1e-5 + 0.000123) end
        row[index] = row[index] == null and 0 or step and row[index] + step or row[index] .. "x"
        verdict(false, wrong, "wrong " .. column.name)
      end
    end)
  end)

  test("refuses two values swapped between neighbouring rows, and rows in reverse", function()
    math.randomseed(5)
    each_answer(function(rows, shape, verdict)
      if #rows < 2 then return end
      for index, column in ipairs(shape.columns) do
        local wrong, position = copy(rows), math.random(2, #rows)
        local a, b = wrong[position - 1], wrong[position]
        a[index], b[index] = b[index], a[index]
        if a[index] ~= b[index] then verdict(false, wrong, "swapped " .. column.name) end
      end
      local reversed = {}
      for position, row in ipairs(rows) do
        reversed[#rows + 1 - position] = row
      end
      verdict(false, reversed, "reversed")
    end)
  end)
end)
