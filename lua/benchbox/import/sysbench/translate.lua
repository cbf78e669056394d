---Rewrites a LuaJIT source text so that Lua 5.4 gives it the same meaning. Every line keeps its number.
local translate = {}

---The global that `luajit.lua` provides for `..`, and what it adds to the name of a string method that writes numbers.
translate.JOIN, translate.SUFFIX = "benchbox_join", "_as_luajit"
translate.METHODS = { "format", "gsub" }

---@param text string
---@param name string
---@return boolean
local function defines_method(text, name)
  return (
    text:find("function%s+[%w_.]+[:.]" .. name .. "%f[^%w_]") or text:find("[.{,;]%s*" .. name .. "%s*=%s*function")
  ) ~= nil
end

---@param text string
---@param at integer Where a comment or a string may start.
---@return integer? last Its end, if one does.
local function end_of_inert(text, at)
  local level = text:match("^%-%-%[(=*)%[", at) or text:match("^%[(=*)%[", at)
  if level then return select(2, text:find("]" .. level .. "]", at, true)) or #text end
  if text:find("^%-%-", at) then return (text:find("\n", at, true) or #text + 1) - 1 end
  local quote = text:match("^['\"]", at)
  while quote do
    at = text:find("[\\" .. quote .. "]", at + 1) or #text
    if at >= #text or text:sub(at, at) == quote then return at end
    at = at + 1
  end
  return nil
end

---LuaJIT has one kind of number, and writes 10/2 as "5". `a .. b` has no hook for numbers, so it becomes
---`a | JOIN & b`, whose metamethods see both operands. LuaJIT has neither operator, and they bind as `..` does; __concat
---would not do, as it can crash Lua 5.4.4. Also, `text:format()` would not reach the script's own `string`.
---@param text string
---@return string
function translate.source(text)
  text = text:gsub("^#[^\n]*", "")
  local methods = {}
  for _, name in ipairs(translate.METHODS) do
    methods[name] = not defines_method(text, name) and ":" .. name .. translate.SUFFIX
  end
  local function rewrite(code)
    code = code
      :gsub("%f[.]%.%.%f[^.]", " | " .. translate.JOIN .. " & ")
      :gsub("%f[%w_](%d[%xx]*)[Uu]?[Ll][Ll]%f[^%w_]", "%1")
    return (code:gsub(":[ \t]*([%w_]+)", methods))
  end
  local pieces, from, at = {}, 1, text:find("[-%['\"]")
  while at do
    local last = end_of_inert(text, at)
    if last then
      pieces[#pieces + 1] = rewrite(text:sub(from, at - 1)) .. text:sub(at, last)
      from = last + 1
    end
    at = text:find("[-%['\"]", (last or at) + 1)
  end
  return table.concat(pieces) .. rewrite(text:sub(from))
end

return translate
