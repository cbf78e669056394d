/* benchbox.privacy: tells the gate which values to remove. */
#include "codec/json_binding.h"
#include "privacy/keys.h"
#include "privacy/pseudonym.h"
#include "privacy/registry.h"

/* nil is ignored, so that an option which was not given needs no test. */
static int register_value(lua_State *L, const char *kind, int index) {
    size_t length;
    const char *value = luaL_optlstring(L, index, "", &length);
    if (length && !bb_privacy_register(kind, value, length)) return luaL_error(L, "not enough memory");
    return 0;
}

static int secret(lua_State *L) { return register_value(L, NULL, 1); }

static int identifier(lua_State *L) {
    size_t length;
    const char *kind = luaL_checklstring(L, 1, &length);
    luaL_argcheck(L, bb_is_kind(kind, length), 1, "a kind is 1 to 16 lower-case letters");
    return register_value(L, kind, 2);
}

static int scrub(lua_State *L) {
    size_t length;
    const char *text = luaL_checklstring(L, 1, &length);
    bool spare_words = lua_istable(L, 2) && lua_getfield(L, 2, "spare_words") && lua_toboolean(L, -1);
    bb_json_scope *scope = bb_json_open_scope(L);
    bb_privacy_scrub(spare_words ? BB_TERM_UNMISTAKABLE : BB_TERM_ORDINARY, text, length, &scope->text);
    bb_push_buffer(L, &scope->text);
    return 1;
}

static int is_secret_key(lua_State *L) {
    size_t length;
    const char *name = luaL_checklstring(L, 1, &length);
    lua_pushboolean(L, bb_is_secret_key(name, length));
    return 1;
}

int luaopen_benchbox_privacy(lua_State *L) {
    static const luaL_Reg functions[] = {{"secret", secret},
                                         {"identifier", identifier},
                                         {"scrub", scrub},
                                         {"is_secret_key", is_secret_key},
                                         {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
