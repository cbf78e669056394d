\set a 1 + 2 * 3 - -4 % 3
\set b (7 / 2) * 2 + -7 / 2 + mod(-7, 2) + 7.6 % 3
\set c 7 / 2.0 + .5e1 - 1. + 2E-2
\set d 1 << 62 >> 3 | 5 # 9 & ~2 + 1
\set e -9223372036854775808
\set f :e % -1 + (-16 >> 2) + 9 + 9223372036854775807 / -1
\set g int(2.5) + int(3.5) + int(-0.5) + abs(-3)
\set h abs(-2.5) + sqrt(2) + ln(10) + exp(1.5) + PI() + pow(2, 10) + Power(2.0, -1) + double(1) / 3
\set i greatest(1, 5, 3) + least(4, -2, 9) \
       + greatest(1, 2.5) * least(3, 2.5, 7)
\set j 1e20 * 1e20
\set k 1 / 3e9
\set l 0.0 * -1
SELECT :a, :b, :c, :d, :e, :f, :g, :h, :i, :j, :k, :l;
\set infinite 1 / 0.0
\set neither sqrt(-1)
SELECT ':infinite :neither';
