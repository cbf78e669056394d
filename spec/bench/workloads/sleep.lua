return {
  load = { connections = 8, duration = "3s" },
  queries = { { id = "sleep", sql = "SELECT pg_sleep(0.02)" } },
}
