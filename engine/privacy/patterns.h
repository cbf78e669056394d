/* Private text that is known by its shape. Every scan takes time in step with the text. */
#ifndef BB_PATTERNS_H
#define BB_PATTERNS_H

#include "base/buffer.h"

typedef struct {
    const char *start;
    size_t length;
} bb_slice;

typedef struct {
    bb_slice user, password, host;
} bb_authority;

/* The parts of the URL whose "://" ends just before `text`. */
bb_authority bb_split_authority(const char *text, size_t length);

/* Where the first credential starts (a URL's password, `token=...`, a private key), or `length`. */
size_t bb_find_credential(const char *text, size_t length);

/* Whether this names the local machine, with or without a port. */
bool bb_is_loopback_name(const char *text, size_t length);

typedef struct {
    const char *salt;
    bool spares_addresses; /* Four numbers here are a version or a name, not an IPv4 address. */
    const char *version;   /* The platform's, which is no address wherever it turns up. */
} bb_pattern_options;

/* Appends `text` without URLs, home paths, e-mail addresses, IP addresses and social security numbers. */
void bb_replace_patterns(const bb_pattern_options *options, const char *text, size_t length, bb_buffer *out);

#endif
