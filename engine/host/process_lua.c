/* benchbox.process */
#include "base/binding.h"
#include "host/process.h"

#include <signal.h>
#include <unistd.h>

#define CHILD "benchbox.process.child"

typedef struct {
    bb_process process;
    bool busy; /* A fiber is waiting on it. */
} child;

static child *check_idle(lua_State *L) {
    child *self = luaL_checkudata(L, 1, CHILD);
    luaL_argcheck(L, !self->busy, 1, "the process is in use");
    return self;
}

static child *check_open(lua_State *L) {
    child *self = check_idle(L);
    luaL_argcheck(L, self->process.open, 1, "the process is closed");
    return self;
}

static char *check_word(lua_State *L, int index) {
    if (lua_type(L, index) != LUA_TSTRING || strlen(lua_tostring(L, index)) != lua_rawlen(L, index))
        luaL_error(L, "arguments and variables must be strings without a NUL byte");
    return (char *)lua_tostring(L, index);
}

/* Pushes a C array of the strings in the list at `list`, which keeps them alive. */
static char **push_words(lua_State *L, int list) {
    size_t count = lua_rawlen(L, list);
    char **words = lua_newuserdatauv(L, (count + 1) * sizeof *words, 0);
    for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, list, (lua_Integer)i + 1);
        words[i] = check_word(L, -1);
    }
    words[count] = NULL;
    return words;
}

/* Pushes our own variables and those in the table at `extra`, as a list of NAME=VALUE. */
static void push_variables(lua_State *L, int extra) {
    lua_newtable(L);
    lua_Integer count = 0;
    for (char **entry = environ; *entry; entry++, lua_pop(L, 1)) {
        lua_pushlstring(L, *entry, strcspn(*entry, "="));
        if (lua_rawget(L, extra) != LUA_TNIL) continue;
        lua_pushstring(L, *entry);
        lua_rawseti(L, -3, ++count);
    }
    for (lua_pushnil(L); lua_next(L, extra); lua_pop(L, 1)) {
        const char *name = check_word(L, -2);
        if (!*name || strchr(name, '=')) luaL_error(L, "a variable's name cannot be empty or hold '='");
        lua_pushfstring(L, "%s=%s", name, check_word(L, -1));
        lua_rawseti(L, -4, ++count);
    }
}

static int process_spawn(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    luaL_argcheck(L, lua_rawlen(L, 1) > 0, 1, "must name a program");
    if (!lua_isnoneornil(L, 2)) luaL_checktype(L, 2, LUA_TTABLE);
    lua_settop(L, 2);
    if (lua_isnil(L, 2) || lua_getfield(L, 2, "env") == LUA_TNIL) lua_newtable(L);
    luaL_argcheck(L, lua_istable(L, -1), 2, "'env' must be a table");
    push_variables(L, lua_gettop(L));
    char **environment = push_words(L, lua_gettop(L)), **argv = push_words(L, 1);
    child *self = bb_new_object(L, CHILD, sizeof *self, 0);
    bb_error error;
    if (bb_process_spawn(&self->process, argv, environment, &error)) return 1;
    bb_process_close(&self->process);
    return bb_return_error(L, &error);
}

static int child_write(lua_State *L) {
    child *self = check_open(L);
    luaL_argcheck(L, self->process.input_fd >= 0, 1, "the process's input is closed");
    size_t length;
    const char *bytes = luaL_checklstring(L, 2, &length);
    bb_error error;
    self->busy = true;
    bool written = bb_process_write(&self->process, bytes, length, &error);
    self->busy = false;
    if (!written) return bb_return_error(L, &error);
    lua_pushboolean(L, true);
    return 1;
}

static int child_close_input(lua_State *L) {
    bb_process_close_input(&check_open(L)->process);
    return 0;
}

static bool read_more(child *self, bb_error *error) {
    self->busy = true;
    bool grown = bb_process_read_more(&self->process, error);
    self->busy = false;
    return grown;
}

static int push_output(lua_State *L, child *self, size_t length, size_t skipped) {
    lua_pushlstring(L, length ? self->process.output.data + self->process.taken : "", length);
    self->process.taken += length + skipped;
    return 1;
}

static int child_read(lua_State *L) {
    child *self = check_open(L);
    lua_Integer count = luaL_optinteger(L, 2, 1);
    luaL_argcheck(L, count >= 0 && count <= BB_PROCESS_MAX_OUTPUT, 2, "must be from 0 to 64 MiB");
    bb_error error;
    while (bb_process_unread(&self->process) < (size_t)count)
        if (!read_more(self, &error)) return bb_return_error(L, &error);
    return push_output(L, self, lua_isnoneornil(L, 2) ? bb_process_unread(&self->process) : (size_t)count, 0);
}

static int child_read_line(lua_State *L) {
    child *self = check_open(L);
    bb_error error;
    for (size_t searched = 0;;) {
        if (bb_process_unread(&self->process) > searched) {
            const char *start = self->process.output.data + self->process.taken;
            const char *end = memchr(start + searched, '\n', bb_process_unread(&self->process) - searched);
            if (end) return push_output(L, self, (size_t)(end - start), 1);
            searched = bb_process_unread(&self->process);
        }
        if (!read_more(self, &error)) return bb_return_error(L, &error);
    }
}

static int child_stderr(lua_State *L) {
    child *self = luaL_checkudata(L, 1, CHILD);
    lua_pushstring(L, bb_process_errors(&self->process));
    return 1;
}

static int child_signal(lua_State *L) {
    static const char *const names[] = {"INT", "TERM", "KILL", "HUP", "USR1", "USR2", NULL};
    static const int numbers[] = {SIGINT, SIGTERM, SIGKILL, SIGHUP, SIGUSR1, SIGUSR2};
    const child *self = luaL_checkudata(L, 1, CHILD);
    int number = numbers[luaL_checkoption(L, 2, NULL, names)];
    if (!self->process.ended) kill(self->process.pid, number); /* Once reaped, its id may be another's. */
    return 0;
}

static int child_close(lua_State *L) {
    child *self = check_idle(L);
    double seconds = luaL_optnumber(L, 2, 1);
    luaL_argcheck(L, seconds >= 0 && seconds <= 1e9, 2, "must be a number of seconds");
    if (self->process.open) {
        bb_process_close_input(&self->process);
        self->busy = true;
        bb_process_await_end(&self->process, (int64_t)(seconds * BB_SECOND));
        self->busy = false;
        bb_process_close(&self->process);
    }
    lua_pushinteger(L, self->process.status);
    return 1;
}

static int child_leave_scope(lua_State *L) {
    lua_settop(L, 1);
    return child_close(L);
}

/* The collector must not switch fibers, so there is no grace here. */
static int child_collect(lua_State *L) {
    bb_process_close(&((child *)luaL_checkudata(L, 1, CHILD))->process);
    return 0;
}

int luaopen_benchbox_process(lua_State *L) {
    static const luaL_Reg methods[] = {{"write", child_write},   {"close_input", child_close_input},
                                       {"read", child_read},     {"read_line", child_read_line},
                                       {"stderr", child_stderr}, {"signal", child_signal},
                                       {"close", child_close},   {"__close", child_leave_scope},
                                       {"__gc", child_collect},  {NULL, NULL}};
    static const luaL_Reg functions[] = {{"spawn", process_spawn}, {NULL, NULL}};
    bb_define_class(L, CHILD, methods, NULL);
    luaL_newlib(L, functions);
    return 1;
}
