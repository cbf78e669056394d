/* benchbox.text_scan: passes over every byte of a file, for which Lua's patterns are too slow. */
#include "base/binding.h"
#include "codec/utf8.h"

static int scan_count(lua_State *L) {
    size_t length;
    const char *at = luaL_checklstring(L, 1, &length), *end = at + length;
    char byte = *luaL_checkstring(L, 2);
    lua_Integer count = 0;
    for (; (at = memchr(at, byte, (size_t)(end - at))); at++) count++;
    lua_pushinteger(L, count);
    return 1;
}

static int scan_is_text(lua_State *L) {
    size_t length;
    const char *bytes = luaL_checklstring(L, 1, &length);
    lua_pushboolean(L, bb_is_utf8_text(bytes, length));
    return 1;
}

static int scan_with_lf(lua_State *L) {
    size_t length;
    const char *at = luaL_checklstring(L, 1, &length), *end = at + length;
    if (!memchr(at, '\r', length)) return lua_settop(L, 1), 1;
    luaL_Buffer result;
    char *start = luaL_buffinitsize(L, &result, length), *out = start;
    for (const char *cr; (cr = memchr(at, '\r', (size_t)(end - at))); at = cr + 1) {
        out = mempcpy(out, at, (size_t)(cr - at));
        if (cr[1] != '\n') *out++ = '\n';
    }
    out = mempcpy(out, at, (size_t)(end - at));
    luaL_pushresultsize(&result, (size_t)(out - start));
    return 1;
}

int luaopen_benchbox_text_scan(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"count", scan_count}, {"is_text", scan_is_text}, {"with_lf", scan_with_lf}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
