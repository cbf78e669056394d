#include "sched/stop.h"

#include <signal.h>
#include <sys/eventfd.h>

atomic_int bb_stop_signal;
static int stop_fd = -1;

static void open_stop_fd(void) { stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }

int bb_stop_fd(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_stop_fd);
    return stop_fd;
}

void bb_stop_request(int signal_number) {
    int none = 0;
    if (atomic_compare_exchange_strong(&bb_stop_signal, &none, signal_number)) eventfd_write(stop_fd, 1);
}

int bb_thread_start(pthread_t *thread, void *(*body)(void *), void *argument) {
    sigset_t blocked, before;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    sigaddset(&blocked, SIGHUP);
    sigaddset(&blocked, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    int status = pthread_create(thread, NULL, body, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}
