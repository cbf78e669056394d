/* benchbox.json: exact JSON, in which 5 is not 5.0 and [] is not {}. */
#include "codec/json_binding.h"

#include <math.h>

#define SCOPE "benchbox.json.scope"
#define ARRAY "benchbox.json.array"

static int scope_close(lua_State *L) {
    bb_json_scope *scope = luaL_checkudata(L, 1, SCOPE);
    json_decref(scope->input);
    json_decref(scope->output);
    json_decref(scope->losses);
    bb_buffer_free(&scope->text);
    bb_buffer_free(&scope->message);
    *scope = (bb_json_scope){0};
    return 0;
}

bb_json_scope *bb_json_open_scope(lua_State *L) {
    if (luaL_getmetatable(L, SCOPE) == LUA_TNIL) bb_define_class(L, SCOPE, NULL, scope_close);
    lua_pop(L, 1);
    bb_json_scope *scope = bb_new_object(L, SCOPE, sizeof *scope, 0);
    lua_toclose(L, -1);
    return scope;
}

void bb_push_buffer(lua_State *L, const bb_buffer *buffer) {
    if (buffer->failed) luaL_error(L, "not enough memory");
    lua_pushlstring(L, buffer->data, buffer->length);
}

static bool is_marked(lua_State *L, int index) {
    if (!lua_getmetatable(L, index)) return false;
    luaL_getmetatable(L, ARRAY);
    bool marked = lua_rawequal(L, -1, -2);
    lua_pop(L, 2);
    return marked;
}

/* The length of a table that is marked or has just the keys 1 to n; otherwise -1. */
static lua_Integer array_length(lua_State *L, int index) {
    lua_Integer count = 0, last = 0;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1), count++) {
        lua_Integer position = lua_isinteger(L, -2) ? lua_tointeger(L, -2) : 0;
        if (position < 1) {
            lua_pop(L, 2);
            return -1;
        }
        if (position > last) last = position;
    }
    return (count > 0 && count == last) || (last <= BB_JSON_MAX_VALUES && is_marked(L, index)) ? last : -1;
}

/* Nothing here raises until the tree is whole and in the scope, so no part of it can leak. */
typedef struct {
    lua_State *L;
    bb_json_scope *scope;
    int depth;
    struct {
        const void *table;
        const char *key; /* NULL in an array. */
        lua_Integer position;
    } path[BB_JSON_MAX_DEPTH];
} converter;

static json_t *note_loss(converter *c, const char *what) {
    bb_buffer path = {0};
    for (int i = 0; i < c->depth; i++) {
        if (c->path[i].key) {
            bb_buffer_printf(&path, "%s%s", i ? "." : "", c->path[i].key);
        } else {
            bb_buffer_printf(&path, "[%lld]", c->path[i].position - 1);
        }
    }
    json_t *loss = json_object();
    json_object_set_new(loss, "path", json_string_nocheck(path.length ? path.data : "$"));
    json_object_set_new(loss, "message", json_sprintf("JSON cannot hold %s", what));
    json_array_append_new(c->scope->losses, loss);
    bb_buffer_free(&path);
    return json_null();
}

static const bb_buffer *repaired(converter *c, const char *bytes, size_t length) {
    c->scope->text.length = 0;
    bb_utf8_repair(&c->scope->text, bytes, length);
    return &c->scope->text;
}

static json_t *convert(converter *c);

static bool convert_member(converter *c, json_t *object) {
    lua_State *L = c->L;
    char number[24];
    size_t length = 0;
    const char *key = lua_type(L, -2) == LUA_TSTRING ? lua_tolstring(L, -2, &length) : NULL;
    if (lua_isinteger(L, -2)) {
        length = (size_t)snprintf(number, sizeof number, "%lld", lua_tointeger(L, -2));
        key = number;
    }
    if (!key || strlen(key) != length) return note_loss(c, "a key that is neither text nor an integer");
    c->path[c->depth++].key = key;
    json_t *member = convert(c);
    c->path[--c->depth].key = NULL;
    return json_object_set_new_nocheck(object, repaired(c, key, length)->data, member) == 0;
}

static json_t *convert_table(converter *c) {
    lua_State *L = c->L;
    int table = lua_gettop(L);
    if (c->depth == BB_JSON_MAX_DEPTH) return note_loss(c, "tables nested this deeply");
    for (int i = 0; i < c->depth; i++) {
        if (c->path[i].table == lua_topointer(L, table)) return note_loss(c, "a table that contains itself");
    }
    c->path[c->depth].table = lua_topointer(L, table);
    lua_Integer length = array_length(L, table);
    json_t *container = length < 0 ? json_object() : json_array();
    bool whole = container;
    for (lua_Integer i = 1; whole && i <= length; i++) {
        lua_rawgeti(L, table, i);
        c->path[c->depth++].position = i;
        whole = json_array_append_new(container, convert(c)) == 0;
        c->depth--;
        lua_pop(L, 1);
    }
    for (lua_pushnil(L); whole && length < 0 && lua_next(L, table); lua_pop(L, 1)) whole = convert_member(c, container);
    lua_settop(L, table);
    if (whole) return container;
    json_decref(container);
    return NULL;
}

/* A list of lua/benchbox/util/records.lua holds nothing itself. Its `as_json` is on top of the stack. */
static json_t *convert_records(converter *c) {
    lua_pushvalue(c->L, -2);
    bool is_made = lua_pcall(c->L, 1, 1, 0) == LUA_OK && lua_istable(c->L, -1);
    json_t *array = is_made ? convert_table(c) : NULL;
    lua_pop(c->L, 1);
    return array;
}

/* The value on top of the stack, or NULL when memory runs out. */
static json_t *convert(converter *c) {
    lua_State *L = c->L;
    size_t length;
    switch (lua_type(L, -1)) {
    case LUA_TNIL: return json_null();
    case LUA_TBOOLEAN: return json_boolean(lua_toboolean(L, -1));
    case LUA_TTABLE: return luaL_getmetafield(L, -1, "as_json") == LUA_TNIL ? convert_table(c) : convert_records(c);
    case LUA_TNUMBER:
        if (lua_isinteger(L, -1)) return json_integer(lua_tointeger(L, -1));
        return isfinite(lua_tonumber(L, -1)) ? json_real(lua_tonumber(L, -1)) : note_loss(c, "NaN or infinity");
    case LUA_TSTRING: {
        const char *bytes = lua_tolstring(L, -1, &length);
        const bb_buffer *text = repaired(c, bytes, length);
        return text->failed ? NULL : json_stringn_nocheck(text->data, text->length);
    }
    default: return bb_is_null(L, -1) ? json_null() : note_loss(c, lua_isfunction(L, -1) ? "a function" : "an object");
    }
}

json_t *bb_json_from_lua(lua_State *L, int index, bb_json_scope *scope) {
    luaL_checkstack(L, 3 * BB_JSON_MAX_DEPTH + 8, NULL);
    bool strict = !scope->losses;
    if (strict) scope->losses = json_array();
    lua_pushvalue(L, index);
    scope->input = convert(&(converter){.L = L, .scope = scope});
    lua_pop(L, 1);
    if (!scope->input || !scope->losses || scope->text.failed) luaL_error(L, "not enough memory");
    scope->text.length = 0;
    json_t *loss = json_array_get(scope->losses, 0);
    if (strict && loss) {
        luaL_error(L, "%s: %s", bb_json_text(bb_json_at(loss, "path")), bb_json_text(bb_json_at(loss, "message")));
    }
    return scope->input;
}

static void push(lua_State *L, json_t *value, bool keeps_nulls) {
    const char *key;
    size_t index;
    json_t *member;
    switch (json_typeof(value)) {
    case JSON_OBJECT:
        luaL_checkstack(L, 4, NULL);
        lua_createtable(L, 0, (int)json_object_size(value));
        json_object_foreach(value, key, member) {
            if (!keeps_nulls && json_is_null(member)) continue;
            lua_pushstring(L, key);
            push(L, member, keeps_nulls);
            lua_rawset(L, -3);
        }
        break;
    case JSON_ARRAY:
        luaL_checkstack(L, 4, NULL);
        lua_createtable(L, (int)json_array_size(value), 0);
        luaL_newmetatable(L, ARRAY);
        lua_setmetatable(L, -2);
        json_array_foreach(value, index, member) {
            push(L, member, keeps_nulls);
            lua_rawseti(L, -2, (lua_Integer)index + 1);
        }
        break;
    case JSON_STRING: lua_pushlstring(L, json_string_value(value), json_string_length(value)); break;
    case JSON_INTEGER: lua_pushinteger(L, json_integer_value(value)); break;
    case JSON_REAL: lua_pushnumber(L, json_real_value(value)); break;
    case JSON_NULL: bb_push_null(L); break;
    default: lua_pushboolean(L, json_is_true(value));
    }
}

void bb_json_push(lua_State *L, json_t *value) { push(L, value, true); }
void bb_json_push_without_nulls(lua_State *L, json_t *value) { push(L, value, false); }

static int encode(lua_State *L) {
    luaL_checkany(L, 1);
    bool compact = lua_istable(L, 2) && lua_getfield(L, 2, "compact") && lua_toboolean(L, -1);
    bb_json_scope *scope = bb_json_open_scope(L);
    bb_json_write(&scope->text, bb_json_from_lua(L, 1, scope), compact);
    bb_push_buffer(L, &scope->text);
    return 1;
}

static int decode(lua_State *L) {
    size_t length;
    const char *text = luaL_checklstring(L, 1, &length);
    bb_json_scope *scope = bb_json_open_scope(L);
    json_error_t error;
    scope->input = bb_json_parse(text, length, &error);
    if (!scope->input) return bb_return_failure(L, error.text);
    bb_json_push(L, scope->input);
    return 1;
}

static int array(lua_State *L) {
    if (lua_isnoneornil(L, 1)) lua_settop(L, 0), lua_newtable(L);
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 1);
    luaL_setmetatable(L, ARRAY);
    return 1;
}

static int is_array(lua_State *L) {
    lua_pushboolean(L, lua_istable(L, 1) && (luaL_getmetafield(L, 1, "as_json") || array_length(L, 1) >= 0));
    return 1;
}

int luaopen_benchbox_json(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"encode", encode}, {"decode", decode}, {"array", array}, {"is_array", is_array}, {NULL, NULL}};
    luaL_newmetatable(L, ARRAY);
    luaL_newlib(L, functions);
    bb_push_null(L);
    lua_setfield(L, -2, "null");
    bb_set_integer(L, "max_bytes", BB_JSON_MAX_BYTES);
    return 1;
}
