#include "codec/csv_dialect.h"

#include "codec/utf8.h"

#include <ctype.h>
#include <string.h>

static char *put(char *out, char byte) {
    if (byte == '"') *out++ = '"';
    *out++ = byte;
    return out;
}

static const char *cell_end(const bb_csv_dialect *dialect, const char *at, const char *end) {
    const char *found = memchr(at, dialect->delimiter, (size_t)(end - at));
    return found ? found : end;
}

/* Reads what follows a backslash. */
static char unescape(const char **cursor, const char *end) {
    static const char LETTERS[] = "bfnrtv", MEANINGS[] = "\b\f\n\r\t\v";
    const char *at = *cursor, *letter = strchr(LETTERS, *at);
    int value = 0;
    if (*at >= '0' && *at <= '7') {
        for (int digits = 0; digits < 3 && at < end && *at >= '0' && *at <= '7'; digits++)
            value = value * 8 + *at++ - '0';
    } else if (*at == 'x' && at + 1 < end && isxdigit((unsigned char)at[1])) {
        for (at++; at < end && at < *cursor + 3 && isxdigit((unsigned char)*at); at++)
            value = value * 16 + (*at & 15) + (*at > '9' ? 9 : 0);
    } else {
        value = (unsigned char)(letter && *at ? MEANINGS[letter - LETTERS] : *at);
        at++;
    }
    *cursor = at;
    return (char)value;
}

static bool is_null_at(const bb_csv_dialect *dialect, const char *at, const char *end) {
    if (!dialect->null || (*dialect->null && (at == end || *at != *dialect->null))) return false;
    size_t length = strlen(dialect->null);
    return (size_t)(cell_end(dialect, at, end) - at) == length && memcmp(at, dialect->null, length) == 0;
}

static char *rewrite_text(bb_csv_dialect *dialect, const char *at, const char *end, char *out, const char **fault) {
    if (!dialect->inside && end - at == 2 && memcmp(at, "\\.", 2) == 0) return out; /* COPY's last line. */
    const char *start = out;
    bool has_escapes = false;
    for (;; *out++ = *at++) {
        if (!dialect->inside && is_null_at(dialect, at, end)) {
            out = mempcpy(out, "\\N", 2);
            at += strlen(dialect->null);
        } else {
            if (!dialect->inside) *out++ = '"';
            dialect->inside = false;
            while (at < end && *at != dialect->delimiter) {
                char byte = *at++;
                if (byte == '\\' && (dialect->inside = at == end)) break;
                if (byte == '\\') byte = unescape(&at, end), has_escapes = true;
                out = put(out, byte);
            }
            if (!dialect->inside) *out++ = '"';
        }
        if (at == end) break;
    }
    if (!has_escapes || bb_is_utf8_text(start, (size_t)(out - start))) return out;
    *fault = "an escape in this row gives a NUL byte, or bytes that are not UTF-8";
    return NULL;
}

/* Copies up to the closing quote, or the end of the line. As in PostgreSQL, an escape before anything but a quote or
 * itself is only a character. */
static char *copy_quoted(bb_csv_dialect *dialect, const char **cursor, const char *end, char *out) {
    const char *at = *cursor;
    while (at < end && dialect->inside) {
        char byte = *at++;
        bool escapes = byte == dialect->escape && at < end && (*at == dialect->quote || *at == dialect->escape);
        if (escapes || (byte == dialect->quote && at < end && *at == byte)) {
            out = put(out, *at++);
        } else if (byte == dialect->quote) {
            *out++ = '"';
            dialect->inside = false;
        } else {
            out = put(out, byte);
        }
    }
    *cursor = at;
    return out;
}

static const char *skip_padding(const bb_csv_dialect *dialect, const char *at, const char *end) {
    while (dialect->trims && at < end && *at == ' ' && *at != dialect->delimiter) at++;
    return at;
}

static char *rewrite_quotes(bb_csv_dialect *dialect, const char *at, const char *end, char *out, const char **fault) {
    for (;; *out++ = *at++) {
        if (!dialect->inside) at = skip_padding(dialect, at, end);
        if (!dialect->inside && at < end && *at == dialect->quote) *out++ = '"', at++, dialect->inside = true;
        if (dialect->inside) {
            out = copy_quoted(dialect, &at, end, out);
            at = skip_padding(dialect, at, end);
            if (at < end && *at != dialect->delimiter) return *fault = "text follows a closing quote", NULL;
        } else if (at < end && *at == '"') {
            *out++ = '"';
            for (const char *last = cell_end(dialect, at, end); at < last; at++) out = put(out, *at);
            *out++ = '"';
        } else {
            while (at < end && *at != dialect->delimiter) *out++ = *at++;
        }
        if (at == end) return out;
    }
}

char *bb_csv_rewrite(bb_csv_dialect *dialect, const char *line, const char *end, char *out, const char **fault) {
    return (dialect->is_text ? rewrite_text : rewrite_quotes)(dialect, line, end, out, fault);
}
