---Checks how statements end: with many rows, an error, a timeout, a commit or a rollback.
local clock = require("benchbox.clock")
local errors = require("benchbox.util.errors")
local subjects = require("benchbox.conformance.subject")

local expect, fail = subjects.expect, subjects.fail

local TIMEOUT_SECONDS <const> = 0.5
local CANCEL_SECONDS <const> = 15

---@param subject benchbox.Subject
---@param after string
local function expect_usable(subject, after)
  if subject.db:state() == "lost" then fail("the connection was lost after %s", after) end
  local rows, problem = subject.db:try("SELECT squared FROM " .. subject:numbers() .. " WHERE n = 12")
  if problem then fail("the statement after %s failed: %s", after, problem.message) end
  expect("the answer after " .. after, { { 144 } }, rows)
end

---@param subject benchbox.Subject
local function check_row_counts(subject)
  local db, numbers = subject.db, subject:numbers()
  local sql = ("SELECT a.n * 100 + b.n AS pair FROM %s a CROSS JOIN %s b WHERE b.n <= 50"):format(numbers, numbers)
  expect("the rows counted", 50000, db:execute(sql))
  local seen, distinct = {}, 0
  local count, problem = db:send(sql, nil, function(row)
    distinct, seen[row[1]] = distinct + (seen[row[1]] and 0 or 1), true
  end)
  expect("the rows counted while reading them", 50000, count or error(problem))
  expect("the different rows read", 50000, distinct)
  expect("the rows of an empty result", 0, db:execute(("SELECT n FROM %s WHERE n < 0"):format(numbers)))
end

---@param subject benchbox.Subject
local function check_errors(subject)
  for _, sql in ipairs({
    "SELEC 1 FORM",
    "SELECT n FROM " .. subject.db.dialect.qualify(subject.schema, "missing"),
    "SELECT missing FROM " .. subject:numbers(),
  }) do
    local count, problem = subject.db:send(sql)
    if count then fail("this did not fail: %s", sql) end
    if problem.class == "interrupted" then error(problem) end
    expect(("the class of '%s'"):format(problem.message), "syntax", problem.class)
    expect_usable(subject, "an error")
  end
end

---@param subject benchbox.Subject
local function check_timeout(subject)
  local db, numbers = subject.db, subject:numbers()
  local cross_join = "SELECT count(*) FROM @ a CROSS JOIN @ b CROSS JOIN @ c CROSS JOIN @ d"
    .. " WHERE a.n * b.n + c.n < d.n * a.n + b.n"
  local slow = subject.hints.slow or cross_join:gsub("@", function() return numbers end)
  local started_ns, usual = clock.now_ns(), db.timeout
  db.timeout = TIMEOUT_SECONDS
  local count, problem = db:send(slow)
  db.timeout = usual
  if count then fail("a slow statement was not stopped by a timeout of %g s", TIMEOUT_SECONDS) end
  if problem.class == "interrupted" then error(problem) end
  expect(("the class of '%s'"):format(problem.message), "timeout", problem.class)
  expect_usable(subject, "a timeout")
  local seconds = (clock.now_ns() - started_ns) / 1e9
  if seconds > CANCEL_SECONDS then fail("the connection was usable only after %.0f s", seconds) end
end

---@param subject benchbox.Subject
local function check_transactions(subject)
  local db, name = subject.db, subject:table("entries", "id integer")
  local insert, undo = ("INSERT INTO %s VALUES (?)"):format(name), errors.new("other", "undo")
  db:transaction(function()
    expect("the rows inserted", 1, db:execute(insert, 1))
    if subject.executor.session:sees_transactions() then
      expect("the state inside a transaction", "transaction", db:state())
    end
  end)
  for _, spoil in ipairs({ function() error(undo) end, function() db:execute("SELECT missing FROM " .. name) end }) do
    local ok, raised = pcall(db.transaction, db, function()
      db:execute(insert, 2)
      spoil()
    end)
    if ok then fail("a transaction that failed was reported as committed") end
    if raised ~= undo and raised.class ~= "syntax" then error(raised, 0) end
    expect("the state after a rollback", "idle", db:state())
  end
  expect("the rows after one commit and two rollbacks", { { 1 } }, db:query("SELECT id FROM " .. name))
end

---@type benchbox.Check[]
return {
  {
    name = "row_counts",
    about = "50,000 rows are all counted, and each read once",
    advice = "Read every page of a result, once, and count its rows whether or not there is an 'on_row'.",
    run = check_row_counts,
  },
  {
    name = "errors",
    about = "an error has its class, and leaves the connection usable",
    advice = "Give the class 'syntax' to bad SQL and to a missing table or column: in the error, or with 'classify'."
      .. " With benchbox.service, an error that comes as an HTTP status gets its class from 'judge'.",
    run = check_errors,
  },
  {
    name = "timeout",
    about = "a timeout ends a statement, and leaves the connection usable",
    advice = "Pass on the error of the wait that timed out, and cancel the statement on the server: with"
      .. " benchbox.service, set 'statement.cancel'. If the cross join ends at once, give 'conformance.slow'.",
    run = check_timeout,
  },
  {
    name = "transactions",
    about = "a commit lasts, and a rollback leaves nothing",
    advice = "If the platform has no transactions, set 'begin = false' in the dialect. Otherwise keep a connection's"
      .. " statements in one session, count the rows that a write changed, and have 'state' tell of an open transaction.",
    run = check_transactions,
  },
}
