---The site's folder. Each file that is written there carries a mark, and only marked files are replaced or removed.
local bundle = require("benchbox.bundle")
local crypto = require("benchbox.crypto")
local embedded = require("benchbox.embedded")
local exit = require("benchbox.util.exit")
local finally = require("benchbox.util.finally")
local fs = require("benchbox.fs")
local json = require("benchbox.json")
local read_model = require("benchbox.explorer.read_model")
local rules = require("benchbox.compare.rules")
local system = require("benchbox.system")
local tables = require("benchbox.util.tables")
local view_rules = require("benchbox.explorer.view_rules")

local site = {}

local PAGE <const> = "lua/benchbox/explorer/page/"
local MODEL <const> = "results.sqlite"
local INDEX <const> = "data/index.js"
local HISTORY <const> = "data/history.js"
local COMPACT = { compact = true }

---All that the lists need. The rest of a result is loaded when it is opened.
local INDEX_COLUMNS = [[
  result_id run_id started_at benchmark_name scale_factor platform_name platform_version variant interleaved_side
  deployment_class storage_backing client_cpu_model client_cloud client_region link_status statement_overhead_min_ms
  statement_overhead_median_ms custom_probe locality validation geomean_ms throughput_per_s p99_ms cohort_id rank
  unranked_reason marks storage_medium outline remarks headline tags tag_values metric_values benchmark_id test_type
  interleaved_group stage_scores side_name settings_id
]]

---It holds the file's name, so a copy that someone keeps under another name is theirs.
---@param name string
---@return string
local function mark(name)
  local form = name:find("%.html$") and "<!-- %s -->\n" or "/* %s */\n"
  return form:format(name .. ", written by benchbox explore")
end

---@param folder string
---@param name string
---@return boolean
local function is_ours(folder, name)
  local facts = fs.stat(folder .. "/" .. name)
  local file <close> = facts and facts.kind == "file" and not facts.link and io.open(folder .. "/" .. name, "rb") or nil
  local head = file and file:read(512) or ""
  if name == MODEL then return read_model.recognizes(head) end
  return head:sub(1, #mark(name)) == mark(name)
end

---@param folder string
---@param name string
local function check_free(folder, name)
  if fs.stat(folder .. "/" .. name) and not is_ours(folder, name) then
    exit.fatal("%s/%s was not written by benchbox explore; move it, or choose another folder", folder, name)
  end
end

---index.html names the scripts whose order matters. The others only define things, and go where it says SCRIPTS.
---@return table<string, string> by_name
local function page_files()
  local files, page, tags = {}, embedded.read(PAGE .. "index.html") or "", {}
  for _, name in ipairs(embedded.list(PAGE)) do
    local path = "assets/" .. name
    files[path] = name ~= "index.html" and embedded.read(PAGE .. name) or nil
    if name:find("%.js$") and not page:find(path, 1, true) then
      tags[#tags + 1] = ('<script defer src="%s?v=BUILD"></script>'):format(path)
    end
  end
  table.sort(tags)
  files["index.html"] = page:gsub("<!%-%- SCRIPTS %-%->", table.concat(tags, "\n    "))
  return files
end

---Raises unless a site can be written there without harm to anyone's files. Makes nothing.
---@param folder string
function site.check(folder)
  check_free(folder, MODEL)
  check_free(folder, INDEX)
  check_free(folder, HISTORY)
  for name in pairs(page_files()) do
    check_free(folder, name)
  end
  exit.unless(bundle.check_writable(folder .. "/index.html"))
end

---The data goes as JSON in a string, which parses faster than an object literal and gives no key a special meaning.
---@param receiver string
---@param data table|string A string is JSON already.
---@return string
local function script(receiver, data)
  local text = type(data) == "string" and data or json.encode(data, COMPACT)
  return ("store.%s(%s);\n"):format(receiver, json.encode(text, COMPACT))
end

---@param record benchbox.Record
---@return string
function site.detail_script(record)
  return script("receiveDetail", {
    result_id = record.result.result_id,
    queries = record.queries,
    stages = record.stages,
    metrics = record.metrics,
    sections = record.sections,
    errors = record.errors,
    plans = record.plans,
    activity = record.activity,
    sizes = record.sizes,
    profile = record.profile,
  })
end

---@param entries benchbox.Entry[]
---@param cohorts benchbox.CohortRow[]
---@return string
local function index_script(entries, cohorts)
  local columns, rows = {}, {}
  for column in INDEX_COLUMNS:gmatch("%S+") do
    columns[#columns + 1] = column
  end
  for index, entry in ipairs(entries) do
    local row = entry.result
    rows[index] = tables.map(columns, function(column) return row[column] == nil and json.null or row[column] end)
  end
  return script(
    "receiveIndex",
    { columns = columns, rows = rows, cohorts = cohorts, rules = rules, view_rules = view_rules }
  )
end

---@param ok any
---@param message? string
local function must(ok, message)
  if not ok then exit.fatal("cannot write the site: %s", message) end
end

---Not bundle.write_file, whose flush to disk of each of thousands of files would take most of the build's time.
---@param path string
---@param content string
local function save(path, content)
  local file, message = io.open(path, "wb")
  must(file, message)
  ---@cast file -nil
  local written, why = file:write(content)
  local closed, why_not = file:close()
  must(written and closed, why or why_not)
end

---@param path string
---@param content string
---@return boolean
local function holds(path, content)
  local file <close> = io.open(path, "rb")
  return file ~= nil and file:read(#content + 1) == content
end

---Writes all beside the site before moving any into it, so that a full disk leaves the earlier site whole.
---@param folder string
---@param files { name: string, content: string }[] In the order in which they should appear.
---@param write_model fun(path: string)
local function publish(folder, files, write_model)
  local staging = ("%s/.benchbox-%s.tmp"):format(folder, crypto.hex(system.random_bytes(8)))
  must(fs.make_directory(staging))
  local _ <close> = finally(function() fs.remove_tree(staging) end)
  must(fs.make_directory(folder .. "/assets"))
  must(fs.make_directory(folder .. "/data"))
  write_model(staging .. "/" .. MODEL)
  local changed = {}
  for _, file in ipairs(files) do
    check_free(folder, file.name)
    local content = mark(file.name) .. file.content
    -- Some file systems flush a file that replaces another, which would make a rebuild far slower than a build.
    if not holds(folder .. "/" .. file.name, content) then
      changed[#changed + 1] = file.name
      save(staging .. "/" .. #changed, content)
    end
  end
  must(os.rename(staging .. "/" .. MODEL, folder .. "/" .. MODEL))
  for index, name in ipairs(changed) do
    must(os.rename(staging .. "/" .. index, folder .. "/" .. name))
  end
end

---@param folder string
---@param files { name: string }[]
local function remove_stale(folder, files)
  local current = {}
  for _, file in ipairs(files) do
    current[file.name] = true
  end
  for _, inner in ipairs({ "assets", "data" }) do
    for _, entry in ipairs(fs.list(folder .. "/" .. inner) or {}) do
      local name = inner .. "/" .. entry
      if not current[name] and is_ours(folder, name) then must(os.remove(folder .. "/" .. name)) end
    end
  end
end

---@param folder string
---@param entries benchbox.Entry[]
---@param cohorts benchbox.CohortRow[]
---@return string page The file to open.
function site.write(folder, entries, cohorts)
  local files, digests, assets = {}, {}, page_files()
  local function add(name, content)
    files[#files + 1] = { name = name, content = content }
    digests[#files] = crypto.sha256(content)
  end
  for _, entry in ipairs(entries) do
    add(("data/%s.js"):format(entry.result.result_id), entry.script)
  end
  for name, content in pairs(assets) do
    if name ~= "index.html" then add(name, content) end
  end
  add(HISTORY, script("receiveHistory", ("[%s]"):format(table.concat(tables.pluck(entries, "history"), ","))))
  add(INDEX, index_script(entries, cohorts))
  -- In every address that the page loads, so that no cache can mix two builds.
  table.sort(digests)
  local build = crypto.hex(crypto.sha256(table.concat(digests))):sub(1, 12)
  add("index.html", (assets["index.html"]:gsub("%?v=BUILD", "?v=" .. build)))

  must(fs.make_directory(folder))
  -- SQLite would take a relative path that starts with "file:" for a URI.
  local absolute = fs.real_path(folder) or folder
  publish(absolute, files, function(path) read_model.write(path, entries, cohorts) end)
  remove_stale(absolute, files)
  return folder:gsub("/+$", "") .. "/index.html"
end

return site
