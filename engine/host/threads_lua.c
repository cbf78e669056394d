/* benchbox.threads: Lua states on threads of their own, which share nothing but messages; and fibers within one. */
#include "base/binding.h"
#include "host/interrupt.h"
#include "host/pool.h"
#include "host/state.h"
#include "sched/fiber.h"

#include <errno.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define CHANNEL "benchbox.channel"

typedef struct {
    bool open, owns_thread;
    int fd;
    pthread_t thread;
} channel;

typedef struct {
    int fd;
    int *error; /* The starter's, as is the next: it waits to hear whether the thread can work. */
    sem_t *told;
    char module[];
} assignment;

/* Once a message has begun, it is finished whatever the deadline: the other end is ours, and is busy with it. */
static bool transfer(int fd, char *bytes, size_t length, int direction) {
    bb_limits *limits = bb_current_limits(), before = *limits;
    *limits = (bb_limits){.deadline_ns = BB_NEVER, .shielded = true};
    while (length > 0) {
        ssize_t moved = direction == POLLIN ? recv(fd, bytes, length, 0) : send(fd, bytes, length, MSG_NOSIGNAL);
        if (moved == 0 || (moved < 0 && errno != EAGAIN && errno != EINTR)) break;
        if (moved < 0) bb_wait(fd, direction, BB_NEVER);
        bytes += moved > 0 ? moved : 0;
        length -= moved > 0 ? (size_t)moved : 0;
    }
    *limits = before;
    return length == 0;
}

static channel *check_channel(lua_State *L) {
    channel *self = luaL_checkudata(L, 1, CHANNEL);
    luaL_argcheck(L, self->open, 1, "the channel is closed");
    return self;
}

static int channel_send(lua_State *L) {
    channel *self = check_channel(L);
    size_t length;
    char *message = (char *)luaL_checklstring(L, 2, &length);
    lua_pushboolean(L, transfer(self->fd, (char *)&length, sizeof length, POLLOUT) &&
                           transfer(self->fd, message, length, POLLOUT));
    return 1;
}

static int channel_receive(lua_State *L) {
    channel *self = check_channel(L);
    bb_error error;
    char first;
    while (recv(self->fd, &first, 1, MSG_PEEK) < 0 && errno == EAGAIN) {
        bb_wake wake = bb_wait(self->fd, POLLIN, BB_NEVER);
        if (wake != BB_READY) return bb_fail_wake(&error, wake), bb_return_error(L, &error);
    }
    size_t length = 0;
    luaL_Buffer message;
    if (transfer(self->fd, (char *)&length, sizeof length, POLLIN) &&
        transfer(self->fd, luaL_buffinitsize(L, &message, length), length, POLLIN))
        return luaL_pushresultsize(&message, length), 1;
    bb_fail(&error, "connection", "the other thread has ended");
    return bb_return_error(L, &error);
}

static int channel_break_script(lua_State *L) {
    channel *self = check_channel(L);
    if (self->owns_thread) pthread_kill(self->thread, BB_BREAK_SIGNAL);
    return 0;
}

static int channel_close(lua_State *L) {
    channel *self = luaL_checkudata(L, 1, CHANNEL);
    if (self->open) close(self->fd);
    if (self->owns_thread) pthread_join(self->thread, NULL);
    *self = (channel){0};
    return 0;
}

static channel *push_channel(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"send", channel_send}, {"receive", channel_receive}, {"break_script", channel_break_script}, {NULL, NULL}};
    bb_define_class(L, CHANNEL, methods, channel_close);
    return bb_new_object(L, CHANNEL, sizeof(channel), 0);
}

static int serve(lua_State *L) {
    assignment *job = lua_touserdata(L, 1);
    bb_state_prepare(L);
    lua_getglobal(L, "require");
    lua_pushstring(L, job->module);
    lua_call(L, 1, 1);
    *push_channel(L) = (channel){.open = true, .fd = job->fd};
    job->fd = -1;
    lua_call(L, 1, 0);
    return 0;
}

static void *run_thread(void *argument) {
    assignment *job = argument;
    bool can_wait = bb_wait_prepare();
    *job->error = can_wait ? 0 : errno;
    sem_post(job->told);
    lua_State *L = can_wait ? bb_pooled_state() : NULL;
    if (L) {
        bb_interrupt_watch(L);
        lua_pushcfunction(L, serve);
        lua_pushlightuserdata(L, job);
        lua_pcall(L, 1, 0, 0); /* The module reports its own errors; the closed channel tells of any other. */
        bb_interrupt_watch(NULL);
        bb_close_pooled_state(L);
    }
    if (job->fd >= 0) close(job->fd);
    free(job);
    bb_wait_release();
    return NULL;
}

static int threads_start(lua_State *L) {
    size_t length;
    const char *module = luaL_checklstring(L, 1, &length);
    channel *self = push_channel(L);
    int fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, fds) != 0)
        return luaL_fileresult(L, 0, NULL);
    *self = (channel){.open = true, .fd = fds[0]};
    assignment *job = malloc(sizeof *job + length + 1);
    int error = 0;
    sem_t told;
    sem_init(&told, 0, 0);
    if (job) {
        *job = (assignment){fds[1], &error, &told};
        memcpy(job->module, module, length + 1);
        errno = bb_thread_start(&self->thread, run_thread, job);
        self->owns_thread = errno == 0;
    }
    if (self->owns_thread) {
        while (sem_wait(&told) != 0) continue;
        if (!error) return 1;
        close(self->fd);
        pthread_join(self->thread, NULL);
        *self = (channel){0};
        return errno = error, luaL_fileresult(L, 0, NULL);
    }
    int results = luaL_fileresult(L, 0, NULL);
    free(job);
    close(fds[1]);
    return results;
}

typedef struct {
    lua_State *L; /* First, for host/interrupt.h. */
    int status;
} task;

static void run_task(void *argument) {
    task *self = argument;
    self->status = lua_pcall(self->L, 1, 0, 0);
}

static int threads_interleave(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    luaL_checktype(L, 2, LUA_TFUNCTION);
    if (bb_fiber_argument()) return luaL_error(L, "fibers cannot start fibers");
    size_t count = lua_rawlen(L, 1);
    if (count == 0) return 0;
    task *tasks = lua_newuserdatauv(L, count * sizeof *tasks, 0);
    void **arguments = lua_newuserdatauv(L, count * sizeof *arguments, 0);
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        tasks[i] = (task){.L = lua_newthread(L)};
        arguments[i] = &tasks[i];
        lua_rawseti(L, -2, (lua_Integer)i + 1);
        lua_pushvalue(L, 2);
        lua_rawgeti(L, 1, (lua_Integer)i + 1);
        lua_xmove(L, tasks[i].L, 2);
    }
    if (!bb_run_fibers(run_task, arguments, count)) return luaL_error(L, "not enough memory");
    for (size_t i = 0; i < count; i++) {
        if (tasks[i].status == LUA_OK) continue;
        lua_xmove(tasks[i].L, L, 1);
        return lua_error(L);
    }
    return 0;
}

int luaopen_benchbox_threads(lua_State *L) {
    static const luaL_Reg functions[] = {{"start", threads_start}, {"interleave", threads_interleave}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
