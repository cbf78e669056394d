local datagen = require("benchbox.datagen")
local exit = require("benchbox.util.exit")
local fs = require("benchbox.fs")
local script = require("benchbox.input.script")
local terminal = require("benchbox.util.terminal")

---@param text string
---@return number
local function read_scale(text)
  local scale = tonumber(text)
  if not scale then exit.usage("--scale needs a number such as 0.1 or 10, not '%s'", text) end
  ---@cast scale number
  local effective, why = datagen.tpch_scale(scale)
  if not effective then exit.usage("--scale %s: %s", text, why) end
  if effective == 0 then
    terminal.report("warning", "like dbgen, a scale below 0.001 gives one supplier, customer, part and order")
  elseif effective ~= scale then
    terminal.report("warning", ("like dbgen, scale %s is rounded down to %g"):format(text, effective))
  end
  return scale
end

---@param text? string
---@return integer?
local function read_threads(text)
  if not text then return nil end
  local threads = math.tointeger(tonumber(text) or 0)
  if not threads or threads < 1 then exit.usage("--threads needs a whole number, at least 1, not '%s'", text) end
  return threads
end

---@param name string
---@param scale number
---@param threads? integer
---@param path string
---@return benchbox.Cell[] summary
local function write_table(name, scale, threads, path)
  terminal.status("Writing " .. path)
  local source <close>, why = datagen.tpch(name, scale, { threads = threads, format = "tbl" })
  if not source then exit.fatal("cannot generate %s: %s", name, why) end
  ---@cast source benchbox.datagen.Source
  local rows, bytes = source:save(path)
  if not rows then exit.fatal("cannot write %s: %s", path, bytes) end
  return { path, ("%d rows"):format(rows), ("%.1f MiB"):format(bytes / 2 ^ 20) }
end

---@type benchbox.Command
return {
  summary = "Write a benchmark's data as files",
  examples = { "benchbox generate tpch --scale 1 -o data" },

  configure = function(parser)
    parser:argument("benchmark", "tpch: eight .tbl files, the same as dbgen's."):choices({ "tpch" })
    parser:option("--scale", "The scale factor; 1 is about 1 GB.", "0.01"):argname("F")
    parser
      :option("-o --output", "The folder to write in. Files of the same names are replaced.")
      :argname("DIR")
      :count(1)
    parser:option("--threads", "How many threads make rows. (default: one for each processor)"):argname("N")
  end,

  run = function(args)
    local scale, threads = read_scale(args.scale), read_threads(args.threads)
    if args.output == "" or args.output == "-" then exit.usage("-o needs a folder: there are eight files") end
    local made, why = fs.make_directory(args.output)
    if not made then exit.fatal("cannot make the folder: %s", why) end
    local summary = {}
    for index, definition in ipairs(script.built_in_part("scenarios/tpch", "schema")) do
      local path = ("%s/%s.tbl"):format(args.output:gsub("/+$", ""), definition.name)
      summary[index] = write_table(definition.name, scale, threads, path)
    end
    datagen.release()
    terminal.status()
    io.stdout:write(table.concat(terminal.columns(summary, "lrr", terminal.painter("stdout")), "\n"), "\n")
  end,
}
