/* Plain data in one block that never changes, so that every thread may read it without a lock. Its parts refer to each
 * other by their offsets in the block. */
#ifndef BB_FROZEN_H
#define BB_FROZEN_H

#include "base/buffer.h"

#include <lua.h>
#include <stdint.h>

typedef enum {
    BB_FROZEN_NIL,
    BB_FROZEN_NULL,
    BB_FROZEN_BOOLEAN,
    BB_FROZEN_INTEGER,
    BB_FROZEN_FLOAT,
    BB_FROZEN_TEXT,
    BB_FROZEN_BYTES,
    BB_FROZEN_TABLE
} bb_frozen_kind;

typedef struct __attribute__((packed)) {
    uint8_t kind;
    int64_t bits; /* The value itself; for the last three kinds, its offset. */
} bb_cell;

typedef struct __attribute__((packed)) {
    uint64_t length;
    char bytes[];
} bb_frozen_text;

typedef struct __attribute__((packed)) {
    int64_t columns; /* For a row or a list of rows, the offset of the table of their names; otherwise 0. */
    bool is_row;
    uint32_t length, pairs;
    bb_cell cells[]; /* The items from 1 to `length`; then the other keys in order, each followed by its value. */
} bb_frozen_table;

/* A key as it is compared. Only text has `text`, and then `bits` is its length. */
typedef struct {
    bb_cell cell;
    const char *text;
} bb_frozen_key;

/* Adds the value on top of the stack to an empty block, which then starts with its cell. Raises unless it is plain. */
void bb_freeze(lua_State *L, bb_buffer *block);

/* The cell of a value that needs no more than that. Any other value gives BB_FROZEN_NIL. */
bb_cell bb_scalar_cell(lua_State *L, int index);

/* The place in `cells` of the key's value, or -1. */
int64_t bb_frozen_find(const char *block, const bb_frozen_table *table, bb_frozen_key key);

#endif
