#include "load/queue.h"

#include "sched/fiber.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { MOST_BYTES = 64 << 20 };

bb_queue *bb_queue_create(void) {
    bb_queue *queue = calloc(1, sizeof *queue);
    if (!queue) return NULL;
    pthread_mutex_init(&queue->lock, NULL);
    queue->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return queue->ready_fd >= 0 ? queue : (free(queue), NULL);
}

void bb_queue_destroy(bb_queue *queue) {
    if (!queue) return;
    while (queue->first) {
        bb_deferred *next = queue->first->next;
        free(queue->first);
        queue->first = next;
    }
    close(queue->ready_fd);
    free(queue);
}

void bb_queue_put(bb_queue *queue, int query, int64_t queued_ns, const char *values, size_t length) {
    pthread_mutex_lock(&queue->lock);
    queue->offered++;
    bb_deferred *item = queue->bytes < MOST_BYTES ? malloc(sizeof *item + length) : NULL;
    if (item) {
        *item = (bb_deferred){NULL, query, queued_ns, length};
        memcpy(item->values, values, length);
        if (!queue->first) eventfd_write(queue->ready_fd, 1);
        *(queue->first ? &queue->last->next : &queue->first) = item;
        queue->last = item;
        queue->bytes += sizeof *item + length;
    }
    pthread_mutex_unlock(&queue->lock);
}

/* Each fiber waits on a descriptor of its own, as the scheduler keeps one waiter for each. */
static bb_wake await_item(const bb_queue *queue) {
    int fd = fcntl(queue->ready_fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0) return bb_sleep_until(bb_clock_ns() + BB_MILLISECOND);
    bb_wake wake = bb_wait(fd, POLLIN, BB_NEVER);
    bb_wait_forget(fd);
    close(fd);
    return wake;
}

bb_deferred *bb_queue_take(bb_queue *queue) {
    for (;;) {
        pthread_mutex_lock(&queue->lock);
        bb_deferred *item = queue->first;
        bool closed = queue->closed;
        if (item) {
            queue->first = item->next;
            queue->bytes -= sizeof *item + item->length;
            queue->taken++;
            if (!queue->first && !closed) eventfd_read(queue->ready_fd, &(eventfd_t){0});
        }
        pthread_mutex_unlock(&queue->lock);
        if (item || closed || await_item(queue) != BB_READY) return item;
    }
}

void bb_queue_close(bb_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    eventfd_write(queue->ready_fd, 1);
    pthread_mutex_unlock(&queue->lock);
}
