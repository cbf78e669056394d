/* When the requests of a rate fall due: evenly or at random, at a steady rate or along a ramp. */
#ifndef BB_SCHEDULE_H
#define BB_SCHEDULE_H

#include "timing/random.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

/* A request's position is the number that the rate calls for before it. Times count from the window's start. */
typedef struct {
    double from_per_s, to_per_s; /* Both 0 without a rate. They differ only with a duration. */
    int64_t duration_ns, limit;  /* Either may be 0, for none. */
    double phase;                /* The position of the first even arrival, from 0 to 1. Only with a duration. */
    bool poisson;
    uint64_t seed;
    _Atomic int64_t taken;
    pthread_mutex_t lock; /* Over `taken` and `position`, for random arrivals. */
    double position;      /* Of the last one taken. */
} bb_schedule;

static inline bool bb_schedule_is_paced(const bb_schedule *schedule) {
    return schedule->from_per_s > 0 || schedule->to_per_s > 0;
}

/* Gives when the next request is due, or -1 if there are no more. The backlog is a counter, so it costs no memory. */
int64_t bb_schedule_take(bb_schedule *schedule);

/* Once no more are taken: how long it was meant to last, or 0; and how many were due by `until_ns`. */
int64_t bb_schedule_length_ns(const bb_schedule *schedule);
int64_t bb_schedule_due(const bb_schedule *schedule, int64_t until_ns);

#endif
