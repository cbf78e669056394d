#include "load/loop.h"

#include "load/request.h"

#include <lauxlib.h>

typedef struct {
    int participant, next; /* Places on the stack; `next` may be 0. */
    int connection;
    bool notes_successes;
    int64_t quota;
    double total_weight;
    bb_random *mix;
} plan;

static int pick_by_weight(const bb_requests *requests, double total_weight, bb_random *mix) {
    if (requests->count == 1) return 0;
    double point = bb_random_float(mix) * total_weight, weight_so_far = requests->queries[0].weight;
    int index = 0;
    while (index < requests->count - 1 && point >= weight_so_far) weight_so_far += requests->queries[++index].weight;
    return index;
}

/* Gives -1 when there is no more to send. `frame` becomes that of the query's own connection. */
static int ask_for_next(bb_frame *frame, int next, int64_t done, int64_t *waited_ns) {
    lua_State *L = frame->call.L;
    lua_settop(L, next);
    lua_pushvalue(L, next);
    lua_pushinteger(L, done);
    lua_call(L, 1, 3);
    lua_Integer position = lua_tointeger(L, next + 1);
    if (position < 1 || position > frame->requests->count) return -1;
    *waited_ns = lua_tointeger(L, next + 3);
    *frame = bb_requests_enter(L, next + 2);
    return (int)position - 1;
}

/* Hands over the failure on top of the stack. Gives the time that it then took to
 * connect again, or -1 if the connection is lost for good. */
__attribute__((cold)) static int64_t settle_failure(lua_State *L, int participant, bb_lane *lane, bb_logged *failure,
                                                    bool was_held_up) {
    int64_t failed_ns = bb_clock_ns();
    bb_tally *tally = &lane->tallies[failure->query];
    lua_getfield(L, participant, "fail");
    lua_pushinteger(L, failure->query + 1);
    lua_pushvalue(L, -3);
    lua_call(L, 2, 3);
    failure->outcome = (int)lua_tointeger(L, -3);
    if (!bb_stop_requested()) bb_bump(&tally->failed, 1);
    if (was_held_up || lua_toboolean(L, -2)) bb_histogram_record(&tally->unanswered, failure->latency_ns);
    if (!lua_toboolean(L, -1)) return 0;
    lua_getfield(L, participant, "reconnect");
    lua_pushinteger(L, failure->query + 1);
    lua_call(L, 1, 1);
    if (lua_toboolean(L, -1)) return bb_clock_ns() - failed_ns;
    bb_lane_note_cut_short(lane, failure->query, failure->connection, bb_clock_ns() - failed_ns);
    return -1;
}

static void note_success(lua_State *L, int participant, int query, int64_t latency_ns, int64_t rows) {
    lua_getfield(L, participant, "succeed");
    lua_pushinteger(L, query + 1);
    lua_pushinteger(L, latency_ns);
    lua_pushinteger(L, rows);
    lua_call(L, 3, 0);
}

/* Inlined twice, so that a `plain` test, flat out and by weight, spends nothing on the rest. */
__attribute__((always_inline)) static inline int64_t send_requests(bb_frame frame, plan own, bb_window *window,
                                                                   bb_lane *lane, bool plain) {
    lua_State *L = frame.call.L;
    bool paced = !plain && bb_schedule_is_paced(&window->schedule);
    /* Without a rate, the wait to reconnect is charged to the next request. With one, the backlog does that. */
    int64_t now_ns = bb_clock_ns(), owed_ns = 0, iteration = 1;
    bb_tally *tally = lane->tallies;
    for (; iteration <= own.quota && !bb_window_stopped(window); iteration++) {
        int64_t waited_ns = 0;
        int index = !plain && own.next ? ask_for_next(&frame, own.next, iteration - 1, &waited_ns)
                                       : pick_by_weight(frame.requests, own.total_weight, own.mix);
        if (index < 0) break;
        if (!plain && own.next) now_ns = bb_clock_ns();
        if (waited_ns < owed_ns) waited_ns = owed_ns;
        int64_t overdue_ns =
            paced ? bb_window_await_turn(window, lane, &now_ns) : (now_ns < window->end_ns ? waited_ns : -1);
        if (overdue_ns < 0) break;
        if (paced) frame.call.sender->overdue_ns = overdue_ns;
        bb_outcome outcome = bb_run_request(&frame, index, iteration, now_ns);
        tally = &lane->tallies[index];
        if (outcome.ok) {
            bb_histogram_record(&tally->latency, overdue_ns + outcome.elapsed_ns);
            if (paced || (!plain && window->plan.has_waits)) bb_histogram_record(&tally->service, outcome.elapsed_ns);
            bb_bump(&tally->rows, outcome.rows);
            owed_ns = 0;
            if (!plain && own.notes_successes)
                note_success(L, own.participant, index, overdue_ns + outcome.elapsed_ns, outcome.rows);
            if (!plain && lane->log.entries) {
                bb_logged success = {now_ns - overdue_ns, overdue_ns + outcome.elapsed_ns, index, own.connection, 0};
                bb_log_request(&lane->log, success);
            }
        } else {
            bb_logged failure = {now_ns - overdue_ns, overdue_ns + bb_clock_ns() - now_ns, index, own.connection, 0};
            owed_ns = settle_failure(L, own.participant, lane, &failure, owed_ns > 0);
            if (owed_ns < 0) own.quota = 0;
            if (lane->log.entries) bb_log_request(&lane->log, failure);
        }
        now_ns = outcome.end_ns;
        if (!outcome.fast) {
            bb_bump(&tally->retries, frame.call.sender->retries);
            frame.call.sender->retries = 0;
            lua_settop(L, frame.base + BB_SLOTS);
            bb_share_thread(); /* A hook that never waits must not starve the other connections. */
            now_ns = bb_clock_ns();
        }
        lane->last_end_ns = now_ns;
    }
    if (owed_ns > 0) bb_lane_note_cut_short(lane, (int)(tally - lane->tallies), own.connection, owed_ns);
    return iteration - 1;
}

int64_t bb_request_loop(lua_State *L, int participant, bb_window *window, bb_lane *lane) {
    plan own = {.participant = participant};
    own.quota = lua_getfield(L, participant, "quota") == LUA_TNUMBER ? lua_tointeger(L, -1) : INT64_MAX - 1;
    lua_getfield(L, participant, "connection");
    own.connection = (int)lua_tointeger(L, -1);
    own.notes_successes = lua_getfield(L, participant, "succeed") == LUA_TFUNCTION;
    lua_pop(L, 1);
    lua_getfield(L, participant, "mix");
    own.mix = luaL_checkudata(L, -1, BB_RANDOM);
    own.next = lua_getfield(L, participant, "next") == LUA_TFUNCTION ? lua_gettop(L) : 0;
    lua_getfield(L, participant, "requests");
    const bb_frame frame = bb_requests_enter(L, lua_gettop(L));
    luaL_argcheck(L, frame.requests->count == window->plan.query_count, participant, "is for another window");
    for (int i = 0; i < frame.requests->count; i++) own.total_weight += frame.requests->queries[i].weight;
    bb_sleep_until(window->start_ns);
    frame.call.sender->end_ns = window->end_ns;
    if (own.next || lane->log.entries || bb_schedule_is_paced(&window->schedule))
        return send_requests(frame, own, window, lane, false);
    return send_requests(frame, own, window, lane, true);
}
