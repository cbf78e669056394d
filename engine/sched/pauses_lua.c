/* benchbox.pauses: a thread that only sleeps notices when the whole process stood still, as after SIGSTOP, in a
 * frozen or throttled container, or on a machine that swaps. */
#include "base/binding.h"
#include "sched/fiber.h"

#define TICK_NS (50 * BB_MILLISECOND)
#define SHORTEST_PAUSE_NS (200 * BB_MILLISECOND)

enum { REMEMBERED = 1024 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct { int64_t from_ns, to_ns; } pauses[REMEMBERED];
static int64_t pause_count, awake_ns;

/* With the lock. Whoever asks calls it too, as it may be running again before the watcher is. */
static void note_being_awake(void) {
    int64_t now_ns = bb_clock_ns();
    if (now_ns - awake_ns > TICK_NS + SHORTEST_PAUSE_NS) {
        pauses[pause_count % REMEMBERED].from_ns = awake_ns + TICK_NS / 2;
        pauses[pause_count++ % REMEMBERED].to_ns = now_ns;
    }
    awake_ns = now_ns;
}

static void *watch(void *unused) {
    for (;;) {
        nanosleep(&(struct timespec){.tv_nsec = TICK_NS}, NULL);
        pthread_mutex_lock(&lock);
        note_being_awake();
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

static int pauses_watch(lua_State *L) {
    static pthread_t watcher;
    static bool started;
    if (started) return 0;
    started = true;
    awake_ns = bb_clock_ns();
    if (bb_thread_start(&watcher, watch, NULL) != 0) return luaL_error(L, "cannot start a thread");
    return pthread_detach(watcher), 0;
}

static int pauses_since(lua_State *L) {
    int64_t since_ns = luaL_checkinteger(L, 1), found[REMEMBERED][2];
    int count = 0;
    pthread_mutex_lock(&lock);
    if (awake_ns) note_being_awake();
    for (int i = 0; i < REMEMBERED; i++) {
        if (pauses[i].to_ns <= since_ns) continue;
        found[count][0] = pauses[i].from_ns > since_ns ? pauses[i].from_ns : since_ns;
        found[count++][1] = pauses[i].to_ns;
    }
    pthread_mutex_unlock(&lock);
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        lua_createtable(L, 0, 2);
        bb_set_integer(L, "from_ns", found[i][0]);
        bb_set_integer(L, "to_ns", found[i][1]);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

int luaopen_benchbox_pauses(lua_State *L) {
    static const luaL_Reg functions[] = {{"watch", pauses_watch}, {"since", pauses_since}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
