#include "privacy/patterns.h"

#include "base/words.h"
#include "privacy/keys.h"
#include "privacy/pseudonym.h"
#include "privacy/terms.h"

#include <arpa/inet.h>

/* A position in a text that ends at `end`. */
typedef struct {
    const char *start, *at, *end;
} cursor;

static size_t left(cursor c) { return (size_t)(c.end - c.at); }

/* The byte at an offset from the cursor, or NUL outside the text. */
static char peek(cursor c, ptrdiff_t offset) {
    return (char)(offset < c.start - c.at || offset >= c.end - c.at ? '\0' : c.at[offset]);
}

static cursor ahead(cursor c, size_t count) { return (cursor){c.start, c.at + count, c.end}; }

/* The length of `lower` if the text goes on with it in any case, or 0. */
static size_t match(cursor c, const char *lower) {
    size_t length = 0;
    while (lower[length] && bb_lower(peek(c, (ptrdiff_t)length)) == lower[length]) length++;
    return lower[length] ? 0 : length;
}

static size_t span(cursor c, bool (*is_member)(char), const char *others) {
    size_t length = 0;
    while (length < left(c) && ((is_member && is_member(c.at[length])) || bb_is_one_of(c.at[length], others))) length++;
    return length;
}

static size_t span_until(cursor c, const char *stops) {
    size_t length = 0;
    while (length < left(c) && (unsigned char)c.at[length] > ' ' && !bb_is_one_of(c.at[length], stops)) length++;
    return length;
}

static bool is_placeholder_at(cursor c) {
    size_t length = bb_placeholder_length(c.at, left(c));
    return length && !bb_is_word(peek(c, (ptrdiff_t)length));
}

bb_authority bb_split_authority(const char *text, size_t length) {
    /* People leave "/", "#" and "@" unescaped in passwords, so the last "@" before any other URL ends one. */
    size_t size = 0;
    cursor c = {text, text, text + length};
    while (size < length && (unsigned char)text[size] > ' ' && !match(ahead(c, size), "://")) size++;
    const char *sign = memrchr(text, '@', size);
    bb_authority parts = {0};
    if (sign) {
        size_t user = span_until((cursor){text, text, sign}, ":/?");
        bool has_password = text[user] == ':';
        if (has_password) parts.password = (bb_slice){text + user + 1, (size_t)(sign - text) - user - 1};
        if (has_password || text + user == sign) {
            parts.user = (bb_slice){text, user};
            c.at = sign + 1;
        }
    }
    parts.host = (bb_slice){c.at, span(c, bb_is_word, ".-")};
    return parts;
}

/* Whether BY may be that of IDENTIFIED [WITH plugin] BY. A syntax error quotes the statement from any word on. */
static bool may_identify(cursor c) {
    for (ptrdiff_t back = 1; back <= 80 && back <= c.at - c.start; back++) {
        cursor before = {c.start, c.at - back, c.end};
        if (match(before, "identified") || match(before, "near 'by ") || match(before, "near 'with ")) return true;
    }
    return false;
}

/* The offset of the secret that follows the name at the cursor, or 0. */
static size_t credential_after(cursor c, size_t name) {
    size_t quote = span(ahead(c, name), NULL, "\\\"'"), at = name + quote;
    size_t gap = span(ahead(c, at), NULL, " \t");
    char sign = peek(c, (ptrdiff_t)(at += gap));
    if (match(c, "bearer") == name && gap && span(ahead(c, at), bb_is_word, ".-") >= 16) return at;
    if (sign == '\'' && gap && !quote) { /* As in SQL. */
        bool is_keyword =
            match(c, "password") == name || match(c, "secret") == name || (match(c, "by") == name && may_identify(c));
        return is_keyword ? at + 1 : 0;
    }
    if (match(c, "password") == name && !quote && match(ahead(c, at), "('")) return at + 2;
    if (sign != '=' && sign != ':') return 0;
    at += 1 + span(ahead(c, at + 1), NULL, " \t");
    size_t opening = span(ahead(c, at), NULL, "\\\"'");
    /* After a colon, only JSON's form and a header's: `unrecognized token: "x"` is plain prose. */
    if (sign == ':' && !(quote && opening) && match(c, "authorization") != name) return 0;
    bool is_signature = match(c, "sig") == name || match(c, "x-amz-signature") == name;
    return is_signature || bb_is_secret_key(c.at, name) ? at + opening : 0;
}

size_t bb_find_credential(const char *text, size_t length) {
    for (cursor c = {text, text, text + length}; left(c);) {
        size_t name = span(c, bb_is_word, "-"), offset = 0;
        if (match(c, "-----begin") == name && name) offset = name;
        if (name && !offset) offset = credential_after(c, name);
        if (match(c, "://")) {
            bb_slice password = bb_split_authority(c.at + 3, left(c) - 3).password;
            if (password.length && bb_placeholder_length(password.start, password.length) != password.length) {
                return (size_t)(password.start - text);
            }
        }
        if (offset && offset < left(c) && !is_placeholder_at(ahead(c, offset))) return (size_t)(c.at - text) + offset;
        c.at += name ? name : 1;
    }
    return length;
}

bool bb_is_loopback_name(const char *text, size_t length) {
    static const char *const names[] = {"localhost", "127.0.0.1", "0.0.0.0", "[::1]"};
    cursor c = {text, text, text + length};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        size_t size = match(c, names[i]);
        if (size && peek(c, (ptrdiff_t)size) == ':') size += 1 + span(ahead(c, size + 1), bb_is_digit, "");
        if (size && size == length) return true;
    }
    return length && (match(c, "::1") == length || match(c, "::") == length);
}

/* Each of these gives the length of its kind of text at the cursor, or 0. */

static size_t url_at(cursor c) {
    if (!bb_is_letter(*c.at) || bb_is_word(peek(c, -1))) return 0;
    size_t scheme = span(c, bb_is_word, "");
    if (!match(ahead(c, scheme), "://")) return 0;
    return span_until(c, "\"'`)");
}

static size_t home_path_at(cursor c) {
    static const char *const roots[] = {"/users",       "/home",    "/root",   "/private/var",
                                        "/var/folders", "/var/run", "/volumes"};
    if (bb_is_word(peek(c, -1))) return 0;
    bool is_private = match(c, "~/") || (bb_is_letter(*c.at) && match(ahead(c, 1), ":\\users"));
    for (size_t i = 0; *c.at == '/' && i < sizeof roots / sizeof *roots; i++) {
        size_t root = match(c, roots[i]);
        is_private |= root && !bb_is_word(peek(c, (ptrdiff_t)root));
    }
    /* What lies below a known path is as private as the path. */
    is_private |= match(c, "path_") && peek(c, (ptrdiff_t)bb_placeholder_length(c.at, left(c))) == '/';
    return is_private ? span_until(c, "\"'`,;)") : 0;
}

static size_t email_at(cursor c) {
    static const char symbols[] = ".%+-";
    if (bb_is_word(peek(c, -1)) || bb_is_one_of(peek(c, -1), symbols)) return 0;
    size_t local = span(c, bb_is_word, symbols);
    if (!local || peek(c, (ptrdiff_t)local) != '@') return 0;
    size_t end = local + 1 + span(ahead(c, local + 1), bb_is_word, ".-");
    for (size_t dot = end - 1; dot > local + 1; dot--) {
        size_t ending = c.at[dot] == '.' ? span(ahead(c, dot + 1), bb_is_letter, "") : 0;
        if (ending >= 2) return dot + 1 + ending;
    }
    return 0;
}

static bool parses_as(int family, cursor c, size_t length) {
    char text[INET6_ADDRSTRLEN] = "";
    struct in6_addr address;
    if (length >= sizeof text || bb_is_loopback_name(c.at, length)) return false;
    memcpy(text, c.at, length);
    return inet_pton(family, text, &address) == 1;
}

static bool follows_version_word(cursor c) {
    static const char *const words[] = {"version", "release", "build"};
    ptrdiff_t gap = 0;
    while (gap < 4 && bb_is_one_of(peek(c, -gap - 1), " :=\"'")) gap++;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        ptrdiff_t back = gap + (ptrdiff_t)strlen(words[i]);
        if (back <= c.at - c.start && match((cursor){c.start, c.at - back, c.end}, words[i])) return true;
    }
    return false;
}

/* Sees a bounded stretch, so that a long run of digits and colons is not read again from each of them. */
static cursor nearby(cursor c) { return (cursor){c.start, c.at, left(c) > 64 ? c.at + 64 : c.end}; }

static size_t ipv4_at(cursor c, const char *version) {
    char before = peek(c, -1);
    if (!bb_is_digit(*c.at) || bb_is_digit(before) || bb_lower(before) == 'v') return 0;
    if (before == '.' && bb_is_digit(peek(c, -2))) return 0;
    size_t length = span(nearby(c), bb_is_digit, ".");
    while (c.at[length - 1] == '.') length--;
    bool is_address = parses_as(AF_INET, c, length) && !follows_version_word(c);
    return is_address && !memmem(version, strnlen(version, 256), c.at, length) ? length : 0;
}

static size_t ipv6_at(cursor c) {
    if (bb_is_word(peek(c, -1))) return 0;
    size_t length = span(nearby(c), bb_is_hex, ":."), digits = 0;
    if (!memchr(c.at, ':', length) || bb_is_word(peek(c, (ptrdiff_t)length))) return 0;
    for (size_t i = 0; i < length; i++) digits += bb_is_digit(c.at[i]);
    if (!digits) return 0; /* SQL's casts, such as a::dec. */
    if (parses_as(AF_INET6, c, length)) return length;
    /* Without a full stop or a port. */
    while (length && bb_is_one_of(c.at[length - 1], ".:")) length--;
    if (parses_as(AF_INET6, c, length)) return length;
    while (length && bb_is_digit(c.at[length - 1])) length--;
    return length > 1 && parses_as(AF_INET6, c, length - 1) ? length - 1 : 0;
}

static size_t social_security_number_at(cursor c) {
    static const char form[] = "000-00-0000";
    ptrdiff_t length = 0;
    while (form[length] && (form[length] == '0' ? bb_is_digit(peek(c, length)) : peek(c, length) == '-')) length++;
    return form[length] || bb_is_word(peek(c, -1)) || bb_is_word(peek(c, length)) ? 0 : (size_t)length;
}

void bb_replace_patterns(const bb_pattern_options *options, const char *text, size_t length, bb_buffer *out) {
    const char *copied = text;
    for (cursor c = {text, text, text + length}; left(c);) {
        if (bb_is_word(peek(c, -1)) && !bb_is_digit(*c.at)) { /* Only an IPv4 address can start inside a word. */
            c.at++;
            continue;
        }
        size_t size = url_at(c);
        const char *kind = size ? "endpoint" : NULL;
        if (!size) size = home_path_at(c);
        if (size && !kind) kind = "path";
        if (!size) size = email_at(c);
        if (!size && !options->spares_addresses) size = ipv6_at(c);
        if (!size && !options->spares_addresses) size = ipv4_at(c, options->version);
        if (!size && !options->spares_addresses) size = social_security_number_at(c);
        if (size) {
            bb_buffer_add(out, copied, (size_t)(c.at - copied));
            copied = c.at + size;
            if (kind) bb_add_pseudonym(out, options->salt, kind, c.at, size);
            if (!kind) bb_buffer_add_text(out, "[REDACTED]");
        }
        c.at += size ? size : 1;
    }
    bb_buffer_add(out, copied, (size_t)(text + length - copied));
}
