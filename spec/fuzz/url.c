/* Parsing URLs. The input is tried as a URL, then as a password, escaped and not. */
#include "codec/url.h"
#include "base/buffer.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static void require(bool holds) {
    if (!holds) abort();
}

static bool equals(bb_url_part part, const char *text) {
    return part.start && (size_t)(part.end - part.start) == strlen(text) && !memcmp(part.start, text, strlen(text));
}

static void check_as_url(const char *text) {
    bb_url url;
    if (bb_url_parse(text, &url)) return;
    const bb_url_part parts[] = {url.scheme, url.user, url.password, url.host, url.path, url.query};
    const char *at = text;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        if (!parts[i].start) continue;
        require(at <= parts[i].start && parts[i].start <= parts[i].end);
        at = parts[i].end;
    }
    require(at == text + strlen(text) && url.port >= 0 && url.port <= 65535);
    require(!url.host.start || !memchr(url.host.start, '@', (size_t)(url.host.end - url.host.start)));
}

/* A password may be refused, but never taken in part for the host. */
static bool check_as_password(const char *password) {
    bb_buffer text = {0};
    bb_buffer_printf(&text, "pg://me:%s@host/db", password);
    bb_url url;
    bool accepted = !bb_url_parse(text.data, &url);
    require(!accepted || (equals(url.password, password) && equals(url.host, "host") && equals(url.path, "/db")));
    bb_buffer_free(&text);
    return accepted;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size), *encoded = calloc(3 * size + 1, 1), *decoded = calloc(size + 1, 1);
    require(text && encoded && decoded);
    check_as_url(text);
    check_as_password(text);
    bb_url_decode(decoded, encoded, bb_url_encode(encoded, text, strlen(text)));
    require(strcmp(decoded, text) == 0 && check_as_password(encoded));
    free(text);
    free(encoded);
    free(decoded);
    return 0;
}
