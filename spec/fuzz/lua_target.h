/* A target written in Lua. Its file, LUA_TARGET, returns a function of the input and of a path that holds the input.
   An error raised there is a finding. The compiler sees no Lua, so a hook tells libFuzzer which lines ran. */
#ifndef BB_FUZZ_LUA_TARGET_H
#define BB_FUZZ_LUA_TARGET_H

#include "host/state.h"

#include <lauxlib.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

__attribute__((section("__libfuzzer_extra_counters"))) static uint8_t steps[1 << 16];
static unsigned last_line;

/* Counts each step from one line to another. */
static void count_step(lua_State *L, lua_Debug *place) {
    (void)L;
    unsigned line = (unsigned)place->currentline;
    steps[(last_line * 331 + line) % sizeof steps]++;
    last_line = line;
}

static int add_traceback(lua_State *L) {
    luaL_traceback(L, L, luaL_tolstring(L, 1, NULL), 1);
    return 1;
}

static void fail(lua_State *L) {
    fprintf(stderr, "%s\n", lua_tostring(L, -1));
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static lua_State *L;
    static int file;
    if (!L) {
        file = memfd_create("input", 0);
        L = luaL_newstate();
        bb_state_prepare(L);
        lua_settop(L, 0);
        lua_pushcfunction(L, add_traceback);
        if (luaL_dofile(L, LUA_TARGET)) fail(L);
        lua_sethook(L, count_step, LUA_MASKLINE, 0);
    }
    if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != (ssize_t)size) abort();
    lua_pushvalue(L, 2);
    lua_pushlstring(L, (const char *)data, size);
    lua_pushfstring(L, "/proc/self/fd/%d", file);
    if (lua_pcall(L, 2, 0, 1) != LUA_OK) fail(L);
    return 0;
}

#endif
