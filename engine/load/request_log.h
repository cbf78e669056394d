/* One thread's requests, on their way to the coordinator. When it falls behind, they are dropped and counted. */
#ifndef BB_REQUEST_LOG_H
#define BB_REQUEST_LOG_H

#include "timing/histogram.h"

enum { BB_CUT_SHORT = -1 };

typedef struct {
    int64_t due_ns, latency_ns;
    int query, connection;
    int outcome; /* 0, BB_CUT_SHORT, or the position of its error's class. */
} bb_logged;

typedef struct {
    bb_logged *entries; /* NULL if there is no log. */
    int64_t room;
    _Atomic int64_t written, read, dropped;
} bb_request_log;

static inline void bb_log_request(bb_request_log *log, bb_logged entry) {
    int64_t written = bb_peek(&log->written);
    if (written - atomic_load_explicit(&log->read, memory_order_acquire) == log->room) return bb_bump(&log->dropped, 1);
    log->entries[written % log->room] = entry;
    atomic_store_explicit(&log->written, written + 1, memory_order_release);
}

#endif
