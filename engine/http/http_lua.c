/* benchbox.http */
#include "base/binding.h"
#include "base/words.h"
#include "http/http.h"

#include <stdlib.h>

#define CLIENT "benchbox.http.client"

enum { DEFAULT_MAX_BODY = 64 << 20, DEFAULT_CONNECT_SECONDS = 30, DEFAULT_STALL_SECONDS = 600 };

/* The stack of a request. */
enum { SELF = 1, OPTIONS, BODY, ON_BODY, RESPONSE, CHUNK };

typedef struct {
    bb_http_client http;
    bb_buffer body;
    bool busy;
} client;

static void check_keys(lua_State *L, int table, const char *const *known) {
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
        const char *key = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "?";
        const char *const *name = known;
        while (*name && strcmp(*name, key) != 0) name++;
        if (!*name) luaL_error(L, "unknown option '%s'", key);
    }
}

/* Pushes the field, and says whether it is there. */
static bool push_field(lua_State *L, int table, const char *key, int type) {
    int found = lua_getfield(L, table, key);
    if (found != LUA_TNIL && found != type) luaL_error(L, "'%s' must be a %s", key, lua_typename(L, type));
    return found == type;
}

static bool has_nul(lua_State *L, int index) { return strlen(lua_tostring(L, index)) != lua_rawlen(L, index); }

/* The string stays on the stack. */
static const char *text_field(lua_State *L, int table, const char *key) {
    if (!push_field(L, table, key, LUA_TSTRING)) return NULL;
    if (has_nul(L, -1)) luaL_error(L, "'%s' holds a NUL byte", key);
    return lua_tostring(L, -1);
}

static bool flag_field(lua_State *L, int table, const char *key) {
    bool value = !push_field(L, table, key, LUA_TBOOLEAN) || lua_toboolean(L, -1);
    lua_pop(L, 1);
    return value;
}

static int64_t scaled_field(lua_State *L, int table, const char *key, int64_t fallback, int64_t scale) {
    bool given = push_field(L, table, key, LUA_TNUMBER);
    double value = lua_tonumber(L, -1) * (double)scale;
    lua_pop(L, 1);
    if (!(value >= 0)) luaL_error(L, "'%s' must not be negative", key);
    return !given ? fallback * scale : value < 1e18 ? (int64_t)value : (int64_t)1e18;
}

static int client_close(lua_State *L) {
    client *self = luaL_checkudata(L, SELF, CLIENT);
    luaL_argcheck(L, !self->busy, SELF, "the client is in the middle of a request");
    bb_http_close(&self->http);
    return 0;
}

static int http_client(lua_State *L) {
    static const char *const known[] = {"verify_tls",      "ca_file",       "unix_socket", "proxy",
                                        "connect_timeout", "stall_timeout", "platform",    NULL};
    if (lua_isnoneornil(L, 1)) lua_settop(L, 0), lua_newtable(L);
    luaL_checktype(L, 1, LUA_TTABLE);
    check_keys(L, 1, known);
    bb_http_options options = {
        .verify_tls = flag_field(L, 1, "verify_tls"),
        .use_proxy = flag_field(L, 1, "proxy"),
        .is_platform = flag_field(L, 1, "platform"),
        .ca_file = text_field(L, 1, "ca_file"),
        .unix_socket = text_field(L, 1, "unix_socket"),
        .connect_timeout_ns = scaled_field(L, 1, "connect_timeout", DEFAULT_CONNECT_SECONDS, BB_SECOND),
        .stall_timeout_ns = scaled_field(L, 1, "stall_timeout", DEFAULT_STALL_SECONDS, BB_SECOND),
    };
    client *self = bb_new_object(L, CLIENT, sizeof *self, 0);
    return bb_http_open(&self->http, &options) ? 1
                                               : luaL_error(L, "cannot make an HTTP client: out of files or memory");
}

static bool add_headers(lua_State *L, bb_http_client *http) {
    if (!push_field(L, OPTIONS, "headers", LUA_TTABLE)) return true;
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        bool left_out = !lua_toboolean(L, -1);
        if (lua_type(L, -2) != LUA_TSTRING || !(left_out || lua_isstring(L, -1)))
            luaL_error(L, "'headers' must map names to strings, numbers or false");
        const char *value = left_out ? NULL : lua_tostring(L, -1);
        if (has_nul(L, -2) || (value && has_nul(L, -1))) return bb_http_refuse(http, "a header holds a NUL byte");
        if (!bb_http_add_header(http, lua_tostring(L, -2), value)) return false;
    }
    return true;
}

/* Makes the response, once the headers have arrived. */
static void open_response(lua_State *L, const bb_http_client *http) {
    if (!lua_isnil(L, RESPONSE)) return;
    lua_createtable(L, 0, 8);
    bb_set_integer(L, "status", http->exchange.status);
    bb_set_integer(L, "start_ns", http->exchange.start_ns);
    if (http->exchange.sends > 1) bb_set_integer(L, "retries", http->exchange.sends - 1);
    if (http->exchange.address[0]) {
        bb_set_string(L, "address", http->exchange.address);
        bb_set_integer(L, "port", http->exchange.port);
    }
    lua_createtable(L, 0, 8);
    for (size_t at = 0; at < http->headers.length;) {
        const char *name = http->headers.data + at, *value = name + strlen(name) + 1;
        at = (size_t)(value - http->headers.data) + strlen(value) + 1;
        if (lua_getfield(L, -1, name) == LUA_TNIL)
            lua_pushstring(L, value);
        else
            lua_pushfstring(L, "%s, %s", lua_tostring(L, -1), value);
        lua_setfield(L, -3, name);
        lua_pop(L, 1);
    }
    lua_setfield(L, -2, "headers");
    lua_replace(L, RESPONSE);
}

/* Pushes the body's next chunk that is not empty, and gives its length; 0 at the end. */
static size_t pull_chunk(lua_State *L) {
    for (;; lua_pop(L, 1)) {
        lua_pushvalue(L, BODY);
        lua_call(L, 0, 1);
        if (lua_isnil(L, -1)) return 0;
        if (lua_type(L, -1) != LUA_TSTRING) luaL_error(L, "'body' must give strings, then nil");
        if (lua_rawlen(L, -1)) return lua_rawlen(L, -1);
    }
}

/* `remaining` is negative when no size was stated. A wrong size is found before the server has a whole body. */
static void supply_body(lua_State *L, bb_http_client *http, int64_t *remaining) {
    size_t length = pull_chunk(L);
    lua_replace(L, CHUNK);
    if (*remaining >= 0) {
        *remaining -= (int64_t)length;
        if (*remaining < 0 || (*remaining == 0 ? length && pull_chunk(L) : length == 0))
            luaL_error(L, "'body' does not give 'body_size' bytes");
        lua_settop(L, CHUNK);
    }
    bb_http_supply(http, lua_tostring(L, CHUNK), length);
}

static bool receive(lua_State *L, client *self, int64_t *received, int64_t max_body) {
    bb_http_exchange *exchange = &self->http.exchange;
    *received += (int64_t)exchange->data_length;
    if (*received > max_body)
        return bb_fail(&exchange->error, "resource", "the reply is longer than %lld bytes", (long long)max_body);
    /* One read can unpack into a great many pieces, with no wait between them. */
    bb_wake wake = exchange->gzipped ? bb_limits_check(bb_current_limits()) : BB_READY;
    if (wake != BB_READY) return bb_fail_wake(&exchange->error, wake);
    if (lua_isnil(L, ON_BODY)) {
        bb_buffer_add(&self->body, exchange->data, exchange->data_length);
        return !self->body.failed || bb_fail(&exchange->error, "resource", "out of memory");
    }
    open_response(L, &self->http);
    lua_pushvalue(L, ON_BODY);
    lua_pushlstring(L, exchange->data, exchange->data_length);
    lua_pushvalue(L, RESPONSE);
    lua_call(L, 2, 0);
    return true;
}

static bool transfer(lua_State *L, client *self) {
    bb_http_request request = {.streams_body = lua_isfunction(L, BODY)};
    int64_t remaining = scaled_field(L, OPTIONS, "body_size", -1, 1), received = 0;
    int64_t max_body = scaled_field(L, OPTIONS, "max_body", lua_isnil(L, ON_BODY) ? DEFAULT_MAX_BODY : INT64_MAX, 1);
    request.body = lua_tostring(L, BODY);
    request.body_size = request.body ? (int64_t)lua_rawlen(L, BODY) : remaining;
    if (request.streams_body && remaining == 0 && pull_chunk(L))
        luaL_error(L, "'body' does not give 'body_size' bytes");
    if (!(request.method = text_field(L, OPTIONS, "method"))) request.method = lua_isnil(L, BODY) ? "GET" : "POST";
    if (!push_field(L, OPTIONS, "url", LUA_TSTRING)) luaL_error(L, "'url' is required");
    if (has_nul(L, -1)) return bb_http_refuse(&self->http, "the URL holds a NUL byte");
    request.url = lua_tostring(L, -1);
    if (!add_headers(L, &self->http) || !bb_http_start(&self->http, &request)) return false;
    lua_settop(L, CHUNK);
    for (;;) {
        bb_http_event event = bb_http_next(&self->http);
        if (event == BB_HTTP_WANTS_BODY)
            supply_body(L, &self->http, &remaining);
        else if (event != BB_HTTP_DATA)
            return event == BB_HTTP_DONE;
        else if (!receive(L, self, &received, max_body))
            return false;
    }
}

static int run_request(lua_State *L) {
    client *self = lua_touserdata(L, SELF);
    const bb_http_exchange *exchange = &self->http.exchange;
    int body_type = lua_getfield(L, OPTIONS, "body");
    if (body_type != LUA_TNIL && body_type != LUA_TSTRING && body_type != LUA_TFUNCTION)
        return luaL_error(L, "'body' must be a string or a function");
    push_field(L, OPTIONS, "on_body", LUA_TFUNCTION);
    lua_settop(L, CHUNK);
    if (!transfer(L, self)) {
        bb_return_error(L, &exchange->error);
        bb_set_boolean(L, "sent", exchange->sends > 0);
        return 2;
    }
    open_response(L, &self->http);
    lua_settop(L, RESPONSE);
    bb_set_integer(L, "end_ns", exchange->end_ns);
    bb_set_integer(L, "elapsed_ns", exchange->end_ns - exchange->start_ns);
    lua_pushlstring(L, self->body.data, self->body.length);
    lua_setfield(L, RESPONSE, "body");
    return 1;
}

static int client_request(lua_State *L) {
    static const char *const known[] = {"url", "method", "headers", "body", "on_body", "body_size", "max_body", NULL};
    client *self = luaL_checkudata(L, SELF, CLIENT);
    luaL_checktype(L, OPTIONS, LUA_TTABLE);
    luaL_argcheck(L, self->http.easy, SELF, "the client is closed");
    luaL_argcheck(L, !self->busy, SELF, "the client is in the middle of a request");
    check_keys(L, OPTIONS, known);
    lua_settop(L, OPTIONS);
    lua_pushcfunction(L, run_request);
    lua_pushvalue(L, SELF);
    lua_pushvalue(L, OPTIONS);
    self->busy = true;
    int status = lua_pcall(L, 2, LUA_MULTRET, 0);
    self->busy = false;
    bb_http_end(&self->http);
    bb_buffer_free(&self->body);
    return status == LUA_OK ? lua_gettop(L) - OPTIONS : lua_error(L);
}

static int http_reached_remote(lua_State *L) {
    lua_pushboolean(L, bb_http_reached_remote());
    return 1;
}

static int http_origin(lua_State *L) {
    bb_http_target target;
    if (!bb_http_parse_target(luaL_checkstring(L, 1), &target)) return luaL_pushfail(L), 1;
    for (char *at = target.host; *at; at++) *at = *at == ']' ? '\0' : bb_lower(*at);
    lua_newtable(L);
    bb_set_string(L, "host", target.host + (*target.host == '['));
    bb_set_integer(L, "port", strtol(target.port, NULL, 10));
    bb_set_boolean(L, "tls", target.tls);
    return 1;
}

int luaopen_benchbox_http(lua_State *L) {
    static const luaL_Reg methods[] = {{"request", client_request}, {NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"client", http_client}, {"origin", http_origin}, {"reached_remote", http_reached_remote}, {NULL, NULL}};
    bb_define_class(L, CLIENT, methods, client_close);
    luaL_newlib(L, functions);
    return 1;
}
