/* Durations from 1 ns to centuries, in buckets at most 1/128 as wide as their values. One thread records; others may
 * read at the same time. Start from zeroed memory. */
#ifndef BB_HISTOGRAM_H
#define BB_HISTOGRAM_H

#include <lua.h>
#include <stdatomic.h>
#include <stdint.h>

enum { BB_BUCKET_BITS = 7, BB_BUCKETS = (64 - BB_BUCKET_BITS) << BB_BUCKET_BITS };

typedef struct {
    _Atomic int64_t count, min_ns, max_ns;
    double sum_ns;
    _Atomic int64_t buckets[BB_BUCKETS];
} bb_histogram;

/* With a single writer these need no lock, and compile to plain moves. */
static inline int64_t bb_peek(const _Atomic int64_t *counter) {
    return atomic_load_explicit((_Atomic int64_t *)counter, memory_order_relaxed);
}
static inline void bb_poke(_Atomic int64_t *counter, int64_t value) {
    atomic_store_explicit(counter, value, memory_order_relaxed);
}
static inline void bb_bump(_Atomic int64_t *counter, int64_t amount) { bb_poke(counter, bb_peek(counter) + amount); }

static inline int bb_bucket_of(int64_t ns) {
    int shift = 63 - __builtin_clzll((uint64_t)ns | 1 << BB_BUCKET_BITS) - BB_BUCKET_BITS;
    return (shift << BB_BUCKET_BITS) + (int)(ns >> shift);
}

/* Widens the range to hold these, and counts `count` more values. */
static inline void bb_histogram_cover(bb_histogram *histogram, int64_t min_ns, int64_t max_ns, int64_t count) {
    int64_t before = bb_peek(&histogram->count);
    if (min_ns < bb_peek(&histogram->min_ns) || !before) bb_poke(&histogram->min_ns, min_ns);
    if (max_ns > bb_peek(&histogram->max_ns)) bb_poke(&histogram->max_ns, max_ns);
    bb_poke(&histogram->count, before + count);
}

static inline void bb_histogram_record(bb_histogram *histogram, int64_t ns) {
    bb_histogram_cover(histogram, ns, ns, 1);
    bb_bump(&histogram->buckets[bb_bucket_of(ns)], 1);
    histogram->sum_ns += (double)ns;
}

int64_t bb_bucket_middle(int bucket);

/* Neither may be recording. */
void bb_histogram_merge(bb_histogram *into, const bb_histogram *from);

/* Makes it as it was at the start. */
void bb_histogram_clear(bb_histogram *histogram);

/* Pushes a benchbox.histogram with what `source` holds, and clears that. */
void bb_push_histogram(lua_State *L, bb_histogram *source);

#endif
