---Conflicts on MySQL and MariaDB, by whichever adapter they are reached.
local assert = require("luassert")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

local conflicts = {}

local SCHEMA = [[
CREATE TABLE t (n INT);
DELIMITER //
CREATE PROCEDURE lose() BEGIN
  SET @tries = coalesce(@tries, 0) + 1;
  IF @tries < 3 THEN ROLLBACK; SIGNAL SQLSTATE '40001' SET MYSQL_ERRNO = 1213; END IF;
END //
CREATE PROCEDURE work() BEGIN INSERT INTO t VALUES (1); CALL lose(); END]]

---Each request writes a row and then loses two conflicts. It is retried only where that undoes the row.
---`texts` are more SQL to try, with whether each is retried.
function conflicts.repeat_no_write(database, platform, texts)
  database:sql(SCHEMA)
  local folder <close> = shell.folder()
  local hook = "run = function(db) db:execute(%q) end"
  local queries = {
    ['sql = "CALL work()"'] = false,
    [hook:format("INSERT INTO t VALUES (1); CALL lose()")] = false,
    ['run = function(db) db:transaction(function() db:execute("CALL work()") end) end'] = true,
  }
  for text, passes in pairs(texts or {}) do
    queries[hook:format(text)] = passes
  end
  for query, passes in pairs(queries) do
    database:sql("DELETE FROM t")
    local scenario = ('return { queries = { { id = "q", %s } } }'):format(query)
    local result = run.inside(folder, scenario, { "-p", platform, "--warmup", "0", "--iterations", "1" })
    assert.same({ query, "1", passes }, { query, database:sql("SELECT count(*) FROM t"), result.status == 0 })
  end
end

return conflicts
