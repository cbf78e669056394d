#include "http/pump.h"

#include <sys/epoll.h>
#include <unistd.h>

static void start_libcurl(void) { curl_global_init(CURL_GLOBAL_DEFAULT); }

static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *argument, void *known) {
    (void)easy;
    bb_http_pump *pump = argument;
    if (what == CURL_POLL_REMOVE) {
        epoll_ctl(pump->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
        return 0;
    }
    struct epoll_event event = {(what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0),
                                {.fd = fd}};
    if (known && epoll_ctl(pump->epoll_fd, EPOLL_CTL_MOD, fd, &event) == 0) return 0;
    curl_multi_assign(pump->multi, fd, pump);
    return epoll_ctl(pump->epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

bool bb_http_pump_open(bb_http_pump *pump) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libcurl);
    *pump = (bb_http_pump){.epoll_fd = epoll_create1(EPOLL_CLOEXEC), .token = bb_new_wait_token()};
    if (pump->epoll_fd < 0) return false;
    if (!(pump->multi = curl_multi_init())) {
        close(pump->epoll_fd);
        return false;
    }
    curl_multi_setopt(pump->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(pump->multi, CURLMOPT_SOCKETDATA, pump);
    return true;
}

void bb_http_pump_close(bb_http_pump *pump) {
    if (!pump->multi) return;
    curl_multi_cleanup(pump->multi);
    close(pump->epoll_fd);
    pump->multi = NULL;
}

static void serve_sockets(bb_http_pump *pump) {
    struct epoll_event events[8];
    int running, count = epoll_wait(pump->epoll_fd, events, sizeof events / sizeof *events, 0);
    for (int i = 0; i < count; i++) {
        /* An error is passed on as readiness, so that a reply that came before a reset is still read. */
        bool broken = events[i].events & (EPOLLERR | EPOLLHUP);
        int ready = (broken || events[i].events & EPOLLIN ? CURL_CSELECT_IN : 0) |
                    (broken || events[i].events & EPOLLOUT ? CURL_CSELECT_OUT : 0);
        curl_multi_socket_action(pump->multi, events[i].data.fd, ready, &running);
        pump->activity++;
    }
}

bb_wake bb_http_pump_run(bb_http_pump *pump, int64_t until_ns) {
    bb_limits *limits = bb_current_limits();
    bb_wake wake = bb_limits_check(limits);
    int64_t now_ns = bb_clock_ns(), deadline_ns = limits->deadline_ns;
    if (wake != BB_READY) return wake;
    if (now_ns >= until_ns) return BB_TIMED_OUT;

    long timer_ms = -1;
    curl_multi_timeout(pump->multi, &timer_ms);
    if (timer_ms == 0) {
        int running;
        curl_multi_socket_action(pump->multi, CURL_SOCKET_TIMEOUT, 0, &running);
        return BB_READY;
    }
    if (timer_ms > 0 && now_ns + timer_ms * BB_MILLISECOND < until_ns) until_ns = now_ns + timer_ms * BB_MILLISECOND;
    if (until_ns < deadline_ns) limits->deadline_ns = until_ns;
    wake = bb_wait_again(pump->epoll_fd, POLLIN, pump->token);
    limits->deadline_ns = deadline_ns;
    if (wake == BB_READY) serve_sockets(pump);
    return wake == BB_STOPPED ? BB_STOPPED : BB_READY; /* The next call tells whose time it was. */
}

CURL *bb_http_new_handle(void) {
    CURL *easy = curl_easy_init();
    if (!easy) return NULL;
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); /* Or giving up would wait for a name look-up to end. */
#else
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_TCP_NODELAY, 1L);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "benchbox/" BENCHBOX_VERSION);
    return easy;
}
