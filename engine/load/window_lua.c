#include "base/binding.h"
#include "load/loop.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define WINDOW "benchbox.window"

static bb_window *check_window(lua_State *L) {
    bb_window **held = luaL_checkudata(L, 1, WINDOW);
    luaL_argcheck(L, *held, 1, "the window is closed");
    return *held;
}

static double number_field(lua_State *L, const char *name) {
    lua_getfield(L, 1, name);
    return lua_tonumber(L, -1);
}

static bool flag_field(lua_State *L, const char *name) { return lua_getfield(L, 1, name), lua_toboolean(L, -1); }

static int window_new(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    bb_window_plan plan = {.query_count = (int)number_field(L, "queries"),
                           .lane_count = (int)number_field(L, "threads"),
                           .has_waits = flag_field(L, "has_waits"),
                           .is_logged = flag_field(L, "logged"),
                           .is_deferred = flag_field(L, "deferred")};
    luaL_argcheck(L, plan.query_count > 0 && plan.lane_count > 0, 1, "needs queries and threads");
    bb_window **held = bb_new_object(L, WINDOW, sizeof(bb_window *), 0);
    lua_replace(L, 2);
    lua_settop(L, 2);
    if (!(*held = bb_window_create(plan))) return luaL_error(L, "cannot make a window: %s", strerror(errno));
    bb_schedule *schedule = &(*held)->schedule;
    schedule->from_per_s = number_field(L, "from_per_s");
    schedule->to_per_s = number_field(L, "to_per_s");
    schedule->duration_ns = (int64_t)(number_field(L, "seconds") * 1e9 + 0.5);
    schedule->limit = (int64_t)number_field(L, "requests");
    schedule->phase = number_field(L, "phase");
    schedule->poisson = flag_field(L, "poisson");
    schedule->seed = bb_mix((uint64_t)number_field(L, "seed"));
    return lua_settop(L, 2), 1;
}

static int window_open(lua_State *L) {
    bb_window *window = check_window(L);
    window->start_ns = luaL_checkinteger(L, 2);
    window->end_ns = window->schedule.duration_ns ? window->start_ns + window->schedule.duration_ns : BB_NEVER;
    return 0;
}

static int window_hold(lua_State *L) {
    lua_Integer id = luaL_checkinteger(L, 1);
    bb_window **held = bb_new_object(L, WINDOW, sizeof(bb_window *), 0);
    *held = bb_window_hold(id);
    return *held ? 1 : luaL_argerror(L, 1, "no such window");
}

static int window_close(lua_State *L) {
    bb_window **held = luaL_checkudata(L, 1, WINDOW);
    if (*held) bb_window_release(*held);
    *held = NULL;
    return 0;
}

static int window_id(lua_State *L) { return lua_pushinteger(L, check_window(L)->id), 1; }

static int window_start_ns(lua_State *L) { return lua_pushinteger(L, check_window(L)->start_ns), 1; }

static int window_abort(lua_State *L) {
    bb_window *window = check_window(L);
    atomic_store(&window->aborted, true);
    if (window->queue) bb_queue_close(window->queue);
    return 0;
}

static int window_is_stopped(lua_State *L) { return lua_pushboolean(L, bb_window_stopped(check_window(L))), 1; }

static bb_lane *check_lane(lua_State *L, int index, const bb_window *window) {
    lua_Integer lane = luaL_checkinteger(L, index);
    luaL_argcheck(L, lane >= 1 && lane <= window->plan.lane_count, index, "no such thread");
    return &window->lanes[lane - 1];
}

static int window_drive(lua_State *L) {
    bb_window *window = check_window(L);
    luaL_checktype(L, 3, LUA_TTABLE);
    lua_pushinteger(L, bb_request_loop(L, 3, window, check_lane(L, 2, window)));
    return 1;
}

static int check_query(lua_State *L, const bb_window *window) {
    lua_Integer query = luaL_checkinteger(L, 2);
    luaL_argcheck(L, query >= 1 && query <= window->plan.query_count, 2, "no such query");
    return (int)query - 1;
}

static int64_t check_length(lua_State *L, int index) {
    lua_Integer ns = luaL_checkinteger(L, index);
    return ns > 0 ? ns : 0;
}

static int window_note_unanswered(lua_State *L) {
    bb_window *window = check_window(L);
    bb_lane_note_cut_short(check_lane(L, 3, window), check_query(L, window), 0, check_length(L, 4));
    return 0;
}

static int window_note_lateness(lua_State *L) {
    bb_histogram_record(&check_lane(L, 2, check_window(L))->lateness, check_length(L, 3));
    return 0;
}

static bb_queue *check_queue(lua_State *L) {
    bb_queue *queue = check_window(L)->queue;
    luaL_argcheck(L, queue, 1, "is not deferred");
    return queue;
}

static int window_defer(lua_State *L) {
    size_t length;
    const char *values = luaL_checklstring(L, 4, &length);
    bb_queue_put(check_queue(L), check_query(L, check_window(L)), luaL_checkinteger(L, 3), values, length);
    return 0;
}

static int window_take_deferred(lua_State *L) {
    bb_deferred *item = bb_queue_take(check_queue(L));
    if (!item) return 0;
    lua_pushinteger(L, item->query + 1);
    lua_pushinteger(L, item->queued_ns);
    lua_pushlstring(L, item->values, item->length);
    free(item);
    return 3;
}

static int window_close_queue(lua_State *L) { return bb_queue_close(check_queue(L)), 0; }

/* Adds the text at `position` in the list at `list`. */
static void add_listed(luaL_Buffer *lines, int list, int position) {
    lua_rawgeti(lines->L, list, position);
    luaL_addvalue(lines);
}

static int window_take_log(lua_State *L) {
    bb_window *window = check_window(L);
    luaL_checktype(L, 2, LUA_TTABLE);
    luaL_checktype(L, 3, LUA_TTABLE);
    int64_t zero_ns = window->start_ns - luaL_checkinteger(L, 4), dropped = 0;
    luaL_Buffer lines;
    luaL_buffinit(L, &lines);
    for (int i = 0; i < window->plan.lane_count; i++) {
        bb_request_log *log = &window->lanes[i].log;
        int64_t written = atomic_load_explicit(&log->written, memory_order_acquire);
        for (int64_t at = bb_peek(&log->read); at < written; at++) {
            const bb_logged *entry = &log->entries[at % log->room];
            char text[64];
            snprintf(text, sizeof text, "%.6f,%.6f,", (double)(entry->due_ns - zero_ns) / 1e9,
                     (double)entry->latency_ns / 1e6);
            luaL_addstring(&lines, text);
            add_listed(&lines, 2, entry->query + 1);
            snprintf(text, sizeof text, ",%d,", entry->connection);
            luaL_addstring(&lines, text);
            add_listed(&lines, 3, entry->outcome);
        }
        atomic_store_explicit(&log->read, written, memory_order_release);
        dropped += bb_peek(&log->dropped);
    }
    luaL_pushresult(&lines);
    return lua_pushinteger(L, dropped), 2;
}

static int window_sample(lua_State *L) {
    bb_window *window = check_window(L);
    int query = check_query(L, window);
    if (!bb_window_has_news(window, query)) return 0;
    int64_t failed = bb_window_sample(window, query, &window->sum.latency, &window->sum.unanswered);
    bb_push_histogram(L, &window->sum.latency);
    bb_push_histogram(L, &window->sum.unanswered);
    return lua_pushinteger(L, failed), 3;
}

static void set_histogram(lua_State *L, const char *name, bb_histogram *source) {
    bb_push_histogram(L, source);
    lua_setfield(L, -2, name);
}

static int window_tally(lua_State *L) {
    bb_window *window = check_window(L);
    int query = check_query(L, window);
    bool sampled = lua_toboolean(L, 3);
    lua_createtable(L, 0, 6);
    bb_tally *sum = &window->sum;
    int64_t failed = 0, rows = 0, retries = 0;
    for (int i = 0; i < (sampled ? 1 : window->plan.lane_count); i++) {
        const bb_tally *tally = &(sampled ? window->sampled : window->lanes[i].tallies)[query];
        bb_histogram_merge(&sum->latency, &tally->latency);
        bb_histogram_merge(&sum->service, &tally->service);
        bb_histogram_merge(&sum->unanswered, &tally->unanswered);
        failed += bb_peek(&tally->failed);
        rows += bb_peek(&tally->rows);
        retries += bb_peek(&tally->retries);
    }
    set_histogram(L, "latency", &sum->latency);
    set_histogram(L, "service", &sum->service);
    set_histogram(L, "unanswered", &sum->unanswered);
    bb_set_integer(L, "failed", failed);
    bb_set_integer(L, "rows", rows);
    bb_set_integer(L, "retries", retries);
    return 1;
}

static int window_totals(lua_State *L) {
    bb_window *window = check_window(L);
    const bb_schedule *schedule = &window->schedule;
    bb_histogram *lateness = &window->sum.latency;
    /* The window lasts as long as it was meant to, and until its last request has ended. */
    int64_t planned_ns = bb_schedule_length_ns(schedule);
    int64_t end_ns = window->start_ns + planned_ns, now_ns = bb_clock_ns();
    if (bb_window_stopped(window) && now_ns < end_ns) end_ns = now_ns > window->start_ns ? now_ns : window->start_ns;
    int64_t sending_end_ns = end_ns;
    for (int i = 0; i < window->plan.lane_count; i++) {
        bb_histogram_merge(lateness, &window->lanes[i].lateness);
        if (window->lanes[i].last_sent_ns > sending_end_ns) sending_end_ns = window->lanes[i].last_sent_ns;
        if (window->lanes[i].last_end_ns > end_ns) end_ns = window->lanes[i].last_end_ns;
    }
    bool paced = bb_schedule_is_paced(schedule);
    int64_t unsent =
        paced && planned_ns ? bb_schedule_due(schedule, end_ns - window->start_ns) - bb_peek(&lateness->count) : 0;
    if (window->queue) unsent = window->queue->offered - window->queue->taken;
    bb_push_histogram(L, lateness);
    lua_pushinteger(L, end_ns - window->start_ns);
    lua_pushinteger(L, unsent > 0 ? unsent : 0);
    /* Without a rate or a duration, requests go out until the last has ended. */
    lua_pushinteger(L, planned_ns || paced ? end_ns - sending_end_ns : 0);
    return 4;
}

int luaopen_benchbox_window(lua_State *L) {
    static const luaL_Reg methods[] = {{"id", window_id},
                                       {"start_ns", window_start_ns},
                                       {"abort", window_abort},
                                       {"drive", window_drive},
                                       {"sample", window_sample},
                                       {"tally", window_tally},
                                       {"totals", window_totals},
                                       {"open", window_open},
                                       {"is_stopped", window_is_stopped},
                                       {"note_unanswered", window_note_unanswered},
                                       {"note_lateness", window_note_lateness},
                                       {"defer", window_defer},
                                       {"take_deferred", window_take_deferred},
                                       {"close_queue", window_close_queue},
                                       {"take_log", window_take_log},
                                       {NULL, NULL}};
    static const luaL_Reg functions[] = {{"new", window_new}, {"hold", window_hold}, {NULL, NULL}};
    bb_define_class(L, WINDOW, methods, window_close);
    luaL_newlib(L, functions);
    return 1;
}
