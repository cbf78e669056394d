---A scenario's options: their declarations, and their values in a run.
local exit = require("benchbox.util.exit")
local option = require("benchbox.platform.option")
local privacy = require("benchbox.privacy")
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")
local validate = require("benchbox.util.validate")

local options = {}

local SCALAR <const> = "string|number|boolean"
local FIELDS = tables.merge(option.FIELDS, { default = SCALAR, stored = "boolean" })

---@param definition benchbox.Scenario
---@return table<string, benchbox.OptionSpec>
function options.specs(definition)
  local specs = {}
  for name, written in pairs(definition.options or {}) do
    specs[name] = type(written) == "table" and written or { default = written }
  end
  return specs
end

---@param spec benchbox.OptionSpec
---@param value any Written in the scenario, not typed.
---@return string? complaint
function options.check_value(spec, value)
  local kinds = { integer = "number", duration = "number|duration" }
  local complaint = validate.mismatch(value, kinds[option.type_of(spec)] or option.type_of(spec))
  if complaint or not spec.choices or tables.find(spec.choices, value) then return complaint end
  return "must be one of " .. option.list_choices(spec)
end

---@param name any
---@param written any
---@return string? complaint
function options.check(name, written)
  if type(name) ~= "string" then return ("the option '%s' needs a name"):format(name) end
  local complaint = validate.mismatch(written, SCALAR .. "|table")
  if type(written) ~= "table" then return complaint and ("the option '%s' %s"):format(name, complaint) end
  complaint = option.check(name, written, FIELDS)
  if complaint or written.default == nil then return complaint end
  option.guard(written.default, option.is_secret(name, written))
  complaint = options.check_value(written, written.default)
  return complaint and ("the default of option '%s' %s"):format(name, complaint)
end

---@param spec benchbox.OptionSpec
---@param value any
---@return any value As `ctx.options` has it.
local function in_use(spec, value)
  return spec.type == "duration" and type(value) == "string" and validate.convert(value, "duration") or value
end

---@param definition benchbox.Scenario
---@param typed table<string, string> From --set.
---@return table<string, any>
function options.settle(definition, typed)
  local specs, values = options.specs(definition), {}
  for _, name in ipairs(tables.sorted_keys(tables.merge(specs, typed))) do
    local spec = specs[name]
      or exit.usage("the scenario has no option '%s'; %s", name, suggest.hint(name, tables.sorted_keys(specs)))
    local is_secret, kind = option.is_secret(name, spec), option.kind(name, spec)
    local function register(value)
      -- A short number would take every figure like it off the screen.
      option.guard(value, is_secret and (spec.secret or option.type_of(spec) == "string" or #tostring(value) > 3))
      if kind and type(value) == "string" then privacy.identifier(kind, value) end
    end
    register(spec.default)
    register(typed[name])
    for _, variant in ipairs(definition.variants or {}) do
      register((variant.options or {})[name])
    end
    values[name] = in_use(spec, spec.default)
    if typed[name] then
      local value, wanted = option.convert(spec, typed[name])
      if value == nil then
        exit.usage("--set %s must be %s, not '%s'", name, wanted, option.shown(typed[name], is_secret))
      end
      values[name] = option.type_of(spec) == "number" and value + 0.0 or value
    end
  end
  return values
end

---@param definition benchbox.Scenario
---@param variant? benchbox.Variant
---@return table<string, any> values Those that the variant changes.
function options.of_variant(definition, variant)
  local specs, values = options.specs(definition), {}
  for name, value in pairs(variant and variant.options or {}) do
    values[name] = in_use(specs[name], value)
  end
  return values
end

return options
