return { queries = { { id = "lookup", sql = "SELECT 1", weight = 3 }, { id = "sum", sql = "SELECT 1 + 1" } } }
