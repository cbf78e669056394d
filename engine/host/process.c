#include "host/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READ_BYTES = 1 << 16, SIGNAL_STATUS = 128 };

/* Its pipes can outlast it in its own children, so its end is also looked for this often. */
#define CHECK_NS (100 * BB_MILLISECOND)

static void close_fd(int *fd) {
    if (*fd >= 0) close(*fd);
    *fd = -1;
}

/* `streams` become its standard ones, with -1 for /dev/null. A `group` of 0 makes a new one. Gives an errno. */
static int start(pid_t *pid, char *const *argv, char *const *environment, const int streams[3], pid_t group) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setpgroup(&attributes, group);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
    int failure = posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < 3 && !failure; fd++)
        failure = streams[fd] < 0 ? posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0)
                                  : posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);
    if (!failure) failure = posix_spawn_file_actions_addclosefrom_np(&actions, 3);
    if (!failure) failure = posix_spawnp(pid, argv[0], &actions, &attributes, argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (failure) *pid = 0;
    return failure;
}

/* The guard leads the child's process group, and kills it when a pipe that only we hold closes. PR_SET_PDEATHSIG would
 * fire when the spawning thread ends, and would miss the child's children, such as the program behind a wrapper. */
static int start_guard(bb_process *process) {
    static char *const argv[] = {"/bin/sh", "-c", "trap '' HUP INT TERM; read -r _; kill -s KILL 0", NULL};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return errno;
    process->lifeline_fd = ends[1];
    int failure = start(&process->guard, argv, (char *const[]){NULL}, (int[]){ends[0], -1, -1}, 0);
    close(ends[0]);
    return failure;
}

static bool open_pipe(const bb_process *process, int *ours, int *theirs, bool we_write) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return false;
    *ours = ends[we_write];
    *theirs = ends[!we_write];
    struct epoll_event event = {.events = we_write ? EPOLLOUT | EPOLLET : EPOLLIN};
    return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0 && epoll_ctl(process->epoll_fd, EPOLL_CTL_ADD, *ours, &event) == 0;
}

/* A process that another thread is starting may hold a copy for a moment, which would keep it in the epoll set. */
static void close_pipe(const bb_process *process, int *fd) {
    if (*fd >= 0) epoll_ctl(process->epoll_fd, EPOLL_CTL_DEL, *fd, NULL);
    close_fd(fd);
}

bool bb_process_spawn(bb_process *process, char *const *argv, char *const *environment, bb_error *error) {
    *process = (bb_process){.open = true, .input_fd = -1, .output_fd = -1, .errors_fd = -1, .lifeline_fd = -1};
    snprintf(process->name, sizeof process->name, "%s", basename(argv[0]));
    int theirs[3] = {-1, -1, -1};
    bool piped = (process->epoll_fd = epoll_create1(EPOLL_CLOEXEC)) >= 0 &&
                 open_pipe(process, &process->input_fd, &theirs[0], true) &&
                 open_pipe(process, &process->output_fd, &theirs[1], false) &&
                 open_pipe(process, &process->errors_fd, &theirs[2], false);
    int failure = piped ? start_guard(process) : errno;
    if (!failure) failure = start(&process->pid, argv, environment, theirs, process->guard);
    for (int i = 0; i < 3; i++) close_fd(&theirs[i]);
    if (!failure) return true;
    bool exhausted = failure == EMFILE || failure == ENFILE || failure == ENOMEM || failure == EAGAIN;
    return bb_fail(error, exhausted ? "resource" : "connection", "cannot start %s: %s", process->name,
                   strerror(failure));
}

static bool has_ended(bb_process *process, int flags) {
    if (process->ended) return true;
    int status = 0;
    pid_t reaped;
    while ((reaped = waitpid(process->pid, &status, flags)) < 0 && errno == EINTR) {
    }
    if (reaped == 0) return false;
    process->status = WIFSIGNALED(status) ? SIGNAL_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
    return process->ended = true;
}

static size_t read_pipe(const bb_process *process, int *fd, char *out, size_t size) {
    ssize_t count = *fd < 0 ? 0 : read(*fd, out, size);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) close_pipe(process, fd);
    return count > 0 ? (size_t)count : 0;
}

static void collect_errors(bb_process *process) {
    char bytes[BB_PROCESS_TAIL];
    size_t count = sizeof bytes;
    for (size_t total = 0; count == sizeof bytes && total <= READ_BYTES; total += count) {
        count = read_pipe(process, &process->errors_fd, bytes, sizeof bytes);
        size_t kept =
            process->errors_length < BB_PROCESS_TAIL - count ? process->errors_length : BB_PROCESS_TAIL - count;
        process->errors_cut |= kept < process->errors_length;
        memmove(process->errors, process->errors + process->errors_length - kept, kept);
        memcpy(process->errors + kept, bytes, count);
        process->errors_length = kept + count;
        process->errors[process->errors_length] = '\0';
    }
}

const char *bb_process_errors(bb_process *process) {
    collect_errors(process);
    /* Half of a secret would not be recognized as one, so a cut takes the whole first word. */
    const char *tail = process->errors + (process->errors_cut ? strcspn(process->errors, " \n") : 0);
    return tail + strspn(tail, " \n");
}

/* Takes what is ready from both of its outputs, so that it never blocks on one while we wait on another pipe. */
static bool collect(bb_process *process, bb_error *error) {
    struct epoll_event events[3];
    epoll_wait(process->epoll_fd, events, 3, 0); /* Uses up the edge of its input. */
    collect_errors(process);
    bb_buffer *output = &process->output;
    if (process->taken > bb_process_unread(process)) {
        output->length -= process->taken;
        memmove(output->data, output->data + process->taken, output->length);
        process->taken = 0;
    }
    char *room = bb_process_unread(process) <= BB_PROCESS_MAX_OUTPUT ? bb_buffer_reserve(output, READ_BYTES) : NULL;
    if (!room) return bb_fail(error, "resource", "%s wrote more than can be held at once", process->name);
    output->length += read_pipe(process, &process->output_fd, room, READ_BYTES);
    return true;
}

static bool wait_and_collect(bb_process *process, bb_error *error) {
    bb_wake wake = bb_limits_check(bb_current_limits());
    if (wake != BB_READY) return bb_fail_wake(error, wake);
    if (bb_wait(process->epoll_fd, POLLIN, bb_clock_ns() + CHECK_NS) == BB_TIMED_OUT) has_ended(process, WNOHANG);
    return collect(process, error);
}

static bool fail_as_gone(bb_process *process, bb_error *error) {
    int64_t until_ns = bb_clock_ns() + CHECK_NS * 5; /* Its pipes close a little before it has a status. */
    while (!has_ended(process, WNOHANG) && bb_clock_ns() < until_ns &&
           bb_sleep_until(bb_clock_ns() + BB_MILLISECOND) == BB_READY)
        collect_errors(process);
    char how[64] = "closed its pipe";
    if (process->ended && process->status > SIGNAL_STATUS && sigabbrev_np(process->status - SIGNAL_STATUS))
        snprintf(how, sizeof how, "was ended by SIG%s", sigabbrev_np(process->status - SIGNAL_STATUS));
    else if (process->ended)
        snprintf(how, sizeof how, "ended with status %d", process->status);
    const char *tail = bb_process_errors(process);
    return bb_fail(error, "connection", "%s %s%s%s", process->name, how, *tail ? ": " : "", tail);
}

bool bb_process_read_more(bb_process *process, bb_error *error) {
    for (size_t before = bb_process_unread(process);;) {
        bool last_chance = process->ended || process->output_fd < 0;
        if (!(last_chance ? collect(process, error) : wait_and_collect(process, error))) return false;
        if (bb_process_unread(process) > before) return true;
        if (last_chance) return fail_as_gone(process, error);
    }
}

bool bb_process_write(bb_process *process, const char *bytes, size_t length, bb_error *error) {
    while (length) {
        ssize_t count = write(process->input_fd, bytes, length);
        if (count >= 0) {
            bytes += count;
            length -= (size_t)count;
        } else if ((errno != EAGAIN && errno != EINTR) || process->ended) {
            return fail_as_gone(process, error);
        } else if (!wait_and_collect(process, error)) {
            return false;
        }
    }
    return true;
}

void bb_process_close_input(bb_process *process) { close_pipe(process, &process->input_fd); }

void bb_process_await_end(bb_process *process, int64_t patience_ns) {
    bb_limits *limits = bb_current_limits(), saved = *limits;
    *limits = (bb_limits){.deadline_ns = bb_clock_ns() + patience_ns, .shielded = true};
    bb_error ignored;
    while (!has_ended(process, WNOHANG) && bb_limits_check(limits) == BB_READY) {
        bb_wait(process->epoll_fd, POLLIN, bb_clock_ns() + BB_MILLISECOND);
        process->taken = process->output.length;
        collect(process, &ignored);
    }
    *limits = saved;
}

void bb_process_close(bb_process *process) {
    if (!process->open) return;
    if (process->guard) kill(-process->guard, SIGKILL);
    if (process->pid && !has_ended(process, WNOHANG)) {
        kill(process->pid, SIGKILL); /* It may have left the group. */
        has_ended(process, 0);
    }
    while (process->guard && waitpid(process->guard, NULL, 0) < 0 && errno == EINTR) {
    }
    collect_errors(process);
    int *fds[] = {&process->input_fd, &process->output_fd, &process->errors_fd, &process->lifeline_fd,
                  &process->epoll_fd};
    for (size_t i = 0; i < sizeof fds / sizeof *fds; i++) close_fd(fds[i]);
    bb_buffer_free(&process->output);
    process->open = false;
}
