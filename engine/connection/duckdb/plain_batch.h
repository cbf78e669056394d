/* Plain load CSV, read into the columns that DuckDB keeps in memory. Plain means ASCII without NULLs, and without a
 * quote inside a text. */
#ifndef BB_DUCKDB_PLAIN_BATCH_H
#define BB_DUCKDB_PLAIN_BATCH_H

#include "connection/duckdb/library.h"

enum { BB_PLAIN_MAX_COLUMNS = 128 };

/* The numbers are DuckDB's for these types. */
typedef enum {
    BB_PLAIN_INTEGER = 4,
    BB_PLAIN_BIGINT = 5,
    BB_PLAIN_DATE = 13,
    BB_PLAIN_VARCHAR = 17,
    BB_PLAIN_DECIMAL = 19,
} bb_plain_type;

typedef struct {
    bb_plain_type type;
    int width, scale; /* Of a decimal, which has from 10 to 18 digits. */
    size_t value_bytes;
} bb_plain_column;

typedef struct {
    int count;
    bb_plain_column columns[BB_PLAIN_MAX_COLUMNS];
} bb_plain_layout;

/* From types such as "BIGINT;DECIMAL(15,2)". False if one is not among those above. */
bool bb_plain_layout_read(bb_plain_layout *layout, const char *types);

/* Starts as zeros, and may be filled again and again. Its long texts point into its own copy of the chunk. */
typedef struct {
    char *memory;
    size_t capacity, rows;
    char *values[BB_PLAIN_MAX_COLUMNS];
} bb_plain_batch;

/* Refuses a value that it would have to round or guess at. */
bool bb_plain_batch_fill(bb_plain_batch *batch, const bb_plain_layout *layout, const char *chunk, size_t length,
                         bb_error *error);

#endif
