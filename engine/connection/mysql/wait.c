/* Waiting and cancelling. libmariadb calls a hook whenever its socket would block, and ours runs the thread's other
 * fibers. Its own _start and _cont calls would do the same with a second stack for each connection. */
#include "connection/mysql/mysql.h"

#include <errno.h>
#include <fcntl.h>

#define CANCEL_GRACE_NS (2 * BB_SECOND)
#define CANCEL_REPEAT_NS (250 * BB_MILLISECOND)

_Thread_local bb_mysql *bb_mysql_caller;

/* The kill is repeated, as one that overtakes its statement is ignored by the server. A connection that does not
 * answer is shut, which fails every call of the library from then on. */
__attribute__((cold)) static void kill_or_give_up(bb_mysql *self) {
    bb_limits *limits = bb_current_limits();
    *limits = (bb_limits){.deadline_ns = self->give_up_ns, .shielded = true};
    if (!self->lost && bb_clock_ns() < self->give_up_ns) bb_mysql_kill(self);
    bb_mysql_caller = self;
    if (bb_clock_ns() >= self->give_up_ns) {
        self->lost = true;
        mariadb_cancel(self->handle);
    }
    limits->deadline_ns = bb_clock_ns() + CANCEL_REPEAT_NS;
}

void bb_mysql_cancel(bb_mysql *self, bb_wake reason) {
    if (self->cut_short != BB_READY) return;
    self->cut_short = reason;
    self->limits_before = *bb_current_limits();
    self->give_up_ns = bb_clock_ns() + CANCEL_GRACE_NS;
    kill_or_give_up(self);
}

static void heed(bb_mysql *self, bb_wake wake) {
    if (wake == BB_READY) return;
    if (self->cut_short == BB_READY)
        bb_mysql_cancel(self, wake);
    else
        kill_or_give_up(self);
}

void bb_mysql_check_limits(bb_mysql *self) { heed(self, bb_limits_check(bb_current_limits())); }

bb_wake bb_mysql_settle(bb_mysql *self) {
    bb_wake reason = self->cut_short;
    if (reason != BB_READY) *bb_current_limits() = self->limits_before;
    self->cut_short = BB_READY;
    return reason;
}

/* Gives 1 to have the library try again, or 0 to have it fail. */
static int wait_for_socket(my_socket fd, my_bool is_read, int timeout_ms) {
    (void)timeout_ms;
    bb_mysql *self = bb_mysql_caller;
    if (!self->lost) heed(self, bb_wait_again(fd, is_read ? POLLIN : POLLOUT, self->wait_token));
    bb_mysql_caller = self;
    if (self->lost) errno = ETIMEDOUT;
    return !self->lost;
}

void bb_mysql_await_answer(bb_mysql *self) { wait_for_socket(mysql_get_socket(self->handle), true, -1); }

void bb_mysql_wait_as_fiber(bb_mysql *self) {
    int fd = mysql_get_socket(self->handle);
    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
    self->wait_token = bb_new_wait_token();
    mysql_optionsv(self->handle, MARIADB_OPT_IO_WAIT, wait_for_socket);
}
