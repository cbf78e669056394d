#include "host/frozen.h"

#include "base/binding.h"
#include "base/bytes.h"

#include <stdlib.h>

enum { MOST_LEVELS = 100 };

static bb_frozen_key key_of(const char *block, bb_cell cell) {
    if (cell.kind != BB_FROZEN_TEXT) return (bb_frozen_key){cell, NULL};
    const bb_frozen_text *text = (const bb_frozen_text *)(block + cell.bits);
    return (bb_frozen_key){{BB_FROZEN_TEXT, (int64_t)text->length}, text->bytes};
}

static int compare_keys(bb_frozen_key a, bb_frozen_key b) {
    if (a.cell.kind != b.cell.kind) return a.cell.kind - b.cell.kind;
    if (a.cell.bits != b.cell.bits) return a.cell.bits < b.cell.bits ? -1 : 1;
    return a.text && b.text ? memcmp(a.text, b.text, (size_t)a.cell.bits) : 0;
}

static int compare_pairs(const void *a, const void *b, void *block) {
    return compare_keys(key_of(block, *(const bb_cell *)a), key_of(block, *(const bb_cell *)b));
}

static bool is_position(bb_cell key, int64_t length) {
    return key.kind == BB_FROZEN_INTEGER && key.bits >= 1 && key.bits <= length;
}

int64_t bb_frozen_find(const char *block, const bb_frozen_table *table, bb_frozen_key key) {
    if (is_position(key.cell, table->length)) return key.cell.bits - 1;
    for (int64_t low = 0, high = table->pairs; low < high;) {
        int64_t middle = (low + high) / 2, place = table->length + 2 * middle;
        int order = compare_keys(key, key_of(block, table->cells[place]));
        if (order == 0) return place + 1;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return -1;
}

bb_cell bb_scalar_cell(lua_State *L, int index) {
    if (lua_isinteger(L, index)) return (bb_cell){BB_FROZEN_INTEGER, lua_tointeger(L, index)};
    if (lua_isboolean(L, index)) return (bb_cell){BB_FROZEN_BOOLEAN, lua_toboolean(L, index)};
    if (lua_type(L, index) != LUA_TNUMBER) return (bb_cell){bb_is_null(L, index) ? BB_FROZEN_NULL : BB_FROZEN_NIL, 0};
    int64_t bits;
    memcpy(&bits, &(double){lua_tonumber(L, index)}, sizeof bits);
    return (bb_cell){BB_FROZEN_FLOAT, bits};
}

typedef struct {
    lua_State *L;
    bb_buffer *block;
    int columns; /* On the stack: the offset of each list of names that is in the block. */
} freezer;

/* Gives the offset of the new room. */
static int64_t extend(const freezer *f, size_t size) {
    if (!bb_buffer_reserve(f->block, size)) luaL_error(f->L, "not enough memory");
    f->block->length += size;
    return (int64_t)(f->block->length - size);
}

/* It moves as the block grows. */
static bb_frozen_table *table_at(const freezer *f, int64_t offset) {
    return (bb_frozen_table *)(f->block->data + offset);
}

static bb_cell freeze_text(const freezer *f, bb_frozen_kind kind, const char *bytes, size_t length) {
    int64_t offset = extend(f, sizeof(bb_frozen_text) + length);
    bb_frozen_text *text = (bb_frozen_text *)(f->block->data + offset);
    text->length = length;
    memcpy(text->bytes, bytes, length);
    return (bb_cell){kind, offset};
}

/* Pushes a table with what `pairs` shows of the one on top of the stack. */
static void push_contents(lua_State *L) {
    int table = lua_gettop(L), contents = table + 1, key = table + 4;
    if (luaL_getmetafield(L, table, "__pairs") == LUA_TNIL) return lua_pushvalue(L, table);
    lua_newtable(L);
    lua_insert(L, contents);
    lua_pushvalue(L, table);
    for (lua_call(L, 1, 3);; lua_rawset(L, contents)) {
        for (int i = 0; i < 3; i++) lua_pushvalue(L, -3);
        lua_call(L, 2, 2);
        if (lua_isnil(L, -2)) return lua_settop(L, contents);
        lua_copy(L, -2, key);
    }
}

static bb_cell freeze(const freezer *f, int level);

/* Of the list of names on top of the stack, which all the rows of a result share. */
static int64_t freeze_columns(const freezer *f, int level) {
    lua_pushvalue(f->L, -1);
    lua_rawget(f->L, f->columns);
    int64_t offset = lua_tointeger(f->L, -1);
    lua_copy(f->L, -2, -1);
    if (!offset) offset = freeze(f, level).bits;
    lua_pushinteger(f->L, offset);
    lua_rawset(f->L, f->columns);
    return offset;
}

static int64_t freeze_table(const freezer *f, int level) {
    lua_State *L = f->L;
    int top = lua_gettop(L);
    if (level > MOST_LEVELS) luaL_error(L, "it holds itself, or is nested too deeply");
    luaL_checkstack(L, LUA_MINSTACK, "data");
    bb_frozen_table head = {.is_row = luaL_getmetafield(L, top, "columns") == LUA_TTABLE};
    if (head.is_row || luaL_getmetafield(L, top, "of_rows") == LUA_TTABLE) head.columns = freeze_columns(f, level + 1);
    lua_settop(L, top);
    push_contents(L);
    int contents = top + 1;
    for (; lua_rawgeti(L, contents, head.length + 1) != LUA_TNIL; lua_pop(L, 1)) head.length++;
    for (; lua_next(L, contents); lua_pop(L, 1)) head.pairs += !is_position(bb_scalar_cell(L, -2), head.length);

    size_t count = head.length + 2 * (size_t)head.pairs, filled = head.length;
    int64_t offset = extend(f, sizeof head + count * sizeof(bb_cell));
    memset(table_at(f, offset)->cells, 0, count * sizeof(bb_cell));
    *table_at(f, offset) = head;
    for (lua_pushnil(L); lua_next(L, contents);) {
        bb_cell value = freeze(f, level + 1);
        lua_pop(L, 1);
        bb_cell key = freeze(f, level + 1);
        if (is_position(key, head.length)) {
            table_at(f, offset)->cells[key.bits - 1] = value;
        } else {
            if (filled == count) luaL_error(L, "it changed while it was read"); /* By a __pairs further down. */
            table_at(f, offset)->cells[filled++] = key;
            table_at(f, offset)->cells[filled++] = value;
        }
    }
    qsort_r(table_at(f, offset)->cells + head.length, head.pairs, 2 * sizeof(bb_cell), compare_pairs, f->block->data);
    lua_settop(L, top);
    return offset;
}

/* The value on top of the stack. */
static bb_cell freeze(const freezer *f, int level) {
    lua_State *L = f->L;
    bb_cell scalar = bb_scalar_cell(L, -1);
    if (scalar.kind != BB_FROZEN_NIL) return scalar;
    if (lua_istable(L, -1)) return (bb_cell){BB_FROZEN_TABLE, freeze_table(f, level)};
    size_t length = 0;
    bool is_text = lua_isstring(L, -1);
    const char *bytes = is_text ? lua_tolstring(L, -1, &length) : bb_to_bytes(L, -1, &length);
    if (bytes) return freeze_text(f, is_text ? BB_FROZEN_TEXT : BB_FROZEN_BYTES, bytes, length);
    luaL_error(L, "it holds a %s, and only tables, text, numbers and booleans can be shared", luaL_typename(L, -1));
    return scalar;
}

void bb_freeze(lua_State *L, bb_buffer *block) {
    lua_newtable(L);
    freezer f = {L, block, lua_gettop(L)};
    extend(&f, sizeof(bb_cell));
    lua_pushvalue(L, -2);
    bb_cell root = freeze(&f, 1);
    memcpy(block->data, &root, sizeof root);
    lua_pop(L, 2);
}
