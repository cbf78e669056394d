/* The request to end a run early: Ctrl-C, SIGTERM, SIGHUP, or SIGALRM for the run's time limit. */
#ifndef BB_STOP_H
#define BB_STOP_H

#include <pthread.h>
#include <stdatomic.h>

extern atomic_int bb_stop_signal;

/* The signal that asked first, or 0. */
static inline int bb_stop_requested(void) { return atomic_load_explicit(&bb_stop_signal, memory_order_relaxed); }

/* Becomes readable when a stop is requested, and stays so. */
int bb_stop_fd(void);

/* Safe in a signal handler, once bb_stop_fd has been called. */
void bb_stop_request(int signal_number);

/* Like pthread_create, but the thread leaves the stop signals to the main one. */
int bb_thread_start(pthread_t *thread, void *(*body)(void *), void *argument);

#endif
