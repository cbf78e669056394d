#include "load/request.h"

#include "base/binding.h"

bb_frame bb_requests_enter(lua_State *L, int index) {
    bb_requests *requests = luaL_checkudata(L, index, BB_REQUESTS);
    luaL_checkstack(L, BB_SLOTS + 2 * LUA_MINSTACK, "requests");
    requests->surely_idle = false;
    lua_pushvalue(L, index);
    int base = lua_gettop(L);
    for (int slot = 1; slot <= BB_SLOTS; slot++) lua_getiuservalue(L, base, slot);
    bb_call call = {L, lua_touserdata(L, base + BB_ITS_SENDER), bb_current_limits(), base + BB_ITS_SENDER,
                    .handler = base + BB_HANDLER};
    call.sender->retries = 0;
    return (bb_frame){call, requests, base};
}

void bb_learn_statement(const bb_frame *frame, int index) {
    lua_State *L = frame->call.L;
    bb_query *query = &frame->requests->queries[index];
    bb_push_part(frame, index, BB_SQL);
    int text = lua_gettop(L);
    query->statement = bb_push_statement(&frame->call, text, query->has[BB_PARAMS]);
    query->attachment = frame->call.sender->attachments;
    lua_rawseti(L, frame->base + BB_PARTS, index * BB_QUERY_PARTS + BB_KEPT_STATEMENT + 1);
    lua_settop(L, text - 1);
}

static void push_hook(const bb_frame *frame, int index, int hook) {
    bb_push_part(frame, index, hook);
    lua_rawgeti(frame->call.L, frame->base + BB_PARTS, 0);
    lua_pushvalue(frame->call.L, frame->base + BB_CTX);
}

static bool call_hook(const bb_frame *frame, int index, int hook) {
    luaL_checkstack(frame->call.L, LUA_MINSTACK, "hook");
    push_hook(frame, index, hook);
    return lua_pcall(frame->call.L, 2, 0, frame->call.handler) == LUA_OK;
}

static bb_outcome time_hook(const bb_frame *frame, int index) {
    bb_sender *sender = frame->call.sender;
    sender->committed = sender->inside_transaction = frame->requests->surely_idle = false;
    bb_mark mark = bb_mark_of(sender);
    int64_t started_ns = bb_clock_ns();
    bool ok;
    do {
        push_hook(frame, index, BB_RUN);
        ok = lua_pcall(frame->call.L, 2, 0, frame->call.handler) == LUA_OK;
    } while (!ok && bb_wind_back(&frame->call, BB_HOOK, &mark));
    int64_t end_ns = bb_clock_ns();
    return (bb_outcome){ok, false, 0, sender->rows - mark.rows, end_ns - started_ns, end_ns};
}

static bb_outcome time_with_values(const bb_frame *frame, int index) {
    lua_State *L = frame->call.L;
    if (frame->requests->queries[index].has[BB_PARAMS]) {
        bb_push_part(frame, index, BB_PARAMS);
        lua_pushvalue(L, frame->base + BB_CTX);
        if (lua_pcall(L, 1, LUA_MULTRET, frame->call.handler) != LUA_OK) return (bb_outcome){0};
    }
    int count = lua_gettop(L) - frame->base - BB_SLOTS;
    /* Beyond that, the values have taken the room that bb_requests_enter made. */
    if (count > LUA_MINSTACK) luaL_checkstack(L, LUA_MINSTACK, "values");
    return bb_time_statement(frame, index, count, bb_clock_ns());
}

bb_outcome bb_retry_statement(const bb_frame *frame, int index, int count, int64_t started_ns) {
    const bb_statement *statement = frame->requests->queries[index].statement;
    bb_outcome outcome = {0};
    for (int attempt = 1; !outcome.ok && bb_may_retry(&frame->call, BB_STATEMENT, attempt); attempt++)
        outcome = bb_send(&frame->call, statement, frame->base + BB_SLOTS + 1, count, bb_clock_ns());
    outcome.elapsed_ns = outcome.end_ns - started_ns;
    return outcome;
}

/* Replaces the value on top of the stack with the error that executor:METHOD(value, query) makes of it. */
static bb_outcome fail(const bb_frame *frame, const char *method, int index) {
    lua_pushinteger(frame->call.L, index + 1);
    bb_insert_method(frame->call.L, frame->base, method, 2);
    lua_call(frame->call.L, 3, 1);
    return (bb_outcome){0};
}

bb_outcome bb_finish_request(const bb_frame *frame, int index, bb_outcome outcome) {
    lua_State *L = frame->call.L;
    const bb_query *query = &frame->requests->queries[index];
    luaL_checkstack(L, LUA_MINSTACK, "failure");
    frame->requests->surely_idle = false;
    if (!outcome.ok) {
        fail(frame, "settle_failure", index);
    } else if (query->expected_rows >= 0 && outcome.rows != query->expected_rows) {
        lua_pushinteger(L, outcome.rows);
        outcome = fail(frame, "refuse_row_count", index);
    } else if (frame->call.on_row) {
        lua_pushvalue(L, outcome.details);
        fail(frame, "find_wrong_values", index);
        outcome.ok = lua_isnil(L, -1);
    }
    if (query->has[BB_AFTER]) {
        bool tidied = call_hook(frame, index, BB_AFTER);
        if (!outcome.ok && !tidied) lua_pop(L, 1); /* The first failure is the cause. */
        if (!outcome.ok || !tidied) return fail(frame, "settle_failure", index);
    }
    if (!outcome.ok || !query->must_end_idle || bb_sender_is_idle(&frame->call)) return outcome;
    lua_pushnil(L);
    return fail(frame, "refuse_open_transaction", index);
}

static inline bb_outcome run_hooks(const bb_frame *frame, int index, int64_t iteration) {
    const bb_query *query = &frame->requests->queries[index];
    lua_pushvalue(frame->call.L, frame->base + BB_ITERATION_KEY);
    lua_pushinteger(frame->call.L, iteration);
    lua_rawset(frame->call.L, frame->base + BB_CTX);
    if (query->has[BB_BEFORE]) {
        frame->requests->surely_idle = false;
        if (!call_hook(frame, index, BB_BEFORE)) return fail(frame, "settle_failure", index);
    }
    bb_outcome outcome = query->has[BB_RUN] ? time_hook(frame, index) : time_with_values(frame, index);
    bool is_done = outcome.ok && !frame->call.on_row && !query->has[BB_AFTER] &&
                   (query->expected_rows < 0 || outcome.rows == query->expected_rows) &&
                   (!query->must_end_idle || (frame->call.sender->native && bb_sender_is_idle(&frame->call)));
    return is_done ? outcome : bb_finish_request(frame, index, outcome);
}

bb_outcome bb_run_with_hooks(const bb_frame *frame, int index, int64_t iteration) {
    int *noted = frame->call.sender->noted;
    *noted = 0;
    bb_outcome outcome = run_hooks(frame, index, iteration);
    if (*noted) {
        lua_pushinteger(frame->call.L, *noted);
        bb_insert_method(frame->call.L, frame->base, "keep_notes", 1);
        lua_call(frame->call.L, 2, 0);
    }
    return outcome;
}

static int check_query(lua_State *L) {
    const bb_requests *requests = luaL_checkudata(L, 1, BB_REQUESTS);
    lua_Integer position = luaL_checkinteger(L, 2);
    luaL_argcheck(L, position >= 1 && position <= requests->count, 2, "no such query");
    return (int)position - 1;
}

static int requests_define(lua_State *L) {
    static const char *const part_names[] = {"before", "params", "run", "after", "sql"};
    int index = check_query(L);
    luaL_checktype(L, 3, LUA_TTABLE);
    bb_query *query = &((bb_requests *)lua_touserdata(L, 1))->queries[index];
    *query = (bb_query){.attachment = -1, .must_end_idle = lua_toboolean(L, 5)};
    query->has_hooks = query->must_end_idle; /* The quickest path does not look. */
    query->expected_rows = lua_toboolean(L, 4) ? luaL_checkinteger(L, 4) : -1;
    lua_getiuservalue(L, 1, BB_PARTS);
    for (int part = BB_BEFORE; part <= BB_SQL; part++) {
        lua_getfield(L, 3, part_names[part]);
        query->has[part] = lua_toboolean(L, -1);
        query->has_hooks |= query->has[part] && part != BB_SQL;
        lua_rawseti(L, -2, index * BB_QUERY_PARTS + part + 1);
    }
    lua_getfield(L, 3, "weight");
    query->weight = lua_tonumber(L, -1);
    return 0;
}

static int requests_run(lua_State *L) {
    int index = check_query(L);
    lua_Integer iteration = luaL_checkinteger(L, 3);
    lua_settop(L, 4);
    bb_frame frame = bb_requests_enter(L, 1);
    frame.call.on_row = lua_toboolean(L, 4) ? 4 : 0;
    bb_outcome outcome = bb_run_request(&frame, index, iteration, bb_clock_ns());
    lua_createtable(L, 0, 4);
    bb_set_integer(L, "retries", frame.call.sender->retries);
    if (!outcome.ok) return lua_pushvalue(L, -2), lua_setfield(L, -2, "problem"), 1;
    bb_set_integer(L, "ns", outcome.elapsed_ns);
    bb_set_integer(L, "rows", outcome.rows);
    if (outcome.details) lua_pushvalue(L, outcome.details), lua_setfield(L, -2, "details");
    return 1;
}

static int requests_new(lua_State *L) {
    luaL_checkudata(L, BB_ITS_SENDER, BB_SENDER);
    luaL_checktype(L, BB_CTX, LUA_TTABLE);
    int count = (int)luaL_checkinteger(L, 6);
    bb_requests *requests = bb_new_object(L, BB_REQUESTS, sizeof *requests + count * sizeof(bb_query), BB_SLOTS);
    requests->count = count;
    for (int slot = BB_EXECUTOR; slot <= BB_HANDLER; slot++) lua_pushvalue(L, slot), lua_setiuservalue(L, -2, slot);
    lua_createtable(L, count * BB_QUERY_PARTS, 1);
    lua_pushvalue(L, 5);
    lua_rawseti(L, -2, 0); /* The `db` that hooks get. */
    lua_setiuservalue(L, -2, BB_PARTS);
    lua_pushliteral(L, "iteration");
    lua_setiuservalue(L, -2, BB_ITERATION_KEY);
    return 1;
}

int luaopen_benchbox_requests(lua_State *L) {
    static const luaL_Reg methods[] = {{"define", requests_define}, {"run", requests_run}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"new", requests_new}, {NULL, NULL}};
    bb_define_class(L, BB_REQUESTS, methods, NULL);
    luaL_newlib(L, functions);
    return 1;
}
