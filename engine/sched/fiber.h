/* Waiting. Drivers and Lua are written as if they blocked; while one waits here, the thread's other fibers run. */
#ifndef BB_FIBER_H
#define BB_FIBER_H

#include "base/clock.h"
#include "base/error.h"
#include "sched/stop.h"

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

typedef enum { BB_READY, BB_TIMED_OUT, BB_STOPPED } bb_wake;

/* Fails with the error for a wait that ended early. */
static inline bool bb_fail_wake(bb_error *error, bb_wake wake) {
    return wake == BB_STOPPED ? bb_fail(error, "interrupted", "interrupted") : bb_fail(error, "timeout", "timed out");
}

/* What ends the running fiber's waits early. Whoever changes it puts it back. */
typedef struct {
    int64_t deadline_ns;
    bool shielded; /* Clean-up goes on after a stop was requested. */
} bb_limits;

bb_limits *bb_current_limits(void);

/* For work that cannot wait, such as an embedded engine's: BB_READY if it may go on. */
static inline bb_wake bb_limits_check(const bb_limits *limits) {
    if (bb_stop_requested() && !limits->shielded) return BB_STOPPED;
    return bb_clock_ns() >= limits->deadline_ns ? BB_TIMED_OUT : BB_READY;
}

/* Waits for POLLIN or POLLOUT on `fd`, or only for the time when `fd` is -1. BB_READY may be spurious.
 * BB_TIMED_OUT means `until_ns` or the fiber's own deadline, whichever came first. */
bb_wake bb_wait(int fd, int events, int64_t until_ns);

/* The same, without a system call to register `fd` each time. `token` names the open file for as long as it lives. */
bb_wake bb_wait_again(int fd, int events, uint64_t token);
uint64_t bb_new_wait_token(void);

/* Before closing a duplicate that was waited on: the kernel goes on reporting it for as long as the original is open.
 */
void bb_wait_forget(int fd);

/* BB_READY once `until_ns` has come. */
bb_wake bb_sleep_until(int64_t until_ns);

/* Lets the other fibers run, unless this one has waited since the last call. */
void bb_share_thread(void);

/* Runs `body` once for each argument, interleaved, until all have returned. False if there was no memory to begin. */
bool bb_run_fibers(void (*body)(void *), void **arguments, size_t count);

/* The running fiber's argument, or NULL outside bb_run_fibers. Safe in a signal handler. */
void *bb_fiber_argument(void);

/* Gets this thread ready to wait. False, with errno, if it cannot be; a first wait would end the process then. */
bool bb_wait_prepare(void);

/* Releases what this thread's waits have used. */
void bb_wait_release(void);

#endif
