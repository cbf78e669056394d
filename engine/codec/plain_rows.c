#include "codec/plain_rows.h"

#include "codec/load_csv.h"
#include "codec/utf8.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { INTEGER_BYTES = 19, NUMBER_BYTES = 39, BLOCK_BYTES = 256 << 10, LONGEST_LINE = 1 << 20, MOST_THREADS = 64 };

/* The readers of a value give where it ends, or NULL. They need no bound, as the line's end is part of no value. */
static inline bool is_digit(char byte) { return (unsigned char)(byte - '0') < 10; }

static inline const char *after_digits(const char *at) {
    if (!is_digit(*at)) return NULL;
    while (is_digit(*++at)) continue;
    return at;
}

static inline const char *after_integer(const char *at) {
    if (*at == '0') return at + 1;
    const char *first = at + (*at == '-'), *end = *first == '0' ? NULL : after_digits(first);
    if (!end || end - first < INTEGER_BYTES) return end;
    return end - first == INTEGER_BYTES && memcmp(first, "9223372036854775807", INTEGER_BYTES) <= 0 ? end : NULL;
}

static inline const char *after_decimal(const char *start) {
    const char *at = start[0] == '-' && start[1] == '0' && start[2] == '.' ? start + 2 : after_integer(start);
    if (at && *at == '.') at = after_digits(at + 1);
    return at && at - start <= NUMBER_BYTES ? at : NULL;
}

static inline const char *after_number(const char *start) {
    const char *at = after_decimal(start);
    if (!at || (*at | 32) != 'e') return at;
    const char *exponent = at + 1 + (at[1] == '-' || at[1] == '+'), *end = after_digits(exponent);
    return end && end - exponent <= 2 ? end : NULL;
}

/* Above 99 if they are not digits. */
static inline int two_digits(const char *at) {
    return is_digit(at[0]) && is_digit(at[1]) ? (at[0] - '0') * 10 + at[1] - '0' : 100;
}

static inline const char *after_date(const char *at) {
    static const int DAYS[] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int century = two_digits(at), year = century > 99 ? 100 : two_digits(at + 2);
    if (year > 99 || century + year == 0 || at[4] != '-') return NULL;
    int month = two_digits(at + 5);
    if (month > 12 || at[7] != '-') return NULL;
    int day = two_digits(at + 8);
    bool is_leap_day = month == 2 && day == 29 && (year ? year : century) % 4 == 0;
    return day > 0 && (day <= DAYS[month] || is_leap_day) ? at + 10 : NULL;
}

static inline const char *after_timestamp(const char *start) {
    const char *at = after_date(start);
    if (!at || *at != ' ' || two_digits(at + 1) > 23 || at[3] != ':' || two_digits(at + 4) > 59) return NULL;
    if (at[6] != ':' || two_digits(at + 7) > 59) return NULL;
    at = at[9] == '.' ? after_digits(at + 10) : at + 9;
    return at && at - start <= NUMBER_BYTES ? at : NULL;
}

static inline const char *after_boolean(const char *at) {
    if (strncmp(at, "true", 4) == 0) return at + 4;
    if (strncmp(at, "false", 5) == 0) return at + 5;
    return *at == 't' || *at == 'f' || *at == '1' || *at == '0' ? at + 1 : NULL;
}

static inline const char *after_typed(char kind, const char *at) {
    switch (kind) {
    case BB_PLAIN_INTEGER: return after_integer(at);
    case BB_PLAIN_NUMBER: return after_number(at);
    case BB_PLAIN_DATE: return after_date(at);
    case BB_PLAIN_TIMESTAMP: return after_timestamp(at);
    case BB_PLAIN_BOOLEAN: return after_boolean(at);
    default: return NULL;
    }
}

static inline const char *closing_quote(const char *at, const char *end) {
    while ((at = memchr(at, '"', (size_t)(end - at))) && at[1] == '"') at += 2;
    return at;
}

static inline const bb_plain_word *find_word(const bb_plain_form *form, const char *text, size_t length) {
    if (!(form->word_lengths >> (length & 63) & 1)) return NULL;
    for (const bb_plain_word *word = form->words; word < form->words + form->word_count; word++)
        if (word->length == length && (length == 0 || *word->text == *text) && memcmp(word->text, text, length) == 0)
            return word;
    return NULL;
}

static inline bool is_text_kind(char kind) {
    return kind == BB_PLAIN_TEXT || kind == BB_PLAIN_REQUIRED_TEXT || kind == BB_PLAIN_UNTYPED;
}

/* Gives NULL for a number of unknown type whose digits only Lua tells from text. */
static char *write_value(char *out, char kind, const char *text, size_t length, bool quoted) {
    if (kind == BB_PLAIN_BOOLEAN) return stpcpy(out, *text == 't' || *text == '1' ? "true" : "false");
    bool is_number = kind == BB_PLAIN_UNTYPED && !quoted && after_decimal(text) == text + length;
    if (kind == BB_PLAIN_UNTYPED && !quoted && length >= INTEGER_BYTES && after_digits(text + (*text == '-')))
        return NULL;
    if (is_number || kind == BB_PLAIN_INTEGER || kind == BB_PLAIN_NUMBER) return mempcpy(out, text, length);
    return quoted ? mempcpy(out, text - 1, length + 2) : bb_load_csv_write_text(out, text, length);
}

/* Without `written`, only checks, and by the stricter rule of bb_plain_rows_count. */
__attribute__((always_inline)) static inline bool read_row(const bb_plain_form *form, const char *at, const char *end,
                                                           char **written) {
    const char delimiter = form->delimiter;
    char *out = written ? *written : NULL;
    bool has_value = false;
    for (const char *kind = form->kinds; *kind; kind++, at++) {
        if (at > end) return false;
        bool quoted = *at == '"', is_text = is_text_kind(*kind);
        const char *text = at + quoted, *last = is_text ? NULL : after_typed(*kind, text);
        bool is_usual = is_text || last;
        if (quoted) {
            if (is_text) last = closing_quote(text, end);
            if (!last || *last != '"') return false;
        } else if (!last) {
            if (!(last = memchr(text, delimiter, (size_t)(end - text)))) last = end;
            if (!written && memchr(text, '"', (size_t)(last - text))) return false;
        }
        at = last + quoted;
        if (at != end && *at != delimiter) return false;
        size_t length = (size_t)(last - text);
        if (length == 0 && !quoted) {
            if (*kind == BB_PLAIN_SPARE) continue;
            if (*kind == BB_PLAIN_REQUIRED_TEXT && !written) return false;
            if (*kind == BB_PLAIN_REQUIRED_TEXT) out = mempcpy(out, "\"\"", 2);
        } else {
            const bb_plain_word *word = find_word(form, text, length);
            if (word ? !written || quoted || !word->is_null || *kind == BB_PLAIN_SPARE : !is_usual) return false;
            if (written && !word && !(out = write_value(out, *kind, text, length, quoted))) return false;
            has_value |= (unsigned char)*text > '"';
        }
        if (written) *out++ = ',';
    }
    if (at != end + 1 || !has_value) return false;
    if (written) out[-1] = '\n', *written = out;
    return true;
}

char *bb_plain_row_write(const bb_plain_form *form, const char *line, const char *end, char *out) {
    return read_row(form, line, end, &out) ? out : NULL;
}

typedef struct {
    const bb_plain_form *form;
    int file;
    bool crlf;
    int64_t to;
    atomic_int_least64_t next, rows;
    atomic_bool failed;
} census;

/* Gives the rows, or -1. The text ends with an LF. */
static int64_t count_lines(const census *work, const char *at, const char *end) {
    if (!bb_is_utf8_text(at, (size_t)(end - at))) return -1;
    if (!work->crlf && memchr(at, '\r', (size_t)(end - at))) return -1;
    int64_t rows = 0;
    for (const char *lf; at < end; at = lf + 1, rows++) {
        lf = rawmemchr(at, '\n');
        if (work->crlf && memchr(at, '\r', (size_t)(lf - at)) != lf - 1) return -1;
        if (!read_row(work->form, at, lf - work->crlf, NULL)) return -1;
    }
    return rows;
}

/* Counts the lines that start in the block. It is read from one byte earlier, which tells whether one starts at once.
 */
static int64_t count_block(const census *work, int64_t from, char *buffer) {
    size_t own = (size_t)(work->to - from < BLOCK_BYTES ? work->to - from : BLOCK_BYTES), size = from == 0;
    char *last = NULL;
    *buffer = '\n';
    while (!last) {
        size_t wanted = (size < own ? own - size : 0) + 4096;
        if (size + wanted > BLOCK_BYTES + LONGEST_LINE) return -1;
        ssize_t count = pread(work->file, buffer + size, wanted, from - 1 + (off_t)size);
        if (count < 0 || (count == 0 && size <= own)) return -1;
        size += (size_t)count;
        if (count == 0) size = (size_t)(stpcpy(buffer + size, work->crlf ? "\r\n" : "\n") - buffer);
        if (size > own) last = memchr(buffer + own, '\n', size - own);
    }
    return count_lines(work, (char *)rawmemchr(buffer, '\n') + 1, last + 1);
}

static void *count_blocks(void *opaque) {
    census *work = opaque;
    char *buffer = malloc(BLOCK_BYTES + LONGEST_LINE + sizeof "\r\n");
    for (int64_t from; !work->failed && (from = atomic_fetch_add(&work->next, BLOCK_BYTES)) < work->to;) {
        int64_t rows = buffer ? count_block(work, from, buffer) : -1;
        if (rows < 0) work->failed = true;
        work->rows += rows;
    }
    free(buffer);
    return NULL;
}

int64_t bb_plain_rows_count(const bb_plain_form *form, int file, int64_t from, int64_t to, bool crlf) {
    census work = {.form = form, .file = file, .crlf = crlf, .to = to, .next = from};
    cpu_set_t allowed;
    int processors = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1, started = 0;
    pthread_t threads[MOST_THREADS];
    while (started + 1 < processors && started < MOST_THREADS && started < (to - from) / BLOCK_BYTES &&
           pthread_create(&threads[started], NULL, count_blocks, &work) == 0)
        started++;
    count_blocks(&work);
    while (started > 0) pthread_join(threads[--started], NULL);
    return work.failed ? -1 : work.rows;
}
