#include "http/http.h"

#include "privacy/registry.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_HEADER_BYTES = 1 << 20, RECEIVE_BYTES = 1 << 16 };

static curl_socket_t open_socket(void *argument, curlsocktype purpose, struct curl_sockaddr *address) {
    (void)purpose;
    bb_http_client *client = argument;
    int fd = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    if (fd >= 0 && client->socket_count < BB_HTTP_MAX_SOCKETS)
        client->sockets[client->socket_count++] = (struct pollfd){.fd = fd, .events = POLLIN};
    return fd;
}

static int close_socket(void *argument, curl_socket_t fd) {
    bb_http_client *client = argument;
    for (nfds_t i = 0; i < client->socket_count; i++)
        if (client->sockets[i].fd == fd) client->sockets[i] = client->sockets[--client->socket_count];
    return close(fd);
}

/* A server's TLS goodbye is unread data, which older libcurls take for a sign of life: they would send the request into
 * the closed connection and count on sending it again. An idle connection that has something to say is finished. */
static void retire_closed_connections(bb_http_client *client) {
    if (client->socket_count == 0 || poll(client->sockets, client->socket_count, 0) <= 0) return;
    for (nfds_t i = 0; i < client->socket_count; i++) {
        if (!client->sockets[i].revents) continue;
        char discarded[4096];
        shutdown(client->sockets[i].fd, SHUT_RDWR);
        while (recv(client->sockets[i].fd, discarded, sizeof discarded, MSG_DONTWAIT) > 0) {
        }
    }
}

/* libcurl comes here a second time when a reused connection died without a reply. */
static int before_sending(void *argument, char *address, char *own_address, int port, int own_port) {
    (void)own_address, (void)own_port;
    bb_http_client *client = argument;
    bb_http_exchange *exchange = &client->exchange;
    if (exchange->sends > 0 && !exchange->may_resend) return CURL_PREREQFUNC_ABORT;
    exchange->sends++;
    exchange->progress_ns = bb_clock_ns();
    if (client->over_unix_socket) return CURL_PREREQFUNC_OK;
    bool proxied = client->use_proxy && !exchange->target.loopback && bb_http_is_proxy_port(&exchange->target, port);
    if (client->is_platform) bb_http_note_connection(proxied ? NULL : address);
    snprintf(exchange->address, sizeof exchange->address, "%s", proxied ? "" : address);
    exchange->port = port;
    return CURL_PREREQFUNC_OK;
}

static void keep_header(bb_http_client *client, const char *line, const char *colon, const char *end) {
    bb_buffer *headers = &client->headers;
    const char *value = colon + 1;
    while (value < end && isspace((unsigned char)*value)) value++;
    size_t name_at = headers->length, value_at = name_at + (size_t)(colon - line) + 1;
    bb_buffer_add(headers, line, (size_t)(colon - line));
    bb_buffer_add(headers, "", 1);
    bb_buffer_add(headers, value, (size_t)(end - value));
    bb_buffer_add(headers, "", 1);
    if (headers->failed) return;
    for (char *c = headers->data + name_at; *c; c++) *c = (char)tolower((unsigned char)*c);
    if (strcmp(headers->data + name_at, "content-encoding") == 0)
        client->exchange.gzipped = strcasecmp(headers->data + value_at, "gzip") == 0;
}

static size_t on_header(char *line, size_t size, size_t length, void *argument) {
    (void)size;
    bb_http_client *client = argument;
    bb_http_exchange *exchange = &client->exchange;
    if (exchange->has_headers) return length; /* A trailer. */
    const char *end = line + strnlen(line, length);
    while (end > line && isspace((unsigned char)end[-1])) end--;
    const char *colon = memchr(line, ':', (size_t)(end - line));
    if (end == line) {
        curl_easy_getinfo(client->easy, CURLINFO_RESPONSE_CODE, &exchange->status);
        exchange->has_headers = exchange->status >= 200;
    } else if (length > 5 && memcmp(line, "HTTP/", 5) == 0) {
        client->headers.length = 0;
        exchange->gzipped = false;
    } else if (colon) {
        keep_header(client, line, colon, end);
    }
    return client->headers.failed || client->headers.length > MAX_HEADER_BYTES ? 0 : length;
}

/* libcurl reads a bounded amount for each event, and bb_http_next hands that over before the next. */
static size_t on_data(char *bytes, size_t size, size_t length, void *argument) {
    (void)size;
    bb_http_client *client = argument;
    bb_buffer_add(&client->received, bytes, length);
    return client->received.failed ? 0 : length;
}

static size_t on_upload(char *out, size_t size, size_t count, void *argument) {
    bb_http_exchange *exchange = argument;
    if (exchange->upload_length == 0) {
        exchange->wants_body = !exchange->body_ended;
        return exchange->body_ended ? 0 : CURL_READFUNC_PAUSE;
    }
    size_t length = exchange->upload_length < size * count ? exchange->upload_length : size * count;
    memcpy(out, exchange->upload, length);
    exchange->upload += length;
    exchange->upload_length -= length;
    return length;
}

bool bb_http_open(bb_http_client *client, const bb_http_options *options) {
    if (!bb_http_pump_open(&client->pump) || !(client->easy = bb_http_new_handle())) return false;
    client->over_unix_socket = options->unix_socket != NULL;
    client->use_proxy = options->use_proxy && !options->unix_socket;
    client->is_platform = options->is_platform;
    client->stall_timeout_ns = options->stall_timeout_ns;
    curl_multi_setopt(client->pump.multi, CURLMOPT_MAXCONNECTS, (long)BB_HTTP_MAX_SOCKETS / 2);

    CURL *easy = client->easy;
    if (!client->use_proxy) curl_easy_setopt(easy, CURLOPT_PROXY, "");
    if (options->ca_file) curl_easy_setopt(easy, CURLOPT_CAINFO, options->ca_file);
    if (options->ca_file) curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, options->verify_tls ? 1L : 0L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, options->verify_tls ? 2L : 0L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)(options->connect_timeout_ns / BB_MILLISECOND) + 1);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L); /* A signature covers the path as it was written. */
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)RECEIVE_BYTES);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, client->detail);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, client);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETDATA, client);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, before_sending);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, client);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, client);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, client);
    curl_easy_setopt(easy, CURLOPT_READFUNCTION, on_upload);
    curl_easy_setopt(easy, CURLOPT_READDATA, &client->exchange);
    return curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH, options->unix_socket) == CURLE_OK;
}

void bb_http_close(bb_http_client *client) {
    bb_http_end(client);
    curl_easy_cleanup(client->easy);
    client->easy = NULL;
    bb_http_pump_close(&client->pump);
    bb_buffer_free(&client->headers);
    bb_buffer_free(&client->received);
    bb_buffer_free(&client->piece);
}

static bool with_code(bb_error *error, const char *code) {
    snprintf(error->code, sizeof error->code, "%s", code);
    return false;
}

bool bb_http_refuse(bb_http_client *client, const char *reason) {
    bb_fail(&client->exchange.error, "connection", "%s", reason);
    return with_code(&client->exchange.error, "invalid_request");
}

static bool is_token(const char *text) {
    for (const char *c = text; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("!#$%&'*+-.^_`|~", *c)) return false;
    return *text != '\0';
}

static bool append_line(bb_http_exchange *exchange, const char *line) {
    struct curl_slist *list = line ? curl_slist_append(exchange->request_headers, line) : NULL;
    if (list) exchange->request_headers = list;
    return list || bb_fail(&exchange->error, "resource", "out of memory");
}

bool bb_http_add_header(bb_http_client *client, const char *name, const char *value) {
    if (!is_token(name)) return bb_http_refuse(client, "a header's name holds a character that HTTP does not allow");
    if (value && strpbrk(value, "\r\n")) return bb_http_refuse(client, "a header's value holds a line break");
    bb_buffer line = {0};
    bb_buffer_add_text(&line, name);
    /* To libcurl, "Name:" leaves a header out and "Name;" sends it empty. */
    bool blank = value && value[strspn(value, " \t")] == '\0';
    bb_buffer_add_text(&line, !value ? ":" : blank ? ";" : ": ");
    if (value && !blank) bb_buffer_add_text(&line, value);
    bool added = append_line(&client->exchange, line.failed ? NULL : line.data);
    bb_buffer_free(&line);
    return added;
}

static bool add_default(bb_http_exchange *exchange, const char *line) {
    size_t length = strcspn(line, ":");
    for (const struct curl_slist *given = exchange->request_headers; given; given = given->next)
        if (strncasecmp(given->data, line, length) == 0 && strchr(":;", given->data[length])) return true;
    return append_line(exchange, line);
}

static void set_method_and_body(CURL *easy, const bb_http_request *request) {
    const char *method = request->method;
    curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L); /* Undoes the last request's choice. */
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method);
    if (strcmp(method, "HEAD") == 0) {
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    } else if (request->streams_body) {
        curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(easy, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->body_size);
    } else if (request->body || strcmp(method, "POST") == 0 || strcmp(method, "PUT") == 0) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)(request->body ? request->body_size : 0));
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body ? request->body : "");
    }
}

bool bb_http_start(bb_http_client *client, const bb_http_request *request) {
    bb_http_exchange *exchange = &client->exchange;
    if (!is_token(request->method)) return bb_http_refuse(client, "the method is not one that HTTP allows");
    if (!bb_http_parse_target(request->url, &exchange->target))
        return bb_http_refuse(client,
                              "the URL must be a well-formed http:// or https:// one, without a user or password");
    if (!add_default(exchange, "Expect:") || !add_default(exchange, "Content-Type:") ||
        !add_default(exchange, "Accept-Encoding: gzip"))
        return false;
    exchange->may_resend = !request->body && !request->streams_body &&
                           (strcmp(request->method, "GET") == 0 || strcmp(request->method, "HEAD") == 0);
    set_method_and_body(client->easy, request);
    curl_easy_setopt(client->easy, CURLOPT_HTTPHEADER, exchange->request_headers);
    curl_easy_setopt(client->easy, CURLOPT_NOPROXY, exchange->target.loopback ? "*" : NULL);
    if (curl_easy_setopt(client->easy, CURLOPT_URL, request->url) != CURLE_OK)
        return bb_http_refuse(client, "the URL is too long");
    retire_closed_connections(client);
    exchange->start_ns = exchange->progress_ns = bb_clock_ns();
    exchange->added = curl_multi_add_handle(client->pump.multi, client->easy) == CURLM_OK;
    return exchange->added || bb_fail(&exchange->error, "resource", "out of memory");
}

void bb_http_supply(bb_http_client *client, const char *bytes, size_t length) {
    bb_http_exchange *exchange = &client->exchange;
    exchange->upload = bytes;
    exchange->upload_length = length;
    exchange->body_ended = length == 0;
    exchange->wants_body = false;
    curl_easy_pause(client->easy, CURLPAUSE_CONT);
}

/* Names only the host and port, since the rest of a URL may be signed. */
static bb_http_event fail(bb_http_client *client, const char *class, const char *reason) {
    bb_http_exchange *exchange = &client->exchange;
    const bb_http_target *target = &exchange->target;
    const char *lead = exchange->sends ? "the request failed at" : "cannot connect to";
    if (client->over_unix_socket) {
        bb_fail(&exchange->error, class, "%s the socket: %s", lead, reason);
    } else {
        /* A server may have named this host, so no option has made it known as private. */
        if (!target->loopback) bb_privacy_register("host", target->host, strlen(target->host));
        bb_fail(&exchange->error, class, "%s %s:%s: %s", lead, target->host, target->port, reason);
    }
    return BB_HTTP_FAILED;
}

/* libcurl's own detail can quote a proxy's password, so it is passed on only where it is about a certificate. */
static bb_http_event fail_as_libcurl_did(bb_http_client *client) {
    CURLcode result = client->exchange.result;
    long system_error = 0;
    switch (result) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        fail(client, "connection", result == CURLE_SSL_CACERT_BADFILE ? "cannot read the CA file" : client->detail);
        with_code(&client->exchange.error, "certificate");
        return BB_HTTP_FAILED;
    case CURLE_OUT_OF_MEMORY:
    case CURLE_WRITE_ERROR: return fail(client, "resource", "the reply's headers are too large, or memory ran out");
    case CURLE_PARTIAL_FILE: return fail(client, "connection", "the reply was cut off");
    case CURLE_ABORTED_BY_CALLBACK:
    case CURLE_SEND_FAIL_REWIND:
    case CURLE_GOT_NOTHING: return fail(client, "connection", "the connection closed without a reply");
    case CURLE_COULDNT_CONNECT: curl_easy_getinfo(client->easy, CURLINFO_OS_ERRNO, &system_error); break;
    default: break;
    }
    return fail(client, "connection", system_error ? strerror((int)system_error) : curl_easy_strerror(result));
}

static bb_http_event conclude(bb_http_client *client) {
    const bb_http_exchange *exchange = &client->exchange;
    if (exchange->result != CURLE_OK) return fail_as_libcurl_did(client);
    bool whole = exchange->has_headers && !(exchange->gzipped && exchange->has_data && !exchange->gunzip.complete);
    return whole ? BB_HTTP_DONE : fail(client, "connection", "the reply was cut off");
}

/* Gives the length of the next piece of what has arrived, or -1 if that cannot be decoded. */
static ptrdiff_t take_data(bb_http_client *client) {
    bb_http_exchange *exchange = &client->exchange;
    if (client->received.length) {
        exchange->has_data = true;
        exchange->unread = client->received.data;
        exchange->unread_length = client->received.length;
        client->received.length = 0; /* The bytes stay until libcurl runs again. */
    }
    if (!exchange->has_data) return 0;
    if (exchange->gzipped) {
        char *piece = bb_buffer_reserve(&client->piece, BB_GZIP_PIECE);
        exchange->data = piece;
        return piece ? bb_gunzip_next(&exchange->gunzip, &exchange->unread, &exchange->unread_length, piece) : -1;
    }
    ptrdiff_t length = (ptrdiff_t)exchange->unread_length;
    exchange->data = exchange->unread;
    exchange->unread_length = 0;
    return length;
}

static bb_wake advance(bb_http_client *client) {
    bb_http_exchange *exchange = &client->exchange;
    bool has_deadline = bb_current_limits()->deadline_ns != BB_NEVER;
    int64_t stalled_ns = has_deadline ? BB_NEVER : exchange->progress_ns + client->stall_timeout_ns;
    uint64_t activity = client->pump.activity;
    bb_wake wake = bb_http_pump_run(&client->pump, stalled_ns);
    if (client->pump.activity != activity) exchange->progress_ns = bb_clock_ns();
    int queued;
    const CURLMsg *message = curl_multi_info_read(client->pump.multi, &queued);
    if (message) {
        exchange->end_ns = bb_clock_ns();
        exchange->finished = true;
        exchange->result = message->data.result;
    }
    return wake;
}

bb_http_event bb_http_next(bb_http_client *client) {
    bb_http_exchange *exchange = &client->exchange;
    exchange->progress_ns = bb_clock_ns(); /* The caller's own time is no stall. */
    for (;;) {
        ptrdiff_t length = take_data(client);
        if (length < 0) return fail(client, "connection", "the reply's gzip data is damaged");
        exchange->data_length = (size_t)length;
        if (length > 0) return BB_HTTP_DATA;
        if (exchange->finished) return conclude(client);
        if (exchange->wants_body) return BB_HTTP_WANTS_BODY;
        bb_wake wake = advance(client);
        if (wake == BB_READY) continue;
        if (wake == BB_TIMED_OUT && bb_current_limits()->deadline_ns == BB_NEVER)
            return fail(client, "timeout", "the server has been silent for too long");
        bb_fail_wake(&exchange->error, wake);
        return BB_HTTP_FAILED;
    }
}

void bb_http_end(bb_http_client *client) {
    bb_http_exchange *exchange = &client->exchange;
    if (exchange->added) curl_multi_remove_handle(client->pump.multi, client->easy);
    curl_slist_free_all(exchange->request_headers);
    bb_gunzip_free(&exchange->gunzip);
    *exchange = (bb_http_exchange){0};
    client->headers.length = client->received.length = 0;
    client->headers.failed = client->received.failed = client->piece.failed = false;
}
