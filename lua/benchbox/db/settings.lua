---Finds out what a script did to its connection's settings, so that other connections can be given the same.
local protect = require("benchbox.util.protect")
local sql = require("benchbox.sql")
local strings = require("benchbox.util.strings")
local tables = require("benchbox.util.tables")

local settings = {}

local MOST_NAMES <const> = 100000

---@class benchbox.Setting
---@field set string The statement that makes it.
---@field name? string
---@field undo? string The statement that brings back the default; in a change, what was there before.
---@field pending? boolean New connections have it, and this one does not yet.
---@field shared? boolean It belongs to the whole database, not to one connection.

---@param text string One statement, or a batch.
---@param dialect benchbox.Dialect
---@return benchbox.Setting[] settings Its statements that do nothing but change a setting.
local function settings_in(text, dialect)
  return tables.map(
    sql.split(text, dialect.syntax) or {},
    function(statement) return dialect.is_setting(statement.sql) and { set = statement.sql } or nil end
  )
end

---What one session has sent, as far as it bears on settings.
---@class benchbox.SettingsLog
---@field judged benchbox.Setting[]
---@field package session benchbox.Session
---@field package names table<string, true> Dotted words, which may name settings that the platform does not list.
---@field package name_count integer
local Log = {}
Log.__index = Log

---@param session benchbox.Session
---@return benchbox.SettingsLog
function settings.new_log(session)
  return setmetatable({ session = session, judged = {}, names = {}, name_count = 0 }, Log)
end

---@param text string A statement that was sent.
---@param parameters? benchbox.Parameters
---@param succeeded boolean
function Log:note(text, parameters, succeeded)
  if succeeded and not parameters then
    for _, setting in ipairs(settings_in(text, self.session.adapter.dialect)) do
      table.insert(self.judged, setting)
    end
  end
  -- Rows of data would bring many such words, and never a setting's name.
  if not self.session.adapter.settings or text:find("^%s*[Ii][Nn][Ss][Ee][Rr][Tt]%s[^;]*;?%s*$") then return end
  for index = 0, parameters and parameters.n or 0 do
    local value = index == 0 and text or parameters and parameters[index]
    for name in (type(value) == "string" and value:gsub('"', ""):lower() or ""):gmatch("%f[%w_][%a_][%w_]*%.[%w_.]+") do
      if not self.names[name] and self.name_count < MOST_NAMES then
        self.names[name], self.name_count = true, self.name_count + 1
      end
    end
  end
end

---@param self benchbox.SettingsLog
---@return benchbox.Setting[]? settings Nil if the platform cannot tell.
local function ask(self)
  local session = self.session
  if not session.adapter.settings or session:state() ~= "idle" then return nil end
  local ok, found = session:unlogged(protect.call, session.adapter.settings, session.db, tables.sorted_keys(self.names))
  if not ok and found.faulty then error(found) end
  return ok and found or nil
end

---@param name string
---@param sent benchbox.Setting[]
---@return boolean
local function is_named(name, sent)
  local pattern = "%f[%w_.]" .. strings.as_pattern(name:lower()) .. "%f[^%w_.]"
  for _, setting in ipairs(sent) do
    if setting.set:lower():match("^[^=,]*"):find(pattern) then return true end
  end
  return false
end

---A setting that was given the value which it had already counts too: another side's connections may start elsewhere.
---@param before benchbox.Setting[]
---@param after benchbox.Setting[]
---@param sent benchbox.Setting[] The statements in between that are settings by their text.
---@return benchbox.Setting[]
local function difference(before, after, sent)
  local earlier, later = {}, {}
  for _, setting in ipairs(before) do
    earlier[setting.name] = not setting.pending and setting or nil
  end
  for _, setting in ipairs(after) do
    later[setting.name] = setting
  end
  local changes = tables.map(
    before,
    function(old)
      return not (later[old.name] or old.pending) and tables.merge(old, { set = old.undo, undo = old.set }) or nil
    end
  )
  for _, new in ipairs(after) do
    local old = earlier[new.name]
    if not old or old.set ~= new.set or not new.shared and is_named(new.name, sent) then
      changes[#changes + 1] = tables.merge(new, { undo = old and old.shared == new.shared and old.set or nil })
    end
  end
  return changes
end

---The platform is asked where it can tell. Elsewhere, each statement is judged by its text.
---@return fun(): benchbox.Setting[] changes Those that were made between the two calls.
function Log:watch()
  local before, first = ask(self), #self.judged + 1
  return function()
    local after, sent = before and ask(self), table.move(self.judged, first, #self.judged, 1, {})
    return after and difference(before or {}, after, sent) or sent
  end
end

---@param db benchbox.Db
---@param changes? benchbox.Setting[]
---@param shared_too? boolean
function settings.apply(db, changes, shared_too)
  for _, change in ipairs(changes or {}) do
    if shared_too or not change.shared then db:execute(change.set) end
  end
end

---@param changes benchbox.Setting[]
---@return benchbox.Setting[] changes Those that the connection which made them lacks.
function settings.pending(changes)
  return tables.map(changes, function(change) return change.pending and change end)
end

---What cannot be undone stays, and shows in the settings that the bundles record.
---@param db benchbox.Db
---@param changes benchbox.Setting[]
function settings.undo(db, changes)
  for index = #changes, 1, -1 do
    if changes[index].undo then db:send(changes[index].undo) end
  end
end

return settings
