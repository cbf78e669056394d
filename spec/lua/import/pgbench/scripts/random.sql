\set uniform random(-1000000, 1000000)
\set single random(7, 7)
\set wide random(-4611686018427387904, 4611686018427387902)
\set exponential random_exponential(1, 1000000, 4.5)
\set gaussian random_gaussian(-500000, 500000, 2)
\set zipfian random_zipfian(1, 1000000, 1.07)
\set murmur hash(:wide) # hash_murmur2(:uniform, 5432)
\set fnv hash_fnv1a(:wide) # hash_fnv1a(-1, :uniform)
\set small permute(:uniform, random(1, 9))
\set large permute(:zipfian, 1000003, :wide) + permute(:wide, 9223372036854775807) / 2
SELECT :client_id::int, :uniform::int, :single::int, :wide::int8, :exponential::int, :gaussian::int, :zipfian::int,
  :murmur::int8, :fnv::int8, :small::int, :large::int8, :default_seed::int8, :random_seed::int8, :scale::int;
