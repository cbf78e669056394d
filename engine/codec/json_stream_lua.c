/* benchbox.json_stream */
#include "base/binding.h"
#include "codec/json_stream.h"

#include <errno.h>
#include <stdlib.h>

#define READER "benchbox.json_stream.reader"

enum { PATH_VALUE = 1, CALLBACK_VALUE };

typedef struct {
    bb_json_stream stream;
    bb_buffer string;
    bool numbers_as_text, as_members, closed;
    bool feeding; /* Stays set if the callback raises, since the rest of that chunk is then lost. */
} reader;

/* The functions that decode are given only text that the stream has checked, which ends in a NUL. */
static const char *skip_separators(const char *text) {
    while (*text == ',' || *text == ':' || (*text && (unsigned char)*text <= ' ')) text++;
    return text;
}

static const char *push_string(lua_State *L, reader *self, const char *text) {
    size_t plain = strcspn(text + 1, "\"\\");
    if (text[plain + 1] == '"') {
        lua_pushlstring(L, text + 1, plain);
        return text + plain + 2;
    }
    self->string.length = 0;
    text = bb_json_stream_unquote(text, &self->string);
    if (self->string.failed) luaL_error(L, "out of memory");
    lua_pushlstring(L, self->string.data, self->string.length);
    return text;
}

static const char *push_number(lua_State *L, const reader *self, const char *text) {
    char *end;
    errno = 0;
    long long integer = strtoll(text, &end, 10);
    size_t more = strspn(end, "0123456789.eE+-");
    if (more == 0 && errno == 0)
        lua_pushinteger(L, integer);
    else if (self->numbers_as_text)
        lua_pushlstring(L, text, (size_t)(end - text) + more);
    else
        lua_pushnumber(L, strtod(text, NULL));
    return end + more;
}

static const char *push_value(lua_State *L, reader *self, const char *text) {
    luaL_checkstack(L, 4, "the JSON is nested too deeply");
    lua_Integer count = 0;
    switch (*text) {
    case '"': return push_string(L, self, text);
    case 'n': bb_push_null(L); return text + strlen("null");
    case 't': lua_pushboolean(L, true); return text + strlen("true");
    case 'f': lua_pushboolean(L, false); return text + strlen("false");
    case '[':
        lua_newtable(L);
        luaL_setmetatable(L, "benchbox.json.array");
        for (text++; *(text = skip_separators(text)) != ']'; lua_rawseti(L, -2, ++count))
            text = push_value(L, self, text);
        return text + 1;
    case '{':
        lua_newtable(L);
        for (text++; *(text = skip_separators(text)) != '}'; lua_rawset(L, -3))
            text = push_value(L, self, skip_separators(push_string(L, self, text)));
        return text + 1;
    default: return push_number(L, self, text);
    }
}

static const char *push_as_written(lua_State *L, const char *container) {
    const char *text = container;
    int depth = 0;
    do {
        if (*text == '"')
            for (text++; *text != '"'; text++) text += *text == '\\';
        depth += (*text == '[' || *text == '{') - (*text == ']' || *text == '}');
        text++;
    } while (depth > 0);
    lua_pushlstring(L, container, (size_t)(text - container));
    return text;
}

static void push_members(lua_State *L, reader *self, const char *object) {
    lua_newtable(L);
    lua_Integer count = 0;
    for (const char *text = object + 1; *(text = skip_separators(text)) != '}'; lua_rawseti(L, -2, ++count))
        text = *text == '[' || *text == '{' ? push_as_written(L, text) : push_value(L, self, text);
}

static reader *check_usable(lua_State *L) {
    reader *self = luaL_checkudata(L, 1, READER);
    luaL_argcheck(L, !self->closed, 1, "the reader has finished");
    luaL_argcheck(L, !self->feeding, 1, "the reader's callback has not returned");
    return self;
}

static int reader_close(lua_State *L) {
    reader *self = luaL_checkudata(L, 1, READER);
    bb_json_stream_free(&self->stream);
    bb_buffer_free(&self->string);
    self->closed = true;
    return 0;
}

static int reader_feed(lua_State *L) {
    reader *self = check_usable(L);
    size_t length;
    const char *bytes = luaL_checklstring(L, 2, &length);
    self->feeding = true;
    for (size_t at = 0; at < length && !self->closed;) {
        at += bb_json_stream_feed(&self->stream, bytes + at, length - at);
        if (!self->stream.has_element) continue;
        lua_getiuservalue(L, 1, CALLBACK_VALUE);
        push_value(L, self, skip_separators(self->stream.element.data));
        lua_call(L, 1, 0);
    }
    self->feeding = false;
    lua_pushboolean(L, !self->stream.problem);
    return 1;
}

static int reader_finish(lua_State *L) {
    reader *self = check_usable(L);
    bool whole = bb_json_stream_finish(&self->stream);
    if (whole) {
        const char *text = skip_separators(self->stream.rest.data);
        if (self->as_members && *text == '{')
            push_members(L, self, text);
        else
            push_value(L, self, text);
        lua_pushinteger(L, (lua_Integer)self->stream.count);
    } else {
        bb_return_failure(L, self->stream.problem);
        lua_pushlstring(L, self->stream.unread.data, self->stream.unread.length);
    }
    reader_close(L);
    return whole ? 2 : 3;
}

static int json_stream_reader(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    if (!lua_isnoneornil(L, 2)) luaL_checktype(L, 2, LUA_TFUNCTION);
    if (!lua_isnoneornil(L, 3)) luaL_checktype(L, 3, LUA_TTABLE);
    lua_settop(L, 3);
    bool numbers_as_text = lua_istable(L, 3) && lua_getfield(L, 3, "numbers_as_text") && lua_toboolean(L, -1);
    bool as_members = lua_istable(L, 3) && lua_getfield(L, 3, "as_members") && lua_toboolean(L, -1);
    reader *self = bb_new_object(L, READER, sizeof *self, 2);
    self->stream.path = path;
    self->stream.keeps_elements = lua_isfunction(L, 2);
    self->numbers_as_text = numbers_as_text;
    self->as_members = as_members;
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, PATH_VALUE);
    lua_pushvalue(L, 2);
    lua_setiuservalue(L, -2, CALLBACK_VALUE);
    return 1;
}

int luaopen_benchbox_json_stream(lua_State *L) {
    static const luaL_Reg methods[] = {{"feed", reader_feed}, {"finish", reader_finish}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"reader", json_stream_reader}, {NULL, NULL}};
    luaL_newmetatable(L, "benchbox.json.array");
    bb_define_class(L, READER, methods, reader_close);
    luaL_newlib(L, functions);
    return 1;
}
