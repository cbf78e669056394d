---A bundle's environment as the detail page lists it: blocks of names and values, each with its evidence.
local cold = require("benchbox.result.cold")
local json = require("benchbox.json")
local tables = require("benchbox.util.tables")
local tags = require("benchbox.result.tags")
local units = require("benchbox.util.units")

local sections = {}

local MOST_FACTS <const> = 80
local MOST_CHARACTERS <const> = 300
local EVIDENCE = { source = true, metadata_source = true, cpu_identity_provenance = true, collection_status = true }
local NONE = {}

---@class benchbox.Section
---@field title string
---@field source? string
---@field source_of? string What the source speaks of, if not the whole block.
---@field status? string
---@field facts string[][] Pairs of a name and a value.

---@param value any
---@return string
local function text_of(value)
  local text = type(value) == "table" and json.encode(value, { compact = true }) or tostring(value)
  local cut = #text > MOST_CHARACTERS and utf8.offset(text, MOST_CHARACTERS)
  return cut and text:sub(1, cut - 1) .. "…" or text
end

---@param facts string[][]
---@param block table
---@param prefix string
---@param left_out table<string, boolean>
local function add_facts(facts, block, prefix, left_out)
  local keys = {}
  for key in pairs(block) do
    if not left_out[key] then keys[#keys + 1] = key end
  end
  table.sort(keys)
  for _, key in ipairs(keys) do
    local value = block[key]
    if type(value) ~= "table" or value[1] ~= nil then
      facts[#facts + 1] = { prefix .. key, text_of(value) }
    else
      add_facts(facts, value, prefix .. key .. ": ", NONE)
    end
  end
end

---@param title string
---@param block table
---@return benchbox.Section
local function section(title, block)
  local facts = json.array()
  add_facts(facts, block, "", EVIDENCE)
  if #facts > MOST_FACTS then
    facts[MOST_FACTS + 1] = { "…", ("%d more are in the bundle"):format(#facts - MOST_FACTS) }
    facts = table.move(facts, 1, MOST_FACTS + 1, 1, {})
  end
  local source = block.source or block.metadata_source or block.cpu_identity_provenance
  local status = block.collection_status
  return {
    title = title,
    source = source and text_of(source) or nil,
    status = status and text_of(status) or nil,
    facts = facts,
  }
end

---@param link table A client_link.
---@return table
local function link_facts(link)
  local overhead = link.statement_overhead_ms
  local function time(ms) return ms and units.format_ms(ms) end
  return {
    source = link.source,
    collection_status = link.collection_status,
    client_cloud = link.client_cloud,
    client_region = link.client_region,
    error = link.collection_error_message or link.collection_error_class,
    round_trip = overhead and { min = time(overhead.min), median = time(overhead.median), samples = overhead.samples },
  }
end

---@param result benchbox.Result
---@return table
local function run_facts(result)
  local config, export = result.config, result.export
  return {
    id = result.run.id,
    iterations = result.run.iterations,
    warmup = config.warmup,
    reset_before_each_query = (cold.describe(result)),
    seed = config.seed,
    link_probe = config.link_probe,
    options = config.scenario_options,
    tuning_mode = config.tuning_mode,
    validation = result.summary.validation,
    verify = (result.phases.validation or NONE).verify,
    data = result.summary.data,
    tpc_metrics = result.summary.tpc_metrics,
    provenance = result.provenance,
    client_version = result.platform.client_version,
    tool = export.tool,
    tool_version = export.benchbox_version,
  }
end

---@param result benchbox.Result
---@return benchbox.Section[]
function sections.of(result)
  local environment, platform, list = result.environment, result.platform, json.array()
  local function add(title, block, source_of)
    local made = type(block) == "table" and section(title, block)
    if made and (made.facts[1] or source_of) then
      list[#list + 1], made.source_of = made, source_of
    end
  end
  local labels = tags.of(result)
  local facts = tables.map(tables.sorted_keys(labels), function(name) return { name, text_of(labels[name]) } end)
  list[1] = facts[1] and { title = "Tags", facts = facts }
  add("Client link", link_facts(environment.client_link or { collection_status = "unavailable" }), "region")
  add("Client host", environment.client_host, "processor")
  for index, client in ipairs(result.execution.clients or NONE) do
    add(("Link of shard %d"):format(index), link_facts(client.client_link or NONE), "region")
  end
  add("Platform runtime", environment.platform_runtime)
  add("Container", environment.container)
  add("Deployment", platform.deployment)
  add("Cloud", platform.cloud)
  add("Compute", platform.compute)
  add("Storage", platform.storage)
  add("Platform settings", platform.raw_metadata and platform.raw_metadata.settings)
  for _, target in ipairs(result.execution.targets or NONE) do
    local own = target.environment or NONE
    add(
      "Target " .. target.name,
      { platform = target.platform, runtime = own.platform_runtime, container = own.container }
    )
    add("Link to " .. target.name, link_facts(own.client_link or NONE), "region")
  end
  add("Run", run_facts(result))
  return list
end

return sections
