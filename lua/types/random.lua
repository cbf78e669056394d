---@meta benchbox.random

---@class benchbox.random
local random = {}

---The same keys always give the same values. The first alone decides `permute`.
---@param ... integer|string
---@return benchbox.Random
function random.new(...) end

---@return string[] names The distributions that this process has drawn from.
function random.distributions() end

---@return integer serial 0, 1, 2, ...: each is given once in the process.
function random.next_serial() end

---`take` gives 0, 1, 2, ...: each once for the name, in all threads together. It skips those below `least`, and gives
---nil rather than one above `most`.
---@param name string
---@return fun(least?: integer, most?: integer): integer take
function random.counter(name) end

---Generators with the same seed and another number draw the same values, but for their UUIDs.
---@param generator benchbox.Random
---@param number integer
function random.distinguish(generator, number) end

---@class benchbox.Random
local Random = {}

---@param ... integer|string
---@return benchbox.Random
function Random:seed(...) end

---Uniform, with both ends included.
---@param low integer
---@param high integer
---@return integer
function Random:int(low, high) end

---`low` is the most frequent value.
---@param low integer
---@param high integer
---@param exponent? number 0.99 unless given.
---@return integer
function Random:zipfian(low, high, exponent) end

---A bell centred on the range.
---@param low integer
---@param high integer
---@param sigmas? number Standard deviations from the centre to each end; 3 unless given.
---@return integer
function Random:gaussian(low, high, sigmas) end

---Uniform from `low` up to `high`; 0 and 1 unless given.
---@param low? number
---@param high? number
---@return number
function Random:float(low, high) end

---@generic T
---@param list T[]
---@return T
function Random:choice(list) end

---@param length integer
---@return string letters Lower case.
function Random:string(length) end

---@param length integer
---@return benchbox.Bytes
function Random:bytes(length) end

---@param count integer
---@return string words English ones, with spaces between.
function Random:words(count) end

---Uniform whole seconds, with both ends included.
---@param from string|integer An ISO date or time, or seconds since 1970.
---@param to string|integer
---@return string timestamp Such as 2024-01-31 13:45:00.
function Random:timestamp(from, to) end

---@param mean number
---@return number
function Random:exponential(mean) end

---@generic K
---@param weights table<K, number>
---@return K
function Random:weighted(weights) end

---The place of `index` in a shuffle of 1 to `count`. It draws nothing, and neither `seed` nor `copy_from` changes it.
---@param index integer
---@param count integer
---@return integer
function Random:permute(index, count) end

---@return string uuid Seeded, yet distinct by side, shard and connection.
function Random:uuid() end

---Takes over another generator's state.
---@param other benchbox.Random
function Random:copy_from(other) end

return random
