#include "codec/url.h"

#include "base/words.h"

#include <stdlib.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define LETTERS LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

static const char AMBIGUOUS[] = "the URL does not show where its password ends; in a password, path or parameter, "
                                "write @ as %40, / as %2F and ? as %3F";

static const char *find(const char *start, const char *end, char byte) {
    return memchr(start, byte, (size_t)(end - start));
}

static const char *find_last(const char *start, const char *end, char byte) {
    return memrchr(start, byte, (size_t)(end - start));
}

static bb_url_part unless_empty(const char *start, const char *end) {
    return start < end ? (bb_url_part){start, end} : (bb_url_part){0};
}

static const char *parse_port(const char *start, const char *end, int *port) {
    *port = 0;
    const char *at = start;
    for (; at < end && bb_is_digit(*at) && *port <= 65535; at++) *port = *port * 10 + (*at - '0');
    bool valid = start == end || (at == end && *port >= 1 && *port <= 65535);
    return valid ? NULL : "the URL's port is not a number from 1 to 65535 (a password needs @host after it)";
}

static const char *parse_host(const char *start, const char *end, bb_url *url) {
    bool bracketed = start < end && *start == '[';
    const char *name_end = find(start, end, bracketed ? ']' : ':');
    if (bracketed && !name_end) return "the URL's host has a [ without a ]";
    if (!name_end) name_end = end;
    const char *after = name_end + bracketed;
    if (after < end && *after != ':') return "the URL's host has text after its ]";
    for (const char *at = start + bracketed; at < name_end; at++) {
        if ((unsigned char)*at <= ' ' || strchr("#[]\\", *at)) return "the URL's host has a character that no host has";
    }
    url->host = unless_empty(start + bracketed, name_end);
    return parse_port(after + (after < end), end, &url->port);
}

static const char *parse_hosts(const char *start, const char *end, bb_url *url) {
    const char *at = start;
    for (const char *comma; (comma = find(at, end, ',')); at = comma + 1) {
        const char *fault = parse_host(at, comma, url);
        if (fault) return fault;
    }
    const char *fault = parse_host(at, end, url);
    if (at != start) {
        url->host = (bb_url_part){start, end};
        url->port = 0;
    }
    return fault;
}

/* The first ?name= that looks typed as a parameter, not drawn by a password generator. */
static const char *find_parameters(const char *text) {
    for (const char *mark = strchr(text, '?'); mark; mark = strchr(mark + 1, '?')) {
        size_t length = strspn(mark + 1, LOWER "_");
        if (length >= 3 && mark[1 + length] == '=') return mark;
    }
    return NULL;
}

/* Finds the @ before the host, if any. It is the last one, unless that may belong to the path or to a parameter. Where
 * both readings are likely the URL is refused, for the wrong one would send a password to a stranger, or show it. */
static const char *find_credentials_end(const char *start, const char **found) {
    const char *slash = start + strcspn(start, "/?"), *last = strrchr(start, '@');
    *found = last;
    if (!last || last < slash) return NULL;

    const char *early = find_last(start, slash, '@'), *parameters = find_parameters(slash);
    bb_url plain;
    bool plain_is_valid = !parse_hosts(early ? early + 1 : start, slash, &plain);
    if (parameters && parameters < last) {
        *found = early;
        bool host_follows = find(last, last + strcspn(last, "&"), '/') || strchr(last, '?');
        return plain_is_valid && !host_follows && !find(slash, parameters, '@') ? NULL : AMBIGUOUS;
    }
    if (*start == '[' || !find(start, slash, ':')) {
        *found = early;
        return find(slash, last, ':') ? AMBIGUOUS : NULL;
    }
    bool could_be_port = plain_is_valid && plain.port != 0;
    return could_be_port || (plain_is_valid && find(start, slash, ',')) ? AMBIGUOUS : NULL;
}

bool bb_url_next_parameter(bb_url_part *query, bb_url_part *key, bb_url_part *value) {
    if (!query->start) return false;
    while (query->start < query->end && *query->start == '&') query->start++;
    if (query->start == query->end) return false;
    const char *end = find(query->start, query->end, '&');
    if (!end) end = query->end;
    const char *equals = find(query->start, end, '=');
    *key = (bb_url_part){query->start, equals ? equals : end};
    *value = equals ? (bb_url_part){equals + 1, end} : (bb_url_part){0};
    query->start = end;
    return true;
}

static const char *parse_location(const char *start, bb_url *url) {
    const char *path = start + strcspn(start, "/?"), *path_end = strchrnul(path, '?');
    url->path = (bb_url_part){path, path_end};
    if (*path_end) url->query = (bb_url_part){path_end + 1, path_end + strlen(path_end)};
    bb_url_part query = url->query, key, value;
    while (bb_url_next_parameter(&query, &key, &value)) {
        if (!value.start || key.start == key.end) return "a parameter in the URL is not name=value; write & as %26";
    }
    return parse_hosts(start, path, url);
}

const char *bb_url_parse(const char *text, bb_url *url) {
    *url = (bb_url){0};
    const char *colon = text + strspn(text, LETTERS DIGITS "+.-");
    if (!bb_is_letter(*text) || *colon != ':') return "the URL does not start with a scheme such as postgres:";
    url->scheme = (bb_url_part){text, colon};
    url->opaque = strncmp(colon, "://", 3) != 0;
    if (url->opaque) {
        url->path = (bb_url_part){colon + 1, colon + strlen(colon)};
        return NULL;
    }
    const char *start = colon + 3, *credentials_end;
    if (strstr(start, "%00")) return "the URL holds %00, which no name or password can";
    const char *fault = find_credentials_end(start, &credentials_end);
    if (fault) return fault;
    if (!credentials_end) return parse_location(start, url);
    const char *user_end = find(start, credentials_end, ':');
    url->user = unless_empty(start, user_end ? user_end : credentials_end);
    if (user_end) url->password = (bb_url_part){user_end + 1, credentials_end};
    return parse_location(credentials_end + 1, url);
}

size_t bb_url_decode(char *out, const char *text, size_t length) {
    size_t written = 0;
    for (size_t i = 0; i < length; i++) {
        char byte = text[i];
        if (byte == '%' && i + 2 < length && bb_is_hex(text[i + 1]) && bb_is_hex(text[i + 2])) {
            byte = (char)strtol((char[]){text[i + 1], text[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
        out[written++] = byte;
    }
    return written;
}

size_t bb_url_encode(char *out, const char *text, size_t length) {
    static const char HEX[] = "0123456789ABCDEF";
    size_t written = 0;
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (byte && strchr(LETTERS DIGITS "-._~", byte)) {
            out[written++] = text[i];
            continue;
        }
        out[written++] = '%';
        out[written++] = HEX[byte >> 4];
        out[written++] = HEX[byte & 15];
    }
    return written;
}
