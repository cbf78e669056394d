/* The random values, hashes and permutations of pgbench 15 and later, bit for bit, so that a seed means the same here.
 * Its generator is xoroshiro128**. */
#ifndef BB_PGBENCH_RANDOM_H
#define BB_PGBENCH_RANDOM_H

#include <stdint.h>

typedef struct {
    uint64_t state[2];
} bb_pgbench_random;

bb_pgbench_random bb_pgbench_seed(uint64_t seed);
uint64_t bb_pgbench_next(bb_pgbench_random *random);

/* Each gives a value from 0 up to, but without, `size`. */
uint64_t bb_pgbench_uniform(bb_pgbench_random *random, uint64_t size);
uint64_t bb_pgbench_exponential(bb_pgbench_random *random, uint64_t size, double steepness);
uint64_t bb_pgbench_gaussian(bb_pgbench_random *random, uint64_t size, double sigmas);
uint64_t bb_pgbench_zipfian(bb_pgbench_random *random, uint64_t size, double exponent);
uint64_t bb_pgbench_permute(uint64_t value, uint64_t size, uint64_t seed);

uint64_t bb_pgbench_murmur2(uint64_t value, uint64_t seed);
uint64_t bb_pgbench_fnv1a(uint64_t value, uint64_t seed);

#endif
