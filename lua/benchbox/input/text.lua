---Reads text files however they were saved, and gives UTF-8 with LF line ends and no byte-order mark.
local fs = require("benchbox.fs")
local iconv = require("benchbox.iconv")
local packed = require("benchbox.input.packed")
local text_scan = require("benchbox.text_scan")

local text = {}

local DEFAULT_LIMIT_BYTES <const> = 64 * 1024 * 1024
local SAVE_AS_UTF8 <const> = "save it as UTF-8"

---Files that people mistake for text, by their first bytes.
local SIGNATURES <const> = {
  { "^PK\3\4", "is a zip archive or a spreadsheet, not text; unpack it or export it" },
  { "^\xD0\xCF\x11\xE0", "is an Office document, not text; export it" },
  { "^\x1F\x8B", "is compressed with gzip; unpack it first" },
  { "^%(\xB5\x2F\xFD", "is compressed with zstd; unpack it first" },
  { "^SQLite format 3\0", "is a SQLite database, not text" },
  { "^PAR1\x15", "is a Parquet file, not text" },
  { "^\xFF\xFE\0\0", "is UTF-32; " .. SAVE_AS_UTF8 },
  { "^\0\0\xFE\xFF", "is UTF-32; " .. SAVE_AS_UTF8 },
}

---@param bytes integer
---@return string
local function describe_size(bytes)
  if bytes % (1 << 20) == 0 then return ("%d MiB"):format(bytes >> 20) end
  return ("%d bytes"):format(bytes)
end

---Without a mark, UTF-16 shows in the NUL bytes of its ASCII characters, nearly all on the same side.
---@param head string
---@param declared? string
---@return string? encoding
local function utf16_encoding(head, declared)
  if head:find("^\xFF\xFE") then return "UTF-16LE" end
  if head:find("^\xFE\xFF") then return "UTF-16BE" end
  if not head:find("\0", 1, true) or declared and not declared:lower():find("^utf%-?16$") then return nil end
  local little, big = 0, 0
  for first, second in head:gmatch("(.)(.)") do
    if second == "\0" then little = little + 1 end
    if first == "\0" then big = big + 1 end
  end
  if math.max(little, big) < #head / 20 or math.min(little, big) * 4 > math.max(little, big) then return nil end
  return little > big and "UTF-16LE" or "UTF-16BE"
end

---@param bytes string
---@return string whole
---@return string unfinished The start of a character that the next block completes.
local function whole_characters(bytes)
  local last = bytes:find("[\xC2-\xF4][\x80-\xBF]*$", -3)
  if not last or utf8.len(bytes, last) then return bytes, "" end
  return bytes:sub(1, last - 1), bytes:sub(last)
end

---@class benchbox.TextOptions
---@field is_data? boolean It may be compressed, and its reader has the option `encoding`.
---@field may_be_packed? boolean It may be compressed.
---@field keeps_bytes? fun(head: string): boolean Whether a file that starts so is to be given just as it is.
---@field encoding? string A byte-order mark comes before it.

---@class benchbox.TextStream
---@field package blocks benchbox.Blocks
---@field package options benchbox.TextOptions
---@field package path string
---@field package what string
---@field package line integer Where the next chunk starts.
---@field package unfinished string
---@field package encoding? string Its name for iconv, if the file is not UTF-8.
---@field package decoder? benchbox.Decoder
---@field package ended? boolean
---@field package started? boolean
---@field is_lenient? boolean Set it to let through what a server may log: any CR, and bytes that are not UTF-8.
---@field package after_cr? boolean
---@field package is_raw? boolean
local Stream = {}
Stream.__index = Stream

function Stream:close()
  self.blocks:close()
  if self.decoder then self.decoder:close() end
end
Stream.__close = Stream.close

---@return boolean is_plain The file is neither compressed nor in another encoding. Known after the first read.
function Stream:is_plain() return not (self.blocks.format or self.decoder) end

---@package
---@param chunk string
---@return string? message
function Stream:find_fault(chunk)
  if text_scan.is_text(chunk) then return nil end
  local nul = chunk:find("\0", 1, true)
  local _, invalid = utf8.len(chunk)
  local line = self.line + text_scan.count(chunk:sub(1, nul or invalid), "\n")
  local cause = "is not UTF-8; %s (from Windows-1252: iconv -f WINDOWS-1252 -t UTF-8)"
  if self.options.is_data then cause = 'is not UTF-8; %s, or name its encoding, as in encoding = "windows-1252"' end
  if self.encoding then cause = "is not valid " .. self.encoding:gsub("[LB]E$", "") .. "; %s" end
  if nul then cause = "holds binary data (a NUL byte), not text" end
  return ("%s:%d: the %s %s"):format(self.path, line, self.what, cause:format(SAVE_AS_UTF8))
end

---Makes every line end an LF, even when a block ends between the CR and the LF.
---@package
---@param chunk string
---@return string
function Stream:unify_line_ends(chunk)
  if chunk == "" then return chunk end
  if self.after_cr and chunk:byte() == 10 then chunk = chunk:sub(2) end
  self.after_cr = chunk:byte(-1) == 13
  return text_scan.with_lf(chunk)
end

---@package
---@param head string
---@return string? message
function Stream:start(head)
  for _, signature in ipairs(SIGNATURES) do
    if head:find(signature[1]) then return ("%s: the %s %s"):format(self.path, self.what, signature[2]) end
  end
  local declared, message = self.options.encoding, nil
  if head:find("^\u{FEFF}") or (declared or ""):lower():find("^utf%-?8$") then declared = nil end
  self.started, self.encoding = true, utf16_encoding(head, declared) or declared
  if self.encoding then
    self.decoder, message = iconv.decoder(self.encoding)
  end
  return message
end

---The next piece, of whole characters. It may be empty.
---@return string? chunk nil at the end, and on failure.
---@return string? message
function Stream:read()
  if self.ended then return nil end
  local block, reason = self.blocks:read()
  if reason then return nil, ("cannot read the %s %s: %s"):format(self.what, self.path, reason) end
  local first = not self.started
  if first and block and self.options.keeps_bytes and self.options.keeps_bytes(block) then
    self.started, self.is_raw = true, true
  end
  if self.is_raw then return block end
  local refusal = first and block and self:start(block)
  if refusal then return nil, refusal end
  local chunk
  if not block then
    self.ended = true
    -- Half a character is never valid.
    chunk = self.unfinished ~= "" and "\xFF" or self.decoder and self.decoder:decode(nil) or ""
    if chunk == "" then return nil end
  elseif self.decoder then
    chunk, self.unfinished = self.decoder:decode(self.unfinished .. block)
  else
    chunk, self.unfinished = whole_characters(self.unfinished .. block)
  end
  while first and chunk:find("^\u{FEFF}") do
    chunk = chunk:sub(4)
  end
  if self.is_lenient then return chunk end
  chunk = self:unify_line_ends(chunk)
  local fault = self:find_fault(chunk)
  if fault then return nil, fault end
  self.line = self.line + text_scan.count(chunk, "\n")
  return chunk
end

---@param bytes integer
---@return string? head At least that many, unless it is all there is.
---@return boolean|string is_whole_or_message
function Stream:read_head(bytes)
  local chunks, size = {}, 0
  while size < bytes do
    local chunk, message = self:read()
    if message then return nil, message end
    if not chunk then break end
    chunks[#chunks + 1], size = chunk, size + #chunk
  end
  return table.concat(chunks), size < bytes
end

---Opens a file or a pipe, to be read in bounded memory.
---@param path string
---@param what? string What messages call the file.
---@param options? benchbox.TextOptions
---@return benchbox.TextStream?
---@return string? message
function text.open(path, what, options)
  what, options = what or "file", options or {}
  local facts = fs.stat(path)
  if facts and facts.kind == "directory" then return nil, ("%s is a folder, not a %s"):format(path, what) end
  local file, reason = io.open(path, "rb")
  if not file then return nil, ("cannot read the %s %s"):format(what, reason) end
  local blocks = packed.blocks(file, options.is_data or options.may_be_packed)
  local stream = { blocks = blocks, options = options, path = path, what = what, line = 1, unfinished = "" }
  setmetatable(stream, Stream)
  return stream
end

---@param path string
---@param options? { limit?: integer, what?: string } The limit is in bytes of UTF-8, 64 MiB unless given.
---@return string?
---@return string? message
function text.read(path, options)
  local limit = options and options.limit or DEFAULT_LIMIT_BYTES
  local stream <close>, message = text.open(path, options and options.what)
  if not stream then return nil, message end
  local chunks, size = {}, 0
  while size <= limit do
    local chunk, fault = stream:read()
    if fault then return nil, fault end
    if not chunk then return table.concat(chunks) end
    chunks[#chunks + 1], size = chunk, size + #chunk
  end
  return nil, ("%s: the %s is larger than the limit of %s"):format(path, stream.what, describe_size(limit))
end

return text
