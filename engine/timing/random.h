/* Seeded random numbers (xoshiro256**). The sequences are part of a scenario's meaning, so they never change. */
#ifndef BB_RANDOM_H
#define BB_RANDOM_H

#include <stdint.h>

#define BB_RANDOM "benchbox.random"

typedef struct {
    const void *tag; /* For the binding. */
    uint64_t state[4];
    uint64_t distinction; /* Sets apart the UUIDs of generators that draw the same values. */
} bb_random;

/* SplitMix64's finalizer: every bit of the input reaches every bit of the result. */
static inline uint64_t bb_mix(uint64_t value) {
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

uint64_t bb_hash_bytes(uint64_t hash, const char *bytes, uint64_t length);

void bb_random_seed(bb_random *random, uint64_t seed);

/* From 0 up to, but without, 1. */
double bb_random_float(bb_random *random);

/* Each gives a value from 0 to `top`. */
uint64_t bb_random_uniform(bb_random *random, uint64_t top);
/* 0 is the most frequent: the chance of k is in proportion to (k + 1) ^ -exponent. */
uint64_t bb_random_zipfian(bb_random *random, uint64_t top, double exponent);
/* A bell centred on the range and cut off at its ends, which lie `sigmas` standard deviations from the centre. */
uint64_t bb_random_gaussian(bb_random *random, uint64_t top, double sigmas);

double bb_random_exponential(bb_random *random, double mean);

/* Where `index` goes in the shuffle of 0 to `top` that `key` chooses. */
uint64_t bb_permute(uint64_t key, uint64_t index, uint64_t top);

/* One of 256 English words. */
const char *bb_random_word(bb_random *random);

#endif
