#include "host/state.h"

#include "host/embedded.h"

#include <lua-cjson.h>
#include <lualib.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static int search_embedded(lua_State *L) {
    const char *stem = luaL_gsub(L, luaL_checkstring(L, 1), ".", "/");
    const bb_embedded_file *file = bb_embedded_find(lua_pushfstring(L, "lua/%s.lua", stem));
    if (!file) file = bb_embedded_find(lua_pushfstring(L, "lua/%s/init.lua", stem));
    if (!file) return lua_pushliteral(L, "no built-in module of that name"), 1;
    const char *chunk_name = lua_pushfstring(L, BB_EMBEDDED_CHUNK "%s", file->path);
    if (luaL_loadbufferx(L, file->start, (size_t)(file->end - file->start), chunk_name, "t") != LUA_OK) lua_error(L);
    return 1;
}

static void install_modules(lua_State *L) {
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    luaL_setfuncs(L, bb_native_modules, 0);
    lua_pushcfunction(L, luaopen_cjson);
    lua_setfield(L, -2, "cjson");

    /* Ahead of the file searchers, so that a stray file cannot stand in for our code. */
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "searchers");
    for (lua_Integer i = luaL_len(L, -1); i >= 2; i--) {
        lua_rawgeti(L, -1, i);
        lua_rawseti(L, -2, i + 1);
    }
    lua_pushcfunction(L, search_embedded);
    lua_rawseti(L, -2, 2);
    lua_pop(L, 3);
}

static int describe_light_userdata(lua_State *L) {
    void *pointer = lua_touserdata(L, 1);
    lua_pushfstring(L, pointer ? "userdata: %p" : "NULL", pointer);
    return 1;
}

/* The process stays in the C locale, so that no number in SQL, JSON or CSV can gain a decimal comma. */
static int keep_c_locale(lua_State *L) {
    const char *wanted = luaL_optstring(L, 1, "C");
    if (strcmp(wanted, "C") != 0) return luaL_pushfail(L), 1;
    lua_pushliteral(L, "C");
    return 1;
}

void bb_state_prepare(lua_State *L) {
    luaL_openlibs(L);
    install_modules(L);

    lua_pushlightuserdata(L, NULL); /* benchbox.null */
    lua_newtable(L);
    lua_pushcfunction(L, describe_light_userdata);
    lua_setfield(L, -2, "__tostring");
    lua_setmetatable(L, -2);

    lua_getglobal(L, "os");
    lua_pushcfunction(L, keep_c_locale);
    lua_setfield(L, -2, "setlocale");
    lua_pop(L, 2);

    lua_getglobal(L, "require");
    lua_pushliteral(L, "benchbox.public");
    lua_call(L, 1, 0);
}

static int add_traceback(lua_State *L) {
    if (lua_type(L, 1) == LUA_TSTRING) luaL_traceback(L, L, lua_tostring(L, 1), 1);
    return 1;
}

static int start_program(lua_State *L) {
    char **argv = lua_touserdata(L, 2);
    bb_state_prepare(L);
    lua_newtable(L);
    for (lua_Integer i = 0; argv[i]; i++) {
        lua_pushstring(L, argv[i]);
        lua_rawseti(L, -2, i);
    }
    lua_setglobal(L, "arg");
    lua_settop(L, 1);
    lua_call(L, 0, 1);
    return 1;
}

int bb_state_main(char **argv, lua_CFunction body) {
    /* A closed pipe or a file size limit is an error to report, not a reason to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    lua_State *L = luaL_newstate();
    if (!L) return fputs("benchbox: out of memory\n", stderr), 1;
    lua_pushcfunction(L, add_traceback);
    lua_pushcfunction(L, start_program);
    lua_pushcfunction(L, body);
    lua_pushlightuserdata(L, argv);
    int status = 1;
    if (lua_pcall(L, 2, 1, 1) == LUA_OK)
        status = (int)lua_tointeger(L, -1);
    else
        fprintf(stderr, "benchbox: %s\n", lua_isstring(L, -1) ? lua_tostring(L, -1) : "internal error");
    lua_close(L);
    return status;
}
