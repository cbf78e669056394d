local mysql = require("spec.support.mysql")
local postgres = require("spec.support.postgres")
local run = require("spec.support.run")
local shell = require("spec.support.shell")

describe("a dump by pg_dump #postgres", function()
  local SHOP = [[
    CREATE TABLE "Odd ""one" (id serial PRIMARY KEY, note text, raw bytea);
    INSERT INTO "Odd ""one" (note, raw) VALUES (E'a\r\nb;\t''é', '\x00ff'), ('\.', NULL), (E'\n-- name: x', '');
    CREATE TABLE empty (n int);
    CREATE TABLE seen (settings text);
    CREATE FUNCTION one() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RETURN 1; END $$;
    CREATE FUNCTION two() RETURNS int LANGUAGE sql BEGIN ATOMIC SELECT 1; SELECT 2; END;
    CREATE MATERIALIZED VIEW counted AS SELECT count(*) FROM "Odd ""one";
    SELECT lo_from_bytea(4242, '\x0102');]]
  local CONTENT = [[SELECT md5(string_agg(t::text, '' ORDER BY id)), nextval('"Odd ""one_id_seq"'), one() + two(),
    (TABLE counted), lo_get(4242) FROM "Odd ""one" t]]
  local NOTE_SETTINGS = [[INSERT INTO seen SELECT string_agg(name || setting, ',' ORDER BY name) FROM pg_settings
    WHERE name IN ('search_path', 'row_security', 'check_function_bodies', 'client_min_messages', 'client_encoding')]]

  local function dump(dir, db, flags) shell.succeeded(dir:sh(("%s %s %s"):format(postgres.pg_dump, db.url, flags))) end

  it("is set-up under any name, whole, and leaves no setting on any connection #slow", function()
    local dir <close> = shell.folder()
    local from <close> = postgres.database()
    from:psql(SHOP)
    dir:write("q/note.sql", NOTE_SETTINGS)
    local forms =
      { setup = "", shop = "--inserts --clean --if-exists", latin = "-E LATIN1 --use-set-session-authorization" }
    for name, flags in pairs(forms) do
      local to <close> = postgres.database()
      dump(dir, from, ("%s -f q/%s.sql"):format(flags, name))
      local load = name == "setup" and { "--connections", "2", "--requests", "8", "--warmup", "0" } or {}
      local result = shell.succeeded(run.inside(dir, "./q", { "-p", to.url, "--private", table.unpack(load) }))
      assert.equal(1, #result.bundle.phases.validation.queries)
      assert.equal(3, result.bundle.summary.data.rows_loaded)
      assert.equal(from:psql(CONTENT), to:psql(CONTENT))
      assert.equal("1", to:psql(NOTE_SETTINGS .. "; SELECT count(DISTINCT settings) FROM seen"))
      os.remove(("%s/q/%s.sql"):format(dir.path, name))
    end
  end)

  it("goes on past an owner that this server lacks, and says so", function()
    local dir <close> = shell.folder()
    local from <close> = postgres.database()
    local to <close> = postgres.database()
    local role = from.user .. "_gone"
    from:psql(("CREATE ROLE %s; CREATE TABLE t AS SELECT 7 n; ALTER TABLE t OWNER TO %s"):format(role, role))
    dump(dir, from, "-f d.sql")
    from:psql("DROP TABLE t; DROP ROLE " .. role)
    shell.succeeded(dir:sh("gzip d.sql"))
    local result = shell.succeeded(run.inside(dir, "link", { "-p", to.url, "--setup", "d.sql.gz" }))
    assert.matches("went on past 1 failed statement .* d.sql.gz:%d+: role", result.stderr)
    assert.equal("7", to:psql("TABLE t"))
  end)

  it("is refused when it is cut short, an archive, for a new database, or all there is to time #slow", function()
    local dir <close> = shell.folder()
    local from <close> = postgres.database()
    local to <close> = postgres.database()
    from:psql("CREATE TABLE t (n int PRIMARY KEY); INSERT INTO t VALUES (4711)")
    for flags, message in pairs({
      ["| sed /^4711/q"] = "d.sql:%d+: the file is cut short",
      ["| sed '/Type: CONSTRAINT/q'"] = "d.sql:%d+: the dump is cut short",
      ["-Fc"] = "pg_restore",
      ["--create --clean"] = "without %-%-create",
    }) do
      to:psql("DROP TABLE IF EXISTS t")
      dump(dir, from, flags .. " >d.sql")
      local result = run.inside(dir, "link", { "-p", to.url, "--setup", "d.sql" })
      assert.matches(message, result.stderr)
      assert.same({ 2 }, { result.status, result.bundle })
      assert.matches("%-%-setup", run.inside(dir, "d.sql", { "-p", to.url }).stderr)
    end
  end)

  it("streams #slow", function()
    local dir <close> = shell.folder()
    local from <close> = postgres.database()
    local to <close> = postgres.database()
    from:psql("CREATE TABLE t AS SELECT n, repeat('x', 10000) filler FROM generate_series(1, 10000) n")
    dump(dir, from, "-f d.sql")
    local peak_mib, result = run.peak_memory(dir, "link --setup d.sql -p " .. to.url)
    shell.succeeded(result)
    assert.equal("100000000", to:psql("SELECT sum(length(filler)) FROM t"))
    assert.is_true(peak_mib < 64 or os.getenv("BENCHBOX_SANITIZE") ~= nil, peak_mib)
  end)
end)

describe("a dump by mariadb-dump #mariadb", function()
  local SHOP = [[
    CREATE TABLE `odd one` (id INT PRIMARY KEY, note TEXT, raw BLOB) CHARSET utf8mb4;
    INSERT INTO `odd one` VALUES (1, 'a\r\nb;''é😀', X'00ff0d0a1a5c27fe'), (2, '/* -- name: x', NULL);
    CREATE TABLE seen (settings TEXT);
    CREATE VIEW counted AS SELECT count(*) n FROM `odd one`;
    DELIMITER //
    CREATE TRIGGER doubled BEFORE UPDATE ON `odd one` FOR EACH ROW BEGIN SET NEW.id = 2 * NEW.id; END//
    CREATE FUNCTION one() RETURNS INT DETERMINISTIC BEGIN RETURN 1; END//]]
  local CONTENT = [[SELECT id, hex(note), hex(raw), one(), n FROM `odd one`, counted ORDER BY id;
    SELECT count(*) FROM information_schema.triggers WHERE trigger_schema = database()]]
  local NOTE_SETTINGS = "INSERT INTO seen SELECT concat_ws(',', @@sql_mode, @@time_zone, @@unique_checks, "
    .. "@@foreign_key_checks, @@autocommit, @@character_set_client, @OLD_SQL_MODE, database())"

  it("is set-up, binary values and routines included, and leaves no setting", function()
    local dir <close> = shell.folder()
    local from <close> = mysql.database("mariadb")
    from:sql(SHOP)
    dir:write("note.sql", NOTE_SETTINGS)
    for _, flags in ipairs({ "", "--skip-comments --no-autocommit --skip-extended-insert" }) do
      local to <close> = mysql.database("mariadb")
      local command = '"$BENCHBOX_TEST_MARIADB_DUMP" --no-defaults -u root -S %s --routines %s %s >d.sql'
      shell.succeeded(dir:sh(command:format(shell.quote(from.socket), flags, from.name)))
      local arguments = { "-p", to.url, "--connections", "2", "--requests", "8", "--warmup", "0" }
      local result = shell.succeeded(run.inside(dir, "note.sql", { "--setup", "d.sql", table.unpack(arguments) }))
      assert.equal(2, result.bundle.summary.data.rows_loaded)
      assert.equal(from:sql(CONTENT), to:sql(CONTENT))
      shell.succeeded(run.inside(dir, "note.sql", { "--setup", "d.sql", "-p", to.url }))
      shell.succeeded(run.inside(dir, "note.sql", arguments))
      assert.equal("12|1", to:sql("SELECT count(*), count(DISTINCT settings) FROM seen"))
    end
  end)
end)
