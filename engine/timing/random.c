#include "timing/random.h"

#include <math.h>
#include <string.h>

#define GOLDEN_GAMMA UINT64_C(0x9e3779b97f4a7c15)

uint64_t bb_hash_bytes(uint64_t hash, const char *bytes, uint64_t length) {
    hash = bb_mix(hash + GOLDEN_GAMMA + length);
    for (uint64_t at = 0; at < length; at += 8) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, length - at < 8 ? length - at : 8);
        hash = bb_mix(hash ^ word) + GOLDEN_GAMMA;
    }
    return hash;
}

void bb_random_seed(bb_random *random, uint64_t seed) {
    for (int i = 0; i < 4; i++) random->state[i] = bb_mix(seed += GOLDEN_GAMMA);
}

static uint64_t rotate(uint64_t value, int bits) { return value << bits | value >> (64 - bits); }

static uint64_t next(bb_random *random) {
    uint64_t *s = random->state, result = rotate(s[1] * 5, 7) * 9, shifted = s[1] << 17;
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= shifted;
    s[3] = rotate(s[3], 45);
    return result;
}

double bb_random_float(bb_random *random) { return (double)(next(random) >> 11) * 0x1p-53; }

uint64_t bb_random_uniform(bb_random *random, uint64_t top) {
    if (top == 0) return 0;
    uint64_t value;
    do value = next(random) >> __builtin_clzll(top);
    while (value > top);
    return value;
}

/* The integral of x ^ -exponent from 1, and its inverse, in forms that stay exact near an exponent of 1. */
static double area_to(double x, double exponent) {
    double rest = 1 - exponent;
    return fabs(rest) < 1e-9 ? log(x) : expm1(rest * log(x)) / rest;
}

static double point_with_area(double area, double exponent) {
    double rest = 1 - exponent;
    return fabs(rest) < 1e-9 ? exp(area) : exp(log1p(fmax(area * rest, -1)) / rest);
}

/* Hörmann and Derflinger's rejection-inversion: exact, with no table, for any range and exponent. */
uint64_t bb_random_zipfian(bb_random *random, uint64_t top, double exponent) {
    double count = (double)top + 1, low = area_to(1.5, exponent) - 1, high = area_to(count + 0.5, exponent);
    for (;;) {
        double area = low + bb_random_float(random) * (high - low);
        double rank = fmin(fmax(round(point_with_area(area, exponent)), 1), count);
        if (area >= area_to(rank + 0.5, exponent) - pow(rank, -exponent))
            return rank >= count ? top : (uint64_t)rank - 1;
    }
}

uint64_t bb_random_gaussian(bb_random *random, uint64_t top, double sigmas) {
    for (;;) {
        double radius = sqrt(-2 * log(1 - bb_random_float(random)));
        double normal = radius * cos(2 * M_PI * bb_random_float(random));
        double position = (normal / sigmas + 1) / 2 * ((double)top + 1);
        if (position >= 0 && position < (double)top + 1) return (uint64_t)position;
    }
}

double bb_random_exponential(bb_random *random, double mean) { return mean * -log1p(-bb_random_float(random)); }

/* A Feistel network shuffles the next power of four; applied again to what falls outside, it shuffles the range. */
uint64_t bb_permute(uint64_t key, uint64_t index, uint64_t top) {
    enum { ROUNDS = 8 };
    int half_bits = (65 - __builtin_clzll(top | 15)) / 2;
    uint64_t mask = (UINT64_C(1) << half_bits) - 1;
    key = bb_mix(key ^ bb_mix(top));
    do {
        uint64_t left = index >> half_bits, right = index & mask;
        for (uint64_t round = 1; round <= ROUNDS; round++) {
            uint64_t mixed = left ^ (bb_mix((key + round * GOLDEN_GAMMA) ^ right) & mask);
            left = right;
            right = mixed;
        }
        index = left << half_bits | right;
    } while (index > top);
    return index;
}
