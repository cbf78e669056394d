#include "datagen/pgbench_random.h"

#include "timing/random.h"

#include <math.h>

enum { PERMUTE_ROUNDS = 6 };

static uint64_t rotate(uint64_t value, int bits) { return value << bits | value >> (64 - bits); }

bb_pgbench_random bb_pgbench_seed(uint64_t seed) {
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    return (bb_pgbench_random){{bb_mix(seed + golden), bb_mix(seed + 2 * golden)}};
}

uint64_t bb_pgbench_next(bb_pgbench_random *random) {
    uint64_t first = random->state[0], both = first ^ random->state[1];
    *random = (bb_pgbench_random){{rotate(first, 24) ^ both ^ both << 16, rotate(both, 37)}};
    return rotate(first * 5, 7) * 9;
}

static double fraction(bb_pgbench_random *random) { return (double)(bb_pgbench_next(random) >> 12) * 0x1p-52; }

uint64_t bb_pgbench_uniform(bb_pgbench_random *random, uint64_t size) {
    if (size < 2) return 0;
    for (int spare_bits = __builtin_clzll(size - 1);;) {
        uint64_t drawn = bb_pgbench_next(random) >> spare_bits;
        if (drawn < size) return drawn;
    }
}

uint64_t bb_pgbench_exponential(bb_pgbench_random *random, uint64_t size, double steepness) {
    double tail = exp(-steepness), share = -log(tail + (1 - tail) * (1 - fraction(random))) / steepness;
    return share > 0 ? (uint64_t)((double)size * share) : 0;
}

/* Box and Muller's method. */
uint64_t bb_pgbench_gaussian(bb_pgbench_random *random, uint64_t size, double sigmas) {
    for (;;) {
        double radius = sqrt(-2 * log(1 - fraction(random)));
        double normal = radius * sin(2 * M_PI * (1 - fraction(random)));
        if (normal >= -sigmas && normal < sigmas) return (uint64_t)((double)size * ((normal + sigmas) / (sigmas * 2)));
    }
}

/* Devroye's rejection method. */
uint64_t bb_pgbench_zipfian(bb_pgbench_random *random, uint64_t size, double exponent) {
    if (size < 2) return 0;
    for (double power = exponent - 1, bound = pow(2, power);;) {
        double rank = floor(pow(fraction(random), -1 / power)), ratio = pow(1 + 1 / rank, power);
        if (fraction(random) * rank * (ratio - 1) / (bound - 1) <= ratio / bound && rank <= (double)size)
            return (uint64_t)rank - 1;
    }
}

/* Shuffles the values that fit in `bits`, and leaves the others. */
static uint64_t shuffle_low_values(bb_pgbench_random *random, uint64_t value, int bits) {
    uint64_t mask = (UINT64_C(1) << bits) - 1, odd = bb_pgbench_next(random) | 1, flips = bb_pgbench_next(random);
    if (value > mask) return value;
    value = (value * odd ^ flips) & mask;
    return (value << 1 & mask) | value >> (bits - 1);
}

uint64_t bb_pgbench_permute(uint64_t value, uint64_t size, uint64_t seed) {
    if (size < 2) return 0;
    bb_pgbench_random random = bb_pgbench_seed(seed);
    int bits = 63 - __builtin_clzll(size);
    value %= size;
    for (int round = 0; round < PERMUTE_ROUNDS; round++) {
        uint64_t from_top = size - 1 - shuffle_low_values(&random, value, bits);
        value = size - 1 - shuffle_low_values(&random, from_top, bits);
        value = (value + bb_pgbench_uniform(&random, size)) % size;
    }
    return value;
}

static uint64_t fold(uint64_t value) { return value ^ value >> 47; }

uint64_t bb_pgbench_murmur2(uint64_t value, uint64_t seed) {
    const uint64_t factor = UINT64_C(0xc6a4a7935bd1e995);
    uint64_t hash = (seed ^ sizeof value * factor ^ fold(value * factor) * factor) * factor;
    return fold(fold(hash) * factor);
}

uint64_t bb_pgbench_fnv1a(uint64_t value, uint64_t seed) {
    uint64_t hash = seed ^ UINT64_C(0xcbf29ce484222325);
    for (int shift = 0; shift < 64; shift += 8) hash = (hash ^ (value >> shift & 0xff)) * UINT64_C(0x100000001b3);
    return hash;
}
