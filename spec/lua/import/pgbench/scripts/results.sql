\set n random(1, 1000)
SELECT :n::int + 1 AS next, 0.1::float8 + 0.2 AS sum, 1.50 AS exact, true AS yes, NULL AS nothing, 'a b' AS "wörds" \gset
SELECT 1e15::float8 AS large;
\gset row_
SELECT n AS last FROM generate_series(1, 3) AS n \aset
SELECT 9 AS last WHERE false \aset
\set twice :next * 2 + :exact + :last
\set total :total + :n
\if :yes AND :flag
SELECT :twice::float8, :sum::float8, :row_large::float8, :exact::numeric, :total::int;
\endif
\setshell shelled expr :n + 1
\shell test :shelled -eq :next -a ::colon = ::colon
\sleep 100 us
\sleep 1ms
\sleep :last us
SELECT :shelled::int
