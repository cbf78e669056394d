---Runs the same command with pgbench and with benchbox, and compares what the server logged.
local postgres = require("spec.support.postgres")
local shell = require("spec.support.shell")

local SCRIPTS <const> = shell.root .. "/spec/lua/import/pgbench/scripts/"

describe("benchbox pgbench beside pgbench #postgres", function()
  local db, dir

  lazy_setup(function()
    db, dir = postgres.database(), shell.folder()
    assert.equal(0, dir:sh("pgbench -iq -s 2 " .. db.url).status)
    db:log_statements()
  end)

  lazy_teardown(function()
    db:close()
    getmetatable(dir).__close(dir)
  end)

  ---Gives each client's entries as one text, with their protocol and values, in sorted order.
  local function logged(command)
    local before, result = #db:log(), dir:sh(command)
    assert.equal(0, result.status, result.stderr)
    local by_pid, first_pid, clients = {}, nil, {}
    for index, entry in ipairs(db:log()) do
      first_pid = first_pid or index > before and entry.pid or nil
      -- The first connection is for set-up. Each tool has its own names for prepared statements.
      if index > before and entry.pid ~= first_pid then
        local message = entry.message:gsub("^execute [%w_]+:", "execute NAME:")
        by_pid[entry.pid] = (by_pid[entry.pid] or "") .. message .. "\n"
      end
    end
    for _, text in pairs(by_pid) do
      clients[#clients + 1] = text
    end
    table.sort(clients)
    return clients
  end

  local function compare(arguments, least_lines)
    -- A built-in script of weight 0 makes pgbench use its first connection too. Without the set-up phase, none of
    -- our measuring connections is asked about the server.
    local common = ("-n -b select@0 --random-seed=5432 %s %s"):format(arguments:gsub("%-f ", "-f " .. SCRIPTS), db.url)
    local theirs = logged("pgbench " .. common)
    assert.is_true(select(2, table.concat(theirs):gsub("\n", "")) >= least_lines)
    assert.same(theirs, logged(('"$BENCHBOX" pgbench %s -- --phases run --no-link-probe --monitor off'):format(common)))
  end

  for _, case in ipairs({
    { "-f arithmetic.sql -t 1", 2 },
    { "-f logic.sql -t 40", 80 },
    { "-f text.sql -t 2", 20 },
    { "-f random.sql -t 200 -c 3 -j 2", 600 },
    { "-f random.sql -t 5 -M extended -D default_seed=7 -D scale=9 -D client_id=3", 10 },
    { "-f results.sql -t 3 -D total=0 -D flag=on", 18 },
    { "-f results.sql -t 3 -D total=0 -D flag=y -M prepared", 18 },
    { "-f pipeline.sql -t 10 -M extended", 40 },
    { "-f pipeline.sql -t 10 -M prepared", 40 },
    { "-b tpcb-like -t 10", 70 },
    { "-N -t 10 -M prepared", 50 },
    { "-S -t 4 -C -M extended", 8 },
    { "-b select@5 -b simple@2 -f random.sql@3 -t 30 -c 2 -j 2", 60 },
  }) do
    it("sends the same for " .. case[1], function() compare(case[1], case[2]) end)
  end

  it("sends the same when it retries #slow", function()
    db:psql([[
      CREATE SEQUENCE tries;
      CREATE FUNCTION clash(int) RETURNS void LANGUAGE plpgsql AS
        'BEGIN IF nextval(''tries'') % 4 <> 0 THEN RAISE serialization_failure; END IF; END']])
    dir:write("clash.sql", "\\set n random(1, 99999)\nBEGIN;\nSELECT clash(:n);\nEND;\n")
    compare("--file clash.sql -t 8", 24)
    compare("--file clash.sql -t 8 --max-tries=3", 48)
  end)

  for _, flags in ipairs({
    "",
    "-I dtGpv -F 80 --foreign-keys --unlogged-tables --tablespace pg_default --index-tablespace pg_default",
    "-s 2 -n --partitions 3",
    "-I dtp --partitions 2 --partition-method hash",
  }) do
    it("makes the same tables for -i " .. flags .. " #slow", function()
      local own <close> = postgres.database()
      local function made_by(tool)
        assert.equal(0, dir:sh(("%s -i %s %s"):format(tool, flags, own.url)).status)
        local dump = dir:sh(
          ("%s %s | grep -v '^.*restrict' >dump; grep -v '^[0-9]' dump; md5sum dump"):format(postgres.pg_dump, own.url)
        )
        assert.matches("pgbench_accounts_pkey", dump.stdout)
        return dump.stdout, own:psql("SELECT count(*) FROM pg_stats WHERE tablename = 'pgbench_tellers'")
      end
      assert.same({ made_by("pgbench") }, { made_by('"$BENCHBOX" pgbench') })
    end)
  end
end)
