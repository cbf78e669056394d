local SAMPLES = 200

---@type benchbox.Scenario
return {
  name = "link",
  description = "The bare round trip to a platform, many times",
  queries = { { id = "round_trip", sql = "SELECT 1", expect = { rows = 1 } } },
  iterations = SAMPLES,
  probe = { samples = SAMPLES, timeout = "10m" },
}
