#include "host/interrupt.h"

#include "base/binding.h"
#include "host/embedded.h"
#include "sched/fiber.h"

#include <errno.h>
#include <sys/time.h>
#include <unistd.h>

enum { INSTRUCTIONS_BETWEEN_CHECKS = 100000 };

/* `timeout` and some terminals deliver one request twice in a row, which must not count as a second Ctrl-C. */
#define REPEAT_NS (20 * BB_MILLISECOND)

static _Thread_local lua_State *volatile watched;

void bb_interrupt_watch(lua_State *L) { watched = L; }

/* Our own Lua is left alone: it has a bundle to write. */
static void break_script(lua_State *L, lua_Debug *frame) {
    lua_getinfo(L, "S", frame);
    if (bb_current_limits()->shielded || strncmp(frame->source, BB_EMBEDDED_CHUNK, sizeof BB_EMBEDDED_CHUNK - 1) == 0)
        return;
    bb_error error;
    bb_fail_wake(&error, BB_STOPPED);
    bb_return_error(L, &error);
    lua_error(L);
}

static void on_signal(int number) {
    static int64_t first_ns;
    int saved_errno = errno;
    if (number == SIGINT || number == SIGTERM) {
        if (!first_ns) first_ns = bb_clock_ns();
        if (bb_clock_ns() - first_ns > REPEAT_NS) _exit(128 + number);
    }
    if (number != BB_BREAK_SIGNAL) bb_stop_request(number);
    lua_State **fiber = bb_fiber_argument(), *L = fiber ? *fiber : watched;
    if (L && bb_stop_requested()) lua_sethook(L, break_script, LUA_MASKCOUNT, INSTRUCTIONS_BETWEEN_CHECKS);
    errno = saved_errno;
}

static int forget_state(lua_State *L) {
    (void)L;
    bb_interrupt_watch(NULL);
    return 0;
}

static int interrupt_catch(lua_State *L) {
    double limit = luaL_optnumber(L, 1, 0);
    bb_define_class(L, "benchbox.interrupt", NULL, forget_state);
    bb_new_object(L, "benchbox.interrupt", 1, 0);
    luaL_ref(L, LUA_REGISTRYINDEX); /* Collected only when the state closes. */
    bb_interrupt_watch(L);
    bb_stop_fd();

    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, hangup;
    sigfillset(&action.sa_mask);
    static const int signals[] = {SIGINT, SIGTERM, SIGALRM, BB_BREAK_SIGNAL};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) sigaction(signals[i], &action, NULL);
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, NULL); /* Under nohup it stays ignored. */

    int64_t limit_us = limit > 0 && limit < 1e9 ? (int64_t)(limit * 1e6) + 1 : 0;
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {limit_us / 1000000, limit_us % 1000000}}, NULL);
    return 0;
}

static int interrupt_reason(lua_State *L) {
    int number = bb_stop_requested();
    if (!number) return luaL_pushfail(L), 1;
    if (number == SIGALRM) return lua_pushliteral(L, "max_time"), 1;
    lua_pushfstring(L, "SIG%s", sigabbrev_np(number));
    lua_pushinteger(L, 128 + number);
    return 2;
}

int luaopen_benchbox_interrupt(lua_State *L) {
    static const luaL_Reg functions[] = {{"catch", interrupt_catch}, {"reason", interrupt_reason}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
