/* Where an HTTP request goes: to this machine, through a proxy, or straight to another. */
#ifndef BB_HTTP_ROUTE_H
#define BB_HTTP_ROUTE_H

#include <stdbool.h>

typedef struct {
    char host[256]; /* An IPv6 address keeps its brackets. */
    char port[8];
    bool tls;
    bool loopback; /* By its name alone. */
} bb_http_target;

/* False unless `url` is http or https, with a host and without a user name or password. */
bool bb_http_parse_target(const char *url, bb_http_target *target);

/* Whether a connection to `port` is one to the proxy that the environment names for `target`. */
bool bb_http_is_proxy_port(const bb_http_target *target, int port);

/* Notes a connection to `address`, or through a proxy when that is NULL. */
void bb_http_note_connection(const char *address);

/* Whether any connection so far has led to a platform or store on another machine. */
bool bb_http_reached_remote(void);

#endif
