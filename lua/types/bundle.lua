---@meta benchbox.bundle

---The gate through which every bundle leaves.
---@class benchbox.bundle
---@field opening string How every bundle that we write starts. `decode` takes such a text at any size.
local bundle = {}

---Neither field quotes a value from the bundle.
---@class benchbox.Problem
---@field path string Such as "queries[0].ms"; "$" is the whole file.
---@field message string

---Anonymizes, sets `export.anonymized`, validates and writes atomically. On failure the measurements are saved
---elsewhere, privately, and the message says where.
---@param value table
---@param path string "-" is standard output.
---@param options? { private: boolean?, copy: boolean? } `private` keeps identifiers, never secrets. `copy` says that
---the measurements are in another file already, so a failure saves nothing.
---@return table? written The bundle as it stands in the file.
---@return string? message
function bundle.write(value, path, options) end

---The public form of a bundle, as `write` would write it.
---@param value table
---@return table
function bundle.sanitize(value) end

---@param value any
---@param options? { declared_only: boolean? } `declared_only` also refuses each field that the table of fields lacks.
---@return benchbox.Problem[] problems Empty for a valid bundle.
function bundle.validate(value, options) end

---Parses and validates. See benchbox.result.read, which is simpler to use.
---@param text string
---@param options? { public: boolean? } `public` gives the anonymized form, without its null fields.
---@return any value Nil if the text is not JSON.
---@return benchbox.Problem[] problems
function bundle.decode(text, options) end

---@class benchbox.SubmissionReport
---@field problems benchbox.Problem[]
---@field warnings benchbox.Problem[]
---@field strict_problems benchbox.Problem[] The BenchBox project refuses these, and release 0.1.0 did not.
---@field has_manifest boolean

---The gate of a results host: checks each bundle with the manifest and companions beside it, and against the others.
---@param paths string[]
---@param options? { require_manifest: boolean? }
---@return benchbox.SubmissionReport[] reports
function bundle.check_submissions(paths, options) end

---@param benchmark string Its id.
---@return number? scale The least at which it may be submitted, if it has one.
function bundle.least_scale(benchmark) end

---Whether a file could be written there. Makes nothing.
---@param path string
---@return true?
---@return string? message
function bundle.check_writable(path) end

---@param kind string
---@param value string
---@return string pseudonym Under this user's salt.
function bundle.pseudonym(kind, value) end

---Whether the gate takes an option that says nothing about itself for a secret.
---@param name string
---@param value any Only its type counts; nil stands for text.
---@return boolean
function bundle.is_secret_option(name, value) end

---Whether writing there would replace a file that holds something.
---@param path string
---@return boolean
function bundle.would_replace(path) end

---Writes any file whole or not at all, making missing folders. Writes through a device or a FIFO.
---@param path string
---@param bytes string
---@param mode? integer Permissions, before the umask.
---@return true?
---@return string? message
function bundle.write_file(path, bytes, mode) end

return bundle
