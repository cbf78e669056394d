---What the declaration of an option says. Adapters and scenarios declare theirs in the same form.
local credentials = require("benchbox.util.credentials")
local gate = require("benchbox.bundle")
local privacy = require("benchbox.privacy")
local suggest = require("benchbox.util.suggest")
local tables = require("benchbox.util.tables")
local validate = require("benchbox.util.validate")

local option = {}

option.REDACTED = "<redacted>"

option.FIELDS = {
  type = "name",
  default = "any",
  help = "string",
  choices = "list",
  secret = "boolean",
  identifying = "boolean|name",
}

---@param name any
---@param spec any
---@param fields table<string, string>
---@return string? complaint
function option.check(name, spec, fields)
  local complaint = validate.check(spec, fields, ("option '%s'"):format(name))
  if complaint or not spec.type or validate.TYPED_AS[spec.type] then return complaint end
  return ("option '%s' has an unknown type; %s"):format(
    name,
    suggest.hint(spec.type, tables.sorted_keys(validate.TYPED_AS))
  )
end

---@param spec benchbox.OptionSpec
---@return string
function option.type_of(spec)
  if spec.type then return spec.type end
  if type(spec.default) == "number" then return math.type(spec.default) == "integer" and "integer" or "number" end
  return type(spec.default) == "boolean" and "boolean" or "string"
end

---@param spec benchbox.OptionSpec
---@param value any Read as if it had been typed.
---@return any converted Nil if the option does not take it.
---@return string wanted What it takes, for a message.
function option.convert(spec, value)
  local kind = option.type_of(spec)
  local converted = validate.convert(tostring(value), kind)
  if not spec.choices then return converted, validate.TYPED_AS[kind] end
  local wanted = "one of " .. option.list_choices(spec)
  if type(converted) == "string" and not tables.find(spec.choices, converted) then converted = converted:lower() end
  if converted == nil or not tables.find(spec.choices, converted) then return nil, wanted end
  return converted, wanted
end

---@param spec benchbox.OptionSpec
---@return string
function option.list_choices(spec)
  return table.concat(tables.map(spec.choices, function(choice) return tostring(choice) end), ", ")
end

---@param spec benchbox.OptionSpec
---@return boolean
function option.is_freed(spec) return spec.identifying == false or spec.choices ~= nil and not spec.identifying end

---Whether it is declared to be a secret, or is undeclared and has the name of one.
---@param name string
---@param spec benchbox.OptionSpec
---@return boolean
function option.is_secret(name, spec)
  if spec.secret ~= nil then return spec.secret end
  if spec.identifying or option.is_freed(spec) then return false end
  local example = ({ string = "", boolean = true })[option.type_of(spec)] or 0
  return gate.is_secret_option(name, example)
end

---@param name string
---@param spec benchbox.OptionSpec
---@return string? kind The prefix of its pseudonym.
function option.kind(name, spec)
  if not spec.identifying then return nil end
  local word = spec.identifying == true and name or spec.identifying --[[@as string]]
  return word:gsub("%L", ""):sub(1, 16):match(".+") or "option"
end

---Keeps what is secret in a value off the screen, and out of bundles.
---@param value any
---@param is_secret boolean
function option.guard(value, is_secret)
  if is_secret and value ~= nil and type(value) ~= "boolean" then privacy.secret(tostring(value)) end
  if type(value) == "string" then credentials.register(value) end
end

---@param value any
---@param is_secret boolean
---@return string text For the screen.
function option.shown(value, is_secret)
  return (is_secret or credentials.find(tostring(value))[1]) and option.REDACTED or tostring(value)
end

---What the gate must know of an option, now or when the bundle is anonymized later.
---@param name string
---@param spec benchbox.OptionSpec
---@return { identifying: string|false?, secret: false? }? declaration
function option.declaration(name, spec)
  if spec.secret then return nil end
  if spec.identifying or option.is_freed(spec) then return { identifying = option.kind(name, spec) or false } end
  return spec.secret == false and { secret = false } or nil
end

return option
