/* Load CSV, the form in which rows travel to a bulk loader: whole lines, commas, LF and no header. Text is always in
 * double quotes, with "" for a quote; numbers, true and false are bare; NULL is an empty bare field. A binary value is
 * bare too: a backslash, x, and two hexadecimal digits for each byte. */
#ifndef BB_LOAD_CSV_H
#define BB_LOAD_CSV_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    char *text;
    size_t length;
    bool quoted, binary;
    bool ends_row;
} bb_csv_field;

/* Reads the field at *cursor, unescaping it in place and ending it with a NUL; false at `end`.
 * The last field always ends its row. If the chunk lacks its last LF, the NUL goes to *end, which must be writable. */
bool bb_load_csv_next(char **cursor, char *end, bb_csv_field *field);

enum { BB_LOAD_CSV_NUMBER_BYTES = 32 };

/* Each writer returns the end of what it wrote, and adds no NUL. Numbers need BB_LOAD_CSV_NUMBER_BYTES. */
char *bb_load_csv_write_integer(char *out, int64_t value);
/* `value` is finite. It reads back exactly, and never as an integer. */
char *bb_load_csv_write_float(char *out, double value);
/* Needs 2 * length + 2 bytes. */
char *bb_load_csv_write_text(char *out, const char *text, size_t length);

#endif
