---What the sides of a comparison are called: as the user says, or else by what differs between them.
local exit = require("benchbox.util.exit")
local gate = require("benchbox.bundle")
local option = require("benchbox.platform.option")
local tables = require("benchbox.util.tables")
local units = require("benchbox.util.units")
local values = require("benchbox.result.values")

local labels = {}

local MOST_BYTES <const> = 60
local MOST_VALUE_BYTES <const> = 24
local UNSET <const> = "default"

---A side with its results and its label, which is its `name`.
---@class benchbox.Lineup: benchbox.Runs
---@field results benchbox.Result[]
---@field label? string From --label.
---@field key? string Its letter, unless it has that label.
---@field told? table<string, true> The facts that its name states.

---One thing that a run says of itself, and that may be shown to anyone.
---@class (private) benchbox.LabelFact
---@field text string
---@field tells? string[] The facts of its likeness that this states, each as "TRAIT NAME".

---@alias benchbox.LabelFacts table<string, benchbox.LabelFact|false> False for what is private.

---@param position integer
---@return string name A, B, ... Z, AA, AB, ...
function labels.letter(position)
  local letter = string.char(65 + (position - 1) % 26)
  return position > 26 and labels.letter((position - 1) // 26) .. letter or letter
end

---@param label? string A side's, as an interleaved run recorded it.
---@param run benchbox.Profile
---@return boolean is_letter It says no more than the side's place.
function labels.is_letter(label, run)
  local place = math.tointeger(tonumber(run.side or ""))
  return place ~= nil and place > 0 and label == labels.letter(place)
end

---@type benchbox.FlagReader
function labels.read(text)
  local list, wanted = {}, ("different names of 1 to %d bytes, such as old,new"):format(MOST_BYTES)
  for word in (text .. ","):gmatch("([^,]*),") do
    word = word:match("^%s*(.*%S)")
    if not word or #word > MOST_BYTES or word:find("%c") or not utf8.len(word) or tables.find(list, word) then
      return nil, wanted
    end
    list[#list + 1] = word
  end
  return list, wanted
end

---@param given? string[]
---@param count integer
function labels.check_count(given, count)
  if given and #given ~= count then
    exit.usage("--label gives %s, and there are %d sides", units.plural(#given, "name"), count)
  end
end

---Asks the gate, which also knows an identifier by its name, as `account_id`.
---@param name string An option's or a setting's.
---@param value any
---@param declared? table What a bundle says of the option.
---@return boolean
function labels.is_published(name, value, declared)
  local config = { scenario_options = { [name] = value }, declared_options = { scenario = { [name] = declared } } }
  return (gate.sanitize({ config = config }).config.scenario_options or {})[name] == value
end

---@param value any
---@param declared? table What the bundle says of the option.
---@param result benchbox.Result
---@return string? text Nil unless it identifies nobody, in a private bundle too.
local function public_text(value, declared, result)
  local text, identifying = values.text(value), (declared or {}).identifying
  if not text or identifying or #text > MOST_VALUE_BYTES or text == option.REDACTED or values.is_pseudonym(text) then
    return nil
  end
  local is_quantity = type(value) ~= "table" and (type(value) ~= "string" or text:find("^%-?%d+%.?%d* ?%a?%a?%a?$"))
  local is_word = text == "on" or text == "off" or result.export.anonymized == true and text:find("^[%w_-]+$")
  return (is_quantity or is_word or identifying == false) and text or nil
end

---@param result benchbox.Result
---@param block any
---@param declared? table<string, table>
---@param tells string Comes before each name.
---@return benchbox.LabelFacts?
local function pairs_in(result, block, declared, tells)
  if type(block) ~= "table" then return nil end
  local facts = {}
  for name, value in pairs(block) do
    local own = (declared or {})[name]
    local text = public_text(value, own, result)
    if text and not (result.export.anonymized or labels.is_published(name, value, own)) then text = nil end
    facts[name] = text and { text = name .. "=" .. text, tells = { tells .. name } } or false
  end
  return facts
end

---@param text? string
---@param ... string What it tells.
---@return benchbox.LabelFacts
local function one(text, ...) return { [""] = text and { text = text, tells = { ... } } or false } end

---@param result benchbox.Result
---@param whose "scenario"|"platform"
---@return table<string, table>?
local function declared_by(result, whose)
  local declared = result.config.declared_options
  return type(declared) == "table" and type(declared[whose]) == "table" and declared[whose] or nil
end

---Where labels come from, the most telling first. With `is_complete`, what a run does not list was not set.
---@type { is_complete?: true, facts: fun(result: benchbox.Result, run: benchbox.Profile): benchbox.LabelFacts? }[]
local SOURCES = {
  {
    facts = function(result, run)
      local own = values.text((result.execution.interleaved or {}).label)
      return one(not labels.is_letter(own, run) and own or values.text(result.config.variant))
    end,
  },
  { facts = function(result) return one(result.platform.name) end },
  {
    facts = function(result, run)
      local version = run.traits.version
      local short = version.version and (version.version:match("^%S+"))
      local library = version.client_version == version.version and "version client_version" or nil
      return one(short and result.platform.name .. " " .. short, "version version", library)
    end,
  },
  {
    is_complete = true,
    facts = function(result, run)
      local options = not run.is_first_release and result.config.scenario_options
      local facts = pairs_in(result, options, declared_by(result, "scenario"), "scenario option ")
      -- What was observed speaks for what was asked.
      if facts and run.traits.design.indexes then facts.indexes = false end
      return facts
    end,
  },
  {
    facts = function(_, run)
      local design = run.traits.design
      local tells = tables.map(
        tables.sorted_keys(design),
        function(name) return name:find("^indexes") and "design " .. name end
      )
      return one(design.indexes and "indexes=" .. design.indexes, table.unpack(tells))
    end,
  },
  {
    is_complete = true,
    facts = function(result)
      local declared = declared_by(result, "platform")
      local facts = declared and pairs_in(result, result.config.platform_options, declared, "settings ")
      -- It is part of an address.
      return facts and tables.merge(facts, { port = false })
    end,
  },
  {
    facts = function(result) return pairs_in(result, (result.platform.raw_metadata or {}).settings, nil, "settings ") end,
  },
  {
    facts = function(result, run)
      local method = run.traits.method
      return pairs_in(result, { connections = method.connections, rate = tonumber(method.rate or "") }, nil, "method ")
    end,
  },
  {
    facts = function(_, run)
      local medium = run.traits.medium["data in"]
      return one(({ memory = "in memory", disk = "on disk" })[medium], "medium data in")
    end,
  },
}

---@param side benchbox.Lineup
---@param source table
---@return benchbox.LabelFacts? facts Those on which its runs disagree are false.
local function facts_of(side, source)
  local common
  for index, result in ipairs(side.results) do
    local own = source.facts(result, side[index])
    if not own then return nil end
    common = common or own
    for name in pairs(tables.merge(common, own)) do
      if not (common[name] and own[name] and common[name].text == own[name].text) then common[name] = false end
    end
  end
  return common
end

---@param sides benchbox.Lineup[]
---@param parts table<benchbox.Lineup, string[]>
---@return benchbox.Lineup[][] ties Those that are called the same so far.
local function ties_among(sides, parts)
  local by_text, groups = {}, {}
  for _, side in ipairs(sides) do
    local text = table.concat(parts[side], " ")
    groups[#groups + 1] = not by_text[text] and {} or nil
    by_text[text] = by_text[text] or groups[#groups]
    table.insert(by_text[text], side)
  end
  return tables.map(groups, function(group) return group[2] and group end)
end

---Adds a fact to the names of tied sides, if each has it and it sets some apart.
---@param tie benchbox.Lineup[]
---@param fact_of fun(side: benchbox.Lineup): benchbox.LabelFact|false|nil
---@param parts table<benchbox.Lineup, string[]>
local function set_apart(tie, fact_of, parts)
  local facts, differ = tables.map(tie, function(side) return fact_of(side) or nil end), false
  for _, fact in ipairs(facts) do
    differ = differ or fact.text ~= facts[1].text
  end
  for index, side in ipairs(differ and #facts == #tie and tie or {}) do
    local own, fact = parts[side], assert(facts[index])
    -- A version comes with its platform's name.
    local replaces = own[#own] == side[1].platform and fact.text:sub(1, #own[#own] + 1) == own[#own] .. " "
    own[#own + (replaces and 0 or 1)] = fact.text
    for _, told in ipairs(fact.tells or {}) do
      side.told[told] = true
    end
  end
end

---Gives each side its `name`, `key` and `told`. Sides that nothing public sets apart keep their letters.
---@param sides benchbox.Lineup[] Each named by its letter.
function labels.give(sides)
  local parts = {}
  for _, side in ipairs(sides) do
    parts[side], side.told = { side.label }, {}
  end
  for _, source in ipairs(SOURCES) do
    local facts, all = {}, {}
    for _, side in ipairs(sides) do
      facts[side] = facts_of(side, source)
      for name, fact in pairs(facts[side] or {}) do
        all[name] = fact or all[name]
      end
    end
    for _, name in ipairs(tables.sorted_keys(all)) do
      local unset = source.is_complete and { text = name .. "=" .. UNSET, tells = all[name].tells }
      local function fact_of(side) return facts[side] and (facts[side][name] == nil and unset or facts[side][name]) end
      for _, tie in ipairs(ties_among(sides, parts)) do
        set_apart(tie, fact_of, parts)
      end
    end
  end
  for _, tie in ipairs(ties_among(sides, parts)) do
    for _, side in ipairs(tie) do
      table.insert(parts[side], parts[side][1] and "(" .. side.name .. ")" or side.name)
    end
  end
  for _, side in ipairs(sides) do
    local name = parts[side][1] and table.concat(parts[side], " ") or side.name
    side.name, side.key = name, side.label and name or side.name
  end
end

---@param a benchbox.Runs
---@param b benchbox.Runs
---@param trait string
---@param name string
---@return boolean told Both names state that fact of their likeness.
function labels.tell(a, b, trait, name)
  ---@cast a benchbox.Lineup
  ---@cast b benchbox.Lineup
  local fact = trait .. " " .. name
  return (a.told or {})[fact] and (b.told or {})[fact] or false
end

return labels
