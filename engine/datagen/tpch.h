/* TPC-H's tables, cut into slices that any thread can write. */
#ifndef BB_TPCH_H
#define BB_TPCH_H

#include "datagen/text_pool.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BB_TPCH_MAX_SCALE 100000

typedef enum {
    BB_REGION,
    BB_NATION,
    BB_SUPPLIER,
    BB_CUSTOMER,
    BB_PART,
    BB_PARTSUPP,
    BB_ORDERS,
    BB_LINEITEM,
} bb_tpch_table;

typedef struct {
    int64_t suppliers, customers, parts, orders, clerks;
    bool wide_keys; /* Orders draw their customers and parts from 64-bit generators. */
} bb_tpch_sizes;

/* A run of units. A unit is a row, or all the rows of one part (partsupp) or one order (lineitem). */
typedef struct {
    bb_tpch_table table;
    bb_tpch_sizes sizes;
    bool csv;
    bool wants_whole_text; /* This scale has enough comments to repay writing out the text pool. */
    int64_t first, end;    /* Counted from 0; `end` is not included. */
    uint64_t wide_customer_state, wide_part_state;
} bb_tpch_slice;

/* The scale whose data dbgen writes when asked for `scale`: it keeps whole numbers from 1 up, and whole thousandths
 * below. At 0, each table that grows has one unit. */
double bb_tpch_effective_scale(double scale);

bb_tpch_slice bb_tpch_whole_table(bb_tpch_table table, double scale, bool csv);

/* How many slices `rest` has left, and the most that writing one of them can need. */
int64_t bb_tpch_slice_count(const bb_tpch_slice *rest);
size_t bb_tpch_slice_capacity(const bb_tpch_slice *rest);

/* Cuts about 1 MiB off the front of `rest`. */
bb_tpch_slice bb_tpch_take_slice(bb_tpch_slice *rest);

typedef struct {
    char *bytes;
    size_t length;
    int64_t rows;
} bb_datagen_chunk;

bb_datagen_chunk bb_tpch_write_slice(const bb_tpch_slice *slice, bb_text_pool pool, char *out);

#endif
