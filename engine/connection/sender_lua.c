#include "connection/db.h"

#include "base/binding.h"

/* A scenario that makes up new SQL for each request must not fill the memory. */
enum { MOST_REMEMBERED = 256, LONGEST_REMEMBERED_BYTES = 8192 };

/* The userdata's user values. */
enum { SESSION = 1, RANDOM, CONNECTION, AS_WRITTEN, WITH_VALUES, QUEUE, USER_VALUES = QUEUE };

void bb_insert_method(lua_State *L, int userdata, const char *name, int arguments) {
    luaL_checkstack(L, LUA_MINSTACK, name);
    lua_getiuservalue(L, userdata, 1);
    lua_getfield(L, -1, name);
    lua_insert(L, -2);
    lua_rotate(L, -arguments - 2, 2);
}

__attribute__((cold)) static const bb_statement *push_new_statement(const bb_call *call, int text, bool has_values) {
    lua_State *L = call->L;
    bb_statement *statement = lua_newuserdatauv(L, sizeof *statement, 2);
    int self = lua_gettop(L);
    lua_pushvalue(L, text);
    lua_pushboolean(L, has_values);
    bb_insert_method(L, call->sender_index, "describe", 2);
    lua_call(L, 3, 3);
    *statement = (bb_statement){.native_sql = call->sender->native ? lua_tostring(L, self + 1) : NULL,
                                .reads = lua_toboolean(L, self + 2),
                                .placeholders = has_values ? (int)lua_tointeger(L, self + 3) : -1};
    statement->text = lua_tolstring(L, text, &statement->length);
    lua_getiuservalue(L, call->sender_index, CONNECTION);
    if (statement->native_sql) statement->memo = bb_connection_memo(L, lua_gettop(L), self + 1);
    lua_settop(L, self + 1);
    lua_setiuservalue(L, self, 1);
    lua_pushvalue(L, text);
    lua_setiuservalue(L, self, 2);
    if (call->sender->remembered < MOST_REMEMBERED && statement->length <= LONGEST_REMEMBERED_BYTES) {
        call->sender->remembered++;
        statement->is_remembered = true;
        lua_getiuservalue(L, call->sender_index, has_values ? WITH_VALUES : AS_WRITTEN);
        lua_pushvalue(L, text);
        lua_pushvalue(L, self);
        lua_rawset(L, -3);
        lua_pop(L, 1);
    }
    return statement;
}

const bb_statement *bb_push_statement(const bb_call *call, int text, bool has_values) {
    lua_getiuservalue(call->L, call->sender_index, has_values ? WITH_VALUES : AS_WRITTEN);
    lua_pushvalue(call->L, text);
    lua_rawget(call->L, -2);
    const bb_statement *known = lua_touserdata(call->L, -1);
    if (known) *bb_recent_place(call->sender, known->text) = known;
    return known ? known : push_new_statement(call, text, has_values);
}

bool bb_sender_is_idle(const bb_call *call) {
    const bb_connection *native = call->sender->native;
    if (native) return native->self && native->driver->state(native->self) == BB_IDLE;
    bb_insert_method(call->L, call->sender_index, "state", 0);
    lua_call(call->L, 1, 1);
    bool idle = lua_isstring(call->L, -1) && strcmp(lua_tostring(call->L, -1), "idle") == 0;
    lua_pop(call->L, 1);
    return idle;
}

bb_outcome bb_send_through_session(const bb_call *call, const bb_statement *statement, int first, int count) {
    lua_State *L = call->L;
    luaL_checkstack(L, LUA_MINSTACK, "statement");
    lua_pushlstring(L, statement->text, statement->length);
    if (statement->placeholders < 0) {
        lua_pushnil(L);
    } else {
        lua_createtable(L, count, 1);
        bb_set_integer(L, "n", count);
        for (int i = 0; i < count; i++) lua_pushvalue(L, first + i), lua_rawseti(L, -2, i + 1);
    }
    if (call->on_row) lua_pushvalue(L, call->on_row);
    int arguments = call->on_row ? 3 : 2;
    bb_insert_method(L, call->sender_index, "send", arguments);
    if (!call->handler)
        lua_call(L, arguments + 1, 3);
    else if (lua_pcall(L, arguments + 1, 3, call->handler) != LUA_OK)
        return (bb_outcome){0};
    if (!lua_toboolean(L, -3)) return lua_pop(L, 1), lua_remove(L, -2), (bb_outcome){0};
    return (bb_outcome){true,         false, lua_gettop(L), (int64_t)lua_tonumber(L, -3), (int64_t)lua_tonumber(L, -2),
                        bb_clock_ns()};
}

void bb_push_native_failure(const bb_call *call, const bb_error *error, const bb_request *sent, int count) {
    luaL_checkstack(call->L, LUA_MINSTACK, "error");
    bb_return_error(call->L, error);
    lua_remove(call->L, -2);
    lua_createtable(call->L, count, 0);
    for (int i = 0; i < count; i++) {
        bb_push_row(call->L, sent[i].parameters, sent[i].parameter_count);
        bb_set_integer(call->L, "n", sent[i].parameter_count);
        bb_set_string(call->L, "sql", sent[i].sql);
        lua_rawseti(call->L, -2, i + 1);
    }
    bb_insert_method(call->L, call->sender_index, "explain", 2);
    lua_call(call->L, 3, 1);
}

bool bb_may_retry(const bb_call *call, bb_unit unit, int attempt) {
    static const char *const unit_names[] = {"statement", "hook", "transaction"};
    lua_State *L = call->L;
    luaL_checkstack(L, LUA_MINSTACK, "retry");
    lua_pushvalue(L, -1);
    lua_pushstring(L, unit_names[unit]);
    lua_pushinteger(L, attempt);
    lua_pushboolean(L, unit == BB_HOOK && call->sender->committed);
    bb_insert_method(L, call->sender_index, "may_retry", 4);
    lua_call(L, 5, 1);
    bool again = lua_toboolean(L, -1);
    lua_pop(L, again ? 2 : 1);
    call->sender->retries += again;
    return again;
}

bool bb_wind_back(const bb_call *call, bb_unit unit, bb_mark *mark) {
    bb_sender *sender = call->sender;
    if (unit == BB_TRANSACTION) *sender->noted = mark->noted;
    if (!bb_may_retry(call, unit, ++mark->attempts)) return false;
    *sender->noted = mark->noted;
    *sender->random = mark->random;
    sender->rows = mark->rows;
    return true;
}

static bb_sender *check_sender(lua_State *L) { return luaL_checkudata(L, 1, BB_SENDER); }

static int sender_attach(lua_State *L) {
    bb_sender *sender = check_sender(L);
    lua_settop(L, 2);
    sender->native = luaL_testudata(L, 2, BB_CONNECTION);
    sender->attachments++;
    sender->remembered = 0;
    sender->has_pipelined = false;
    memset(sender->recent, 0, sizeof sender->recent);
    lua_setiuservalue(L, 1, CONNECTION);
    for (int known = AS_WRITTEN; known <= WITH_VALUES; known++) lua_newtable(L), lua_setiuservalue(L, 1, known);
    return 0;
}

static int sender_set_timeout(lua_State *L) {
    lua_Number seconds = luaL_checknumber(L, 2);
    check_sender(L)->timeout_ns = (int64_t)((seconds < 1e9 ? seconds : 1e9) * 1e9);
    return 0;
}

static int sender_count_retries(lua_State *L) { return check_sender(L)->retries += luaL_checkinteger(L, 2), 0; }

static int sender_count_rows(lua_State *L) { return check_sender(L)->rows += luaL_checkinteger(L, 2), 0; }

static int sender_is_gathering(lua_State *L) { return lua_pushboolean(L, check_sender(L)->is_gathering), 1; }

static int sender_note_commit(lua_State *L) { return check_sender(L)->committed = true, 0; }

static int sender_note(lua_State *L) { return lua_pushinteger(L, ++*check_sender(L)->noted), 1; }

static int sender_share_journal(lua_State *L) {
    check_sender(L)->noted = ((bb_sender *)luaL_checkudata(L, 2, BB_SENDER))->noted;
    return 0;
}

static int sender_set_aside(lua_State *L) {
    bb_sender *sender = check_sender(L), before = *sender;
    sender->inside_transaction = sender->inside_pipeline = false;
    lua_call(L, lua_gettop(L) - 2, LUA_MULTRET);
    sender->rows = before.rows;
    sender->committed = before.committed;
    sender->inside_transaction = before.inside_transaction;
    sender->transaction_mark = before.transaction_mark;
    sender->inside_pipeline = before.inside_pipeline;
    return lua_gettop(L) - 1;
}

/* (session, random, handler) */
static int sender_new(lua_State *L) {
    static const luaL_Reg db_methods[] = {{"execute", bb_db_execute},
                                          {"query", bb_db_query},
                                          {"value", bb_db_value},
                                          {"pipeline", bb_db_pipeline},
                                          {NULL, NULL}};
    bb_random *random = luaL_checkudata(L, RANDOM, BB_RANDOM);
    luaL_checktype(L, 3, LUA_TFUNCTION);
    bb_sender *sender = bb_new_object(L, BB_SENDER, sizeof *sender, USER_VALUES);
    int self = lua_gettop(L);
    sender->random = random;
    sender->noted = &sender->own_noted;
    for (int kept = SESSION; kept <= RANDOM; kept++) lua_pushvalue(L, kept), lua_setiuservalue(L, self, kept);
    sender->queue = lua_newthread(L);
    lua_setiuservalue(L, self, QUEUE);
    lua_newtable(L);
    lua_pushvalue(L, self);
    luaL_setfuncs(L, db_methods, 1);
    bb_add_db_transaction(L, self, 3);
    return 2;
}

int luaopen_benchbox_sender(lua_State *L) {
    static const luaL_Reg methods[] = {{"attach", sender_attach},
                                       {"set_timeout", sender_set_timeout},
                                       {"count_retries", sender_count_retries},
                                       {"count_rows", sender_count_rows},
                                       {"is_gathering", sender_is_gathering},
                                       {"__close", bb_end_gathering},
                                       {"note_commit", sender_note_commit},
                                       {"note", sender_note},
                                       {"share_journal", sender_share_journal},
                                       {"set_aside", sender_set_aside},
                                       {NULL, NULL}};
    static const luaL_Reg functions[] = {{"new", sender_new}, {NULL, NULL}};
    bb_define_class(L, BB_SENDER, methods, NULL);
    luaL_newlib(L, functions);
    lua_pushlightuserdata(L, &bb_rollback);
    lua_setfield(L, -2, "rollback");
    return 1;
}
