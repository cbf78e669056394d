---@meta benchbox.statistics

return require("benchbox.util.statistics")
