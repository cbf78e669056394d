/* An HTTP client that makes one request at a time. The caller pulls it along, so libcurl never calls the caller. */
#ifndef BB_HTTP_H
#define BB_HTTP_H

#include "base/buffer.h"
#include "base/error.h"
#include "codec/gzip.h"
#include "http/pump.h"
#include "http/route.h"

#include <netinet/in.h>

typedef struct {
    bool verify_tls, use_proxy, is_platform;
    const char *ca_file, *unix_socket;
    int64_t connect_timeout_ns, stall_timeout_ns;
} bb_http_options;

typedef struct {
    const char *method, *url;
    const char *body;  /* Must last until bb_http_end. */
    bool streams_body; /* It comes through bb_http_supply instead. */
    int64_t body_size; /* -1 if a streamed body's is unknown. */
} bb_http_request;

typedef enum { BB_HTTP_DATA, BB_HTTP_WANTS_BODY, BB_HTTP_DONE, BB_HTTP_FAILED } bb_http_event;

/* The state of one request. */
typedef struct {
    long status;
    int64_t start_ns, end_ns;
    int sends;                      /* 0 if the request surely never left. */
    char address[INET6_ADDRSTRLEN]; /* Empty through a proxy or a Unix socket. */
    int port;
    const char *data; /* Of BB_HTTP_DATA. */
    size_t data_length;
    bb_error error; /* Of BB_HTTP_FAILED. */

    bb_http_target target;
    struct curl_slist *request_headers;
    bool added, may_resend, has_headers, gzipped, has_data, finished, wants_body, body_ended;
    const char *upload, *unread;
    size_t upload_length, unread_length;
    int64_t progress_ns;
    CURLcode result;
    bb_gunzip gunzip;
} bb_http_exchange;

enum { BB_HTTP_MAX_SOCKETS = 16 };

/* Start from {0}. It must not move while it is open. */
typedef struct {
    bb_http_exchange exchange;
    bb_buffer headers; /* The reply's, as "name\0value\0" with the names in lower case. */

    bb_http_pump pump;
    CURL *easy;
    bool use_proxy, over_unix_socket, is_platform;
    int64_t stall_timeout_ns;
    bb_buffer received, piece;
    struct pollfd sockets[BB_HTTP_MAX_SOCKETS];
    nfds_t socket_count;
    char detail[CURL_ERROR_SIZE];
} bb_http_client;

bool bb_http_open(bb_http_client *client, const bb_http_options *options);
void bb_http_close(bb_http_client *client);

/* A request is any number of headers, bb_http_start, bb_http_next until it is over, and in every case bb_http_end.
 * False leaves the reason in `exchange.error`. A NULL value keeps a default header out. */
bool bb_http_add_header(bb_http_client *client, const char *name, const char *value);
bool bb_http_start(bb_http_client *client, const bb_http_request *request);
bb_http_event bb_http_next(bb_http_client *client);
void bb_http_end(bb_http_client *client);

/* Answers BB_HTTP_WANTS_BODY with bytes that last until the next one. None ends the body. */
void bb_http_supply(bb_http_client *client, const char *bytes, size_t length);

/* Fails a request that cannot be made, and returns false. */
bool bb_http_refuse(bb_http_client *client, const char *reason);

#endif
