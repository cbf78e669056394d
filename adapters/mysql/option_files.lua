---MySQL's option files. libmariadb can read them too, but it lets them overrule our settings, and it does not know
---ssl-mode, so a file that demands TLS would get none.
local errors = require("benchbox.errors")
local fs = require("benchbox.fs")

local option_files = {}

local GROUPS = { client = true, ["client-server"] = true, ["client-mariadb"] = true, benchbox = true }
local ESCAPES = { b = "\b", t = "\t", n = "\n", r = "\r", s = " ", ["\\"] = "\\", ['"'] = '"', ["'"] = "'" }
local DEEPEST_INCLUDE = 10

---@param written string What follows the `=`.
---@return string
local function value_of(written)
  local quote, index = written:match("^['\"]"), 2
  while quote and index <= #written and written:sub(index, index) ~= quote do
    index = index + (written:sub(index, index) == "\\" and 2 or 1)
  end
  local text = quote and index <= #written and written:sub(2, index - 1) or written:match("^[^#]*"):gsub("%s+$", "")
  return (text:gsub("\\(.)", ESCAPES))
end

---@param path string
---@param values table<string, string>
---@param depth integer
local function read(path, values, depth)
  local content = depth <= DEEPEST_INCLUDE and fs.read_text(path, { what = "option file", limit = 1 << 20 })
  local is_ours = false
  for line in (content or ""):gmatch("%s*([^\n]*%S)") do
    local directive, included = line:match("^!(include%l*)%s+(.*)")
    local key, rest = line:match("^([%w_-]+)%s*(.*)")
    if directive == "include" then
      read(included, values, depth + 1)
    elseif directive == "includedir" then
      for _, name in ipairs(fs.list(included) or {}) do
        if name:find("%.cnf$") then read(included .. "/" .. name, values, depth + 1) end
      end
    elseif line:find("^%[") then
      is_ours = GROUPS[line:lower():match("^%[%s*(.-)%s*%]")] or false
    elseif key and is_ours then
      key = key:lower():gsub("-", "_"):gsub("^loose_", ""):gsub("^enable_", "")
      local written, negated = rest:match("^=%s*(.*)"), key:match("^skip_(.+)") or key:match("^disable_(.+)")
      -- A bare `password` has the shell ask for one.
      values[negated or key] = negated and "0" or written and value_of(written) or key ~= "password" and "1" or nil
    end
  end
end

---@param only? string The one file to read, in place of the usual ones.
---@return table<string, string> values By key, with `_` for `-`.
function option_files.read(only)
  local values = {}
  if only then
    local content, message = fs.read_text(only, { what = "option file", limit = 1 << 20 })
    if not content then errors.raise("connection", "%s", message) end
    read(only, values, 1)
    return values
  end
  read("/etc/my.cnf", values, 1)
  read("/etc/mysql/my.cnf", values, 1)
  local server_home, home = os.getenv("MARIADB_HOME") or os.getenv("MYSQL_HOME"), os.getenv("HOME")
  if server_home then read(server_home .. "/my.cnf", values, 1) end
  if home then read(home .. "/.my.cnf", values, 1) end
  return values
end

return option_files
