---@meta benchbox.datagen

---TPC-H's data, the same as dbgen's.
---@class benchbox.datagen
local datagen = {}

---Background threads keep about two chunks each ready. It can be held in a `<close>` variable.
---@class benchbox.datagen.Source
local Source = {} -- luacheck: ignore 241 (only its type is used)

---@return string? chunk About 1 MiB of whole lines; nil at the end.
---@return integer? rows
function Source:next() end

---Writes the chunks that are left to a file, which appears whole or not at all.
---@param path string
---@return integer? rows
---@return integer|string bytes_or_message
function Source:save(path) end

function Source:close() end

---The first source builds the text that comments are cut from (300 MiB; 10 below scale 0.04). Later ones share it.
---@param table_name string
---@param scale number
---@param options? { threads?: integer, format?: "csv"|"tbl" } By default all processors, and load CSV.
---@return benchbox.datagen.Source? source Nil when memory or threads run out.
---@return string? message
function datagen.tpch(table_name, scale, options) end

---The scale that the data really has. Like dbgen, the generator rounds down: to a whole number from 1 up, and to
---thousandths below 1. At 0 there is one supplier, customer, part and order.
---@param scale number
---@return number? effective Nil when the scale is out of range.
---@return string? message
function datagen.tpch_scale(scale) end

---Replaces each question mark with a random letter from a to z.
---@param text string
---@param seed integer
---@return string
function datagen.fill_letters(text, seed) end

---Frees the shared text, as soon as no source is open.
function datagen.release() end

return datagen
