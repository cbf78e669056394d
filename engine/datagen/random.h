/* TPC-H's random numbers: each column has a Lehmer generator, which can jump to any row. */
#ifndef BB_DATAGEN_RANDOM_H
#define BB_DATAGEN_RANDOM_H

#include <stdint.h>

/* For the inner loops: their cursors stay in registers, and their sizes constant, only if nothing is called. */
#define BB_INLINE static inline __attribute__((always_inline))

#define BB_LEHMER_MODULUS 2147483647U
#define BB_LEHMER_MULTIPLIER 16807U

/* Always from 1 to the modulus less one. */
typedef uint32_t bb_lehmer;

static inline bb_lehmer bb_lehmer_times(bb_lehmer state, bb_lehmer factor) {
    uint64_t product = (uint64_t)state * factor;
    uint32_t folded = (uint32_t)(product & BB_LEHMER_MODULUS) + (uint32_t)(product >> 31);
    return (folded & BB_LEHMER_MODULUS) + (folded >> 31);
}

/* The state after `draws` more draws. From state 1, that is the factor that makes the same jump. */
static inline bb_lehmer bb_lehmer_skip(bb_lehmer state, int64_t draws) {
    for (bb_lehmer factor = BB_LEHMER_MULTIPLIER; draws > 0; draws /= 2, factor = bb_lehmer_times(factor, factor))
        if (draws % 2) state = bb_lehmer_times(state, factor);
    return state;
}

static inline bb_lehmer bb_lehmer_next(bb_lehmer *state) {
    return *state = bb_lehmer_times(*state, BB_LEHMER_MULTIPLIER);
}

/* A draw from 0 to count - 1, as TPC-H defines it: the rounding of doubles is part of the data. */
static inline int64_t bb_draw_large(bb_lehmer *state, int64_t count) {
    return (int64_t)((double)bb_lehmer_next(state) / BB_LEHMER_MODULUS * (double)count);
}

/* Below 2^21 choices, one multiplication gives the same. The modulus is prime, so state * count / modulus is at
 * least 2^-31 from a whole number; the doubles err by less than that, and so does taking 2^64 / modulus as 2^33 + 4. */
static inline uint64_t bb_lehmer_scale(uint32_t count) { return count * ((UINT64_C(1) << 33) + 4); }
static inline uint32_t bb_lehmer_choose(bb_lehmer state, uint64_t scale) {
    return (uint32_t)(((unsigned __int128)state * scale) >> 64);
}

/* A draw from low to high, which are less than 2^21 apart. */
static inline int bb_draw(bb_lehmer *state, int low, int high) {
    return low + (int)bb_lehmer_choose(bb_lehmer_next(state), bb_lehmer_scale((uint32_t)(high - low + 1)));
}

#endif
