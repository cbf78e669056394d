---@meta benchbox.window

---Internal: one measured window of a load test, shared by its threads.
---@class benchbox.window
local window = {}

---@class benchbox.WindowPlan
---@field queries integer
---@field threads integer
---@field seconds? number
---@field from_per_s? number This and the next make a rate.
---@field to_per_s? number
---@field requests? integer It counts only with a rate.
---@field phase? number The share of a gap before the first even arrival.
---@field poisson? boolean
---@field seed? integer For those arrivals.
---@field has_waits? boolean Service time is kept apart, as it is with a rate.
---@field logged? boolean
---@field deferred? boolean It has a queue.

---@param plan benchbox.WindowPlan
---@return benchbox.Window
function window.new(plan) end

---The same window, in another thread.
---@param id integer
---@return benchbox.Window
function window.hold(id) end

---@class benchbox.Window
local Window = {}

---@return integer
function Window:id() end

---@return integer
function Window:start_ns() end

---Before any thread drives it.
---@param start_ns integer
function Window:open(start_ns) end

function Window:abort() end

---@return boolean
function Window:is_stopped() end

---@param query integer
---@param thread integer
---@param waited_ns integer
function Window:note_unanswered(query, thread, waited_ns) end

---@param thread integer
---@param late_ns integer
function Window:note_lateness(thread, late_ns) end

---@param query integer
---@param queued_ns integer
---@param values string
function Window:defer(query, queued_ns, values) end

---Waits for one. Gives nothing once the queue is closed and empty.
---@return integer? query
---@return integer queued_ns
---@return string values
function Window:take_deferred() end

function Window:close_queue() end

---The requests since the last call, as lines of CSV.
---@param queries string[] The field for each.
---@param endings table<integer, string> The rest of a line, by the position of the error's class; 0 is success, and -1 a wait that was cut short.
---@param offset_ns integer Is added to the due times, which count from the window's start.
---@return string lines
---@return integer dropped So far.
function Window:take_log(queries, endings, offset_ns) end

---@param thread integer
---@param participant benchbox.Participant
---@return integer sent How many requests.
function Window:drive(thread, participant) end

---What a query has had since the last call, if anything. Only one thread may ask.
---@param query integer
---@return benchbox.Histogram? latency
---@return benchbox.Histogram unanswered
---@return integer failures
function Window:sample(query) end

---@class benchbox.WindowTally
---@field latency benchbox.Histogram
---@field service benchbox.Histogram
---@field unanswered benchbox.Histogram
---@field failed integer
---@field rows integer
---@field retries integer

---@param query integer
---@param sampled? boolean Only what `sample` has seen. Without it, every thread must have finished.
---@return benchbox.WindowTally
function Window:tally(query, sampled) end

---Only once every thread has finished.
---@return benchbox.Histogram lateness With a rate, one value for each request sent.
---@return integer elapsed_ns
---@return integer unsent Of those that the rate called for, or that were deferred.
---@return integer drain_ns The end of the window, in which no more were sent and the last were waited for.
function Window:totals() end

function Window:close() end

return window
