/* benchbox.spool: lines that a thread of their own writes out, so that whoever adds them never waits for a disk. */
#include "base/binding.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "sched/stop.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define SPOOL "benchbox.spool"

typedef struct {
    pthread_t thread;
    pthread_mutex_t lock; /* Guards the rest but `path`. It is never held over a system call that may block. */
    pthread_cond_t changed;
    bb_buffer queued, reminder;
    size_t capacity, unwritten_bytes;
    int64_t offered, written; /* Lines. */
    int64_t opened_ns, active_ns, quiet_ns;
    int error;
    bool closing, ended, abandoned; /* The thread frees a spool that was abandoned. */
    char path[];                    /* Empty for standard error. */
} spool;

static int64_t count_lines(const char *bytes, size_t length) {
    int64_t count = 0;
    for (size_t i = 0; i < length; i++) count += bytes[i] == '\n';
    return count;
}

static void free_spool(spool *self) {
    bb_buffer_free(&self->queued);
    bb_buffer_free(&self->reminder);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static void wait_until(spool *self, int64_t until_ns) {
    struct timespec until = {.tv_sec = until_ns / BB_SECOND, .tv_nsec = until_ns % BB_SECOND};
    pthread_cond_timedwait(&self->changed, &self->lock, &until);
}

/* A pipe takes up to PIPE_BUF bytes whole or not at all, so its reader gets whole lines and the count is exact. */
static size_t piece_length(const char *bytes, size_t length) {
    if (length <= PIPE_BUF) return length;
    const char *last = memrchr(bytes, '\n', PIPE_BUF);
    return last ? (size_t)(last - bytes) + 1 : PIPE_BUF;
}

/* Called with the lock, as is the next. */
static void write_queued(spool *self, int fd) {
    bb_buffer batch = self->queued;
    self->queued = (bb_buffer){0};
    for (size_t done = 0; done < batch.length && !self->error && !self->abandoned;) {
        pthread_mutex_unlock(&self->lock);
        ssize_t moved = write(fd, batch.data + done, piece_length(batch.data + done, batch.length - done));
        int error = moved < 0 ? errno : 0;
        if (error == EAGAIN) poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        size_t length = moved < 0 ? 0 : (size_t)moved;
        pthread_mutex_lock(&self->lock);
        if (error && error != EINTR && error != EAGAIN) self->error = error;
        self->written += count_lines(batch.data + done, length);
        self->unwritten_bytes -= length;
        done += length;
    }
    bb_buffer_free(&batch);
    self->active_ns = bb_clock_ns();
}

static void remind_or_wait(spool *self) {
    int64_t now_ns = bb_clock_ns();
    if (!self->reminder.length) {
        pthread_cond_wait(&self->changed, &self->lock);
    } else if (now_ns < self->active_ns + self->quiet_ns) {
        wait_until(self, self->active_ns + self->quiet_ns);
    } else {
        double elapsed_s = (double)(now_ns - self->opened_ns) / BB_SECOND;
        bb_buffer_printf(&self->queued, "[%.0f s] %s\n", elapsed_s, self->reminder.data);
        if (self->queued.failed) self->error = ENOMEM;
        self->unwritten_bytes += self->queued.length;
        self->offered++;
    }
}

static void *run_writer(void *argument) {
    spool *self = argument;
    sigset_t too_large;
    sigemptyset(&too_large);
    sigaddset(&too_large, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &too_large, NULL);
    /* Opening a FIFO waits for its reader. */
    int fd = *self->path ? open(self->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : STDERR_FILENO;
    int error = fd < 0 ? errno : 0;
    pthread_mutex_lock(&self->lock);
    if (error) self->error = error;
    while (!self->error && !self->abandoned && (self->queued.length || !self->closing)) {
        if (self->queued.length) {
            write_queued(self, fd);
        } else {
            remind_or_wait(self);
        }
    }
    pthread_mutex_unlock(&self->lock);
    error = *self->path && fd >= 0 && close(fd) != 0 ? errno : 0;
    pthread_mutex_lock(&self->lock);
    if (!self->error) self->error = error;
    self->ended = true;
    bool is_ours = self->abandoned;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    if (is_ours) free_spool(self);
    return NULL;
}

static spool *check_spool(lua_State *L) {
    spool **handle = luaL_checkudata(L, 1, SPOOL);
    luaL_argcheck(L, *handle, 1, "the spool is closed");
    return *handle;
}

static int spool_write(lua_State *L) {
    spool *self = check_spool(L);
    size_t length;
    const char *lines = luaL_checklstring(L, 2, &length);
    int64_t count = count_lines(lines, length);
    pthread_mutex_lock(&self->lock);
    self->offered += count;
    if (!self->error && self->unwritten_bytes + length <= self->capacity) {
        bb_buffer_add(&self->queued, lines, length);
        if (self->queued.failed) self->error = ENOMEM;
        self->unwritten_bytes += length;
        pthread_cond_broadcast(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    return 0;
}

static int spool_remind(lua_State *L) {
    spool *self = check_spool(L);
    int64_t quiet_ns = (int64_t)(luaL_checknumber(L, 2) * BB_SECOND);
    const char *text = luaL_optstring(L, 3, "");
    pthread_mutex_lock(&self->lock);
    /* Otherwise the thread is due to wake anyway, and waking it now could disturb a quick statement. */
    if (!self->reminder.length) pthread_cond_broadcast(&self->changed);
    self->quiet_ns = quiet_ns;
    bb_buffer_free(&self->reminder);
    self->reminder = (bb_buffer){0};
    bb_buffer_add_text(&self->reminder, text);
    pthread_mutex_unlock(&self->lock);
    return 0;
}

typedef struct {
    int64_t written, dropped;
    int error;
} tally;

static tally finish(spool **handle, int64_t until_ns) {
    spool *self = *handle;
    *handle = NULL;
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_cond_broadcast(&self->changed);
    while (!self->ended && bb_clock_ns() < until_ns) wait_until(self, until_ns);
    tally total = {self->written, self->offered - self->written, self->error};
    pthread_t thread = self->thread;
    bool ended = self->ended;
    self->abandoned = !ended;
    pthread_mutex_unlock(&self->lock);
    if (ended) {
        pthread_join(thread, NULL);
        free_spool(self);
    } else {
        pthread_detach(thread);
    }
    return total;
}

static int spool_finish(lua_State *L) {
    check_spool(L);
    tally total = finish(lua_touserdata(L, 1), bb_clock_ns() + (int64_t)(luaL_checknumber(L, 2) * BB_SECOND));
    lua_pushinteger(L, total.written);
    lua_pushinteger(L, total.dropped);
    lua_pushstring(L, total.error ? strerror(total.error) : NULL);
    return 3;
}

static int spool_close(lua_State *L) {
    spool **handle = luaL_checkudata(L, 1, SPOOL);
    if (*handle) finish(handle, 0);
    return 0;
}

static int spool_open(lua_State *L) {
    size_t length;
    const char *path = luaL_optlstring(L, 1, "", &length);
    size_t capacity = (size_t)luaL_checkinteger(L, 2);
    spool **handle = bb_new_object(L, SPOOL, sizeof(spool *), 0);
    spool *self = calloc(1, sizeof *self + length + 1);
    if (!self) return luaL_error(L, "not enough memory");
    memcpy(self->path, path, length + 1);
    self->capacity = capacity;
    self->opened_ns = self->active_ns = bb_clock_ns();
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&self->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&self->lock, NULL);
    int error = bb_thread_start(&self->thread, run_writer, self);
    if (error) return free_spool(self), bb_return_failure(L, strerror(error));
    *handle = self;
    return 1;
}

int luaopen_benchbox_spool(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"write", spool_write}, {"remind", spool_remind}, {"finish", spool_finish}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"open", spool_open}, {NULL, NULL}};
    bb_define_class(L, SPOOL, methods, spool_close);
    luaL_newlib(L, functions);
    return 1;
}
