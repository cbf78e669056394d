/* Deferred requests, on their way from any thread to the connections of their group. */
#ifndef BB_QUEUE_H
#define BB_QUEUE_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct bb_deferred {
    struct bb_deferred *next;
    int query;
    int64_t queued_ns;
    size_t length;
    char values[];
} bb_deferred;

typedef struct {
    pthread_mutex_t lock;
    int ready_fd; /* Readable while there is something to take, or it is closed. */
    bb_deferred *first, *last;
    size_t bytes;
    int64_t offered, taken;
    bool closed;
} bb_queue;

bb_queue *bb_queue_create(void);
void bb_queue_destroy(bb_queue *queue);

/* One that does not fit is only counted, as offered and never taken. */
void bb_queue_put(bb_queue *queue, int query, int64_t queued_ns, const char *values, size_t length);

/* Waits for the oldest, which the caller frees. NULL once it is closed and empty, or the fiber's limits run out. */
bb_deferred *bb_queue_take(bb_queue *queue);

void bb_queue_close(bb_queue *queue);

#endif
