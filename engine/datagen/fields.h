/* Writes the fields of a row, as .tbl or as load CSV. Copies have a fixed size, so each may spill up to
 * BB_FIELD_SPILL_BYTES past its end, where the next field overwrites it. No generated text holds a quote. */
#ifndef BB_DATAGEN_FIELDS_H
#define BB_DATAGEN_FIELDS_H

#include "datagen/random.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "digits are put together in a little-endian word");

#define BB_FIELD_SPILL_BYTES 256

typedef struct {
    char text[23];
    uint8_t length;
} bb_word;

#define BB_WORD(text)                                                                                                  \
    { text, sizeof(text) - 1 }

typedef struct {
    char *at;
    bool csv;
} bb_row;

BB_INLINE void bb_put_char(bb_row *row, char c) { *row->at++ = c; }

/* Keeps `length` bytes of the `readable` that it copies. */
BB_INLINE void bb_put_bytes(bb_row *row, const char *bytes, size_t length, size_t readable) {
    memcpy(row->at, bytes, readable);
    row->at += length;
}

BB_INLINE void bb_put_word(bb_row *row, const bb_word *word) {
    bb_put_bytes(row, (const char *)word, word->length, sizeof *word);
}

/* The eight digits of a number below 10^8, one a byte, the first in the lowest. Each step halves every group. */
BB_INLINE uint64_t bb_spread_digits(uint32_t value) {
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007F;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000F000F000F000F;
    return tens | (twos - 10 * tens) << 8;
}

/* The last `width` digits, from 1 to 8. */
BB_INLINE void bb_put_digits(bb_row *row, uint64_t spread, int width) {
    uint64_t text = (spread | 0x3030303030303030) >> (64 - 8 * width);
    bb_put_bytes(row, (const char *)&text, (size_t)width, sizeof text);
}

BB_INLINE void bb_put_padded(bb_row *row, int value, int width) {
    bb_put_digits(row, bb_spread_digits((uint32_t)value), width);
}

BB_INLINE int bb_digit_count(uint64_t spread, int at_least) {
    return 8 - __builtin_ctzll(spread | UINT64_C(1) << (64 - 8 * at_least)) / 8;
}

BB_INLINE void bb_put_short(bb_row *row, uint32_t value) {
    uint64_t spread = bb_spread_digits(value);
    bb_put_digits(row, spread, bb_digit_count(spread, 1));
}

/* From 9 to 16 digits. */
BB_INLINE void bb_put_long(bb_row *row, int64_t value) {
    bb_put_short(row, (uint32_t)(value / 100000000));
    bb_put_padded(row, (int)(value % 100000000), 8);
}

BB_INLINE void bb_end_field(bb_row *row) { bb_put_char(row, row->csv ? ',' : '|'); }

BB_INLINE void bb_begin_text(bb_row *row) {
    if (row->csv) bb_put_char(row, '"');
}

BB_INLINE void bb_end_text(bb_row *row) {
    if (row->csv) bb_put_char(row, '"');
    bb_end_field(row);
}

BB_INLINE void bb_end_row(bb_row *row) {
    if (row->csv) row->at--; /* Only .tbl has a separator after the last field. */
    bb_put_char(row, '\n');
}

BB_INLINE void bb_integer_field(bb_row *row, int64_t value) {
    if (value < 100000000)
        bb_put_short(row, (uint32_t)value);
    else
        bb_put_long(row, value);
    bb_end_field(row);
}

/* For amounts below a million. */
BB_INLINE void bb_money_field(bb_row *row, int cents) {
    if (cents < 0) bb_put_char(row, '-');
    uint64_t spread = bb_spread_digits((uint32_t)(cents < 0 ? -cents : cents));
    bb_put_digits(row, spread << 16, bb_digit_count(spread, 3) - 2);
    bb_put_char(row, '.');
    bb_put_digits(row, spread, 2);
    bb_end_field(row);
}

BB_INLINE void bb_text_field(bb_row *row, const char *text, size_t length, size_t readable) {
    bb_begin_text(row);
    bb_put_bytes(row, text, length, readable);
    bb_end_text(row);
}

BB_INLINE void bb_word_field(bb_row *row, const bb_word *word) {
    bb_text_field(row, (const char *)word, word->length, sizeof *word);
}

BB_INLINE void bb_char_field(bb_row *row, char c) { bb_text_field(row, &c, 1, 1); }

/* Such as "Clerk#000000951". */
BB_INLINE void bb_label_field(bb_row *row, const char *prefix, int64_t number) {
    bb_begin_text(row);
    bb_put_bytes(row, prefix, strlen(prefix), strlen(prefix));
    bb_put_long(row, number);
    bb_end_text(row);
}

#endif
