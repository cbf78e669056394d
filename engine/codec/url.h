/* Connection URLs as people write them. libcurl's parser does not fit: it refuses host lists, %2F in a host and an
 * empty host, and takes what follows a / or # in a password for the path. */
#ifndef BB_URL_H
#define BB_URL_H

#include <stdbool.h>
#include <stddef.h>

/* A part of the URL's own text, still encoded. `start` is NULL when the part is absent. */
typedef struct {
    const char *start, *end;
} bb_url_part;

typedef struct {
    bb_url_part scheme, user, password, host, path, query;
    int port;    /* 0 when absent. A list of hosts keeps its ports in `host`. */
    bool opaque; /* No // follows the scheme, and `path` is all the rest, which is not to be decoded. */
} bb_url;

/* Returns NULL, or a fixed message that holds nothing of the text. */
const char *bb_url_parse(const char *text, bb_url *url);

/* Takes the next key=value from the front of a parsed URL's query. */
bool bb_url_next_parameter(bb_url_part *query, bb_url_part *key, bb_url_part *value);

/* Both return the length written. Decoding needs `length` bytes, and keeps a % that starts no escape. */
size_t bb_url_decode(char *out, const char *text, size_t length);
/* Needs 3 * length bytes. */
size_t bb_url_encode(char *out, const char *text, size_t length);

#endif
