/* The connection userdata, for the sender, which runs statements without entering Lua. */
#ifndef BB_CONNECTION_H
#define BB_CONNECTION_H

#include "base/buffer.h"
#include "connection/driver.h"

#include <lauxlib.h>

#define BB_CONNECTION "benchbox.connection"

typedef struct {
    const bb_driver *driver;
    void *self;
    bool busy, loading, reuses, prepares;
    bool reuse_is_paused;
    bool ran_unprepared; /* It was to prepare a statement, and had no room for it. */
    int memo_count;
    bb_value *parameters;
    int parameter_room;
    bb_buffer column_names; /* Room for db:query. */
} bb_connection;

/* The memo for the SQL at `sql_index`, which lives as long as the connection; or NULL. */
bb_memo *bb_connection_memo(lua_State *L, int connection_index, int sql_index);

/* False if it cannot be bound. */
bool bb_read_non_integer(lua_State *L, int index, bb_value *value);

static inline bool bb_read_value(lua_State *L, int index, bb_value *value) {
    if (!lua_isinteger(L, index)) return bb_read_non_integer(L, index, value);
    value->kind = BB_INTEGER;
    value->length = 0;
    return value->integer = lua_tointeger(L, index), true;
}

/* Reads `count` stack values from `first`, up to one that cannot be bound, and gives how many it has read. */
static inline int bb_read_values(lua_State *L, int first, int count, bb_value *values) {
    int index = first, end = first + count;
    while (index < end && bb_read_value(L, index, values++)) index++;
    return index - first;
}

__attribute__((cold)) bool bb_connection_make_room(bb_connection *connection, int count);

void bb_push_value(lua_State *L, const bb_value *value);
void bb_push_row(lua_State *L, const bb_value *values, int count);

/* Points the request at `count` stack values from `first`, which must stay there while it runs. It stops,
 * and gives false, at one that cannot be bound. */
static inline bool bb_connection_bind(lua_State *L, bb_connection *connection, bb_request *request, int first,
                                      int count) {
    if (count > connection->parameter_room && !bb_connection_make_room(connection, count))
        return luaL_error(L, "not enough memory"), false;
    request->parameters = connection->parameters;
    request->parameter_count = bb_read_values(L, first, count, connection->parameters);
    return request->parameter_count == count;
}

static inline bool bb_connection_is_free(const bb_connection *connection) {
    return connection->self && !connection->busy && !connection->loading;
}

/* Runs the request, with the fiber's deadline no later than `deadline_ns`. */
static inline bool bb_connection_execute(bb_connection *connection, bb_limits *limits, int64_t deadline_ns,
                                         bb_request *request, bb_error *error) {
    int64_t before_ns = limits->deadline_ns;
    if (deadline_ns < before_ns) limits->deadline_ns = deadline_ns;
    request->prepare = connection->prepares && request->memo;
    connection->busy = true;
    bool ok = connection->driver->execute(connection->self, request, error);
    connection->busy = false;
    limits->deadline_ns = before_ns;
    return ok;
}

/* The same, for a driver that has pipelines. */
bool bb_connection_pipeline(bb_connection *connection, bb_limits *limits, int64_t deadline_ns, bb_pipeline *pipeline,
                            bb_error *error);

#endif
