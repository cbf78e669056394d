#include "datagen/tpch.h"

#include "datagen/tpch_rows.h"

#include <math.h>

#define WIDE_KEYS_FROM_SCALE 30000
#define WHOLE_TEXT_FROM_SCALE 0.04

static const struct {
    bb_table_writer *write;
    int64_t slice_units;
    int64_t max_unit_bytes; /* As CSV, with the longest keys, rounded up. */
} TABLES[] = {
    [BB_REGION] = {bb_write_regions, 5, 160},
    [BB_NATION] = {bb_write_nations, 25, 160},
    [BB_SUPPLIER] = {bb_write_suppliers, 7000, 224},
    [BB_CUSTOMER] = {bb_write_customers, 6000, 256},
    [BB_PART] = {bb_write_parts, 8000, 192},
    [BB_PARTSUPP] = {bb_write_part_suppliers, 1700, 256L * BB_SUPPLIERS_PER_PART},
    [BB_ORDERS] = {bb_write_orders, 8500, 192},
    [BB_LINEITEM] = {bb_write_line_items, 1900, 192L * BB_MAX_LINES},
};

static int64_t thousandths(double scale) { return scale < 1 ? (int64_t)(1000 * scale) : 1000 * (int64_t)scale; }

double bb_tpch_effective_scale(double scale) { return (double)thousandths(scale) / 1000; }

static int64_t scaled(int64_t count_at_one, double scale) {
    return thousandths(scale) > 0 ? count_at_one * thousandths(scale) / 1000 : 1;
}

bb_tpch_slice bb_tpch_whole_table(bb_tpch_table table, double scale, bool csv) {
    bb_tpch_sizes sizes = {
        .suppliers = scaled(10000, scale),
        .customers = scaled(150000, scale),
        .parts = scaled(200000, scale),
        .orders = scaled(1500000, scale),
        .clerks = scaled(1000, fmax(scale, 1)),
        .wide_keys = scale >= WIDE_KEYS_FROM_SCALE,
    };
    const int64_t units[] = {
        [BB_REGION] = 5,
        [BB_NATION] = 25,
        [BB_SUPPLIER] = sizes.suppliers,
        [BB_CUSTOMER] = sizes.customers,
        [BB_PART] = sizes.parts,
        [BB_PARTSUPP] = sizes.parts,
        [BB_ORDERS] = sizes.orders,
        [BB_LINEITEM] = sizes.orders,
    };
    return (bb_tpch_slice){.table = table,
                           .sizes = sizes,
                           .csv = csv,
                           .wants_whole_text = scale >= WHOLE_TEXT_FROM_SCALE,
                           .end = units[table],
                           .wide_customer_state = BB_CUSTOMER_SEED,
                           .wide_part_state = BB_PART_SEED};
}

int64_t bb_tpch_slice_count(const bb_tpch_slice *rest) {
    int64_t units = TABLES[rest->table].slice_units;
    return (rest->end - rest->first + units - 1) / units;
}

size_t bb_tpch_slice_capacity(const bb_tpch_slice *rest) {
    return (size_t)(TABLES[rest->table].slice_units * TABLES[rest->table].max_unit_bytes) + BB_FIELD_SPILL_BYTES;
}

bb_tpch_slice bb_tpch_take_slice(bb_tpch_slice *rest) {
    bb_tpch_slice slice = *rest;
    if (bb_tpch_slice_count(rest) > 1) slice.end = slice.first + TABLES[slice.table].slice_units;
    if (rest->sizes.wide_keys && (rest->table == BB_ORDERS || rest->table == BB_LINEITEM))
        bb_skip_wide_keys(rest, slice.end - slice.first);
    rest->first = slice.end;
    return slice;
}

bb_datagen_chunk bb_tpch_write_slice(const bb_tpch_slice *slice, bb_text_pool pool, char *out) {
    bb_written written = TABLES[slice->table].write(slice, pool, (bb_row){out, slice->csv});
    return (bb_datagen_chunk){out, (size_t)(written.end - out), written.rows};
}
