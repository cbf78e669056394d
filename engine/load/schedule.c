#include "load/schedule.h"

#include <math.h>

#define ROUNDING 1e-9
#define MOST_COUNTED 1e7 /* A longer backlog of random arrivals is taken to be as long as expected. */

static double slope(const bb_schedule *schedule) {
    return schedule->duration_ns ? (schedule->to_per_s - schedule->from_per_s) * 1e9 / (double)schedule->duration_ns
                                 : 0;
}

static double position_at(const bb_schedule *schedule, int64_t time_ns) {
    double seconds = (double)time_ns / 1e9;
    return (schedule->from_per_s + slope(schedule) * seconds / 2) * seconds;
}

static int64_t time_of(const bb_schedule *schedule, double position) {
    double from = schedule->from_per_s, reached = sqrt(fmax(from * from + 2 * slope(schedule) * position, 0));
    return position > 0 ? (int64_t)fmin(2e9 * position / (from + reached), 0x1p62) : 0;
}

/* Exponential, and the same for a turn whichever thread takes it. */
static double gap_before(const bb_schedule *schedule, int64_t turn) {
    uint64_t bits = bb_mix(schedule->seed + (uint64_t)turn * UINT64_C(0x9e3779b97f4a7c15));
    return -log((double)((bits >> 11) + 1) * 0x1p-53);
}

static bool is_within(const bb_schedule *schedule, int64_t turn, double position) {
    return (!schedule->limit || turn < schedule->limit) &&
           (!schedule->duration_ns || position < position_at(schedule, schedule->duration_ns) - ROUNDING);
}

int64_t bb_schedule_take(bb_schedule *schedule) {
    if (!schedule->poisson) {
        int64_t turn = atomic_fetch_add_explicit(&schedule->taken, 1, memory_order_relaxed);
        double position = (double)turn + schedule->phase;
        return is_within(schedule, turn, position) ? time_of(schedule, position) : -1;
    }
    pthread_mutex_lock(&schedule->lock);
    double position = schedule->position + gap_before(schedule, schedule->taken);
    bool within = is_within(schedule, schedule->taken, position);
    if (within) schedule->position = position, schedule->taken++;
    pthread_mutex_unlock(&schedule->lock);
    return within ? time_of(schedule, position) : -1;
}

int64_t bb_schedule_length_ns(const bb_schedule *schedule) {
    if (schedule->duration_ns || !bb_schedule_is_paced(schedule)) return schedule->duration_ns;
    double limit = (double)schedule->limit;
    return time_of(schedule, schedule->poisson && limit ? schedule->position + limit - (double)schedule->taken : limit);
}

int64_t bb_schedule_due(const bb_schedule *schedule, int64_t until_ns) {
    if (schedule->duration_ns && until_ns > schedule->duration_ns) until_ns = schedule->duration_ns;
    double end = position_at(schedule, until_ns) - ROUNDING, due = ceil(end - schedule->phase);
    if (schedule->poisson) {
        bool is_ahead = schedule->position > end; /* It was stopped while requests were waiting for their time. */
        int64_t turn = is_ahead ? 0 : schedule->taken;
        double position = is_ahead ? 0 : schedule->position;
        if (end - position < MOST_COUNTED) {
            while ((position += gap_before(schedule, turn)) < end) turn++;
            due = (double)turn;
        }
    }
    due = fmin(due, schedule->limit ? (double)schedule->limit : 0x1p62);
    return due > 0 ? (int64_t)due : 0;
}
