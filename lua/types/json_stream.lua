---@meta benchbox.json_stream

---@class benchbox.JsonReader
local Reader = {}

---@param chunk string
---@return boolean well_formed So far. Feeding may go on after false, to collect the text for `finish`.
function Reader:feed(chunk) end

---Gives the document, with the array left empty, and the number of elements; 0 if there was no such array.
---Or nil, a message that never quotes the text, and up to 64 KiB of the text from where it stopped being JSON.
---@return any document
---@return integer|string count_or_message
---@return string? text
function Reader:finish() end

---Reads one JSON document in chunks, without holding its one long array. Limits: 128 levels, and 64 MiB each for one
---element and for the rest of the document.
---@class benchbox.json_stream
local json_stream = {}

---Integers that fit 64 bits become integers, and null becomes benchbox.null. Other numbers become floats, or keep
---their exact text with `numbers_as_text`. With `as_members`, a document that is an object is given as a list of its
---keys and values in turn, repeated keys too, in which objects and arrays are their exact text.
---@param path string The keys that lead to the array, such as "result.data_array". Empty for the top level.
---@param on_element? fun(element: any) Without it, elements are checked, counted and dropped.
---@param options? { numbers_as_text: boolean?, as_members: boolean? }
---@return benchbox.JsonReader
function json_stream.reader(path, on_element, options) end

return json_stream
