-- A comment with a ; and a \set in it.
\set n 5
SELECT repeat('wide ', 900) AS wide \gset
SELECT :n, ':wide:wide';
SELECT 'it''s; :n \set', E'a\'; \\', "; \x", $$ ; \if $$, $q$ $$; $q$, '{"a": 1}'::jsonb ? 'a' -- :n ;
  FROM (SELECT 1 AS "; \x") AS t /* ; /* nested \gset */ ; */;  SELECT ':unset', (ARRAY[1, 2])[1\:2];
SELECT 1 AS one \; SELECT 2 AS two \aset
SELECT 3 AS one \; SELECT 4 AS four, 'a b' AS "wörds", NULL AS nothing, true AS yes \gset
SELECT :one, :two, :four, ':wörds', ':nothing', ':yes';
SELECT FROM generate_series(1, 1) \gset
BEGIN;
CREATE FUNCTION pg_temp.f() RETURNS int LANGUAGE sql BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2; END;
CREATE TEMP TABLE t (n int);
CREATE RULE r AS ON DELETE TO t DO (SELECT 1; SELECT 2);
ROLLBACK;
;
SELECT 'the last has no semicolon'
