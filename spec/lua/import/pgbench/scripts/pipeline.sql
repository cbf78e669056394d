\set n random(1, 1000)
\startpipeline
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT :n::int, :unset::text, '{"a": 1}'::jsonb ? 'a';
\set n :n + 1
\if :n % 2
SELECT :n::int + :n::int;
\endif
END;
\endpipeline
SELECT 1;
