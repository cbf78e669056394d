/* benchbox.csv: Lua values to load CSV and back. */
#include "base/binding.h"
#include "base/buffer.h"
#include "base/bytes.h"
#include "codec/load_csv.h"

#include <float.h>
#include <math.h>

#define COLLECTED "benchbox.csv.collected"

static void add_number(lua_State *L, luaL_Buffer *line, int index) {
    char *room = luaL_prepbuffsize(line, BB_LOAD_CSV_NUMBER_BYTES);
    if (lua_isinteger(L, index)) {
        luaL_addsize(line, (size_t)(bb_load_csv_write_integer(room, lua_tointeger(L, index)) - room));
        return;
    }
    double value = lua_tonumber(L, index);
    if (!isfinite(value))
        luaL_error(L, "column %d is %s, which cannot be loaded; use nil for NULL", index,
                   isnan(value) ? "NaN" : "infinity");
    luaL_addsize(line, (size_t)(bb_load_csv_write_float(room, value) - room));
}

static void add_text(lua_State *L, luaL_Buffer *line, int index) {
    size_t length;
    const char *text = lua_tolstring(L, index, &length);
    if (strlen(text) != length)
        luaL_error(L, "column %d holds a NUL byte, which cannot be loaded as text; use benchbox.bytes", index);
    char *room = luaL_prepbuffsize(line, 2 * length + 2);
    luaL_addsize(line, (size_t)(bb_load_csv_write_text(room, text, length) - room));
}

static bool add_bytes(lua_State *L, luaL_Buffer *line, int index) {
    size_t length;
    const char *bytes = bb_to_bytes(L, index, &length);
    if (!bytes) return false;
    bb_write_hex(mempcpy(luaL_prepbuffsize(line, 2 * length + 2), "\\x", 2), bytes, length);
    luaL_addsize(line, 2 * length + 2);
    return true;
}

/* From all the arguments. */
static void make_line(lua_State *L, luaL_Buffer *line) {
    int count = lua_gettop(L);
    if (count == 0) luaL_error(L, "a row needs at least one value");
    luaL_buffinit(L, line);
    for (int index = 1; index <= count; index++) {
        int type = lua_type(L, index);
        if (type == LUA_TNUMBER)
            add_number(L, line, index);
        else if (type == LUA_TSTRING)
            add_text(L, line, index);
        else if (type == LUA_TBOOLEAN)
            luaL_addstring(line, lua_toboolean(L, index) ? "true" : "false");
        else if (type != LUA_TNIL && !bb_is_null(L, index) && !add_bytes(L, line, index))
            luaL_error(L, "column %d is a %s; a row is separate values: numbers, strings, booleans or nil", index,
                       lua_typename(L, type));
        luaL_addchar(line, index < count ? ',' : '\n');
    }
}

static int csv_line(lua_State *L) {
    luaL_Buffer line;
    make_line(L, &line);
    luaL_pushresult(&line);
    return 1;
}

typedef struct {
    bb_buffer lines;
    lua_Integer rows, chunk_bytes;
} collected;

static int collected_free(lua_State *L) {
    bb_buffer_free(&((collected *)luaL_checkudata(L, 1, COLLECTED))->lines);
    return 0;
}

static int collected_take(lua_State *L) {
    collected *self = lua_touserdata(L, lua_upvalueindex(1));
    if (self->lines.failed) return luaL_error(L, "out of memory");
    if (self->rows == 0) return 0;
    lua_pushlstring(L, self->lines.data, self->lines.length);
    lua_pushinteger(L, self->rows);
    self->lines.length = 0, self->rows = 0;
    return 2;
}

static int collected_add(lua_State *L) {
    collected *self = lua_touserdata(L, lua_upvalueindex(1));
    luaL_Buffer line;
    make_line(L, &line);
    bb_buffer_add(&self->lines, luaL_buffaddr(&line), luaL_bufflen(&line));
    self->rows++;
    luaL_buffsub(&line, luaL_bufflen(&line));
    luaL_pushresult(&line);
    bool is_full = self->lines.failed || (lua_Integer)self->lines.length >= self->chunk_bytes;
    return is_full && lua_isyieldable(L) ? lua_yield(L, 0) : 0;
}

static int csv_collector(lua_State *L) {
    lua_Integer chunk_bytes = luaL_checkinteger(L, 1);
    collected *self = bb_new_object(L, COLLECTED, sizeof *self, 0);
    self->chunk_bytes = chunk_bytes;
    lua_pushvalue(L, -1);
    lua_pushcclosure(L, collected_add, 1);
    lua_insert(L, -2);
    lua_pushcclosure(L, collected_take, 1);
    return 2;
}

static bool keeps_every_digit(const bb_csv_field *field, double value) {
    if (!isfinite(value)) return false;
    if (field->length <= DBL_DIG + 1) return true;
    char again[BB_LOAD_CSV_NUMBER_BYTES];
    size_t length = (size_t)(bb_load_csv_write_float(again, value) - again);
    return length == field->length && memcmp(again, field->text, length) == 0;
}

/* An exact decimal that a float would round stays text. */
static bool push_number(lua_State *L, const bb_csv_field *field) {
    if (lua_stringtonumber(L, field->text) == 0) return false;
    if (lua_isinteger(L, -1) || keeps_every_digit(field, lua_tonumber(L, -1))) return true;
    lua_pop(L, 1);
    return false;
}

static void push_field(lua_State *L, const bb_csv_field *field) {
    bool bare = !field->quoted;
    if (field->binary)
        lua_pushlstring(L, field->text, field->length), bb_wrap_bytes(L);
    else if (bare && field->length == 0)
        bb_push_null(L);
    else if (bare && (strcmp(field->text, "true") == 0 || strcmp(field->text, "false") == 0))
        lua_pushboolean(L, field->text[0] == 't');
    else if (!bare || !push_number(L, field))
        lua_pushlstring(L, field->text, field->length);
}

static int csv_rows(lua_State *L) {
    size_t length;
    const char *chunk = luaL_checklstring(L, 1, &length);
    char *cursor = memcpy(lua_newuserdatauv(L, length + 1, 0), chunk, length + 1), *end = cursor + length;
    lua_newtable(L);
    lua_Integer rows = 0;
    int column = 0, width = 0;
    for (bb_csv_field field; bb_load_csv_next(&cursor, end, &field);) {
        if (column == 0) lua_createtable(L, width, 0);
        push_field(L, &field);
        lua_rawseti(L, -2, ++column);
        if (!field.ends_row) continue;
        lua_rawseti(L, -2, ++rows);
        width = column;
        column = 0;
    }
    return 1;
}

int luaopen_benchbox_csv(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"line", csv_line}, {"rows", csv_rows}, {"collector", csv_collector}, {NULL, NULL}};
    bb_define_class(L, COLLECTED, NULL, collected_free);
    luaL_newlib(L, functions);
    return 1;
}
