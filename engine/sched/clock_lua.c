#include "base/binding.h"
#include "sched/fiber.h"

static int64_t check_deadline(lua_State *L, int index) {
    lua_Number seconds = luaL_checknumber(L, index);
    luaL_argcheck(L, seconds >= 0, index, "must not be negative");
    return seconds > 1e9 ? BB_NEVER : bb_clock_ns() + (int64_t)(seconds * 1e9);
}

static int return_wake(lua_State *L, bb_wake wake) {
    if (wake == BB_READY) return lua_pushboolean(L, true), 1;
    bb_error error;
    bb_fail_wake(&error, wake);
    return bb_return_error(L, &error);
}

static int clock_now_ns(lua_State *L) { return lua_pushinteger(L, bb_clock_ns()), 1; }

static int clock_unix_ns(lua_State *L) { return lua_pushinteger(L, bb_clock_read_ns(CLOCK_REALTIME)), 1; }

static int clock_cpu_ns(lua_State *L) {
    static const char *const scopes[] = {"process", "thread", NULL};
    bool thread = luaL_checkoption(L, 1, "process", scopes) == 1;
    return lua_pushinteger(L, bb_clock_read_ns(thread ? CLOCK_THREAD_CPUTIME_ID : CLOCK_PROCESS_CPUTIME_ID)), 1;
}

static int clock_sleep(lua_State *L) { return return_wake(L, bb_sleep_until(check_deadline(L, 1))); }

static int clock_check(lua_State *L) { return return_wake(L, bb_limits_check(bb_current_limits())); }

static int clock_remaining(lua_State *L) {
    int64_t deadline_ns = bb_current_limits()->deadline_ns, now_ns = bb_clock_ns();
    if (deadline_ns == BB_NEVER) return luaL_pushfail(L), 1;
    return lua_pushnumber(L, deadline_ns > now_ns ? (double)(deadline_ns - now_ns) / 1e9 : 0), 1;
}

static int call_with_limits(lua_State *L, bb_limits limits) {
    luaL_checkany(L, 2);
    bb_limits before = *bb_current_limits();
    *bb_current_limits() = limits;
    int status = lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, 0);
    *bb_current_limits() = before;
    return status == LUA_OK ? lua_gettop(L) - 1 : lua_error(L);
}

static int clock_within(lua_State *L) {
    bb_limits limits = *bb_current_limits();
    int64_t deadline_ns = check_deadline(L, 1);
    if (deadline_ns < limits.deadline_ns) limits.deadline_ns = deadline_ns;
    return call_with_limits(L, limits);
}

static int clock_clean_up(lua_State *L) {
    return call_with_limits(L, (bb_limits){.deadline_ns = check_deadline(L, 1), .shielded = true});
}

int luaopen_benchbox_clock(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"now_ns", clock_now_ns}, {"unix_ns", clock_unix_ns},   {"cpu_ns", clock_cpu_ns},
        {"sleep", clock_sleep},   {"check", clock_check},       {"remaining", clock_remaining},
        {"within", clock_within}, {"clean_up", clock_clean_up}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
