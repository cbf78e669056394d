/* A child process that is spoken to through pipes, and that cannot outlive this one. */
#ifndef BB_PROCESS_H
#define BB_PROCESS_H

#include "base/buffer.h"
#include "sched/fiber.h"

#include <sys/types.h>

enum { BB_PROCESS_MAX_OUTPUT = 64 << 20, BB_PROCESS_TAIL = 1500 };

/* Start from {0}. */
typedef struct {
    bool open;
    pid_t pid;
    bool ended;
    int status;       /* Once ended: the exit status, or 128 plus the signal. */
    bb_buffer output; /* From `taken` on, what it has written and the caller has not used. */
    size_t taken;

    pid_t guard;
    int input_fd, output_fd, errors_fd, lifeline_fd, epoll_fd;
    char name[64];
    char errors[BB_PROCESS_TAIL + 1];
    size_t errors_length;
    bool errors_cut;
} bb_process;

static inline size_t bb_process_unread(const bb_process *process) { return process->output.length - process->taken; }

/* Looks for argv[0] on PATH. Call bb_process_close even if it fails. */
bool bb_process_spawn(bb_process *process, char *const *argv, char *const *environment, bb_error *error);

bool bb_process_write(bb_process *process, const char *bytes, size_t length, bb_error *error);
void bb_process_close_input(bb_process *process);

/* Waits until `output` has grown. The end of the output is a failure that says how the process ended. */
bool bb_process_read_more(bb_process *process, bb_error *error);

/* The end of its standard error so far. */
const char *bb_process_errors(bb_process *process);

/* Gives it that long to end by itself, whatever the fiber's limits are. */
void bb_process_await_end(bb_process *process, int64_t patience_ns);

/* Kills what is left of its process group, and reaps it. Never switches fibers. */
void bb_process_close(bb_process *process);

#endif
