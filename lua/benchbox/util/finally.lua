local Guard = { __close = function(self, raised) self.action(raised) end }

---For `local _ <close> = finally(action)`, which calls `action` however the block is left.
---@param action fun(raised: any): any Gets the error, if one is leaving the block.
---@return table
return function(action) return setmetatable({ action = action }, Guard) end
