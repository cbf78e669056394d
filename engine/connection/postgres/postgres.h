/* Shared by the files of the libpq driver. */
#ifndef BB_POSTGRES_H
#define BB_POSTGRES_H

#include "connection/driver.h"

#include <libpq-fe.h>

/* Gives a result's rows to the sink, after its columns if `first`. */
bool bb_postgres_deliver(const PGresult *result, bb_sink *sink, bool first);

/* Connects, or cancels the running statement, within the fiber's limits. */
PGconn *bb_postgres_connect(const char *const *names, const char *const *values, bb_error *error);
bool bb_postgres_cancel(PGconn *pg);

/* Entries of the driver table. */
bool bb_postgres_pipeline(void *opaque, bb_pipeline *pipeline, bb_error *error);
bool bb_postgres_begin_load(void *opaque, const char *sql, bb_error *error);
bool bb_postgres_load_chunk(void *opaque, const char *chunk, size_t length, bb_error *error);
bool bb_postgres_end_load(void *opaque, bool keep, int64_t *rows, bb_error *error);

#endif
