/* Recognizes the rows of a CSV file that need no judgement: one line, with every value in its usual form already.
 * All others are left to lua/benchbox/input/csv, which must give the same for these. */
#ifndef BB_PLAIN_ROWS_H
#define BB_PLAIN_ROWS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    BB_PLAIN_INTEGER = 'i',
    BB_PLAIN_NUMBER = 'n',
    BB_PLAIN_BOOLEAN = 'b',
    BB_PLAIN_DATE = 'd',
    BB_PLAIN_TIMESTAMP = 's',
    BB_PLAIN_TEXT = 't',
    BB_PLAIN_REQUIRED_TEXT = 'r', /* An empty cell is empty text. */
    BB_PLAIN_UNTYPED = 'u',
    BB_PLAIN_SPARE = '-', /* Of no column, and so empty. */
};

enum { BB_PLAIN_MOST_WORDS = 8 };

typedef struct {
    const char *text;
    size_t length;
    bool is_null; /* When it is bare. Otherwise a cell with this text is not plain. */
} bb_plain_word;

typedef struct {
    char delimiter;
    const char *kinds; /* One for each cell of a row. */
    bb_plain_word words[BB_PLAIN_MOST_WORDS];
    int word_count;
    uint64_t word_lengths; /* A bit for each, modulo 64. */
} bb_plain_form;

static inline size_t bb_plain_row_bytes(size_t length) { return 6 * length + 8; }

/* Writes a line, which is followed by an LF, as load CSV. Gives the end of that, or NULL if the row is not plain. */
char *bb_plain_row_write(const bb_plain_form *form, const char *line, const char *end, char *out);

/* Counts the rows that start from `from` and before `to` in a file, on every processor. Gives -1 unless each is plain,
 * is valid UTF-8, ends as `crlf` says, and means the same to any reader of CSV that takes an empty cell for NULL. */
int64_t bb_plain_rows_count(const bb_plain_form *form, int file, int64_t from, int64_t to, bool crlf);

#endif
