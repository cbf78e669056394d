return { queries = { { id = "select1", sql = "SELECT 1" } } }
