#include "connection/connection.h"
#include "connection/postgres/conninfo.h"

#include "base/binding.h"
#include "base/bytes.h"

#include <stdlib.h>

/* A scenario that makes up new SQL for each request must not fill the memory, ours or the server's. */
enum { MOST_MEMOS = 256, MOST_SETTINGS = 64 };

const char *bb_setting(const char *const *names, const char *const *values, const char *name) {
    for (; *names; names++, values++)
        if (strcmp(*names, name) == 0) return *values;
    return NULL;
}

static const char *check_c_string(lua_State *L, int index, const char *what) {
    size_t length;
    const char *text = luaL_checklstring(L, index, &length);
    if (strlen(text) != length) luaL_error(L, "%s holds a NUL byte", what);
    return text;
}

static bb_connection *check_ready(lua_State *L) {
    bb_connection *connection = luaL_checkudata(L, 1, BB_CONNECTION);
    if (!connection->self) luaL_error(L, "the connection is closed");
    if (!bb_connection_is_free(connection)) luaL_error(L, "the connection is in the middle of another statement");
    return connection;
}

static bb_memo *find_memo(lua_State *L, int connection_index, int sql_index, bool beyond_limit) {
    bb_connection *connection = lua_touserdata(L, connection_index);
    lua_getiuservalue(L, connection_index, 1);
    lua_pushvalue(L, sql_index);
    lua_rawget(L, -2);
    bb_memo *memo = lua_touserdata(L, -1);
    if (!memo && (beyond_limit || connection->memo_count < MOST_MEMOS)) {
        lua_pushvalue(L, sql_index);
        memo = memset(lua_newuserdatauv(L, sizeof *memo, 0), 0, sizeof *memo);
        lua_rawset(L, -4);
        connection->memo_count++;
    }
    connection->ran_unprepared |= !memo && connection->prepares;
    lua_pop(L, 2);
    return memo;
}

bb_memo *bb_connection_memo(lua_State *L, int connection_index, int sql_index) {
    const bb_connection *connection = lua_touserdata(L, connection_index);
    return connection->reuses && !connection->reuse_is_paused ? find_memo(L, connection_index, sql_index, false) : NULL;
}

bool bb_read_non_integer(lua_State *L, int index, bb_value *value) {
    switch (lua_type(L, index)) {
    case LUA_TNUMBER: *value = (bb_value){.kind = BB_FLOAT, .real = lua_tonumber(L, index)}; return true;
    case LUA_TBOOLEAN: *value = (bb_value){.kind = BB_BOOLEAN, .integer = lua_toboolean(L, index)}; return true;
    case LUA_TSTRING:
        value->kind = BB_TEXT;
        value->text = lua_tolstring(L, index, &value->length);
        return true;
    case LUA_TUSERDATA: value->kind = BB_BYTES; return (value->text = bb_to_bytes(L, index, &value->length)) != NULL;
    default: *value = (bb_value){.kind = BB_NULL}; return lua_isnil(L, index) || bb_is_null(L, index);
    }
}

bool bb_connection_make_room(bb_connection *connection, int count) {
    bb_value *room = realloc(connection->parameters, (size_t)count * sizeof *room);
    if (!room) return false;
    connection->parameters = room;
    connection->parameter_room = count;
    return true;
}

inline void bb_push_value(lua_State *L, const bb_value *value) {
    switch (value->kind) {
    case BB_NULL: bb_push_null(L); break;
    case BB_BOOLEAN: lua_pushboolean(L, (int)value->integer); break;
    case BB_INTEGER: lua_pushinteger(L, value->integer); break;
    case BB_FLOAT: lua_pushnumber(L, value->real); break;
    case BB_BYTES:
    case BB_TEXT: lua_pushlstring(L, value->text, value->length); break;
    }
}

void bb_push_row(lua_State *L, const bb_value *values, int count) {
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) bb_push_value(L, &values[i]), lua_rawseti(L, -2, i + 1);
}

/* Hands rows to a Lua function. Each call is protected, so that no error unwinds through a client library. */
typedef struct {
    bb_sink sink;
    lua_State *L;
    bool raised; /* The error is on top of the stack. */
    const bb_value *values;
    int number;
    const char *name, *type;
} lua_sink;

enum { ON_ROW = 4, COLUMNS, TYPES };

static int deliver_row(lua_State *L) {
    const lua_sink *sink = lua_touserdata(L, 1);
    bb_push_row(L, sink->values, sink->number);
    lua_call(L, 1, 0);
    return 0;
}

static int deliver_column(lua_State *L) {
    const lua_sink *sink = lua_touserdata(L, 1);
    lua_pushstring(L, sink->name);
    lua_rawseti(L, 2, sink->number + 1);
    lua_pushstring(L, sink->type ? sink->type : "");
    lua_rawseti(L, 3, sink->number + 1);
    return 0;
}

static bool deliver(lua_sink *sink, lua_CFunction function, int first, int count) {
    lua_pushcfunction(sink->L, function);
    lua_pushlightuserdata(sink->L, sink);
    for (int i = 0; i < count; i++) lua_pushvalue(sink->L, first + i);
    sink->raised = lua_pcall(sink->L, count + 1, 0, 0) != LUA_OK;
    return !sink->raised;
}

static bool sink_row(bb_sink *base, const bb_value *values, int count) {
    lua_sink *sink = (lua_sink *)base;
    sink->values = values;
    sink->number = count;
    return deliver(sink, deliver_row, ON_ROW, 1);
}

static bool sink_column(bb_sink *base, int index, const char *name, const char *type) {
    lua_sink *sink = (lua_sink *)base;
    sink->number = index;
    sink->name = name;
    sink->type = type;
    return deliver(sink, deliver_column, COLUMNS, 2);
}

static void refuse_parameter(lua_State *L, int position, int index) {
    luaL_error(L, "parameter %d is a %s, which cannot be bound", position, luaL_typename(L, index));
}

static void bind_table(lua_State *L, bb_connection *connection, bb_request *request) {
    luaL_checktype(L, 3, LUA_TTABLE);
    lua_Integer count = lua_getfield(L, 3, "n") == LUA_TNUMBER ? lua_tointeger(L, -1) : luaL_len(L, 3);
    luaL_argcheck(L, count >= 0 && count <= 65535, 3, "at most 65535 parameters");
    luaL_checkstack(L, (int)count + 8, "parameters");
    int first = lua_gettop(L) + 1;
    for (int i = 1; i <= count; i++) lua_rawgeti(L, 3, i);
    if (bb_connection_bind(L, connection, request, first, (int)count)) return;
    refuse_parameter(L, request->parameter_count + 1, first + request->parameter_count);
}

static int connection_execute(lua_State *L) {
    bb_connection *connection = check_ready(L);
    bb_request request = {.sql = check_c_string(L, 2, "the statement"), .memo = bb_connection_memo(L, 1, 2)};
    lua_settop(L, ON_ROW);
    lua_sink sink = {.sink = {.column = sink_column, .row = sink_row}, .L = L};
    if (!lua_isnil(L, ON_ROW)) {
        request.sink = &sink.sink;
        lua_newtable(L);
        lua_newtable(L);
    }
    if (!lua_isnil(L, 3)) bind_table(L, connection, &request);

    bb_error error;
    bool ok = bb_connection_execute(connection, bb_current_limits(), BB_NEVER, &request, &error);
    if (sink.raised) return lua_error(L);
    if (!ok) return bb_return_error(L, &error);
    lua_pushinteger(L, request.rows);
    lua_pushinteger(L, request.end_ns - request.start_ns);
    if (!request.sink) return 2;
    lua_createtable(L, 0, 2);
    lua_pushvalue(L, COLUMNS);
    lua_setfield(L, -2, "columns");
    lua_pushvalue(L, TYPES);
    lua_setfield(L, -2, "types");
    return 3;
}

static int connection_has_pipelines(lua_State *L) {
    const bb_connection *connection = luaL_testudata(L, 1, BB_CONNECTION);
    return lua_pushboolean(L, connection && connection->self && connection->driver->pipeline), 1;
}

/* Leaves the statement at `position` of the list on the stack, and gives the number of its values. */
static int push_listed_statement(lua_State *L, int position) {
    luaL_argcheck(L, lua_rawgeti(L, 2, position) == LUA_TTABLE, 2, "needs a list of statements");
    lua_getfield(L, -1, "n");
    lua_Integer count = lua_tointeger(L, -1);
    luaL_argcheck(L, count >= 0 && count <= 65535, 2, "at most 65535 parameters");
    return lua_pop(L, 1), (int)count;
}

/* What the requests point at stays alive in the list. */
static bb_pipeline read_pipeline(lua_State *L, const bb_connection *connection) {
    luaL_checktype(L, 2, LUA_TTABLE);
    bb_pipeline pipeline = {.count = (int)lua_rawlen(L, 2)};
    size_t value_count = 0;
    for (int i = 0; i < pipeline.count; i++, lua_pop(L, 1)) value_count += (size_t)push_listed_statement(L, i + 1);
    pipeline.requests = lua_newuserdatauv(L, (size_t)pipeline.count * sizeof(bb_request), 0);
    bb_value *values = lua_newuserdatauv(L, value_count * sizeof *values, 0);
    for (int i = 0, top = lua_gettop(L); i < pipeline.count; i++, lua_settop(L, top)) {
        int count = push_listed_statement(L, i + 1);
        luaL_argcheck(L, lua_getfield(L, top + 1, "sql") == LUA_TSTRING, 2, "a statement needs its SQL");
        const char *sql = check_c_string(L, top + 2, "the statement");
        bb_memo *memo = bb_connection_memo(L, 1, top + 2);
        pipeline.requests[i] = (bb_request){.sql = sql,
                                            .parameters = values,
                                            .parameter_count = count,
                                            .memo = memo,
                                            .prepare = connection->prepares && memo};
        pipeline.requests[i].then_sync = lua_getfield(L, top + 1, "then_sync") != LUA_TNIL;
        for (int position = 1; position <= count; position++, lua_pop(L, 1)) {
            lua_rawgeti(L, top + 1, position);
            if (!bb_read_value(L, -1, values++)) refuse_parameter(L, position, -1);
        }
    }
    return pipeline;
}

bool bb_connection_pipeline(bb_connection *connection, bb_limits *limits, int64_t deadline_ns, bb_pipeline *pipeline,
                            bb_error *error) {
    int64_t before_ns = limits->deadline_ns;
    if (deadline_ns < before_ns) limits->deadline_ns = deadline_ns;
    connection->busy = true;
    bool ok = connection->driver->pipeline(connection->self, pipeline, error);
    connection->busy = false;
    limits->deadline_ns = before_ns;
    return ok;
}

static int connection_pipeline(lua_State *L) {
    bb_connection *connection = check_ready(L);
    luaL_argcheck(L, connection->driver->pipeline, 1, "this driver has no pipelines");
    bb_pipeline pipeline = read_pipeline(L, connection);
    bb_error error;
    if (bb_connection_pipeline(connection, bb_current_limits(), BB_NEVER, &pipeline, &error)) {
        lua_createtable(L, pipeline.count, 0);
        for (int i = 0; i < pipeline.count; i++)
            lua_pushinteger(L, pipeline.requests[i].rows), lua_rawseti(L, -2, i + 1);
        lua_pushnil(L);
    } else {
        bb_return_error(L, &error);
    }
    return lua_pushboolean(L, pipeline.may_have_committed), 3;
}

static int connection_begin_load(lua_State *L) {
    bb_connection *connection = check_ready(L);
    luaL_argcheck(L, connection->driver->begin_load, 1, "this driver has no bulk path");
    bb_error error;
    connection->loading = connection->driver->begin_load(connection->self, check_c_string(L, 2, "SQL"), &error);
    return connection->loading ? (lua_pushboolean(L, true), 1) : bb_return_error(L, &error);
}

static bb_connection *check_loading(lua_State *L) {
    bb_connection *connection = luaL_checkudata(L, 1, BB_CONNECTION);
    luaL_argcheck(L, connection->loading, 1, "no load has begun");
    return connection;
}

static int connection_load_chunk(lua_State *L) {
    bb_connection *connection = check_loading(L);
    size_t length;
    const char *chunk = luaL_checklstring(L, 2, &length);
    bb_error error;
    if (!connection->driver->load_chunk(connection->self, chunk, length, &error)) return bb_return_error(L, &error);
    return lua_pushboolean(L, true), 1;
}

static int connection_end_load(lua_State *L) {
    bb_connection *connection = check_loading(L);
    connection->loading = false;
    int64_t rows = 0;
    bb_error error;
    if (!connection->driver->end_load(connection->self, lua_toboolean(L, 2), &rows, &error))
        return bb_return_error(L, &error);
    return lua_pushinteger(L, rows), 1;
}

static int connection_state(lua_State *L) {
    static const char *const names[] = {"idle", "transaction", "failed", "lost"};
    bb_connection *connection = luaL_checkudata(L, 1, BB_CONNECTION);
    lua_pushstring(L, names[connection->self ? connection->driver->state(connection->self) : BB_LOST]);
    return 1;
}

static void add_fact(void *context, const char *name, const char *value) {
    lua_State *L = context;
    if (!value || !*value) return;
    if (strcmp(name, "port") == 0)
        lua_pushinteger(L, strtol(value, NULL, 10));
    else if (strcmp(name, "tls") == 0 || strcmp(name, "embedded") == 0)
        lua_pushboolean(L, strcmp(value, "true") == 0);
    else
        lua_pushstring(L, value);
    lua_setfield(L, -2, name);
}

static int connection_info(lua_State *L) {
    bb_connection *connection = check_ready(L);
    lua_newtable(L);
    connection->driver->describe(connection->self, add_fact, L);
    return 1;
}

static int connection_reuse_statements(lua_State *L) {
    bb_connection *connection = check_ready(L);
    connection->reuses = true;
    connection->prepares = lua_toboolean(L, 2);
    return lua_pushboolean(L, connection->prepares), 1;
}

static int connection_pause_reuse(lua_State *L) {
    bb_connection *connection = luaL_checkudata(L, 1, BB_CONNECTION);
    bool was_paused = connection->reuse_is_paused;
    connection->reuse_is_paused = lua_toboolean(L, 2);
    return lua_pushboolean(L, was_paused), 1;
}

static int connection_keep_statement(lua_State *L) {
    check_ready(L);
    luaL_checkstring(L, 2);
    return find_memo(L, 1, 2, true), 0;
}

static int connection_ran_unprepared(lua_State *L) {
    const bb_connection *connection = luaL_checkudata(L, 1, BB_CONNECTION);
    return lua_pushboolean(L, connection->ran_unprepared), 1;
}

static int connection_close(lua_State *L) {
    bb_connection *connection = luaL_checkudata(L, 1, BB_CONNECTION);
    if (!connection->self) return 0;
    if (connection->busy) return luaL_error(L, "the connection is in the middle of a statement");
    lua_getiuservalue(L, 1, 1);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        bb_memo *memo = lua_touserdata(L, -1);
        if (memo->prepared) connection->driver->forget(memo->prepared);
    }
    connection->driver->close(connection->self);
    free(connection->parameters);
    bb_buffer_free(&connection->column_names);
    *connection = (bb_connection){0};
    return 0;
}

static int connection_open(lua_State *L) {
    static const char *const driver_names[] = {"duckdb", "mysql", "odbc", "postgres", "sqlite", NULL};
    static const bb_driver *const drivers[] = {&bb_duckdb_driver, &bb_mysql_driver, &bb_odbc_driver,
                                               &bb_postgres_driver, &bb_sqlite_driver};
    const bb_driver *driver = drivers[luaL_checkoption(L, 1, NULL, driver_names)];
    luaL_checktype(L, 2, LUA_TTABLE);
    luaL_checkstack(L, MOST_SETTINGS + 8, "settings");
    const char *names[MOST_SETTINGS + 1] = {0}, *values[MOST_SETTINGS + 1] = {0};
    lua_pushnil(L);
    for (int count = 0; lua_next(L, 2); count++) {
        luaL_argcheck(L, count < MOST_SETTINGS && lua_type(L, -2) == LUA_TSTRING, 2, "needs a few named settings");
        names[count] = lua_tostring(L, -2);
        luaL_tolstring(L, -1, NULL);
        values[count] = check_c_string(L, -1, names[count]);
        lua_insert(L, -3); /* Stays on the stack, beneath the key. */
        lua_pop(L, 1);
    }
    bb_connection *connection = bb_new_object(L, BB_CONNECTION, sizeof *connection, 1);
    lua_newtable(L);
    lua_setiuservalue(L, -2, 1);
    bb_error error;
    connection->driver = driver;
    connection->self = driver->open(names, values, &error);
    return connection->self ? 1 : bb_return_error(L, &error);
}

static int connection_class_of_sqlstate(lua_State *L) {
    return lua_pushstring(L, bb_class_of_sqlstate(luaL_checkstring(L, 1))), 1;
}

int luaopen_benchbox_connection(lua_State *L) {
    static const luaL_Reg methods[] = {{"execute", connection_execute},
                                       {"pipeline", connection_pipeline},
                                       {"begin_load", connection_begin_load},
                                       {"load_chunk", connection_load_chunk},
                                       {"end_load", connection_end_load},
                                       {"state", connection_state},
                                       {"info", connection_info},
                                       {"reuse_statements", connection_reuse_statements},
                                       {"pause_reuse", connection_pause_reuse},
                                       {"keep_statement", connection_keep_statement},
                                       {"ran_unprepared", connection_ran_unprepared},
                                       {NULL, NULL}};
    static const luaL_Reg functions[] = {{"open", connection_open},
                                         {"has_pipelines", connection_has_pipelines},
                                         {"class_of_sqlstate", connection_class_of_sqlstate},
                                         {"parse_conninfo", bb_parse_conninfo},
                                         {NULL, NULL}};
    bb_define_class(L, BB_CONNECTION, methods, connection_close);
    luaL_newlib(L, functions);
    return 1;
}
