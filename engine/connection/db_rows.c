/* db:query and db:value. A native connection's rows become Lua values without a call into Lua. */
#include "connection/db.h"

#include <string.h>

typedef struct {
    bb_sink sink;
    lua_State *L;
    bb_buffer *names; /* Of the columns, each with a NUL after it. */
    const bb_value *values;
    int count;
    lua_Integer rows;
    bool raised; /* The error is on top of the stack. */
} gatherer;

static bool skip_column(bb_sink *sink, int index, const char *name, const char *type) {
    return (void)sink, (void)index, (void)name, (void)type, true;
}

static bool note_column(bb_sink *sink, int index, const char *name, __attribute__((unused)) const char *type) {
    bb_buffer *names = ((gatherer *)sink)->names;
    if (index == 0) names->length = 0;
    bb_buffer_add(names, name ? name : "", name ? strlen(name) + 1 : 1);
    return !names->failed;
}

/* Calls `step` with the gatherer and the top `arguments` values. No error may unwind through a client library. */
static bool protect(gatherer *self, lua_CFunction step, int arguments, int results) {
    lua_pushcfunction(self->L, step);
    lua_pushlightuserdata(self->L, self);
    if (arguments) lua_pushvalue(self->L, -3);
    self->raised = lua_pcall(self->L, 1 + arguments, results, 0) != LUA_OK;
    return !self->raised;
}

static int append_row(lua_State *L) {
    const gatherer *self = lua_touserdata(L, 1);
    bb_push_row(L, self->values, self->count);
    return lua_rawseti(L, 2, self->rows), 0;
}

/* Into the list on top of the stack. */
static bool take_row(bb_sink *sink, const bb_value *values, int count) {
    gatherer *self = (gatherer *)sink;
    self->values = values;
    self->count = count;
    self->rows++;
    return protect(self, append_row, 1, 0);
}

static int give_first(lua_State *L) { return bb_push_value(L, ((gatherer *)lua_touserdata(L, 1))->values), 1; }

/* Onto the stack. */
static bool take_first_value(bb_sink *sink, const bb_value *values, int count) {
    gatherer *self = (gatherer *)sink;
    if (self->rows++ || !count) return true;
    self->values = values;
    return protect(self, give_first, 0, 1);
}

static int append_given_row(lua_State *L) {
    lua_settop(L, 1);
    return lua_rawseti(L, lua_upvalueindex(1), (lua_Integer)lua_rawlen(L, lua_upvalueindex(1)) + 1), 0;
}

static int keep_first_given_row(lua_State *L) { return lua_rawlen(L, lua_upvalueindex(1)) ? 0 : append_given_row(L); }

/* A call with the arguments (db, sql, values...). */
typedef struct {
    bb_call call;
    const bb_statement *statement;
    int count;
} reading;

static inline reading begin_reading(lua_State *L) {
    reading self = {.call = bb_db_call(L), .count = lua_gettop(L) - 2};
    bb_check_statement_call(&self.call, BB_USE_COLON);
    if (self.call.sender->inside_pipeline) bb_refuse(&self.call, BB_ONLY_EXECUTE);
    self.statement = bb_find_statement(&self.call, 2, self.count > 0);
    return self;
}

/* False if only the session can send it. */
static bool read_directly(const reading *self, gatherer *rows) {
    const bb_call *call = &self->call;
    bb_request request = {
        .sql = self->statement->native_sql, .memo = self->statement->memo, .sink = &rows->sink, .untimed = true};
    if (!bb_bind_statement(call, self->statement, &request, 3, self->count)) return false;
    rows->names = &call->sender->native->column_names;
    rows->names->length = 0;
    rows->names->failed = false;
    bb_error error;
    int64_t deadline_ns = bb_clock_ns() + call->sender->timeout_ns;
    bool ok = bb_connection_execute(call->sender->native, call->limits, deadline_ns, &request, &error);
    if (!ok && !rows->raised) bb_push_native_failure(call, &error, &request, 1);
    if (!ok || rows->raised) lua_error(call->L);
    return bb_note_statement(call, self->statement->reads, request.rows), true;
}

/* `on_row` fills the list on top of the stack. The details are pushed. */
static void read_through_session(reading *self, lua_CFunction on_row) {
    lua_State *L = self->call.L;
    lua_pushvalue(L, -1);
    lua_pushcclosure(L, on_row, 1);
    self->call.on_row = lua_gettop(L);
    bool reads = self->statement->reads;
    bb_outcome outcome = bb_send_through_session(&self->call, self->statement, 3, self->count);
    if (!outcome.ok) lua_error(L);
    bb_note_statement(&self->call, reads, outcome.rows);
    lua_copy(L, outcome.details, self->call.on_row);
    lua_settop(L, self->call.on_row);
}

int bb_db_query(lua_State *L) {
    reading self = begin_reading(L);
    gatherer rows = {.sink = {.column = note_column, .row = take_row}, .L = L};
    lua_newtable(L);
    if (!read_directly(&self, &rows)) {
        read_through_session(&self, append_given_row);
        bb_insert_method(L, self.call.sender_index, "name_rows", 2);
        return lua_call(L, 3, 1), 1;
    }
    lua_pushlstring(L, rows.names->data, rows.names->length);
    bb_insert_method(L, self.call.sender_index, "metatables_for", 1);
    lua_call(L, 2, 2);
    for (lua_Integer position = 1; position <= rows.rows; position++, lua_pop(L, 1)) {
        lua_rawgeti(L, -3, position);
        lua_pushvalue(L, -2);
        lua_setmetatable(L, -2);
    }
    lua_pop(L, 1);
    return lua_setmetatable(L, -2), 1;
}

int bb_db_value(lua_State *L) {
    reading self = begin_reading(L);
    gatherer rows = {.sink = {.column = skip_column, .row = take_first_value}, .L = L};
    lua_pushnil(L);
    if (read_directly(&self, &rows)) return 1;
    lua_newtable(L);
    read_through_session(&self, keep_first_given_row);
    if (lua_rawgeti(L, -2, 1) != LUA_TNIL) lua_geti(L, -1, 1);
    return 1;
}
