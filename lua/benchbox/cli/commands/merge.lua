local exit = require("benchbox.util.exit")
local extra_files = require("benchbox.run.extra_files")
local gate = require("benchbox.bundle")
local output = require("benchbox.run.output")
local reader = require("benchbox.result.read")
local shards = require("benchbox.result.shards")
local status = require("benchbox.result.status")
local summary = require("benchbox.summary")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

---The merged bundle has every shard's errors, so it needs every shard's record of identifiers.
---@param bundle table
---@param given benchbox.Shard[]
local function keep_anonymizable(bundle, given)
  local identifiers = {}
  for _, shard in ipairs(given) do
    local own = shard.result.export.identifiers or {}
    tables.append(identifiers, own)
    if not shard.result.config.declared_options then bundle.config.declared_options = nil end
  end
  bundle.export.identifiers = identifiers[1] and identifiers
end

---@type benchbox.Command
return {
  summary = "Add up the shards of a load test",
  examples = { "benchbox merge shards/ -o merged.json" },

  configure = function(parser)
    parser:argument("files", "Every shard's bundle, or their folder."):args("+"):argname("FILE")
    parser:option("-o --output", "Where the merged bundle goes."):argname("FILE|DIR|-"):count(1)
    extra_files.declare_report(parser)
    parser:flag("--private", "Keep the identifiers of private shards.")
    parser:flag("--strict", "Also exit 3 for a missed rate, an unchecked answer or a client that was the bottleneck.")
  end,

  run = function(args)
    output.check(args.output)
    local files, given = extra_files.check(args), {}
    for _, argument in ipairs(args.files) do
      for _, path in ipairs(reader.find({ argument })) do
        local result, raw = reader.read(path)
        if result and not args.private then
          raw = gate.sanitize(raw) -- Each shard knows its own identifiers.
          result = reader.normalize(raw)
        end
        given[#given + 1] = { path = path, result = exit.unless(result, raw), raw = raw }
      end
    end
    if not given[1] then exit.fatal("no bundle was found") end
    local ok, bundle, warnings = pcall(shards.merge, given)
    if not ok and exit.is(bundle) then error(bundle) end
    if not ok then exit.fatal("a shard's figures are damaged (%s)", tostring(bundle):match("[^:]*$"):match("%S.*")) end
    for _, warning in ipairs(warnings) do
      terminal.report("warning", warning)
    end

    if args.private then keep_anonymizable(bundle, given) end
    local path = output.path(args.output, bundle)
    local written = exit.unless(gate.write(bundle, path, { private = args.private, copy = true }))
    local stream = path == "-" and "stderr" or "stdout"
    local result = reader.normalize(written)
    io[stream]:write(summary.render(result, terminal.painter(stream), path ~= "-" and path or nil))
    local verdict = status.of(result, { measured = true, strict = args.strict })
    return files:write_reports({ results = { result }, comparisons = {}, status = verdict })
  end,
}
