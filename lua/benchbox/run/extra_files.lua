---The files that a command writes beside its bundles: each is checked before any work.
local exit = require("benchbox.util.exit")
local fs = require("benchbox.fs")
local gate = require("benchbox.bundle")
local output = require("benchbox.run.output")
local report = require("benchbox.report")
local statuses = require("benchbox.result.status")
local tables = require("benchbox.util.tables")
local terminal = require("benchbox.util.terminal")

local extra_files = {}

---@param path string
---@return string identity The same for two names of one file, whether it exists yet or not.
local function identity_of(path)
  local folder, name = path:match("^(.*[^/])/+([^/]*)$")
  return fs.real_path(path) or (folder and identity_of(folder) or fs.real_path(".") or "") .. "/" .. (name or path)
end

---@param path string
---@param openings string[]
---@return boolean
local function starts_with_one(path, openings)
  for _, opening in ipairs(openings) do
    local file <close> = io.open(path, "rb")
    if file and file:read(#opening) == opening then return true end
  end
  return false
end

---@class benchbox.ExtraFiles
---@field taken table<string, string> The flag that writes each file.
---@field suffix? string A shard's.
---@field reports string[]
local Files = {}
Files.__index = Files

---Raises unless the file can be written, and holds nothing but an earlier one of its kind.
---@param flag string
---@param path string
---@param kind string For the message, such as "a report".
---@param openings string[] How such a file starts.
---@return string path With a shard's suffix.
function Files:claim(flag, path, kind, openings)
  if path == "" or path == "-" then exit.usage("%s needs a file", flag) end
  path = output.with_suffix(path, self.suffix)
  local identity = identity_of(path)
  if self.taken[identity] then exit.usage("%s and %s would both write %s", self.taken[identity], flag, path) end
  self.taken[identity] = flag
  if gate.would_replace(path) and not starts_with_one(path, openings) then
    exit.usage("%s exists and is not %s, so it is not overwritten", path, kind)
  end
  local ok, message = gate.check_writable(path)
  if not ok then exit.usage("%s", message) end
  return path
end

---@param suffix string
---@return benchbox.ExtraFiles files Whose further claims add that to their names.
function Files:suffixed(suffix) return setmetatable(tables.merge(self, { suffix = suffix }), Files) end

---@param subject benchbox.ReportSubject
---@return integer status The subject's, or a failure if a report could not be written.
function Files:write_reports(subject)
  local status = subject.status or 0
  for _, path in ipairs(self.reports) do
    local ok, message = gate.write_file(path, assert(report.format_of(path)).render(subject))
    if not ok then
      terminal.report("error", message)
      status = statuses.worse(status, exit.FAILED)
    end
  end
  return status
end

---@param args { report: string[]?, output: string?, shard: table? }
---@param suffixes? string[] Of the bundles.
---@return benchbox.ExtraFiles
function extra_files.check(args, suffixes)
  local files = setmetatable({ taken = {}, suffix = args.shard and suffixes and suffixes[1] }, Files)
  for index = 1, args.output and math.max(#(suffixes or {}), 1) or 0 do
    files.taken[identity_of(output.with_suffix(args.output, suffixes and suffixes[index]))] = "--output"
  end
  files.reports = tables.map(args.report or {}, function(path)
    local format = report.format_of(path)
      or exit.usage("--report must end in .md, .json, .csv or .html, not '%s'", path)
    return files:claim("--report", path, "a report", format.openings)
  end)
  return files
end

extra_files.REPORT_HELP = "Also write a report: .md, .json, .csv or .html. It may be repeated."

---@param parser any
function extra_files.declare_report(parser)
  parser:option("--report", extra_files.REPORT_HELP):argname("FILE"):count("*")
end

return extra_files
