local adapters = require("benchbox.platform.adapter")
local fs = require("benchbox.fs")
local option = require("benchbox.platform.option")
local scenario = require("benchbox.scenario")
local scenario_options = require("benchbox.scenario.options")
local script = require("benchbox.input.script")
local tables = require("benchbox.util.tables")
local targets = require("benchbox.platform.target")
local terminal = require("benchbox.util.terminal")

---@param title string
---@param rows benchbox.Cell[][]
local function print_table(title, rows)
  local paint = terminal.painter("stdout")
  io.stdout:write(paint("bold", title), "\n")
  for _, line in ipairs(terminal.columns(rows, "lll", paint)) do
    io.stdout:write("  ", line, "\n")
  end
end

local function list_all()
  local scenarios, platforms = {}, {}
  for index, name in ipairs(scenario.built_in_names()) do
    scenarios[index] = { name, scenario.load(scenario.read(name)).description or "" }
  end
  for index, name in ipairs(adapters.names()) do
    local adapter = adapters.find(name)
    platforms[index] = { name, adapter.title, adapter.summary or "" }
  end
  print_table("Scenarios", scenarios)
  print_table("\nPlatforms", platforms)
  io.stdout:write("\n'benchbox list NAME' shows the options of one.\n")
end

---@param name string
---@param spec benchbox.OptionSpec
---@param secret_note? string What to say if it is a secret.
---@return string setting
---@return string notes
local function describe(name, spec, secret_note)
  local notes = { spec.help }
  notes[#notes + 1] = spec.choices and "One of " .. option.list_choices(spec) .. "."
  notes[#notes + 1] = spec.required and "Required." or nil
  notes[#notes + 1] = secret_note
  local default = spec.default ~= nil and not secret_note and "=" .. option.shown(spec.default, false) or ""
  return name .. default, table.concat(notes, " ")
end

---@param adapter benchbox.Adapter
local function list_platform_options(adapter)
  local rows = {}
  for index, name in ipairs(tables.sorted_keys(adapter.options)) do
    local spec = adapter.options[name]
    local setting, notes =
      describe(name, spec, targets.is_secret(name, spec) and ("Secret; or give %s_file."):format(name) or nil)
    rows[index] = { setting, { table.concat(targets.variables(adapter, name), " ", 2), style = "dim" }, notes }
  end
  print_table(("%s: --platform-option K=V, or BENCHBOX_%s_<K>"):format(adapter.title, adapter.name:upper()), rows)
end

---@param source benchbox.Source
local function list_scenario_options(source)
  local definition = scenario.load(source)
  local rows, specs = { { "--scale " .. (definition.scale or 1) } }, scenario_options.specs(definition)
  for _, name in ipairs(tables.sorted_keys(specs)) do
    local setting, notes = describe(name, specs[name], option.is_secret(name, specs[name]) and "Secret." or nil)
    rows[#rows + 1] = { "--set " .. setting, notes }
  end
  print_table(
    (definition.name or source.name) .. (definition.description and ": " .. definition.description or ""),
    rows
  )
end

---@param name string
---@return benchbox.Source? source Unless the name is a platform's.
local function find_scenario(name)
  if tables.find(scenario.built_in_names(), name) then return scenario.read(name) end
  if not (name:find("[/.]") and fs.stat(name)) then return nil end
  local source = scenario.read(name)
  if not source.text then return source end
  -- Only an adapter has these keys.
  local own = script.load(source.text, source.path, "a scenario or an adapter")
  return not (own.api or own.connect or own.extends) and source or nil
end

---@type benchbox.Command
return {
  summary = "List the built-in scenarios and platforms, or one's options",
  examples = { "benchbox list", "benchbox list postgres", "benchbox list ./shop" },

  configure = function(parser)
    parser:argument("name", "A platform or a scenario: a built-in, a file or a folder."):args("?"):argname("NAME")
  end,

  run = function(args)
    if not args.name then return list_all() end
    local source = find_scenario(args.name)
    if source then return list_scenario_options(source) end
    list_platform_options(adapters.find(adapters.name_for(args.name)))
  end,
}
