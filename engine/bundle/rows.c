#include "bundle/rows.h"

#include "bundle/schema.h"

#include <math.h>
#include <stdint.h>

typedef struct {
    uint32_t shape, iteration;
    double ms;
} packed_row;

static packed_row unpack(const bb_rows *rows, size_t index) {
    packed_row row;
    memcpy(&row, rows->packed + index * sizeof row, sizeof row);
    return row;
}

bb_rows bb_rows_set_aside(lua_State *L, int index) {
    lua_getfield(L, index, "queries");
    bb_rows rows = {.list = lua_gettop(L)};
    if (!luaL_callmeta(L, rows.list, "packed")) return (bb_rows){0};
    rows.packed = luaL_checklstring(L, -1, &rows.count);
    rows.count /= sizeof(packed_row);
    if (rows.count == 0) return (bb_rows){0};
    for (size_t i = 0; i < rows.count; i++) {
        if (!isfinite(unpack(&rows, i).ms)) return (bb_rows){0}; /* As plain rows, it is reported in its place. */
    }
    lua_newtable(L);
    for (lua_pushnil(L); lua_next(L, index); lua_rawset(L, -4)) lua_pushvalue(L, -2), lua_insert(L, -2);
    luaL_getmetafield(L, rows.list, "shapes");
    lua_setfield(L, -2, "queries");
    lua_replace(L, index);
    return rows;
}

/* It lasts until the next of its kind is asked for. */
static json_t *row_at(json_t *shapes, size_t index, const void *rows) {
    packed_row own = unpack(rows, index);
    json_t *row = json_array_get(shapes, own.shape - 1), *ms = json_object_get(row, "ms");
    json_integer_set(json_object_get(row, "iter"), own.iteration);
    if (json_is_integer(ms)) json_integer_set(ms, (json_int_t)own.ms);
    if (json_is_real(ms)) json_real_set(ms, own.ms);
    return row;
}

void bb_rows_check(const bb_rows *rows, json_t *bundle, json_t *problems) {
    bb_schema_check(bundle, problems);
    if (json_array_size(problems)) return;
    json_t *shapes = json_object_get(bundle, "queries");
    for (size_t i = 0; i < rows->count; i++) bb_schema_check_row(row_at(shapes, i, rows), i, problems);
}

void bb_rows_write(const bb_rows *rows, bb_buffer *out, json_t *bundle) {
    bb_json_items items = {rows->list ? json_object_get(bundle, "queries") : NULL, rows->count, row_at, rows};
    bb_json_write_with(out, bundle, &items);
}

void bb_rows_push(const bb_rows *rows, lua_State *L, json_t *bundle) {
    bb_json_push(L, bundle);
    if (!rows->list) return;
    luaL_getmetafield(L, rows->list, "reshaped");
    lua_pushvalue(L, rows->list);
    lua_getfield(L, -3, "queries");
    lua_call(L, 2, 1);
    lua_setfield(L, -2, "queries");
}
