/* benchbox.batch: quick requests back to back. Lua's interpreter pushes the round trip's own code out of the
 * processor's caches and predictors, so whatever runs between two requests slows the second. */
#include "base/binding.h"
#include "load/request.h"

enum { MOST_REQUESTS = 4096 };

/* Progress is shown and results are saved between batches. */
#define LONGEST_NS (100 * BB_MILLISECOND)

/* The arguments of batch.run. */
enum { REQUESTS = 1, FIRST, COUNT, SEED };

typedef struct {
    int64_t started_ns, ended_ns, elapsed_ns, rows;
} timing;

static bool may_go_on(const bb_frame *frame) {
    const bb_connection *native = frame->call.sender->native;
    return native && native->self && native->driver->state(native->self) != BB_LOST && !bb_stop_requested();
}

static void seed_request(lua_State *L, int index, lua_Integer pass) {
    lua_pushvalue(L, SEED);
    lua_pushinteger(L, index + 1);
    lua_pushinteger(L, pass);
    lua_call(L, 2, 0);
}

static int batch_run(lua_State *L) {
    lua_Integer first = luaL_checkinteger(L, FIRST), wanted = luaL_checkinteger(L, COUNT);
    luaL_argcheck(L, first >= 0 && wanted >= 1, FIRST, "no such requests");
    int count = wanted < MOST_REQUESTS ? (int)wanted : MOST_REQUESTS, done = 0;
    lua_settop(L, SEED);
    timing *timings = lua_newuserdatauv(L, (size_t)count * sizeof *timings, 0);
    const bb_frame frame = bb_requests_enter(L, REQUESTS);
    luaL_argcheck(L, frame.requests->count > 0, REQUESTS, "has no queries");
    int index = (int)(first % frame.requests->count);
    lua_Integer pass = first / frame.requests->count + 1;
    int64_t now_ns = bb_clock_ns(), until_ns = now_ns + LONGEST_NS;
    bb_outcome outcome;
    for (;;) {
        if (frame.requests->queries[index].has_hooks) seed_request(L, index, pass), now_ns = bb_clock_ns();
        outcome = bb_run_request(&frame, index, pass, now_ns);
        int64_t started_ns = now_ns;
        now_ns = outcome.fast ? outcome.end_ns : bb_clock_ns();
        timings[done++] = (timing){started_ns, now_ns, outcome.elapsed_ns, outcome.rows};
        bool is_usual = outcome.ok && !outcome.details && !frame.call.sender->retries;
        if (!is_usual || done == count || now_ns > until_ns || !may_go_on(&frame)) break;
        if (!outcome.fast) lua_settop(L, frame.base + BB_SLOTS);
        if (++index == frame.requests->count) index = 0, pass++;
    }
    int problem = lua_gettop(L);
    lua_pushlstring(L, (const char *)timings, (size_t)done * sizeof *timings);
    lua_createtable(L, 0, 2);
    bb_set_integer(L, "retries", frame.call.sender->retries);
    if (!outcome.ok) lua_pushvalue(L, problem), lua_setfield(L, -2, "problem");
    if (outcome.ok && outcome.details) lua_pushvalue(L, outcome.details), lua_setfield(L, -2, "details");
    return 2;
}

int luaopen_benchbox_batch(lua_State *L) {
    static const luaL_Reg functions[] = {{"run", batch_run}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
