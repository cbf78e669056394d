/* Small helpers that the Lua bindings share. */
#ifndef BB_BINDING_H
#define BB_BINDING_H

#include <lauxlib.h>
#include <stdbool.h>
#include <string.h>

/* benchbox.null, json.null and cjson.null are this one value. */
static inline void bb_push_null(lua_State *L) { lua_pushlightuserdata(L, NULL); }
static inline bool bb_is_null(lua_State *L, int index) {
    return lua_islightuserdata(L, index) && !lua_touserdata(L, index);
}

/* Returns `nil, message` from a binding. */
static inline int bb_return_failure(lua_State *L, const char *message) {
    luaL_pushfail(L);
    lua_pushstring(L, message);
    return 2;
}

/* Makes the metatable `name`. `finalizer`, if any, serves as close(), __close and __gc, so it must be repeatable. */
static inline void bb_define_class(lua_State *L, const char *name, const luaL_Reg *methods, lua_CFunction finalizer) {
    luaL_newmetatable(L, name);
    if (methods) luaL_setfuncs(L, methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    if (finalizer) {
        const luaL_Reg closers[] = {{"close", finalizer}, {"__close", finalizer}, {"__gc", finalizer}, {NULL, NULL}};
        luaL_setfuncs(L, closers, 0);
    }
    lua_pop(L, 1);
}

/* Pushes a zeroed userdata that has its metatable. Acquire the resource afterwards, so that a raise cannot leak it. */
static inline void *bb_new_object(lua_State *L, const char *name, size_t size, int user_values) {
    void *object = memset(lua_newuserdatauv(L, size, user_values), 0, size);
    luaL_setmetatable(L, name);
    return object;
}

static inline void bb_set_integer(lua_State *L, const char *key, lua_Integer value) {
    lua_pushinteger(L, value);
    lua_setfield(L, -2, key);
}

static inline void bb_set_boolean(lua_State *L, const char *key, bool value) {
    lua_pushboolean(L, value);
    lua_setfield(L, -2, key);
}

/* A NULL value leaves the field out. */
static inline void bb_set_string(lua_State *L, const char *key, const char *value) {
    lua_pushstring(L, value);
    lua_setfield(L, -2, key);
}

#endif
