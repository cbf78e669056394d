/* benchbox.system: facts about this process and its machine. */
#include "base/binding.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

static int system_cpu_count(lua_State *L) {
    cpu_set_t allowed;
    bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    lua_pushinteger(L, known ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN));
    return 1;
}

static int system_describe(lua_State *L) {
    struct utsname names;
    if (uname(&names) != 0) return luaL_error(L, "uname failed");
    lua_newtable(L);
    bb_set_string(L, "os", names.sysname);
    bb_set_string(L, "release", names.release);
    bb_set_string(L, "arch", names.machine);
    bb_set_string(L, "hostname", names.nodename);
    bb_set_integer(L, "memory_bytes", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    bb_set_integer(L, "pid", getpid());
    return 1;
}

static int system_terminal_width(lua_State *L) {
    static const char *const streams[] = {"stdin", "stdout", "stderr", NULL};
    int fd = luaL_checkoption(L, 1, NULL, streams);
    if (!isatty(fd)) return luaL_pushfail(L), 1;
    struct winsize size;
    lua_pushinteger(L, ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80);
    return 1;
}

static int system_random_bytes(lua_State *L) {
    char bytes[256];
    lua_Integer count = luaL_checkinteger(L, 1);
    luaL_argcheck(L, count >= 0 && count <= (lua_Integer)sizeof bytes, 1, "must be from 0 to 256");
    if (getentropy(bytes, (size_t)count) != 0) return luaL_error(L, "the system gave no random bytes");
    lua_pushlstring(L, bytes, (size_t)count);
    return 1;
}

static int system_raise_file_limit(lua_State *L) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    lua_pushboolean(L, setrlimit(RLIMIT_NOFILE, &limit) == 0);
    return 1;
}

static int system_flush_output(lua_State *L) {
    if (fflush(stdout) != 0) return bb_return_failure(L, strerror(errno));
    if (ferror(stdout)) return bb_return_failure(L, "some of the output was lost");
    lua_pushboolean(L, true);
    return 1;
}

int luaopen_benchbox_system(lua_State *L) {
    static const luaL_Reg functions[] = {{"cpu_count", system_cpu_count},
                                         {"describe", system_describe},
                                         {"terminal_width", system_terminal_width},
                                         {"random_bytes", system_random_bytes},
                                         {"raise_file_limit", system_raise_file_limit},
                                         {"flush_output", system_flush_output},
                                         {NULL, NULL}};
    luaL_newlib(L, functions);
    bb_set_string(L, "version", BENCHBOX_VERSION);
    bb_push_null(L);
    lua_setfield(L, -2, "null");
    return 1;
}
