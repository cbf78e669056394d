---A matrix as a page, as JSON and as CSV.
local compare = require("benchbox.compare")
local json = require("benchbox.json")
local metrics = require("benchbox.summary.metrics")
local pages = require("benchbox.summary.page")
local spreadsheet = require("benchbox.summary.spreadsheet")
local statistics = require("benchbox.util.statistics")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")
local values = require("benchbox.result.values")
local warnings = require("benchbox.compare.warnings")
local wording = require("benchbox.compare.wording")

local forms = {}

local CSV_COLUMNS = { "side", "label", "kind", "id", "unit", "value", "state" }

forms.CSV_HEADER = spreadsheet.header(CSV_COLUMNS)

---What stands in a cell, after its figure if it has one.
local STATES = {
  wrong = { "WRONG", style = "red" },
  timed_out = { "timed out", style = "red" },
  failed = { "failed", style = "red" },
  missing = { "not run", style = "yellow" },
  unmeasured = { "not measured", style = "yellow" },
  differs = { "other answer", style = "yellow" },
  errors = { "errors", style = "yellow" },
}

---A cell is one shade darker for each of these factors by which it is behind the best.
local SHADES = { 1.5, 3, 10, 30 }

---The table says these itself.
local SHOWN = { failed = true, queries = true, answers = true, medium = true, floor = true }

---@param cell benchbox.MatrixCell
---@param row benchbox.MatrixRow
---@return benchbox.Cell
local function cell_of(cell, row)
  local figure, flaw =
    cell.value and (row.is_metric and metrics.format or wording.figure)(cell.value, row.unit), STATES[cell.state]
  if flaw then return { figure and ("%s (%s)"):format(figure, flaw[1]) or flaw[1], style = flaw.style } end
  local shade = cell.relative and #tables.map(SHADES, function(factor) return cell.relative >= factor or nil end)
  return { figure, style = cell.is_best and "green" or nil, shade = cell.is_best and "best" or shade }
end

---@param column benchbox.MatrixColumn
---@param count_of fun(entry: benchbox.TableSize): integer
---@return string? count Nil unless the tables' designs were observed.
local function count_in_design(column, count_of)
  local entries = ((column.side.results[1].execution.evidence or {}).sizes or {}).tables or {}
  local counts = tables.map(entries, function(entry) return (entry.indexes or entry.sort_key) and count_of(entry) end)
  return counts[1] and units.format_count(statistics.sum(counts))
end

---@param column benchbox.MatrixColumn
---@return benchbox.Cell?
local function thresholds_of(column)
  local count, met = 0, 0
  for _, result in ipairs(column.side.results) do
    for _, check in ipairs(result.summary.thresholds or {}) do
      count, met = count + 1, met + (check.passed and 1 or 0)
    end
  end
  return count > 0 and { ("%d of %d met"):format(met, count), style = met < count and "red" or nil } or nil
end

---@param found benchbox.Matrix
---@return number? ms The least geometric mean among the sides that answered everything.
local function best_mean(found)
  local least
  for _, column in ipairs(found.columns) do
    if column.is_complete and column.mean_ms then least = math.min(least or math.huge, column.mean_ms) end
  end
  return least
end

---@param column benchbox.MatrixColumn
---@return string?
local function load_time_of(column)
  return column.load_ms and units.format_ms(column.load_ms) .. (column.is_by_insert and ", by INSERT" or "")
end

---@param found benchbox.Matrix
---@return benchbox.Row[]
local function rows_of(found)
  local rows, opens_part, best = {}, false, best_mean(found)
  local function add(title, text_of)
    local row, is_known = { title, opens_part = opens_part }, false
    for place, column in ipairs(found.columns) do
      local cell = text_of(column, place)
      row[place + 1], is_known = cell or { "-", style = "dim" }, is_known or cell
    end
    if is_known then
      rows[#rows + 1], opens_part = row, false
    end
  end
  for _, list in ipairs({ found.queries, found.metrics }) do
    for _, row in ipairs(list) do
      add(row.id, function(_, place) return cell_of(row.cells[place], row) end)
    end
    opens_part = true
  end
  for _, total in ipairs({ { "total", "total_ms" }, { "geometric mean", "mean_ms" } }) do
    add({ total[1], style = "bold" }, function(column)
      local ms = column[total[2]]
      return ms and { units.format_ms(ms), style = column.is_complete and "bold" or "yellow" }
    end)
  end
  add("against the best", function(column)
    if not (best and column.mean_ms) then return nil end
    if not column.is_complete then return { "unranked", style = "yellow" } end
    return { wording.factor(column.mean_ms / best), style = column.mean_ms == best and "green" or nil }
  end)
  add("answered", function(column)
    local text = ("%d of %d"):format(column.answered, #found.queries)
    return not found.is_load and { text, style = column.answered < #found.queries and "red" or nil }
  end)
  add("in doubt", function(column) return column.doubts[1] and { table.concat(column.doubts, ", "), style = "red" } end)
  add("thresholds", thresholds_of)
  opens_part = true
  add("load time", load_time_of)
  add("size", function(column) return column.bytes and units.format_bytes(column.bytes) end)
  add("design", function(column) return column.side[1].traits.design.indexes end)
  add("indexes", function(column)
    return count_in_design(column, function(entry) return #(entry.indexes or {}) end)
  end)
  add("sort keys", function(column)
    return count_in_design(column, function(entry) return (entry.sort_key or {})[1] and 1 or 0 end)
  end)
  add("data in", function(column) return column.side[1].traits.medium["data in"] end)
  add("round trip", function(column) return column.side[1].floor and units.format_ms(column.side[1].floor.min_ms) end)
  add("version", function(column) return (column.side[1].traits.version.version or ""):match("^[^%s+-]+") end)
  return rows
end

---@param found benchbox.Matrix
---@return benchbox.Bars[]
local function bars_of(found)
  local function panel(title, bar_of)
    local bars = tables.map(
      found.columns,
      function(column, place) return tables.merge({ name = column.side.name, series = place }, bar_of(column, place)) end
    )
    return tables.pluck(bars, "value")[1] and { title = title, bars = bars } or nil
  end
  local function plain(key, format)
    return function(column) return { value = column[key], text = column[key] and format(column[key]) or "not measured" } end
  end
  -- A short bar would look good, so a side in doubt has none.
  local function time(key)
    return function(column)
      if column.is_complete then return plain(key, units.format_ms)(column) end
      local text = ("answered %d of %d"):format(column.answered, #found.queries)
      return { text = column.doubts[1] or text, style = "red" }
    end
  end
  local share = found.left_out[1]
    and (" of %d of the %d queries"):format(#found.queries - #found.left_out, #found.queries)
  local panels = { panel("Query time, geometric mean" .. (share or ""), time("mean_ms")) }
  panels[#panels + 1] = panel("Query time, total" .. (share or ""), time("total_ms"))
  for _, row in ipairs(found.queries) do
    panels[#panels + 1] = row.unit == "per_s"
        and panel(row.id .. " (more is better)", function(column, place)
          local cell = row.cells[place]
          local text, style = pages.read_cell(cell_of(cell, row))
          local counts = cell.state == "ok" and column.is_trusted
          text = cell.state == "ok" and column.doubts[1] and ("%s (%s)"):format(text, column.doubts[1]) or text
          return { value = counts and cell.value or nil, text = text, style = not counts and (style or "yellow") or nil }
        end)
      or nil
  end
  panels[#panels + 1] = panel(
    "Load time",
    function(column) return { value = column.load_ms, text = load_time_of(column) or "not measured" } end
  )
  panels[#panels + 1] = panel("Size, with indexes", plain("bytes", units.format_bytes))
  return panels
end

---@param page benchbox.Page
---@param comparisons benchbox.Comparison[]
local function add_findings(page, comparisons)
  local messages, sides_of = {}, {}
  for _, compared in ipairs(comparisons) do
    for _, warning in ipairs(compared.warnings) do
      local is_shown = compared.comparable and SHOWN[warning.topic or warning.code] and warning.topic ~= "caution"
      if not (warning.labelled or is_shown) then
        local text = ("%s [%s]"):format(warning.message, warning.code)
        messages[#messages + 1], sides_of[text] = not sides_of[text] and text or nil, sides_of[text] or {}
        -- Only a difference does not name its sides.
        sides_of[text][#sides_of[text] + 1] = warning.topic and warning.topic ~= "caution" and compared.b.name or nil
      end
    end
  end
  for _, text in ipairs(messages) do
    local names = sides_of[text]
    page:fact(
      "Warning",
      (names[1] and ("%s and %s: "):format(comparisons[1].a.name, table.concat(names, ", ")) or "") .. text,
      "yellow"
    )
  end
  for _, compared in ipairs(comparisons) do
    local function note(label, text, style)
      page:fact(label, ("%s against %s: %s"):format(compared.b.name, compared.a.name, text), style)
    end
    if compared.gate then wording.add_gate(compared, note) end
  end
end

---Which letter or file each side is.
---@param page benchbox.Page
---@param sides benchbox.Lineup[]
local function add_keys(page, sides)
  local letters = {}
  for _, side in ipairs(sides) do
    local label, text = wording.identify(side)
    if text and side.path then page:fact(label, text) end
    letters[#letters + 1] = text and not side.path and label .. ": " .. text or nil
  end
  if letters[1] then page:fact("Sides", table.concat(letters, "; ")) end
end

---@param found benchbox.Matrix
---@return string
function forms.title(found)
  local benchmark = found.columns[1].side.results[1].benchmark
  local scale = benchmark.scale_factor ~= 1 and (" at scale %g"):format(benchmark.scale_factor) or ""
  return ("%s%s, side by side"):format(benchmark.name, scale)
end

---@param found benchbox.Matrix
---@param comparisons benchbox.Comparison[]
---@return benchbox.Page
function forms.page(found, comparisons)
  local page, sides = pages.new(), tables.pluck(found.columns, "side")
  page:heading(forms.title(found))
  page:bars(bars_of(found))
  page:table({ "query", table.unpack(tables.pluck(sides, "name")) }, rows_of(found), "l" .. ("r"):rep(#sides))
  page:fact(
    "Figures",
    (found.is_load and "" or "Medians. ") .. "Green is a row's best, which may be chance; a pair's verdict tests that."
  )
  if found.left_out[1] then
    local text = "The totals are without what some side did not answer rightly and in time: %s."
    page:fact("Left out", text:format(warnings.list(found.left_out)), "yellow")
  end
  local reused = tables.map(
    found.columns,
    function(own) return own.is_reused and own.load_ms and own.side.name or nil end
  )
  if reused[1] then
    page:fact("Load time", ("Of the earlier run that loaded the data, for: %s."):format(warnings.list(reused)))
  end
  add_keys(page, sides)
  add_findings(page, comparisons)
  return page
end

---@param found benchbox.Matrix
---@return table
function forms.data(found)
  local function rows_data(rows)
    return json.array(tables.map(rows, function(row)
      local cells = tables.map(
        row.cells,
        function(cell) return { state = cell.state, value = values.short_or_null(cell.value) } end
      )
      return { id = row.id, unit = row.unit, cells = json.array(cells) }
    end))
  end
  local sides = tables.map(
    found.columns,
    function(column)
      return {
        name = compare.key_of(column.side),
        label = column.side.name,
        answered = column.answered,
        complete = column.is_complete,
        doubts = json.array(tables.merge(column.doubts)),
        total_ms = values.short_or_null(column.total_ms),
        geometric_mean_ms = values.short_or_null(column.mean_ms),
        load_ms = values.short_or_null(column.load_ms),
        load_by_insert = column.is_by_insert,
        bytes = column.bytes or json.null,
        design = column.side[1].traits.design,
      }
    end
  )
  return {
    sides = json.array(sides),
    queries = rows_data(found.queries),
    metrics = rows_data(found.metrics),
    left_out = json.array(tables.merge(found.left_out)),
  }
end

---@param found benchbox.Matrix
---@return string
function forms.csv(found)
  local data, lines = forms.data(found), { forms.CSV_HEADER }
  for place, side in ipairs(data.sides) do
    local function add(row)
      lines[#lines + 1] = spreadsheet.line(CSV_COLUMNS, tables.merge(row, { side = side.name, label = side.label }))
    end
    for _, kind in ipairs({ { "query", data.queries }, { "metric", data.metrics } }) do
      for _, row in ipairs(kind[2]) do
        add(tables.merge(row, row.cells[place], { kind = kind[1] }))
      end
    end
    for _, name in ipairs(found.is_load and {} or { "total", "geometric_mean" }) do
      add({ kind = name, unit = "ms", value = side[name .. "_ms"], state = side.complete and "ok" or "incomplete" })
    end
    add({ kind = "load", unit = "ms", value = side.load_ms, state = side.load_by_insert and "by_insert" or nil })
    add({ kind = "size", unit = "bytes", value = side.bytes })
  end
  return table.concat(lines)
end

return forms
