/* Load CSV. The input is scanned as a chunk; then it is written as a text, an integer and a float, and read back. */
#include "codec/load_csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void require(bool holds) {
    if (!holds) abort();
}

static void check_scanning(const uint8_t *data, size_t size) {
    char *chunk = malloc(size + 1);
    require(chunk);
    char *cursor = memcpy(chunk, data, size), *before = cursor;
    bb_csv_field field = {.ends_row = true};
    for (; bb_load_csv_next(&cursor, chunk + size, &field); before = cursor) {
        require(cursor > before && field.text >= before && field.text + field.length <= cursor);
        require(field.text[field.length] == '\0');
    }
    require(field.ends_row && cursor == chunk + size);
    free(chunk);
}

static void check_round_trip(const uint8_t *data, size_t size) {
    int64_t integer = 0;
    double bits;
    memcpy(&integer, data, size < sizeof integer ? size : sizeof integer);
    memcpy(&bits, &integer, sizeof bits);
    double real = size % 2 && isfinite(bits) ? bits : (double)integer / 100;

    char *line = malloc(2 * (size + BB_LOAD_CSV_NUMBER_BYTES) + 5);
    require(line);
    char *cursor = line, *end = bb_load_csv_write_text(line, (const char *)data, size);
    *end++ = ',';
    end = bb_load_csv_write_integer(end, integer);
    *end++ = ',';
    end = bb_load_csv_write_float(end, real);
    *end++ = '\n';

    bb_csv_field field;
    require(bb_load_csv_next(&cursor, end, &field) && field.quoted && !field.ends_row);
    require(field.length == size && memcmp(field.text, data, size) == 0);
    require(bb_load_csv_next(&cursor, end, &field) && strtoll(field.text, NULL, 10) == integer);
    require(bb_load_csv_next(&cursor, end, &field) && strtod(field.text, NULL) == real && strpbrk(field.text, ".e"));
    require(field.ends_row && !bb_load_csv_next(&cursor, end, &field));
    free(line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_scanning(data, size);
    check_round_trip(data, size);
    return 0;
}
