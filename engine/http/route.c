#include "http/route.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static atomic_bool reached_remote;

/* The unspecified addresses count too, since connecting to one reaches this machine. */
static bool is_loopback(const char *address) {
    unsigned char v4[4];
    struct in6_addr v6;
    if (inet_pton(AF_INET, address, v4) == 1) return v4[0] == 127 || strcmp(address, "0.0.0.0") == 0;
    if (inet_pton(AF_INET6, address, &v6) != 1) return false;
    return IN6_IS_ADDR_LOOPBACK(&v6) || IN6_IS_ADDR_UNSPECIFIED(&v6) ||
           (IN6_IS_ADDR_V4MAPPED(&v6) && v6.s6_addr[12] == 127);
}

static bool names_loopback(const char *host) {
    const char *dot = strrchr(host, '.');
    if (strcasecmp(dot ? dot + 1 : host, "localhost") == 0) return true;
    char address[INET6_ADDRSTRLEN];
    return is_loopback(sscanf(host, "[%45[^]]", address) == 1 ? address : host);
}

static bool copy_part(CURLU *url, CURLUPart part, char *out, size_t size) {
    char *text = NULL;
    bool fits = curl_url_get(url, part, &text, CURLU_DEFAULT_PORT) == CURLUE_OK && strlen(text) < size;
    if (fits) memcpy(out, text, strlen(text) + 1);
    curl_free(text);
    return fits;
}

bool bb_http_parse_target(const char *url, bb_http_target *target) {
    target->tls = strncasecmp(url, "https://", 8) == 0;
    if (!target->tls && strncasecmp(url, "http://", 7) != 0) return false;
    if (url[target->tls ? 8 : 7] == '/') return false; /* libcurl would take the path's start for the host. */
    CURLU *parts = curl_url();
    bool valid = parts && curl_url_set(parts, CURLUPART_URL, url, CURLU_DISALLOW_USER) == CURLUE_OK &&
                 copy_part(parts, CURLUPART_HOST, target->host, sizeof target->host) &&
                 copy_part(parts, CURLUPART_PORT, target->port, sizeof target->port);
    curl_url_cleanup(parts);
    target->loopback = valid && names_loopback(target->host);
    return valid;
}

/* In libcurl's order. It does not read HTTP_PROXY. */
static const char *proxy_variable(bool tls) {
    const char *names[] = {tls ? "https_proxy" : "http_proxy", tls ? "HTTPS_PROXY" : "http_proxy", "all_proxy",
                           "ALL_PROXY"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = getenv(names[i]);
        if (value && *value) return value;
    }
    return NULL;
}

/* libcurl before 8.7 cannot say whether it used a proxy. */
bool bb_http_is_proxy_port(const bb_http_target *target, int port) {
    const char *proxy = proxy_variable(target->tls);
    if (!proxy) return false;
    if (strtol(target->port, NULL, 10) != port) return true;
    CURLU *parts = curl_url();
    char *proxy_port = NULL;
    if (parts && curl_url_set(parts, CURLUPART_URL, proxy, CURLU_NON_SUPPORT_SCHEME | CURLU_GUESS_SCHEME) == CURLUE_OK)
        curl_url_get(parts, CURLUPART_PORT, &proxy_port, 0);
    long default_port = strncasecmp(proxy, "https:", 6) == 0 ? 443 : 1080;
    bool same = (proxy_port ? strtol(proxy_port, NULL, 10) : default_port) == port;
    curl_free(proxy_port);
    curl_url_cleanup(parts);
    return same;
}

void bb_http_note_connection(const char *address) {
    if (bb_http_reached_remote()) return;
    /* The metadata services, which a script may ask for credentials, are link-local. */
    if (!address || !(is_loopback(address) || strncmp(address, "169.254.", 8) == 0))
        atomic_store(&reached_remote, true);
}

bool bb_http_reached_remote(void) { return atomic_load(&reached_remote); }
