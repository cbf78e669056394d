/* benchbox.url: connection URLs and percent-encoding. */
#include "base/binding.h"
#include "codec/url.h"

#include <ctype.h>
#include <stdlib.h>

static void push_decoded(lua_State *L, bb_url_part part) {
    size_t length = (size_t)(part.end - part.start);
    luaL_Buffer decoded;
    char *room = luaL_buffinitsize(L, &decoded, length);
    luaL_pushresultsize(&decoded, bb_url_decode(room, part.start, length));
}

static void set_decoded(lua_State *L, const char *key, bb_url_part part) {
    if (!part.start) return;
    push_decoded(L, part);
    lua_setfield(L, -2, key);
}

static int url_parse(lua_State *L) {
    size_t length;
    const char *text = luaL_checklstring(L, 1, &length);
    bb_url url;
    const char *fault = bb_url_parse(text, &url);
    if (strlen(text) != length) fault = "the URL holds a NUL byte";
    if (fault) return bb_return_failure(L, fault);

    lua_newtable(L);
    luaL_Buffer scheme;
    luaL_buffinit(L, &scheme);
    for (const char *at = url.scheme.start; at < url.scheme.end; at++) luaL_addchar(&scheme, (char)tolower(*at));
    luaL_pushresult(&scheme);
    lua_setfield(L, -2, "scheme");
    set_decoded(L, "user", url.user);
    set_decoded(L, "password", url.password);
    set_decoded(L, "host", url.host);
    if (url.port) bb_set_integer(L, "port", url.port);
    if (url.opaque) {
        bb_set_string(L, "path", url.path.start);
        bb_set_boolean(L, "opaque", true);
    } else {
        set_decoded(L, "path", url.path);
    }
    lua_newtable(L);
    for (bb_url_part key, value; bb_url_next_parameter(&url.query, &key, &value); lua_rawset(L, -3)) {
        push_decoded(L, key);
        push_decoded(L, value);
    }
    lua_setfield(L, -2, "query");
    return 1;
}

static const char *push_encoded(lua_State *L, int index) {
    size_t length;
    const char *text = luaL_checklstring(L, index, &length);
    luaL_Buffer encoded;
    char *room = luaL_buffinitsize(L, &encoded, 3 * length);
    luaL_pushresultsize(&encoded, bb_url_encode(room, text, length));
    return lua_tostring(L, -1);
}

static int url_encode(lua_State *L) {
    push_encoded(L, 1);
    return 1;
}

static int url_decode(lua_State *L) {
    size_t length;
    const char *text = luaL_checklstring(L, 1, &length);
    push_decoded(L, (bb_url_part){text, text + length});
    return 1;
}

static const char *push_encoded_value(lua_State *L, int index) {
    luaL_argcheck(L, lua_isstring(L, index) || lua_isboolean(L, index), 1,
                  "holds more than strings, numbers and booleans");
    luaL_tolstring(L, index, NULL);
    return push_encoded(L, -1);
}

/* Orders key=value texts by key, so that "a=" comes before "a-b=". */
static int compare_keys(const void *left, const void *right) {
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    for (; *a == *b && *a != '='; a++) b++;
    return (*a == '=' ? 0 : *a) - (*b == '=' ? 0 : *b);
}

static int url_query(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 1);
    lua_newtable(L);
    int count = 0;
    for (lua_pushnil(L); lua_next(L, 1); lua_settop(L, 3)) {
        const char *key = push_encoded_value(L, 3), *value = push_encoded_value(L, 4);
        lua_pushfstring(L, "%s=%s", key, value);
        lua_rawseti(L, 2, ++count);
    }
    const char **pairs = lua_newuserdatauv(L, (size_t)count * sizeof *pairs, 0);
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, 2, i + 1);
        pairs[i] = lua_tostring(L, -1);
        lua_pop(L, 1);
    }
    qsort(pairs, (size_t)count, sizeof *pairs, compare_keys);
    luaL_Buffer query;
    luaL_buffinit(L, &query);
    for (int i = 0; i < count; i++) {
        if (i > 0) luaL_addchar(&query, '&');
        luaL_addstring(&query, pairs[i]);
    }
    luaL_pushresult(&query);
    return 1;
}

int luaopen_benchbox_url(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"parse", url_parse}, {"encode", url_encode}, {"decode", url_decode}, {"query", url_query}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
