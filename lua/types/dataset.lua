---@meta benchbox.dataset

return require("benchbox.db.dataset")
