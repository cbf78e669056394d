#include "timing/histogram.h"

int64_t bb_bucket_middle(int bucket) {
    int shift = (bucket >> BB_BUCKET_BITS) - 1;
    if (shift <= 0) return bucket;
    return ((int64_t)(bucket - (shift << BB_BUCKET_BITS)) << shift) + (INT64_C(1) << (shift - 1));
}

void bb_histogram_merge(bb_histogram *into, const bb_histogram *from) {
    int64_t count = bb_peek(&from->count), min_ns = bb_peek(&from->min_ns), max_ns = bb_peek(&from->max_ns);
    if (!count) return;
    for (int bucket = bb_bucket_of(min_ns); bucket <= bb_bucket_of(max_ns); bucket++)
        bb_bump(&into->buckets[bucket], bb_peek(&from->buckets[bucket]));
    bb_histogram_cover(into, min_ns, max_ns, count);
    into->sum_ns += from->sum_ns;
}

void bb_histogram_clear(bb_histogram *histogram) {
    int last = bb_bucket_of(bb_peek(&histogram->max_ns));
    for (int bucket = bb_bucket_of(bb_peek(&histogram->min_ns)); bucket <= last; bucket++)
        bb_poke(&histogram->buckets[bucket], 0);
    bb_poke(&histogram->count, 0);
    bb_poke(&histogram->min_ns, 0);
    bb_poke(&histogram->max_ns, 0);
    histogram->sum_ns = 0;
}
