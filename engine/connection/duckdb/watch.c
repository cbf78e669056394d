#include "connection/duckdb/watch.h"

#include <string.h>

static const struct timespec TICK = {.tv_nsec = 10 * BB_MILLISECOND};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bb_duckdb_watch *watches;
static bool is_patrolling;

/* DuckDB forgets an interrupt at each step of a statement, so it is repeated at every tick. */
static void *patrol(void *unused) {
    pthread_mutex_lock(&lock);
    while (watches) {
        for (bb_duckdb_watch *watch = watches; watch; watch = watch->next) {
            bb_wake wake = watch->running ? bb_limits_check(&watch->limits) : BB_READY;
            if (wake == BB_READY) continue;
            watch->gave_up = wake;
            watch->duck->interrupt(watch->connection);
        }
        pthread_mutex_unlock(&lock);
        nanosleep(&TICK, NULL);
        pthread_mutex_lock(&lock);
    }
    is_patrolling = false;
    pthread_mutex_unlock(&lock);
    return unused;
}

static bool add(bb_duckdb_watch *watch, bb_error *error) {
    for (const bb_duckdb_watch *other = watches; other; other = other->next)
        if (other->duck != watch->duck && strcmp(other->path, watch->path) == 0)
            return bb_fail(error, "connection", "two DuckDB libraries cannot share a file; give each its own");
    if (!is_patrolling) {
        pthread_t thread;
        if (bb_thread_start(&thread, patrol, NULL) != 0) return bb_fail(error, "resource", "cannot start a thread");
        pthread_detach(thread);
        is_patrolling = true;
    }
    watch->next = watches;
    watches = watch;
    return true;
}

bool bb_duckdb_watch_add(bb_duckdb_watch *watch, bb_error *error) {
    pthread_mutex_lock(&lock);
    bool added = add(watch, error);
    pthread_mutex_unlock(&lock);
    return added;
}

void bb_duckdb_watch_remove(bb_duckdb_watch *watch) {
    pthread_mutex_lock(&lock);
    bb_duckdb_watch **link = &watches;
    while (*link && *link != watch) link = &(*link)->next;
    if (*link) *link = watch->next;
    pthread_mutex_unlock(&lock);
}

void bb_duckdb_watch_begin(bb_duckdb_watch *watch) {
    pthread_mutex_lock(&lock);
    watch->limits = *bb_current_limits();
    watch->gave_up = BB_READY;
    watch->running = true;
    pthread_mutex_unlock(&lock);
}

void bb_duckdb_watch_end(bb_duckdb_watch *watch) {
    pthread_mutex_lock(&lock);
    watch->running = false;
    pthread_mutex_unlock(&lock);
}
