/* What the writers of TPC-H's tables share. */
#ifndef BB_TPCH_ROWS_H
#define BB_TPCH_ROWS_H

#include "datagen/fields.h"
#include "datagen/random.h"
#include "datagen/tpch.h"

#define BB_COUNT_OF(array) ((int)(sizeof(array) / sizeof(array)[0]))
#define BB_DRAW_WORD(state, words) (&(words)[bb_draw(state, 0, BB_COUNT_OF(words) - 1)])

enum { BB_SUPPLIERS_PER_PART = 4, BB_MAX_LINES = 7, BB_COMMENT_DRAWS = 2 };

typedef struct {
    char *end;
    int64_t rows;
} bb_written;

/* Writes a slice's rows from `row` on. */
typedef bb_written bb_table_writer(const bb_tpch_slice *slice, bb_text_pool pool, bb_row row);
bb_table_writer bb_write_regions, bb_write_nations, bb_write_suppliers, bb_write_customers, bb_write_parts,
    bb_write_part_suppliers, bb_write_orders, bb_write_line_items;

/* The 64-bit generators cannot jump, so slices carry their states. */
enum { BB_CUSTOMER_SEED = 851767375, BB_PART_SEED = 1808217256 };
void bb_skip_wide_keys(bb_tpch_slice *slice, int64_t orders);

/* A column's generator at the start of a slice. Every unit uses up the same number of draws, needed or not. */
static inline bb_lehmer bb_column(const bb_tpch_slice *slice, bb_lehmer seed, int draws_per_unit) {
    return bb_lehmer_skip(seed, slice->first * draws_per_unit);
}

BB_INLINE int bb_retail_cents(int64_t part) { return (int)(90000 + part / 10 % 20001 + part % 1000 * 100); }

BB_INLINE int64_t bb_supplier_of_part(int64_t part, int which, int64_t suppliers) {
    return (part + which * (suppliers / BB_SUPPLIERS_PER_PART + (part - 1) / suppliers)) % suppliers + 1;
}

BB_INLINE uint32_t bb_draw_comment_offset(bb_lehmer *state, int longest) {
    return (uint32_t)bb_draw_large(state, BB_TEXT_POOL_BYTES - longest + 1);
}

/* Gives the comment's length. */
BB_INLINE int bb_comment_field(bb_row *row, bb_lehmer *state, bb_text_pool pool, int shortest, int longest) {
    uint32_t offset = bb_draw_comment_offset(state, longest);
    int length = bb_draw(state, shortest, longest);
    bb_begin_text(row);
    if (pool.text)
        memcpy(row->at, pool.text + offset, (size_t)(longest + 15) / 16 * 16);
    else
        bb_write_excerpt(row->at, pool.marks, offset, (size_t)length);
    row->at += length;
    bb_end_text(row);
    return length;
}

/* Every comment is a cache miss. Called with a generator that runs some rows ahead, this hides the wait. */
BB_INLINE void bb_prefetch_comment(bb_lehmer *ahead, bb_text_pool pool, int longest) {
    uint32_t offset = bb_draw_comment_offset(ahead, longest);
    bb_lehmer_next(ahead);
    if (pool.text) {
        for (int line = 0; line < longest; line += 64) __builtin_prefetch(pool.text + offset + line);
        __builtin_prefetch(pool.text + offset + longest);
    } else {
        __builtin_prefetch(&pool.marks[offset / BB_MARK_SPACING]);
    }
}

/* A comment column that has the same number of comments in every unit. */
typedef struct {
    bb_lehmer state, ahead;
} bb_comments;

static inline bb_comments bb_comment_column(const bb_tpch_slice *slice, bb_lehmer seed, int comments_per_unit) {
    bb_lehmer state = bb_column(slice, seed, comments_per_unit * BB_COMMENT_DRAWS);
    return (bb_comments){state, bb_lehmer_skip(state, 8L * BB_COMMENT_DRAWS)};
}

BB_INLINE int bb_next_comment_field(bb_row *row, bb_comments *comments, bb_text_pool pool, int shortest, int longest) {
    bb_prefetch_comment(&comments->ahead, pool, longest);
    return bb_comment_field(row, &comments->state, pool, shortest, longest);
}

#endif
