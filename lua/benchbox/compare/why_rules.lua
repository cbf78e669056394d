---The thresholds and wording of an explanation. This is plain data, so that the Explorer's page can share it.

---@param name string
---@param code string
---@param words string
---@param joins? string[]
---@return table
local function wait(name, code, words, joins)
  return {
    name = name,
    code = code,
    words = words,
    joins = joins,
    unit = "ms",
    least = 0,
    sampled = true,
    share_of_time = 0.25,
  }
end

return {
  ---A figure has changed when one side's is this many times the other's.
  factor = 2,
  ---The same, for a plan's figure that is `exact`: one execution gives the same count as the next.
  exact_factor = 1.25,
  ---The server's counters include other work. A measure's `noise` is allowed for in every so many seconds.
  noise_seconds = 10,
  ---A wait must have been seen in so many more samples.
  least_sightings = 10,
  ---A planner is wrong when a node gives `factor` times the rows expected, and `apart` times as wrong as on the other side.
  estimate = { factor = 100, apart = 10 },
  ---The greater floor must also be above the other's median. On a busy machine, floors differ by tenths of a ms.
  link = { least_ms = 0.5, share_of_time = 0.05 },
  tables = { least_rows = 1000, least_bytes = 1000000 },
  ---Of changed scans, operators or tables.
  most_named = 3,

  ---There is a line for each code, in this order. The link comes late, as a slow server slows its probe too.
  codes = { "plan", "spill", "rows", "locks", "wal", "io", "cpu", "link", "wait" },

  ---The gap must be `least` for one execution; `share_of_time` of the gap in time; and `share` of the figure `of`.
  ---A clause goes on the first line of `joins` that there is, and otherwise on that of its `code`.
  measures = {
    {
      name = "temp_bytes",
      code = "spill",
      unit = "bytes",
      least = 8192,
      words = "%s of temporary files became %s",
      -- A plan may count each pass over a file, and the counters only its size.
      plan_words = "%s spilled became %s",
    },
    {
      name = "rows_read",
      code = "rows",
      joins = { "plan" },
      unit = "count",
      exact = true,
      least = 100,
      noise = 20000,
      words = "the rows read went from %s to %s",
    },
    {
      name = "rows",
      code = "rows",
      unit = "count",
      exact = true,
      least = 100,
      words = "the rows returned went from %s to %s",
    },
    wait("lock_wait", "locks", "waiting for locks went from %s to %s"),
    {
      name = "lock_wait_ms",
      code = "locks",
      unit = "ms",
      least = 0.01,
      share_of_time = 0.25,
      words = "the server's count of lock time went from %s to %s",
    },
    { name = "deadlocks", code = "locks", unit = "count", least = 0.001, noise = 2, words = "%s deadlocks became %s" },
    wait("wal_wait", "wal", "waiting for the log went from %s to %s"),
    { name = "wal_syncs", code = "wal", unit = "count", least = 0.1, noise = 50, words = "%s log flushes became %s" },
    { name = "wal_bytes", code = "wal", unit = "bytes", least = 1000, noise = 2e6, words = "%s of log became %s" },
    {
      name = "buffers",
      code = "io",
      joins = { "plan", "rows" },
      unit = "count",
      exact = true,
      least = 10,
      noise = 5000,
      words = "%s buffers became %s",
    },
    {
      name = "buffers_read",
      code = "io",
      joins = { "plan", "rows" },
      unit = "count",
      least = 0.5,
      noise = 500,
      share = 0.1,
      of = "buffers",
      words = "buffers that missed the cache went from %s to %s",
    },
    {
      name = "bytes_scanned",
      code = "io",
      joins = { "plan", "rows" },
      unit = "bytes",
      least = 100000,
      words = "%s scanned became %s",
    },
    wait("io_wait", "io", "waiting for files went from %s to %s", { "spill" }),
    {
      name = "jit_ms",
      code = "cpu",
      unit = "ms",
      least = 1,
      share_of_time = 0.25,
      words = "JIT compilation went from %s to %s",
    },
    {
      name = "cpu_ms",
      code = "cpu",
      joins = { "plan", "rows" },
      unit = "ms",
      least = 0,
      noise = 50,
      share_of_time = 0.25,
      words = "%s of CPU became %s",
    },
    wait("cpu_wait", "cpu", "running, or waiting for a processor, went from %s to %s", { "plan", "rows" }),
    wait("client_wait", "wait", "waiting for the client went from %s to %s", { "link" }),
    wait("other_wait", "wait", "other waits went from %s to %s"),
  },

  ---Each takes its values in order, as %s.
  words = {
    line = "%s: %s",
    scan = "%s on %s became %s",
    using = "%s using %s",
    on = "%s on %s",
    replaced = "%s became %s",
    gone = "no more %s",
    added = "added %s",
    reordered = "the same operators run in another order",
    index_gone = "the index on %s (%s) is gone",
    index_added = "%s has a new index on (%s)",
    spilled = "%s now spills to disk",
    unspilled = "%s no longer spills to disk",
    misjudged = "the planner now expects %s from %s, which gives %s",
    misjudged_before = "the planner had expected %s from %s, which gave %s",
    table_rows = "%s went from about %s rows to %s",
    table_bytes = "%s went from %s to %s",
    link = "the round trip went from %s to %s",
    per_request = "%s per request",
    all_sessions = "summed over all sessions, ours or not, %s for each request",
    in_stage = "stage %s: %s",
    mostly = "%s (%s)",
    same = "the server's evidence is the same (%s)",
    plan = "plan",
    counters = "counters",
    waits = "waits",
    no_plans = "There are no plans to compare; run both sides with --explain.",
    no_evidence = "No evidence was collected; run both sides with --explain, and without --monitor off.",
    no_plan = "There is no plan to compare for %s; 'benchbox show --plan' says why.",
    no_waits = "A serial run samples no waits, so a wait for a lock would not show; a load test on a server samples them.",
    shards = "A shard has only a part of the evidence; compare what 'benchbox merge' makes of all of them.",
    platforms = "The plans and counters of different platforms are not compared.",
  },
}
