/* libpq's own reading of a connection string. */
#include "connection/postgres/conninfo.h"

#include <libpq-fe.h>

static int push_options(lua_State *L) {
    const PQconninfoOption *option = lua_touserdata(L, 1);
    lua_newtable(L);
    lua_newtable(L);
    for (; option->keyword; option++) {
        if (option->val) lua_pushstring(L, option->val), lua_setfield(L, -3, option->keyword);
        lua_pushboolean(L, *option->dispchar != '\0'), lua_setfield(L, -2, option->keyword);
    }
    return 2;
}

/* libpq's message is dropped, as it quotes the text, which may be a password. */
int bb_parse_conninfo(lua_State *L) {
    const char *text = luaL_checkstring(L, 1);
    lua_pushcfunction(L, push_options);
    PQconninfoOption *options = PQconninfoParse(text, NULL);
    if (!options) return 0;
    lua_pushlightuserdata(L, options);
    int status = lua_pcall(L, 1, 2, 0);
    PQconninfoFree(options);
    return status == LUA_OK ? 2 : lua_error(L);
}
