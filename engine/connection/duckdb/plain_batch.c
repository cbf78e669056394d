#include "connection/duckdb/plain_batch.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "text is searched and cut as little-endian words");

/* The copy of a chunk ends in this many quotes, which stop every search and let any field be read as whole words. */
enum { GUARD_BYTES = 32, MOST_DIGITS = 18, INLINE_TEXT_BYTES = 12, TEXT_VALUE_BYTES = 16, DATE_BYTES = 10 };

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

static bool read_column(bb_plain_column *column, const char *name, size_t length) {
    static const struct {
        const char *name;
        bb_plain_column column;
    } SIMPLE[] = {
        {"INTEGER", {.type = BB_PLAIN_INTEGER, .value_bytes = sizeof(int32_t)}},
        {"BIGINT", {.type = BB_PLAIN_BIGINT, .value_bytes = sizeof(int64_t)}},
        {"DATE", {.type = BB_PLAIN_DATE, .value_bytes = sizeof(int32_t)}},
        {"VARCHAR", {.type = BB_PLAIN_VARCHAR, .value_bytes = TEXT_VALUE_BYTES}},
    };
    for (size_t i = 0; i < sizeof SIMPLE / sizeof *SIMPLE; i++)
        if (strlen(SIMPLE[i].name) == length && memcmp(SIMPLE[i].name, name, length) == 0)
            return *column = SIMPLE[i].column, true;
    if (strncmp(name, "DECIMAL(", strlen("DECIMAL(")) != 0) return false;
    char *end;
    long width = strtol(name + strlen("DECIMAL("), &end, 10);
    long scale = *end == ',' ? strtol(end + 1, &end, 10) : -1;
    *column = (bb_plain_column){BB_PLAIN_DECIMAL, (int)width, (int)scale, sizeof(int64_t)};
    return *end == ')' && end + 1 == name + length && width >= 10 && width <= MOST_DIGITS && scale >= 0 &&
           scale < width;
}

bool bb_plain_layout_read(bb_plain_layout *layout, const char *types) {
    for (layout->count = 0; layout->count < BB_PLAIN_MAX_COLUMNS;) {
        size_t length = strcspn(types, ";");
        if (!read_column(&layout->columns[layout->count++], types, length)) return false;
        if (!types[length]) return true;
        types += length + 1;
    }
    return false;
}

static inline uint64_t word_at(const char *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

static inline unsigned digit_at(const char *at) { return (unsigned)(*at - '0'); }

/* Each reader gives the place after the value, or NULL. */
static inline const char *read_digits(const char *at, int most, uint64_t *value) {
    uint64_t digits = word_at(at) ^ EACH_BYTE('0');
    uint64_t others = (digits + EACH_BYTE(0x80 - 10)) & EACH_BYTE(0x80);
    int count = others ? __builtin_ctzll(others) / 8 : 8;
    if (count == 0) return NULL;
    /* Each step joins neighbouring groups of digits. */
    digits <<= 64 - 8 * count;
    digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF;
    digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF;
    digits = (digits * 10000 + (digits >> 32)) & 0xFFFFFFFF;
    if (!others)
        for (; digit_at(at + count) < 10 && count <= most; count++) digits = digits * 10 + digit_at(at + count);
    *value = digits;
    return count <= most ? at + count : NULL;
}

static inline const char *read_number(const char *at, int whole_digits, int scale, int64_t *number) {
    bool is_negative = *at == '-';
    uint64_t value;
    at = read_digits(at + is_negative, whole_digits, &value);
    if (!at) return NULL;
    bool has_fraction = scale > 0 && *at == '.';
    at += has_fraction;
    for (int place = 0; place < scale; place++)
        value = value * 10 + (has_fraction && digit_at(at) < 10 ? digit_at(at++) : 0);
    *number = is_negative ? -(int64_t)value : (int64_t)value;
    return at;
}

static inline const char *read_date(const char *at, int32_t *days) {
    static const uint16_t DAYS_BEFORE[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    enum { DAYS_BEFORE_1970 = 719162 };
    const uint64_t dashes = UINT64_C(0xFF0000FF00000000);
    if (*at++ != '"' || at[DATE_BYTES] != '"') return NULL;
    uint64_t head = word_at(at) ^ word_at("0000-00-");
    if ((head + EACH_BYTE(0x80 - 10)) & EACH_BYTE(0x80) || head & dashes) return NULL;
    if (digit_at(at + 8) > 9 || digit_at(at + 9) > 9) return NULL;
    uint64_t pairs = head * 10 + (head >> 8);
    unsigned year = (pairs & 0xFF) * 100 + (pairs >> 16 & 0xFF), month = pairs >> 40 & 0xFF;
    unsigned day = digit_at(at + 8) * 10 + digit_at(at + 9);
    if (year == 0 || month - 1 >= 12) return NULL;
    unsigned leap = (year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0)), past = year - 1;
    if (day - 1 >= DAYS_BEFORE[month] - DAYS_BEFORE[month - 1] + (leap & (month == 2))) return NULL;
    unsigned in_year = DAYS_BEFORE[month - 1] + (leap & (month > 2)) + day - 1;
    *days = (int32_t)(past * 365 + past / 4 - past / 100 + past / 400 + in_year) - DAYS_BEFORE_1970;
    return at + DATE_BYTES + 1;
}

/* DuckDB's value is the length, then a short text padded with zeros, or else its first four bytes and its address. */
static inline const char *read_text(const char *at, char *value) {
    if (*at++ != '"') return NULL;
    const char *end = at;
    uint64_t quotes;
    while (!(quotes = ((word_at(end) ^ EACH_BYTE('"')) - EACH_BYTE(1)) & EACH_BYTE(0x80))) end += 8;
    end += __builtin_ctzll(quotes) / 8;
    uint64_t length = (uint64_t)(end - at);
    static const char KEPT[2 * INLINE_TEXT_BYTES] = "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF";
    const char *mask = KEPT + (length < INLINE_TEXT_BYTES ? INLINE_TEXT_BYTES - length : 0);
    uint64_t words[2] = {length | (word_at(at) & word_at(mask)) << 32, word_at(at + 4) & word_at(mask + 4)};
    if (length > INLINE_TEXT_BYTES) words[1] = (uintptr_t)at;
    memcpy(value, words, sizeof words);
    return end + 1;
}

static inline const char *read_value(const char *at, const bb_plain_column *column, void *value) {
    int64_t number = 0;
    switch (column->type) {
    case BB_PLAIN_VARCHAR: return read_text(at, value);
    case BB_PLAIN_DATE: return read_date(at, value);
    case BB_PLAIN_DECIMAL: return read_number(at, column->width - column->scale, column->scale, value);
    case BB_PLAIN_BIGINT: return read_number(at, MOST_DIGITS, 0, value);
    default:
        at = read_number(at, MOST_DIGITS, 0, &number);
        *(int32_t *)value = (int32_t)number;
        return number >= INT32_MIN && number <= INT32_MAX ? at : NULL;
    }
}

/* Gives at least the number of rows, as a text may hold line ends too. In blocks, for the compiler to vectorize. */
static size_t count_lines(const char *chunk, size_t length, bool *is_ascii) {
    enum { BLOCK = 240 };
    size_t lines = 0, at = 0;
    unsigned char seen = 0;
    for (; at + BLOCK <= length; at += BLOCK) {
        unsigned char in_block = 0;
        for (size_t i = 0; i < BLOCK; i++) in_block += chunk[at + i] == '\n', seen |= (unsigned char)chunk[at + i];
        lines += in_block;
    }
    for (; at < length; at++) lines += chunk[at] == '\n', seen |= (unsigned char)chunk[at];
    *is_ascii = seen < 0x80;
    return lines;
}

/* Gives the place for the text, after the columns. */
static char *make_room(bb_plain_batch *batch, const bb_plain_layout *layout, size_t rows, size_t text_bytes) {
    size_t row_bytes = 0;
    rows += 2 - rows % 2; /* For a last line that is cut short, and to keep every column aligned. */
    for (int i = 0; i < layout->count; i++) row_bytes += layout->columns[i].value_bytes;
    size_t needed = rows * row_bytes + text_bytes + GUARD_BYTES;
    if (needed > batch->capacity) {
        free(batch->memory);
        batch->memory = malloc(needed + needed / 8);
        batch->capacity = batch->memory ? needed + needed / 8 : 0;
    }
    char *next = batch->memory;
    for (int i = 0; next && i < layout->count; i++) {
        batch->values[i] = next;
        next += rows * layout->columns[i].value_bytes;
    }
    return next;
}

bool bb_plain_batch_fill(bb_plain_batch *batch, const bb_plain_layout *layout, const char *chunk, size_t length,
                         bb_error *error) {
    bool is_ascii;
    size_t lines = count_lines(chunk, length, &is_ascii), rows = 0;
    if (!is_ascii || length > UINT32_MAX) return bb_fail(error, "data", "rows that were declared plain are not");
    char *text = make_room(batch, layout, lines, length);
    if (!text) return bb_fail(error, "resource", "out of memory");
    const char *end = memset(mempcpy(text, chunk, length), '"', GUARD_BYTES);
    const int last = layout->count - 1;
    for (const char *at = text; at < end; rows++) {
        for (int i = 0; i <= last; i++) {
            const bb_plain_column *column = &layout->columns[i];
            at = read_value(at, column, batch->values[i] + rows * column->value_bytes);
            if (!at || *at++ != (i < last ? ',' : '\n'))
                return bb_fail(error, "data", "a row has no plain value of the type of column %d", i + 1);
        }
    }
    batch->rows = rows;
    return true;
}
