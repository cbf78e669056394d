/* Rewrites what libcsv cannot read as standard CSV: another quote or none, an escape character, COPY's text form. */
#ifndef BB_CSV_DIALECT_H
#define BB_CSV_DIALECT_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char delimiter;
    char quote, escape; /* NUL for none. */
    bool trims;
    bool is_text;     /* Backslash escapes and no quotes. Every value is written in quotes, and NULL as a bare \N. */
    const char *null; /* The text form's marker, if it has one. */
    bool inside;      /* The last line ended inside a value. */
} bb_csv_dialect;

static inline bool bb_csv_is_standard(const bb_csv_dialect *dialect) {
    return !dialect->is_text && dialect->quote == '"' && !dialect->escape;
}

static inline size_t bb_csv_rewritten_bytes(size_t length) { return 3 * length + 4; }

/* Takes one line without its LF, and gives the end of what it wrote. On bad input it gives NULL and sets `fault`. */
char *bb_csv_rewrite(bb_csv_dialect *dialect, const char *line, const char *end, char *out, const char **fault);

#endif
