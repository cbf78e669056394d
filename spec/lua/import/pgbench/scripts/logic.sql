\set a 1 < 2 AND 2 <= 2 and 3 > 2 AND 3 >= 3.0 AND 1 = 1.0 AND 1 <> 2 AND 1 != 3
\set b NOT true OR NOT 1 = 1
\set c false AND 1 / 0 = 1
\set d true OR :never_set
\set e NULL OR true
\set f true AND null
\set g (NULL + 1) IS NULL AND 1 IS NOT NULL AND null ISNULL AND 0 NOTNULL
\set h (1 = 1) IS TRUE AND 1 IS NOT TRUE AND NULL IS NOT FALSE AND 1 < 2 IS TRUE
\set i CASE WHEN 0 THEN 1 / 0 WHEN NULL THEN 2 WHEN 0.5 THEN 3 ELSE 4 END
\set j case when false then 1 end
\set k greatest(1, null)
\set l random(1, 100) > random(1, 100)
\set m NOT NULL
SELECT :a, :b, :c, :d, :e, :f, :g, :h, :i, :j, :k, :l, :m;
\set r random(0, 5)
\if :r = 0
  SELECT 'none';
\elif :r < 3
  \if :r % 2
    SELECT 'one';
  \else
    SELECT 'two';
  \endif
\elif random(0, 1)
  SELECT 'heads';
\ELSE
  SELECT 'tails';
\endif
