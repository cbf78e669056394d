---@meta _

benchbox = require("benchbox") -- luacheck: ignore 111 (the loader of scripts sets it)
