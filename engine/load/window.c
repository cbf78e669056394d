#include "load/window.h"

#include <stdlib.h>

/* A request that falls due just before the end may wait this long for a connection before it counts as unsent. */
#define CLOSING_GRACE_NS (50 * BB_MILLISECOND)

enum { LOGGED_IN_ALL = 1 << 19, LEAST_LOGGED = 1 << 12 };

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static bb_window *registry;

static void destroy(bb_window *window) {
    for (int i = 0; window->lanes && i < window->plan.lane_count; i++) {
        free(window->lanes[i].tallies);
        free(window->lanes[i].log.entries);
    }
    bb_queue_destroy(window->queue);
    free(window->lanes);
    free(window->sampled);
    free(window);
}

bb_window *bb_window_create(bb_window_plan plan) {
    static int64_t last_id;
    bb_window *window = calloc(1, sizeof *window);
    if (!window) return NULL;
    window->plan = plan;
    window->lanes = calloc((size_t)plan.lane_count, sizeof *window->lanes);
    window->sampled = calloc((size_t)plan.query_count, sizeof(bb_tally));
    bool ok = window->lanes && window->sampled;
    for (int i = 0; ok && i < plan.lane_count; i++) {
        bb_lane *lane = &window->lanes[i];
        lane->tallies = calloc((size_t)plan.query_count, sizeof(bb_tally));
        lane->log.room = LEAST_LOGGED + LOGGED_IN_ALL / plan.lane_count;
        lane->log.entries = plan.is_logged ? calloc((size_t)lane->log.room, sizeof(bb_logged)) : NULL;
        ok = lane->tallies && (lane->log.entries || !plan.is_logged);
    }
    window->queue = ok && plan.is_deferred ? bb_queue_create() : NULL;
    if (!ok || (plan.is_deferred && !window->queue)) return destroy(window), NULL;
    pthread_mutex_init(&window->schedule.lock, NULL);
    window->holders = 1;
    pthread_mutex_lock(&registry_lock);
    window->id = ++last_id;
    window->next = registry;
    registry = window;
    pthread_mutex_unlock(&registry_lock);
    return window;
}

bb_window *bb_window_hold(int64_t id) {
    pthread_mutex_lock(&registry_lock);
    bb_window *window = registry;
    while (window && window->id != id) window = window->next;
    if (window) window->holders++;
    pthread_mutex_unlock(&registry_lock);
    return window;
}

void bb_window_release(bb_window *window) {
    pthread_mutex_lock(&registry_lock);
    bool last = --window->holders == 0;
    bb_window **link = &registry;
    while (*link != window) link = &(*link)->next;
    if (last) *link = window->next;
    pthread_mutex_unlock(&registry_lock);
    if (last) destroy(window);
}

int64_t bb_window_await_turn(bb_window *window, bb_lane *lane, int64_t *now_ns) {
    int64_t free_ns = *now_ns;
    if (free_ns - CLOSING_GRACE_NS >= window->end_ns) return -1;
    int64_t due_ns = bb_schedule_take(&window->schedule);
    if (due_ns < 0) return -1;
    due_ns += window->start_ns;
    while ((*now_ns = bb_clock_ns()) < due_ns) {
        /* In short naps, as an abort wakes nobody. */
        bb_sleep_until(due_ns - *now_ns > BB_SECOND ? *now_ns + BB_SECOND : due_ns);
        if (bb_window_stopped(window)) return -1;
    }
    /* Waiting for a free connection is the server's doing; only the rest is the client's. */
    bb_histogram_record(&lane->lateness, *now_ns - (free_ns > due_ns ? free_ns : due_ns));
    lane->last_sent_ns = *now_ns;
    return *now_ns - due_ns;
}

void bb_lane_note_cut_short(bb_lane *lane, int query, int connection, int64_t waited_ns) {
    bb_histogram_record(&lane->tallies[query].unanswered, waited_ns);
    if (lane->log.entries)
        bb_log_request(&lane->log, (bb_logged){bb_clock_ns() - waited_ns, waited_ns, query, connection, BB_CUT_SHORT});
}

bool bb_window_has_news(const bb_window *window, int query) {
    int64_t count = 0;
    for (int i = 0; i < window->plan.lane_count; i++) {
        const bb_tally *tally = &window->lanes[i].tallies[query];
        count += bb_peek(&tally->latency.count) + bb_peek(&tally->unanswered.count) + bb_peek(&tally->failed);
    }
    const bb_tally *seen = &window->sampled[query];
    return count != bb_peek(&seen->latency.count) + bb_peek(&seen->unanswered.count) + bb_peek(&seen->failed);
}

static bb_histogram *histogram_of(bb_tally *tally, bool answered) {
    return answered ? &tally->latency : &tally->unanswered;
}

/* Goes by the buckets alone, as the other threads are recording. */
static void sample_histogram(bb_window *window, int query, bool answered, bb_histogram *recent) {
    int lowest = BB_BUCKETS, highest = 0;
    for (int i = 0; i < window->plan.lane_count; i++) {
        const bb_histogram *own = histogram_of(&window->lanes[i].tallies[query], answered);
        if (!bb_peek(&own->count)) continue;
        int first = bb_bucket_of(bb_peek(&own->min_ns)), last = bb_bucket_of(bb_peek(&own->max_ns));
        lowest = first < lowest ? first : lowest;
        highest = last > highest ? last : highest;
        for (int bucket = first; bucket <= last; bucket++)
            bb_bump(&recent->buckets[bucket], bb_peek(&own->buckets[bucket]));
    }
    bb_histogram *seen = histogram_of(&window->sampled[query], answered);
    for (int bucket = lowest; bucket <= highest; bucket++) {
        int64_t count = bb_peek(&recent->buckets[bucket]) - bb_peek(&seen->buckets[bucket]);
        bb_poke(&recent->buckets[bucket], count);
        if (!count) continue;
        int64_t middle_ns = bb_bucket_middle(bucket);
        bb_bump(&seen->buckets[bucket], count);
        bb_histogram_cover(seen, middle_ns, middle_ns, count);
        bb_histogram_cover(recent, middle_ns, middle_ns, count);
        seen->sum_ns += (double)middle_ns * (double)count;
        recent->sum_ns += (double)middle_ns * (double)count;
    }
}

int64_t bb_window_sample(bb_window *window, int query, bb_histogram *latency, bb_histogram *unanswered) {
    sample_histogram(window, query, true, latency);
    sample_histogram(window, query, false, unanswered);
    int64_t failed = 0, rows = 0, retries = 0;
    for (int i = 0; i < window->plan.lane_count; i++) {
        const bb_tally *tally = &window->lanes[i].tallies[query];
        failed += bb_peek(&tally->failed);
        rows += bb_peek(&tally->rows);
        retries += bb_peek(&tally->retries);
    }
    bb_tally *seen = &window->sampled[query];
    int64_t fresh = failed - bb_peek(&seen->failed);
    bb_poke(&seen->failed, failed);
    bb_poke(&seen->rows, rows);
    bb_poke(&seen->retries, retries);
    return fresh;
}
