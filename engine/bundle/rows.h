/* A serial run's rows come to the gate as a list of lua/benchbox/util/records.lua. Only the first row of each kind
 * becomes a tree and is anonymized; the others are that row with other numbers for `iter` and `ms`. */
#ifndef BB_ROWS_H
#define BB_ROWS_H

#include "codec/json_binding.h"

typedef struct {
    int list; /* Its place on the stack, or 0 for a bundle with plain rows. */
    const char *packed;
    size_t count;
} bb_rows;

/* Replaces the bundle at `index` with one that has a row of each kind. What it pushes must stay on the stack. */
bb_rows bb_rows_set_aside(lua_State *L, int index);

/* These are like bb_schema_check, bb_json_write and bb_json_push, with all the rows back in their place. */
void bb_rows_check(const bb_rows *rows, json_t *bundle, json_t *problems);
void bb_rows_write(const bb_rows *rows, bb_buffer *out, json_t *bundle);
void bb_rows_push(const bb_rows *rows, lua_State *L, json_t *bundle);

#endif
