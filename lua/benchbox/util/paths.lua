local paths = {}

---@param path string
---@return string
function paths.folder_of(path) return path:match("^(.*)/[^/]*$") or "." end

---@param path string
---@return string
function paths.name_of(path) return path:match("[^/]*$") end

---A relative path is taken from the folder.
---@param folder string
---@param path string
---@return string
function paths.resolve(folder, path) return (path:sub(1, 1) == "/" or folder == ".") and path or folder .. "/" .. path end

return paths
