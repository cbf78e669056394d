/* db:pipeline. Its statements wait on the stack of a Lua thread that never runs, so they make no garbage. A pipeline
 * that is long, or that needs a decision, is handed to the session. */
#include "connection/db.h"

#include "base/binding.h"

/* For each statement, the queue holds the count of its values, its SQL and its values. */
enum { BEFORE_VALUES = 2, ROOM_TO_READ = 4 };
enum { MOST_STATEMENTS = 64, MOST_VALUES = 512 };

static void push_copies(lua_State *L, lua_State *queue, int first, int count) {
    luaL_checkstack(L, count + LUA_MINSTACK, "pipeline");
    for (int i = 0; i < count; i++) lua_pushvalue(queue, first + i), lua_xmove(queue, L, 1);
}

static void empty_queue(bb_sender *sender) {
    lua_settop(sender->queue, 0);
    sender->queued_statements = sender->queued_values = 0;
}

/* Calls the session's method with the top `arguments` values. */
static void call_session(const bb_call *call, const char *method, int arguments, int results) {
    bb_insert_method(call->L, call->sender_index, method, arguments);
    lua_call(call->L, arguments + 1, results);
}

static void hand_over(const bb_call *call) {
    lua_State *queue = call->sender->queue;
    if (!call->sender->has_handed_over) call_session(call, "begin_queue", 0, 0);
    call->sender->has_handed_over = true;
    for (int at = 1, count; at <= lua_gettop(queue); at += BEFORE_VALUES + count) {
        count = (int)lua_tointeger(queue, at);
        push_copies(call->L, queue, at + 1, 1 + count);
        call_session(call, "enqueue", 1 + count, 0);
    }
    empty_queue(call->sender);
}

void bb_enqueue(const bb_call *call) {
    bb_sender *sender = call->sender;
    int count = lua_gettop(call->L) - 2;
    if (sender->has_handed_over || sender->queued_statements == MOST_STATEMENTS ||
        sender->queued_values + count > MOST_VALUES ||
        !lua_checkstack(sender->queue, BEFORE_VALUES + count + ROOM_TO_READ)) {
        hand_over(call);
        call_session(call, "enqueue", 1 + count, 0);
        return;
    }
    lua_pushinteger(sender->queue, count);
    lua_xmove(call->L, sender->queue, 1 + count);
    sender->queued_statements++;
    sender->queued_values += count;
}

/* What the requests point at stays alive in the queue, or among the statements that the sender remembers. */
static bool read_queue(const bb_call *call, bb_pipeline *pipeline, bb_value *values, bool *writes) {
    const bb_connection *connection = call->sender->native;
    lua_State *queue = call->sender->queue;
    if (!connection || !bb_connection_is_free(connection) || !connection->driver->pipeline) return false;
    for (int i = 0, at = 1; i < pipeline->count; i++) {
        int count = (int)lua_tointeger(queue, at);
        const bb_statement *statement = bb_recall_statement(call->sender, lua_tostring(queue, at + 1), count > 0);
        if (!statement) {
            int top = lua_gettop(call->L);
            push_copies(call->L, queue, at + 1, 1);
            statement = bb_push_statement(call, top + 1, count > 0);
            bool is_remembered = statement->is_remembered;
            lua_settop(call->L, top);
            if (!is_remembered) return false;
        }
        if (!statement->native_sql || (count && statement->placeholders != count) ||
            bb_read_values(queue, at + BEFORE_VALUES, count, values) < count)
            return false;
        pipeline->requests[i] = (bb_request){statement->native_sql, values, count, .memo = statement->memo,
                                             .prepare = connection->prepares && statement->memo};
        *writes |= !statement->reads;
        values += count;
        at += BEFORE_VALUES + count;
    }
    return true;
}

/* Pushes the row counts, or gives false if only the session can send the queue. */
static bool send_directly(const bb_call *call) {
    lua_State *L = call->L;
    bb_sender *sender = call->sender;
    bb_request requests[MOST_STATEMENTS];
    bb_value values[MOST_VALUES];
    bb_pipeline pipeline = {.requests = requests, .count = sender->queued_statements};
    bool writes = false;
    if (!pipeline.count || !read_queue(call, &pipeline, values, &writes)) return false;
    if (!sender->has_pipelined) call_session(call, "note_pipeline", 0, 0);
    sender->has_pipelined = true;
    bb_error error;
    bool ok =
        bb_connection_pipeline(sender->native, call->limits, bb_clock_ns() + sender->timeout_ns, &pipeline, &error);
    sender->committed |= pipeline.may_have_committed || (ok && writes && bb_sender_is_idle(call));
    if (!ok) bb_push_native_failure(call, &error, requests, pipeline.count);
    empty_queue(sender);
    if (!ok) lua_error(L);
    lua_createtable(L, pipeline.count, 0);
    for (int i = 0; i < pipeline.count; i++) {
        sender->rows += requests[i].rows;
        lua_pushinteger(L, requests[i].rows);
        lua_rawseti(L, -2, i + 1);
    }
    return true;
}

int bb_end_gathering(lua_State *L) {
    bb_sender *sender = lua_touserdata(L, 1);
    return sender->inside_pipeline = sender->is_gathering = false, 0;
}

/* (db, body) -> row counts */
int bb_db_pipeline(lua_State *L) {
    bb_call call = bb_db_call(L);
    bb_sender *sender = call.sender;
    if (lua_type(L, 1) != LUA_TTABLE) return bb_refuse(&call, BB_USE_COLON);
    if (lua_type(L, 2) != LUA_TFUNCTION) return bb_refuse(&call, "db:pipeline takes a function");
    if (sender->is_gathering) return bb_refuse(&call, BB_ONLY_EXECUTE);
    empty_queue(sender);
    sender->has_handed_over = false;
    lua_pushvalue(L, call.sender_index);
    int guard = lua_gettop(L);
    lua_toclose(L, guard);
    sender->inside_pipeline = sender->is_gathering = true;
    lua_pushvalue(L, 2);
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    if (lua_touserdata(L, -1) == &bb_rollback)
        return bb_refuse(
            &call, "db:pipeline cannot roll back; return benchbox.rollback from the function of a db:transaction");
    lua_closeslot(L, guard); /* lua_settop would close it too, but unsafely before Lua 5.4.5. */
    if (send_directly(&call)) return 1;
    hand_over(&call);
    return call_session(&call, "send_queue", 0, 1), 1;
}
