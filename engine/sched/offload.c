#include "sched/offload.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

typedef enum { WORKING, DONE, ABANDONED } progress;

typedef struct {
    void (*work)(void *), (*discard)(void *);
    void *job;
    int done_fd;
    _Atomic progress progress;
} errand;

static void free_errand(errand *task) {
    if (task->done_fd >= 0) close(task->done_fd);
    free(task);
}

static void *run_errand(void *argument) {
    errand *task = argument;
    task->work(task->job);
    if (atomic_exchange(&task->progress, DONE) == ABANDONED) {
        task->discard(task->job);
        free_errand(task);
    } else {
        eventfd_write(task->done_fd, 1);
    }
    return NULL;
}

bb_wake bb_offload(void (*work)(void *), void (*discard)(void *), void *job) {
    errand *task = malloc(sizeof *task);
    pthread_t thread;
    if (task) *task = (errand){work, discard, job, eventfd(0, EFD_CLOEXEC), WORKING};
    if (!task || task->done_fd < 0 || bb_thread_start(&thread, run_errand, task) != 0) {
        if (task) free_errand(task);
        work(job); /* Out of threads or files, where the work itself will fail at once. */
        return BB_READY;
    }
    bb_wake wake = BB_READY;
    while (wake == BB_READY && atomic_load(&task->progress) != DONE) wake = bb_wait(task->done_fd, POLLIN, BB_NEVER);
    if (atomic_exchange(&task->progress, ABANDONED) == WORKING) {
        pthread_detach(thread);
        return wake;
    }
    pthread_join(thread, NULL);
    free_errand(task);
    return BB_READY;
}
