#include "sched/fiber.h"

#include "sched/stack.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

typedef struct fiber {
    bb_limits limits;
    bb_stack stack;
    struct fiber *next_ready;
    int64_t wake_ns;
    bool waiting, has_waited;
    bb_wake wake;
    void *argument;
} fiber;

typedef struct {
    fiber *waiter;
    uint64_t token;
    int events;
} watch;

enum { TIMER_EVENT = -1, STOP_EVENT = -2, EVENT_BATCH = 64 };

static _Thread_local struct {
    bool open;
    int epoll_fd, timer_fd;
    int64_t timer_ns; /* Moved only to an earlier time, so that a request's deadline seldom costs a system call. */
    watch *watches;   /* By file descriptor. */
    int watch_count;
    fiber root, *fibers, *volatile current, *first_ready, *last_ready;
    size_t fiber_count, unfinished;
    void (*body)(void *);
    struct epoll_event events[EVENT_BATCH];
} loop = {.root.limits.deadline_ns = BB_NEVER};

static fiber *current(void) {
    fiber *running = loop.current;
    return running ? running : &loop.root;
}

bb_limits *bb_current_limits(void) { return &current()->limits; }

void *bb_fiber_argument(void) { return current()->argument; }

uint64_t bb_new_wait_token(void) {
    static atomic_uint_fast64_t last;
    return atomic_fetch_add(&last, 1) + 1;
}

/* With no way to wait there is no way to time out either, so going on could hang. */
static void require(bool ok) {
    if (ok) return;
    fprintf(stderr, "benchbox: cannot wait for events: %s\n", strerror(errno));
    _exit(1);
}

static int subscribe(int operation, int fd, uint32_t events, int tag) {
    return epoll_ctl(loop.epoll_fd, operation, fd, &(struct epoll_event){.events = events, .data.fd = tag});
}

bool bb_wait_prepare(void) {
    loop.epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    loop.timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    loop.timer_ns = BB_NEVER;
    loop.open = loop.epoll_fd >= 0 && loop.timer_fd >= 0 &&
                subscribe(EPOLL_CTL_ADD, loop.timer_fd, EPOLLIN | EPOLLET, TIMER_EVENT) == 0 &&
                subscribe(EPOLL_CTL_ADD, bb_stop_fd(), EPOLLIN | EPOLLET, STOP_EVENT) == 0;
    if (loop.open) return true;
    int reason = errno;
    if (loop.epoll_fd >= 0) close(loop.epoll_fd);
    if (loop.timer_fd >= 0) close(loop.timer_fd);
    return errno = reason, false;
}

__attribute__((cold)) static void open_loop(void) { require(bb_wait_prepare()); }

void bb_wait_release(void) {
    if (!loop.open) return;
    close(loop.epoll_fd);
    close(loop.timer_fd);
    free(loop.watches);
    loop.watches = NULL;
    loop.watch_count = 0;
    loop.open = false;
}

static void make_ready(fiber *sleeper, bb_wake wake) {
    sleeper->waiting = false;
    sleeper->wake = wake;
    sleeper->next_ready = NULL;
    *(loop.first_ready ? &loop.last_ready->next_ready : &loop.first_ready) = sleeper;
    loop.last_ready = sleeper;
}

static void set_timer(int64_t at_ns) {
    loop.timer_ns = at_ns;
    struct itimerspec setting = {.it_value = {at_ns / BB_SECOND, at_ns % BB_SECOND}};
    timerfd_settime(loop.timer_fd, TFD_TIMER_ABSTIME, &setting, NULL);
}

__attribute__((noinline)) static void wake_overdue(void) {
    int64_t now_ns = bb_clock_ns(), next_ns = BB_NEVER;
    for (size_t i = 0; i <= loop.fiber_count; i++) {
        fiber *sleeper = i < loop.fiber_count ? &loop.fibers[i] : &loop.root;
        if (!sleeper->waiting) continue;
        if (bb_stop_requested() && !sleeper->limits.shielded)
            make_ready(sleeper, BB_STOPPED);
        else if (sleeper->wake_ns <= now_ns)
            make_ready(sleeper, BB_TIMED_OUT);
        else if (sleeper->wake_ns < next_ns)
            next_ns = sleeper->wake_ns;
    }
    loop.timer_ns = BB_NEVER;
    if (next_ns != BB_NEVER) set_timer(next_ns);
}

/* Not through libc, whose wrapper spends as much again on thread cancellation. */
static inline long poll_events(int timeout_ms) {
    return syscall(SYS_epoll_pwait, loop.epoll_fd, loop.events, EVENT_BATCH, timeout_ms, NULL, 0L);
}

static inline void take_events(long count) {
    bool overdue = false;
    for (long i = 0; i < count; i++) {
        int fd = loop.events[i].data.fd;
        if (fd < 0) {
            overdue = true;
        } else if (!loop.watches[fd].waiter) {
            subscribe(EPOLL_CTL_DEL, fd, 0, fd);
            loop.watches[fd].token = 0;
        } else if (loop.watches[fd].waiter->waiting) {
            make_ready(loop.watches[fd].waiter, BB_READY);
        }
    }
    if (overdue) wake_overdue();
}

/* There is no scheduler's stack: whoever runs out of work looks for events, and hands over directly. */
__attribute__((always_inline)) static inline void run_others(fiber *self, bool last) {
    while (!loop.first_ready) take_events(poll_events(-1));
    fiber *next = loop.first_ready;
    loop.first_ready = next->next_ready;
    if (next == self) return;
    loop.current = next;
    bb_stack_switch(&self->stack, &next->stack, last);
}

__attribute__((noinline)) static bool register_watch(int fd, int events, uint64_t token) {
    if (fd >= loop.watch_count) {
        int count = fd * 2 + 16;
        watch *watches = realloc(loop.watches, (size_t)count * sizeof *watches);
        require(watches);
        memset(watches + loop.watch_count, 0, (size_t)(count - loop.watch_count) * sizeof *watches);
        loop.watches = watches;
        loop.watch_count = count;
    }
    loop.watches[fd] = (watch){.token = token, .events = events};
    uint32_t mask = (events & POLLIN ? EPOLLIN : 0) | (events & POLLOUT ? EPOLLOUT : 0);
    return subscribe(EPOLL_CTL_MOD, fd, mask, fd) == 0 || subscribe(EPOLL_CTL_ADD, fd, mask, fd) == 0;
}

/* `polled` is the count of the events that are yet to be taken. */
__attribute__((noinline)) static bb_wake suspend(fiber *self, int fd, long polled) {
    if (fd >= 0) loop.watches[fd].waiter = self;
    self->waiting = true;
    take_events(polled);
    run_others(self, false);
    if (fd >= 0) loop.watches[fd].waiter = NULL;
    return self->wake;
}

static inline bool is_watched(int fd, int events, uint64_t token) {
    return (unsigned)fd < (unsigned)loop.watch_count && loop.watches[fd].token == token &&
           loop.watches[fd].events == events;
}

static inline bb_wake await(fiber *self, int fd) {
    self->has_waited = true;
    long polled = loop.first_ready ? 0 : poll_events(-1);
    /* With only its own answer to see to, it need not queue. */
    return polled == 1 && fd >= 0 && loop.events[0].data.fd == fd ? BB_READY : suspend(self, fd, polled);
}

__attribute__((noinline)) static bb_wake wait_for(int fd, int events, uint64_t token, int64_t until_ns) {
    fiber *self = current();
    if (bb_stop_requested() && !self->limits.shielded) return BB_STOPPED;
    if (!loop.open) open_loop();
    self->wake_ns = until_ns < self->limits.deadline_ns ? until_ns : self->limits.deadline_ns;
    if (self->wake_ns < loop.timer_ns) {
        /* Checked here too, so that a peer that never pauses cannot outrun the deadline. */
        if (self->wake_ns <= bb_clock_ns()) return BB_TIMED_OUT;
        set_timer(self->wake_ns);
    }
    if (fd >= 0 && !(token && is_watched(fd, events, token)) && !register_watch(fd, events, token)) return BB_READY;
    return await(self, fd);
}

bb_wake bb_wait(int fd, int events, int64_t until_ns) { return wait_for(fd, events, 0, until_ns); }

bb_wake bb_wait_again(int fd, int events, uint64_t token) {
    fiber *self = current();
    self->wake_ns = self->limits.deadline_ns;
    bool is_set_up = token && is_watched(fd, events, token) && self->wake_ns >= loop.timer_ns && !bb_stop_requested();
    return is_set_up ? await(self, fd) : wait_for(fd, events, token, BB_NEVER);
}

void bb_wait_forget(int fd) {
    if (loop.open) subscribe(EPOLL_CTL_DEL, fd, 0, fd);
}

bb_wake bb_sleep_until(int64_t until_ns) {
    bb_wake wake = bb_wait(-1, 0, until_ns);
    return wake == BB_TIMED_OUT && until_ns < current()->limits.deadline_ns ? BB_READY : wake;
}

void bb_share_thread(void) {
    fiber *self = current();
    if (!self->has_waited && loop.unfinished > 1) {
        take_events(poll_events(0));
        make_ready(self, BB_READY);
        run_others(self, false);
    }
    self->has_waited = false;
}

static void run_fiber(void) {
    fiber *self = current();
    loop.body(self->argument);
    if (--loop.unfinished == 0) make_ready(&loop.root, BB_READY);
    run_others(self, true);
}

bool bb_run_fibers(void (*body)(void *), void **arguments, size_t count) {
    fiber *fibers = calloc(count, sizeof *fibers);
    bool ok = fibers != NULL;
    for (size_t i = 0; ok && i < count; i++) ok = bb_stack_create(&fibers[i].stack, bb_stack_size(count), run_fiber);
    if (ok) {
        if (!loop.open) open_loop();
        loop.body = body;
        loop.fibers = fibers;
        loop.fiber_count = loop.unfinished = count;
        for (size_t i = 0; i < count; i++) {
            fibers[i].argument = arguments[i];
            fibers[i].limits = loop.root.limits;
            make_ready(&fibers[i], BB_READY);
        }
        run_others(&loop.root, false);
        loop.fibers = NULL;
        loop.fiber_count = 0;
    }
    for (size_t i = 0; fibers && i < count; i++) bb_stack_destroy(&fibers[i].stack);
    free(fibers);
    return ok;
}
