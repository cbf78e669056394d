/* Statements that reach the server exactly as pgbench would send them: by the protocol that is asked for, with values
 * and results as text. Each is a closure, so that sending it looks nothing up and makes no garbage. */
#include "base/binding.h"
#include "connection/sender.h"
#include "datagen/pgbench_text.h"

enum { MOST_VALUES = 255 };

/* A closure's upvalues. Variables are pasted into the PARTS, or else bound by their NAMES. */
enum { SENDER = 1, VARIABLES, TEMPLATE, PARTS, NAMES, STATE };

/* One of the PARTS, or room for the text of one of the NAMES. */
typedef union {
    struct {
        const char *text;
        size_t length;
    } part;
    char text[BB_PGBENCH_TEXT];
} room;

typedef struct {
    bb_sender *sender;
    bb_memo *memo;
    const char *sql;
    int attachment; /* The one that `memo` is for. */
    int part_count, name_count;
    bool extended, keeps_results;
    room rooms[]; /* The names', and then the parts'. */
} statement;

/* Fills the list on top of the stack. Each step is protected, so that no error unwinds through a client library. */
typedef struct {
    bb_sink sink;
    lua_State *L;
    const char *name;
    const bb_value *values;
    int number;
} keeper;

static int keep_result(lua_State *L) {
    lua_newtable(L);
    bb_set_integer(L, "rows", 0);
    return lua_rawseti(L, 2, (lua_Integer)lua_rawlen(L, 2) + 1), 0;
}

static int keep_column(lua_State *L) {
    const keeper *self = lua_touserdata(L, 1);
    lua_rawgeti(L, 2, (lua_Integer)lua_rawlen(L, 2));
    lua_newtable(L);
    bb_set_string(L, "name", self->name);
    return lua_rawseti(L, -2, self->number + 1), 0;
}

static int keep_row(lua_State *L) {
    const keeper *self = lua_touserdata(L, 1);
    lua_rawgeti(L, 2, (lua_Integer)lua_rawlen(L, 2));
    for (int i = 0; i < self->number; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, 3, i + 1);
        bb_set_string(L, "text", self->values[i].kind == BB_TEXT ? self->values[i].text : NULL);
    }
    lua_getfield(L, 3, "rows");
    lua_pushinteger(L, lua_tointeger(L, -1) + 1);
    return lua_setfield(L, 3, "rows"), 0;
}

static bool keep(keeper *self, lua_CFunction step) {
    lua_pushcfunction(self->L, step);
    lua_pushlightuserdata(self->L, self);
    lua_pushvalue(self->L, -3);
    return lua_pcall(self->L, 2, 0, 0) == LUA_OK;
}

static bool take_result(bb_sink *sink) { return keep((keeper *)sink, keep_result); }

static bool take_column(bb_sink *sink, int index, const char *name, __attribute__((unused)) const char *type) {
    keeper *self = (keeper *)sink;
    self->number = index;
    self->name = name;
    return keep(self, keep_column);
}

static bool take_row(bb_sink *sink, const bb_value *values, int count) {
    keeper *self = (keeper *)sink;
    self->number = count;
    self->values = values;
    return keep(self, keep_row);
}

/* Pushes the variable that the list names at `position`, and gives its text. */
static inline bb_value push_variable(lua_State *L, int list, int position, char space[BB_PGBENCH_TEXT]) {
    lua_rawgeti(L, lua_upvalueindex(list), position);
    lua_rawget(L, lua_upvalueindex(VARIABLES));
    size_t length;
    const char *text = bb_pgbench_text(L, space, &length);
    return (bb_value){.kind = text ? BB_TEXT : BB_NULL, .text = text, .length = length};
}

/* luaL_addlstring, with no call while there is space. */
static inline void add(luaL_Buffer *sql, const char *text, size_t length) {
    if (sql->size - sql->n < length) luaL_prepbuffsize(sql, length);
    memcpy(luaL_buffaddr(sql) + luaL_bufflen(sql), text, length);
    luaL_addsize(sql, length);
}

/* Text and names take turns. A name that is not set stays, with its colon. */
static void paste(lua_State *L, const statement *self, luaL_Buffer *sql) {
    luaL_buffinit(L, sql);
    const room *parts = self->rooms + self->name_count;
    for (int i = 0; i < self->part_count; i++) {
        char space[BB_PGBENCH_TEXT];
        if (i % 2) {
            bb_value variable = push_variable(L, PARTS, i + 1, space);
            lua_pop(L, 1); /* Its text stays alive among the variables. */
            if (variable.text) {
                add(sql, variable.text, variable.length);
                continue;
            }
            luaL_addchar(sql, ':');
        }
        add(sql, parts[i].part.text, parts[i].part.length);
    }
    luaL_addchar(sql, '\0');
}

static int send_statement(lua_State *L) {
    statement *self = lua_touserdata(L, lua_upvalueindex(STATE));
    bb_call call = {L, self->sender, bb_current_limits(), .sender_index = lua_upvalueindex(SENDER)};
    bb_connection *connection = self->sender->native;
    if (!connection || !bb_connection_is_free(connection)) return 0;
    if (self->attachment != self->sender->attachments) {
        self->memo = bb_push_statement(&call, lua_upvalueindex(TEMPLATE), false)->memo;
        self->attachment = self->sender->attachments;
    }
    bb_value values[self->name_count + 1];
    if (self->name_count > LUA_MINSTACK / 2) luaL_checkstack(L, self->name_count + LUA_MINSTACK, "values");
    for (int i = 0; i < self->name_count; i++) values[i] = push_variable(L, NAMES, i + 1, self->rooms[i].text);
    bb_request request = {self->sql,      values, self->name_count, .memo = self->memo, .extended = self->extended,
                          .untimed = true};
    luaL_Buffer pasted;
    if (self->part_count > 1) {
        paste(L, self, &pasted);
        request.sql = luaL_buffaddr(&pasted);
        if (self->memo) self->memo->sql_length = luaL_bufflen(&pasted);
    }
    keeper results;
    if (self->keeps_results) {
        results = (keeper){.sink = {take_column, take_row, take_result, .wants_text = true}, .L = L};
        request.sink = &results.sink;
        lua_newtable(L);
    }
    bb_error error;
    if (!bb_connection_execute(connection, call.limits, bb_clock_ns() + call.sender->timeout_ns, &request, &error))
        return bb_push_native_failure(&call, &error, &request, 1), lua_error(L);
    call.sender->rows += request.rows;
    if (!request.sink) lua_pushboolean(L, true);
    return 1;
}

/* (sender, variables, spec) */
static int verbatim_statement(lua_State *L) {
    bb_sender *sender = luaL_checkudata(L, SENDER, BB_SENDER);
    luaL_checktype(L, VARIABLES, LUA_TTABLE);
    lua_settop(L, 3);
    bool extended = (lua_getfield(L, 3, "extended"), lua_toboolean(L, -1));
    bool keeps_results = (lua_getfield(L, 3, "keeps_results"), lua_toboolean(L, -1));
    lua_pop(L, 2);
    bool is_whole = lua_getfield(L, 3, "sql") == LUA_TSTRING && lua_getfield(L, 3, "parts") == LUA_TTABLE &&
                    lua_getfield(L, 3, "names") == LUA_TTABLE && lua_rawlen(L, -1) <= MOST_VALUES;
    luaL_argcheck(L, is_whole, 3, "needs sql, parts and at most 255 names");
    lua_remove(L, 3);
    size_t names = lua_rawlen(L, NAMES), parts = lua_rawlen(L, PARTS);
    statement *self = lua_newuserdatauv(L, sizeof *self + (names + parts) * sizeof *self->rooms, 0);
    *self = (statement){.sender = sender,
                        .sql = lua_tostring(L, TEMPLATE),
                        .attachment = -1,
                        .part_count = (int)parts,
                        .name_count = (int)names,
                        .extended = extended,
                        .keeps_results = keeps_results};
    for (size_t i = 0; i < parts; i++, lua_pop(L, 1)) {
        luaL_argcheck(L, lua_rawgeti(L, PARTS, (lua_Integer)i + 1) == LUA_TSTRING, 3, "the parts must be strings");
        self->rooms[names + i].part.text = lua_tolstring(L, -1, &self->rooms[names + i].part.length);
    }
    return lua_pushcclosure(L, send_statement, STATE), 1;
}

static int verbatim_overdue_ns(lua_State *L) {
    return lua_pushinteger(L, ((bb_sender *)luaL_checkudata(L, SENDER, BB_SENDER))->overdue_ns), 1;
}

static int verbatim_end_ns(lua_State *L) {
    return lua_pushinteger(L, ((bb_sender *)luaL_checkudata(L, SENDER, BB_SENDER))->end_ns), 1;
}

static int verbatim_rows(lua_State *L) {
    return lua_pushinteger(L, ((bb_sender *)luaL_checkudata(L, SENDER, BB_SENDER))->rows), 1;
}

int luaopen_benchbox_verbatim(lua_State *L) {
    static const luaL_Reg functions[] = {{"statement", verbatim_statement},
                                         {"overdue_ns", verbatim_overdue_ns},
                                         {"end_ns", verbatim_end_ns},
                                         {"rows", verbatim_rows},
                                         {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
