/* Chunking must not matter, and whatever Jansson takes for JSON must be taken and counted alike. */
#include "codec/json_stream.h"

#include <jansson.h>
#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

int luaopen_benchbox_json_stream(lua_State *L);

static void require(bool condition) {
    if (!condition) abort();
}

static bb_json_stream read_in_chunks(const char *text, size_t length, const char *path, size_t chunk) {
    bb_json_stream stream = {.path = path, .keeps_elements = chunk < length};
    for (size_t at = 0; at < length;)
        at += bb_json_stream_feed(&stream, text + at, length - at < chunk ? length - at : chunk);
    bb_json_stream_finish(&stream);
    return stream;
}

static bool same_text(const bb_buffer *a, const bb_buffer *b) {
    return a->length == b->length && (a->length == 0 || memcmp(a->data, b->data, a->length) == 0);
}

static void compare_with_jansson(const char *text, size_t length, const bb_json_stream *stream) {
    json_error_t error;
    json_t *document = json_loadb(text, length, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &error);
    const json_t *array = *stream->path ? json_object_get(json_object_get(document, "a"), "b") : document;
    /* Jansson skips a NUL after a number, and refuses half of a surrogate pair as bad syntax. */
    if (document && !memchr(text, '\0', length))
        require(stream->problem ? stream->depth == BB_JSON_STREAM_MAX_DEPTH : stream->count == json_array_size(array));
    if (!document && json_error_code(&error) == json_error_invalid_syntax && !memmem(text, length, "\\u", 2))
        require(stream->problem);
    json_decref(document);
}

/* The binding's decoder trusts the stream's checks. */
static void decode_in_lua(const char *text, size_t length, const char *path) {
    static const char source[] = "local json_stream, text, path = ...\n"
                                 "local reader = json_stream.reader(path, function() end)\n"
                                 "reader:feed(text) reader:finish()";
    lua_State *L = luaL_newstate();
    require(luaL_loadstring(L, source) == LUA_OK);
    lua_pushcfunction(L, luaopen_benchbox_json_stream);
    lua_call(L, 0, 1);
    lua_pushlstring(L, text, length);
    lua_pushstring(L, path);
    require(lua_pcall(L, 3, 0, 0) == LUA_OK);
    lua_close(L);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    const char *text = (const char *)data, *paths[] = {"", "a.b"};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        bb_json_stream whole = read_in_chunks(text, length, paths[i], length);
        bb_json_stream pieces = read_in_chunks(text, length, paths[i], length % 11 + 1);
        require(whole.problem == pieces.problem && whole.count == pieces.count);
        require(same_text(&whole.rest, &pieces.rest) && same_text(&whole.unread, &pieces.unread));
        compare_with_jansson(text, length, &whole);
        decode_in_lua(text, length, paths[i]);
        bb_json_stream_free(&whole);
        bb_json_stream_free(&pieces);
    }
    return 0;
}
