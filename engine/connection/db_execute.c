/* db:execute and db:transaction. */
#include "connection/db.h"

char bb_rollback;

int bb_refuse(const bb_call *call, const char *complaint) {
    lua_pushstring(call->L, complaint);
    bb_insert_method(call->L, call->sender_index, "refuse", 1);
    return lua_call(call->L, 2, 0), 0;
}

__attribute__((always_inline)) static inline int64_t send_or_raise(const bb_call *call, const bb_statement *statement,
                                                                   int first, int count) {
    bool reads = statement->reads;
    bb_outcome outcome = bb_send(call, statement, first, count, bb_clock_ns());
    if (!outcome.ok) lua_error(call->L);
    return bb_note_statement(call, reads, outcome.rows), outcome.rows;
}

/* (db, sql, values...) -> rows */
int bb_db_execute(lua_State *L) {
    bb_call call = bb_db_call(L);
    bb_check_statement_call(&call, "call db's methods with a colon: db:execute(...)");
    if (call.sender->inside_pipeline) return bb_enqueue(&call), 0;
    int count = lua_gettop(L) - 2;
    return lua_pushinteger(L, send_or_raise(&call, bb_find_statement(&call, 2, count > 0), 3, count)), 1;
}

/* The upvalues of `attempt`, of `transaction`, and the arguments of both. */
enum { SENDER = 1, EXECUTE_KEY, OWN_EXECUTE, COMMIT };
enum { HANDLER = 2, ATTEMPT, PLAIN_BEGIN };
enum { DB = 1, BODY, BEGIN, OPTIONS = BEGIN };

/* As db:execute would, which a script may have wrapped. It leaves values on the stack. */
static void execute(const bb_call *call, int sql_index) {
    lua_State *L = call->L;
    lua_pushvalue(L, lua_upvalueindex(EXECUTE_KEY));
    lua_gettable(L, DB);
    const bb_statement *statement = bb_recall_statement(call->sender, lua_tostring(L, sql_index), false);
    if (statement && !call->sender->inside_pipeline && lua_rawequal(L, -1, lua_upvalueindex(OWN_EXECUTE))) {
        send_or_raise(call, statement, 0, 0);
        return;
    }
    lua_pushvalue(L, DB);
    lua_pushvalue(L, sql_index);
    lua_call(L, 2, 0);
}

/* After the body, whose result is on top of the stack. */
static inline int end_attempt(const bb_call *call) {
    lua_State *L = call->L;
    int result = lua_gettop(L);
    bool rolls_back = lua_touserdata(L, result) == &bb_rollback;
    const bb_connection *native = call->sender->native;
    if (!rolls_back && native && native->self && native->driver->state(native->self) == BB_IN_TRANSACTION) {
        execute(call, lua_upvalueindex(COMMIT));
    } else {
        lua_pushboolean(L, rolls_back);
        bb_insert_method(L, lua_upvalueindex(SENDER), "end_transaction", 1);
        lua_call(L, 2, 0);
    }
    call->sender->committed |= !rolls_back;
    return lua_settop(L, result), 1;
}

/* In a coroutine, the body may yield. Lua then goes on here, and in resume_transaction. */
static int resume_attempt(lua_State *L, __attribute__((unused)) int status, __attribute__((unused)) lua_KContext none) {
    const bb_call call = bb_db_call(L);
    return end_attempt(&call);
}

static int attempt(lua_State *L) {
    const bb_call call = bb_db_call(L);
    execute(&call, BEGIN);
    lua_pushvalue(L, BODY);
    lua_pushvalue(L, DB);
    lua_callk(L, 1, 1, 0, resume_attempt);
    return end_attempt(&call);
}

static int resume_transaction(lua_State *L, int status, lua_KContext begin);

/* The message handler is on top of the stack. Gives Lua's status. */
static inline int call_attempt(const bb_call *call, int begin) {
    lua_State *L = call->L;
    int handler = lua_gettop(L);
    lua_pushvalue(L, lua_upvalueindex(ATTEMPT));
    lua_pushvalue(L, DB);
    lua_pushvalue(L, BODY);
    lua_pushvalue(L, begin);
    call->sender->inside_transaction = true;
    return lua_pcallk(L, BEGIN, 1, handler, begin, resume_transaction);
}

static inline int retry_until_done(const bb_call *call, int status, int begin) {
    for (;; status = call_attempt(call, begin)) {
        call->sender->inside_transaction = false;
        if (status == LUA_OK || status == LUA_YIELD) return 1;
        if (!bb_wind_back(call, BB_TRANSACTION, &call->sender->transaction_mark)) return lua_error(call->L);
    }
}

static int resume_transaction(lua_State *L, int status, lua_KContext begin) {
    const bb_call call = bb_db_call(L);
    return retry_until_done(&call, status, (int)begin);
}

/* Gives the place of the statement that begins the transaction. */
static int find_begin(lua_State *L, bool is_plain) {
    if (is_plain && lua_toboolean(L, lua_upvalueindex(PLAIN_BEGIN))) return lua_upvalueindex(PLAIN_BEGIN);
    lua_settop(L, OPTIONS);
    bb_insert_method(L, lua_upvalueindex(SENDER), "begin_statement", 1);
    lua_call(L, 2, 1);
    if (is_plain) lua_copy(L, BEGIN, lua_upvalueindex(PLAIN_BEGIN));
    return BEGIN;
}

static int transaction(lua_State *L) {
    const bb_call call = bb_db_call(L);
    bb_sender *sender = call.sender;
    if (lua_type(L, DB) != LUA_TTABLE) return bb_refuse(&call, BB_USE_COLON);
    if (lua_type(L, BODY) != LUA_TFUNCTION) return bb_refuse(&call, "db:transaction takes a function");
    if (sender->inside_pipeline) return bb_refuse(&call, BB_ONLY_EXECUTE);
    if (sender->inside_transaction) return bb_refuse(&call, "transactions cannot be nested");
    int begin = find_begin(L, !lua_toboolean(L, OPTIONS));
    lua_pushvalue(L, lua_upvalueindex(HANDLER));
    sender->transaction_mark = bb_mark_of(sender);
    return retry_until_done(&call, call_attempt(&call, begin), begin);
}

void bb_add_db_transaction(lua_State *L, int sender_index, int handler_index) {
    int methods = lua_gettop(L);
    lua_pushvalue(L, sender_index);
    lua_pushvalue(L, handler_index);
    lua_pushvalue(L, sender_index);
    lua_pushliteral(L, "execute");
    lua_getfield(L, methods, "execute");
    lua_pushliteral(L, "COMMIT");
    lua_pushcclosure(L, attempt, COMMIT);
    lua_pushnil(L);
    lua_pushcclosure(L, transaction, PLAIN_BEGIN);
    lua_setfield(L, methods, "transaction");
}
