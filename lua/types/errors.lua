---@meta benchbox.errors

return require("benchbox.util.errors")
