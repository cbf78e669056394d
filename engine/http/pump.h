/* Drives libcurl's transfers from a fiber. */
#ifndef BB_HTTP_PUMP_H
#define BB_HTTP_PUMP_H

#include "sched/fiber.h"

#include <curl/curl.h>

/* It must not move while it is open. */
typedef struct {
    CURLM *multi; /* NULL when closed. */
    int epoll_fd;
    uint64_t token;
    uint64_t activity; /* Counts the times that a socket was ready. */
} bb_http_pump;

bool bb_http_pump_open(bb_http_pump *pump);
void bb_http_pump_close(bb_http_pump *pump);

/* Waits until libcurl has something to do, and lets it. BB_TIMED_OUT means `until_ns` or the fiber's deadline. */
bb_wake bb_http_pump_run(bb_http_pump *pump, int64_t until_ns);

/* A handle with what every request shares: only HTTP and HTTPS, no redirects, no signals. Open a pump first. */
CURL *bb_http_new_handle(void);

#endif
