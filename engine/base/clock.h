#ifndef BB_CLOCK_H
#define BB_CLOCK_H

#include <stdint.h>
#include <time.h>

#define BB_MILLISECOND INT64_C(1000000)
#define BB_SECOND INT64_C(1000000000)
#define BB_NEVER INT64_MAX

static inline int64_t bb_clock_read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * BB_SECOND + now.tv_nsec;
}

static inline int64_t bb_clock_ns(void) { return bb_clock_read_ns(CLOCK_MONOTONIC); }

#endif
