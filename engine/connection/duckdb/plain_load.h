/* Loads plain rows without a file. One INSERT, on a thread of its own, reads the table function benchbox_rows(TYPES),
 * while the caller turns the next chunks into columns. */
#ifndef BB_DUCKDB_PLAIN_LOAD_H
#define BB_DUCKDB_PLAIN_LOAD_H

#include "connection/duckdb/watch.h"

typedef struct bb_plain_load bb_plain_load;

/* Outside a transaction. NULL on failure. */
bb_plain_load *bb_plain_load_begin(bb_duckdb_watch *watch, const char *sql, bb_error *error);

bool bb_plain_load_chunk(bb_plain_load *load, const char *chunk, size_t length, bb_error *error);

/* Frees the load, and gives the INSERT's result for the caller to destroy. Without `keep`, that has failed. */
duck_result bb_plain_load_end(bb_plain_load *load, bool keep);

#endif
