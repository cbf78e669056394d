#include "base/bytes.h"

#include "base/binding.h"

#define BYTES "benchbox.bytes"

/* The string is the user value. */
typedef struct {
    const char *content;
    size_t length;
} bytes;

const char *bb_to_bytes(lua_State *L, int index, size_t *length) {
    const bytes *self = luaL_testudata(L, index, BYTES);
    return self ? (*length = self->length, self->content) : NULL;
}

static int bytes_content(lua_State *L) { return luaL_checkudata(L, 1, BYTES), lua_getiuservalue(L, 1, 1), 1; }

static int bytes_length(lua_State *L) {
    return lua_pushinteger(L, (lua_Integer)((bytes *)luaL_checkudata(L, 1, BYTES))->length), 1;
}

static int bytes_equal(lua_State *L) {
    const bytes *a = luaL_testudata(L, 1, BYTES), *b = luaL_testudata(L, 2, BYTES);
    return lua_pushboolean(L, a && b && a->length == b->length && memcmp(a->content, b->content, a->length) == 0), 1;
}

static int bytes_hex(lua_State *L) {
    const bytes *self = luaL_checkudata(L, 1, BYTES);
    luaL_Buffer text;
    bb_write_hex(luaL_buffinitsize(L, &text, 2 * self->length), self->content, self->length);
    return luaL_pushresultsize(&text, 2 * self->length), 1;
}

void bb_wrap_bytes(lua_State *L) {
    static const luaL_Reg methods[] = {{"hex", bytes_hex},
                                       {"__tostring", bytes_content},
                                       {"__len", bytes_length},
                                       {"__eq", bytes_equal},
                                       {NULL, NULL}};
    if (luaL_getmetatable(L, BYTES) == LUA_TNIL) bb_define_class(L, BYTES, methods, NULL);
    lua_pop(L, 1);
    bytes *self = bb_new_object(L, BYTES, sizeof *self, 1);
    self->content = lua_tolstring(L, -2, &self->length);
    lua_insert(L, -2);
    lua_setiuservalue(L, -2, 1);
}

static int bytes_is(lua_State *L) { return lua_pushboolean(L, luaL_testudata(L, 1, BYTES) != NULL), 1; }

static int bytes_new(lua_State *L) {
    lua_settop(L, 1);
    if (luaL_testudata(L, 1, BYTES)) return 1;
    luaL_checktype(L, 1, LUA_TSTRING);
    return bb_wrap_bytes(L), 1;
}

int luaopen_benchbox_bytes(lua_State *L) {
    static const luaL_Reg functions[] = {{"new", bytes_new}, {"is", bytes_is}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
