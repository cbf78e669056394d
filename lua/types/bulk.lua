---@meta benchbox.bulk

return require("benchbox.db.bulk")
