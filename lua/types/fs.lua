---@meta benchbox.fs

---What Lua's io library lacks. Failures are `nil, message`.
---@class benchbox.fs
local fs = {}

---Follows symbolic links; `link` says whether the path itself is one.
---@param path string
---@return { kind: "file"|"directory"|"other", size: integer, modified_ns: integer, mode: integer, link: boolean }?
---@return string? message
function fs.stat(path) end

---@param path string
---@return string[]? names In byte order.
---@return string? message
function fs.list(path) end

---@param pattern string With the shell's `*`, `?` and `[...]`.
---@return string[]? paths In natural order: 2 before 10.
---@return string? message
function fs.glob(pattern) end

---Makes missing parents too.
---@param path string
---@param mode? integer
---@return true?
---@return string? message
function fs.make_directory(path, mode) end

---A new folder under TMPDIR that only its owner can read. The caller removes it.
---@return string? path
---@return string? message
function fs.temporary_directory() end

---@param path string
---@return true?
---@return string? message
function fs.remove_tree(path) end

---@param path string
---@return string? absolute
---@return string? message
function fs.real_path(path) end

---Writes the whole file or none of it, and makes missing folders. The path "-" is standard output.
---@param path string
---@param bytes string
---@param mode? integer
---@return true?
---@return string? message
function fs.write(path, bytes, mode) end

---Reads UTF-8 or UTF-16, and gives UTF-8 with LF line ends and no byte-order mark.
---@param path string
---@param options? { limit?: integer, what?: string } The limit is in bytes, 64 MiB unless given. Messages call the file `what`.
---@return string?
---@return string? message
function fs.read_text(path, options) end

---Reads up to 1 MiB as Python's configparser would. Keys are in lower case, with `_` for `-`. No message holds a value.
---@param path string
---@param what? string What messages call the file.
---@return benchbox.IniSections?
---@return string? message
function fs.read_ini(path, what) end

return fs
