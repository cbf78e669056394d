/* Timings that look more like a cache or a fixed overhead than like work. An override file can accept each rule. */
#ifndef BB_PLAUSIBILITY_H
#define BB_PLAUSIBILITY_H

#include "codec/json.h"

#define BB_TIMING_RULES "timing-plateau small-scale-floor scale-invariant"

/* The little that the rules need of a bundle. Its "doubts" maps the rules that it breaks by itself to their reasons. */
json_t *bb_timing_profile(json_t *bundle);

/* Adds the doubts that show only across an array of profiles. */
void bb_compare_scales(json_t *profiles);

#endif
