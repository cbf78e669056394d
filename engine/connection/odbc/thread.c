/* A connection's thread: handing it work, cancelling that, and leaving it behind when it does not come back. */
#include "connection/odbc/odbc.h"
#include "sched/offload.h"

#include <locale.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define CANCEL_GRACE_NS (2 * BB_SECOND)
#define CANCEL_REPEAT_NS (250 * BB_MILLISECOND)
#define CANCEL_DELAY_NS (20 * BB_MILLISECOND)

static void release(void *argument) {
    bb_odbc_connection *self = argument;
    if (atomic_fetch_sub(&self->holders, 1) > 1) return;
    bb_odbc_disconnect(self);
    bb_buffer *buffers[] = {&self->sql,          &self->parameters, &self->parameter_texts, &self->column_names,
                            &self->column_types, &self->cells,      &self->cell_texts,      NULL};
    for (bb_buffer **buffer = buffers; *buffer; buffer++) bb_buffer_free(*buffer);
    if (self->done_fd >= 0) close(self->done_fd);
    free(self);
}

static void *serve(void *argument) {
    bb_odbc_connection *self = argument;
    /* unixODBC and many drivers take narrow text to be in the locale's encoding. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (utf8) uselocale(utf8);
    pthread_mutex_lock(&self->in_use);
    for (uint64_t served = 0;; served++) {
        while (sem_wait(&self->wanted) != 0) continue;
        if (served == atomic_load(&self->calls)) break;
        self->ok = self->work(self);
        atomic_store(&self->done, true);
        eventfd_write(self->done_fd, 1);
    }
    pthread_mutex_unlock(&self->in_use);
    release(self);
    uselocale(LC_GLOBAL_LOCALE);
    if (utf8) freelocale(utf8);
    return NULL;
}

bb_odbc_connection *bb_odbc_start(bb_error *error) {
    bb_odbc_connection *self = calloc(1, sizeof *self);
    if (!self) return bb_fail(error, "resource", "out of memory"), NULL;
    self->holders = 1;
    self->wait_token = bb_new_wait_token();
    self->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    pthread_mutex_init(&self->in_use, NULL);
    sem_init(&self->wanted, 0, 0);
    if (self->done_fd >= 0 && bb_thread_start(&self->thread, serve, self) == 0) return self;
    release(self);
    return bb_fail(error, "resource", "cannot start a thread for the connection"), NULL;
}

static bb_wake await_work(bb_odbc_connection *self) {
    eventfd_t count;
    bb_wake wake;
    while ((wake = bb_wait_again(self->done_fd, POLLIN, self->wait_token)) == BB_READY)
        if (eventfd_read(self->done_fd, &count) == 0 && atomic_load(&self->done)) break;
    return wake;
}

static void send_cancel(void *argument) {
    bb_odbc_connection *self = argument;
    if (pthread_mutex_trylock(&self->in_use) != 0) return;
    bb_odbc.SQLCancel(self->current);
    pthread_mutex_unlock(&self->in_use);
}

/* SQLCancel can block too. */
static bool cancel_statement(bb_odbc_connection *self) {
    atomic_fetch_add(&self->holders, 1);
    if (bb_offload(send_cancel, release, self) != BB_READY) return false;
    atomic_fetch_sub(&self->holders, 1);
    return true;
}

/* A thread that is fetching rows from memory stops by itself, and is given time to. The cancel is repeated, as one
 * that overtakes its statement does nothing. */
static void cancel(bb_odbc_connection *self) {
    bb_limits *limits = bb_current_limits(), before = *limits;
    int64_t give_up_ns = bb_clock_ns() + CANCEL_GRACE_NS;
    atomic_store(&self->cancelled, true);
    *limits = (bb_limits){.deadline_ns = bb_clock_ns() + CANCEL_DELAY_NS, .shielded = true};
    self->abandoned = !self->connected || await_work(self) != BB_READY;
    while (self->abandoned && self->connected && bb_clock_ns() < give_up_ns) {
        *limits = (bb_limits){.deadline_ns = give_up_ns, .shielded = true};
        if (self->current && !cancel_statement(self)) break;
        limits->deadline_ns = bb_clock_ns() + CANCEL_REPEAT_NS;
        self->abandoned = await_work(self) != BB_READY;
    }
    *limits = before;
}

bool bb_odbc_call(bb_odbc_connection *self, bb_odbc_work *work, bb_error *error) {
    self->work = work;
    atomic_store(&self->done, false);
    atomic_fetch_add(&self->calls, 1);
    sem_post(&self->wanted);
    bb_wake wake = await_work(self);
    if (wake != BB_READY) cancel(self);
    self->lost |= self->abandoned || self->is_dead;
    if (wake != BB_READY) return bb_fail_wake(error, wake);
    if (!self->ok) *error = self->error;
    return self->ok;
}

void bb_odbc_finish(bb_odbc_connection *self) {
    bb_limits *limits = bb_current_limits(), before = *limits;
    *limits = (bb_limits){.deadline_ns = bb_clock_ns() + CANCEL_GRACE_NS, .shielded = true};
    bb_error ignored;
    if (!self->abandoned) {
        self->connected = false;
        bb_odbc_call(self, bb_odbc_disconnect, &ignored);
    }
    *limits = before;
    pthread_t thread = self->thread;
    bool abandoned = self->abandoned;
    sem_post(&self->wanted);
    if (abandoned)
        pthread_detach(thread);
    else
        pthread_join(thread, NULL);
}
