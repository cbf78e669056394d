/* DuckDB runs a statement on the calling thread, so one other thread interrupts those whose limits have run out. */
#ifndef BB_DUCKDB_WATCH_H
#define BB_DUCKDB_WATCH_H

#include "connection/duckdb/library.h"

typedef struct bb_duckdb_watch {
    const bb_duckdb *duck;
    const char *path;
    duck_connection connection; /* Set before the first `begin`. */

    bool running;
    bb_limits limits;
    _Atomic bb_wake gave_up; /* Not BB_READY once the statement has been interrupted. */
    struct bb_duckdb_watch *next;
} bb_duckdb_watch;

/* Refuses a path that another library has open: file locks do not keep apart two users in one process. */
bool bb_duckdb_watch_add(bb_duckdb_watch *watch, bb_error *error);
void bb_duckdb_watch_remove(bb_duckdb_watch *watch);

/* Between these, the calling fiber's limits hold for the connection. Neither makes a system call. */
void bb_duckdb_watch_begin(bb_duckdb_watch *watch);
void bb_duckdb_watch_end(bb_duckdb_watch *watch);

#endif
