#include "codec/load_csv.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Unescapes the text that starts at field->text, and returns the place after its closing quote. */
static char *read_quoted(bb_csv_field *field, char *end) {
    char *in = field->text, *out = in;
    while (in < end) {
        char *quote = memchr(in, '"', (size_t)(end - in));
        size_t plain = (size_t)((quote ? quote : end) - in);
        if (out != in) memmove(out, in, plain);
        out += plain;
        in = quote ? quote + 1 : end;
        if (in == end || *in != '"') break;
        *out++ = *in++;
    }
    field->length = (size_t)(out - field->text);
    return in;
}

static int digit_value(char digit) { return (digit & 15) + (digit > '9' ? 9 : 0); }

static void read_binary(bb_csv_field *field) {
    field->length = field->length / 2 - 1;
    for (size_t i = 0; i < field->length; i++)
        field->text[i] = (char)(digit_value(field->text[2 * i + 2]) << 4 | digit_value(field->text[2 * i + 3]));
}

bool bb_load_csv_next(char **cursor, char *end, bb_csv_field *field) {
    char *at = *cursor;
    if (at >= end) return false;
    field->quoted = *at == '"';
    field->text = at + field->quoted;
    if (field->quoted) at = read_quoted(field, end);
    while (at < end && *at != ',' && *at != '\n') at++;
    if (!field->quoted) field->length = (size_t)(at - field->text);
    *cursor = at < end ? at + 1 : end;
    field->ends_row = *cursor == end || *at == '\n';
    field->binary = !field->quoted && field->length >= 2 && memcmp(field->text, "\\x", 2) == 0;
    if (field->binary) read_binary(field);
    field->text[field->length] = '\0';
    return true;
}

static char *write_digits(char *out, uint64_t value) {
    char digits[20];
    size_t count = 0;
    do {
        digits[count++] = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    while (count) *out++ = digits[--count];
    return out;
}

char *bb_load_csv_write_integer(char *out, int64_t value) {
    if (value < 0) *out++ = '-';
    return write_digits(out, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

static char *write_millionths(char *out, uint64_t millionths) {
    out = write_digits(out, millionths / 1000000);
    char *point = out;
    out =
        write_digits(out, 1000000 + millionths % 1000000); /* The leading 1 keeps the zeros, then becomes the point. */
    *point = '.';
    while (out > point + 2 && out[-1] == '0') out--;
    return out;
}

char *bb_load_csv_write_float(char *out, double value) {
    /* Prices and the like skip printf. Division rounds as strtod does, so the test proves that the text reads back. */
    double size = fabs(value);
    if (size < 1e9) {
        int64_t millionths = llrint(size * 1e6);
        if ((double)millionths / 1e6 == size) {
            if (signbit(value)) *out++ = '-';
            return write_millionths(out, (uint64_t)millionths);
        }
    }
    int length = snprintf(out, BB_LOAD_CSV_NUMBER_BYTES, "%.15g", value);
    if (strtod(out, NULL) != value) length = snprintf(out, BB_LOAD_CSV_NUMBER_BYTES, "%.17g", value);
    if (!strpbrk(out, ".e")) {
        out[length++] = '.';
        out[length++] = '0';
    }
    return out + length;
}

char *bb_load_csv_write_text(char *out, const char *text, size_t length) {
    const char *end = text + length;
    *out++ = '"';
    for (const char *quote; (quote = memchr(text, '"', (size_t)(end - text))); text = quote + 1) {
        out = mempcpy(out, text, (size_t)(quote + 1 - text));
        *out++ = '"';
    }
    out = mempcpy(out, text, (size_t)(end - text));
    *out++ = '"';
    return out;
}
