/* Turns DuckDB's column vectors into rows of values. */
#ifndef BB_DUCKDB_VALUES_H
#define BB_DUCKDB_VALUES_H

#include "connection/driver.h"
#include "connection/duckdb/library.h"

bool bb_duckdb_deliver_columns(const bb_duckdb *duck, duck_result *result, bb_sink *sink, bb_error *error);
bool bb_duckdb_deliver_rows(const bb_duckdb *duck, duck_chunk chunk, bb_sink *sink, bb_error *error);

#endif
