/* One measured window of a load test: its schedule and its tallies, shared by the threads that drive it. */
#ifndef BB_WINDOW_H
#define BB_WINDOW_H

#include "load/queue.h"
#include "load/request_log.h"
#include "load/schedule.h"
#include "sched/fiber.h"

typedef struct {
    _Atomic int64_t failed, rows, retries;
    bb_histogram latency, service; /* `service` only where requests wait for their turn. */
    bb_histogram unanswered;       /* Waits that ended in a timeout or a lost connection. */
} bb_tally;

/* One thread's share. */
typedef struct {
    bb_tally *tallies; /* By query. */
    int64_t last_sent_ns, last_end_ns;
    bb_request_log log;
    bb_histogram lateness;
} bb_lane;

typedef struct {
    int query_count, lane_count;
    bool has_waits; /* Its requests may have to wait for a connection. */
    bool is_logged, is_deferred;
} bb_window_plan;

typedef struct bb_window {
    bb_window_plan plan;
    int64_t id, start_ns, end_ns;
    bb_lane *lanes;
    atomic_bool aborted;
    bb_schedule schedule;
    bb_queue *queue;   /* If it is deferred. */
    bb_tally *sampled; /* By query: what bb_window_sample has given so far. */
    bb_tally sum;      /* Room for the coordinator to add lanes up in. Empty between uses. */
    int holders;
    struct bb_window *next;
} bb_window;

/* Gives NULL, with errno, on failure. Set the schedule and the times before anything is driven. */
bb_window *bb_window_create(bb_window_plan plan);
bb_window *bb_window_hold(int64_t id);
void bb_window_release(bb_window *window);

static inline bool bb_window_stopped(bb_window *window) {
    return bb_stop_requested() || atomic_load_explicit(&window->aborted, memory_order_relaxed);
}

/* Takes the next request of a rate and waits until it is due. Gives how long it is overdue, or -1 when there
 * are no more. */
int64_t bb_window_await_turn(bb_window *window, bb_lane *lane, int64_t *now_ns);

/* Records a wait, up to now, for a request that will not be sent. */
void bb_lane_note_cut_short(bb_lane *lane, int query, int connection, int64_t waited_ns);

/* Whether bb_window_sample has anything to give. */
bool bb_window_has_news(const bb_window *window, int query);

/* Fills two empty histograms with what a query has had since the last call, and gives its failures since then. */
int64_t bb_window_sample(bb_window *window, int query, bb_histogram *latency, bb_histogram *unanswered);

#endif
