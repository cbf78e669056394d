#include "codec/json.h"

#include "base/decimal.h"
#include "codec/utf8.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Checked before parsing, because a tree can take a hundred times the memory of its text. */
static bool is_within_limits(const char *text, size_t length, bool any_size, json_error_t *error) {
    size_t values = 0;
    long depth = 0;
    bool is_too_long = !any_size && length > BB_JSON_MAX_BYTES;
    for (size_t i = 0; !is_too_long && i < length && depth <= BB_JSON_MAX_DEPTH; i++) {
        char c = text[i];
        if (c == ' ') continue;
        if (c == '"') {
            for (i++; i < length && text[i] != '"'; i++) i += text[i] == '\\';
        }
        depth += (c == '[' || c == '{') - (c == ']' || c == '}');
        values += c == ',' || c == '[' || c == '{';
    }
    if (is_too_long) {
        snprintf(error->text, sizeof error->text, "larger than the limit of %d MiB", BB_JSON_MAX_BYTES >> 20);
    } else if (depth > BB_JSON_MAX_DEPTH) {
        snprintf(error->text, sizeof error->text, "nested deeper than the limit of %d levels", BB_JSON_MAX_DEPTH);
    } else if (!any_size && values > BB_JSON_MAX_VALUES) {
        snprintf(error->text, sizeof error->text, "more values than the limit of %d", BB_JSON_MAX_VALUES);
    } else {
        return true;
    }
    return false;
}

static json_t *parse(const char *text, size_t length, bool any_size, json_error_t *error) {
    if (!is_within_limits(text, length, any_size, error)) return NULL;
    json_error_t cause;
    json_t *value = json_loadb(text, length, JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &cause);
    if (value) return value;
    char *quotation = strstr(cause.text, " near '");
    if (quotation) *quotation = '\0';
    snprintf(error->text, sizeof error->text, "not valid JSON: %.80s (line %d, column %d)", cause.text, cause.line,
             cause.column);
    return NULL;
}

json_t *bb_json_parse(const char *text, size_t length, json_error_t *error) {
    return parse(text, length, false, error);
}

json_t *bb_json_parse_any_size(const char *text, size_t length, json_error_t *error) {
    return parse(text, length, true, error);
}

json_t *bb_json_at(json_t *value, const char *path) {
    for (;;) {
        size_t length = strcspn(path, ".");
        value = json_object_getn(value, path, length);
        if (!path[length]) return value;
        path += length + 1;
    }
}

void bb_utf8_repair(bb_buffer *out, const char *bytes, size_t length) {
    size_t copied = 0;
    for (size_t i = 0; i < length;) {
        size_t step = bb_utf8_character_bytes((const unsigned char *)bytes + i, length - i);
        if (step == 0) {
            bb_buffer_add(out, bytes + copied, i - copied);
            bb_buffer_add_text(out, "\xEF\xBF\xBD");
            copied = ++i;
        }
        i += step;
    }
    bb_buffer_add(out, bytes + copied, length - copied);
}

static void write_string(bb_buffer *out, const char *text, size_t length) {
    static const char special[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    size_t copied = 0;
    bb_buffer_add(out, "\"", 1);
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)text[i];
        if (c >= ' ' && c != '"' && c != '\\') continue;
        bb_buffer_add(out, text + copied, i - copied);
        copied = i + 1;
        const char *known = c ? strchr(special, c) : NULL;
        if (known) {
            bb_buffer_add(out, (char[]){'\\', letters[known - special]}, 2);
        } else {
            bb_buffer_printf(out, "\\u%04x", c);
        }
    }
    bb_buffer_add(out, text + copied, length - copied);
    bb_buffer_add(out, "\"", 1);
}

/* Fills `digits` with the fewest that read back as `value`, and gives the power of ten of the first. */
static int shortest_digits(double value, char digits[static 20]) {
    char text[48], *mark;
    int ignored;
    for (int count = value < DBL_MIN ? 1 : DBL_DIG;; count++) {
        snprintf(text, sizeof text, "%.*e", count - 1, value);
        mark = strchr(text, 'e');
        if (count == DBL_DECIMAL_DIG || strtod(text, NULL) == value) break;
        /* Doubles lie twice as far apart above a power of two, so there the farther decimal may be the one to fit. */
        if (frexp(value, &ignored) != 0.5 || mark[-1] == '9') continue;
        mark[-1]++;
        if (strtod(text, NULL) == value) break;
    }
    size_t length = 0;
    for (const char *c = text; c < mark; c++) {
        if (*c >= '0' && *c <= '9') digits[length++] = *c; /* Skips the locale's decimal point. */
    }
    while (length > 1 && digits[length - 1] == '0') length--;
    digits[length] = '\0';
    return (int)strtol(mark + 1, NULL, 10);
}

/* Most figures are rounded to a few places. Such a decimal has at most DBL_DIG digits, so no shorter one fits. */
static bool write_rounded(bb_buffer *out, double value) {
    enum { PLACES = 6, UNIT = 1000000 };
    if (!(value >= 1e-4 && value < 1e9)) return false;
    int64_t parts = llround(value * UNIT);
    if ((double)parts / UNIT != value) return false;
    char whole[24], fraction[24], *digits = bb_decimal(fraction + sizeof fraction, UNIT + parts % UNIT);
    size_t places = PLACES;
    while (places > 1 && digits[places] == '0') places--;
    *digits = '.'; /* In place of the 1 that kept the leading zeros. */
    bb_buffer_add_text(out, bb_decimal(whole + sizeof whole, parts / UNIT));
    return bb_buffer_add(out, digits, 1 + places), true;
}

static void write_real(bb_buffer *out, double value) {
    static const char zeros[] = "000000000000000";
    if (write_rounded(out, value)) return;
    char digits[20] = "", text[64];
    int power = shortest_digits(fabs(value), digits), count = (int)strlen(digits);
    if (power < -4 || power >= 16) {
        snprintf(text, sizeof text, "%c%s%se%+03d", digits[0], count > 1 ? "." : "", digits + 1, power);
    } else if (power < 0) {
        snprintf(text, sizeof text, "0.%.*s%s", -power - 1, zeros, digits);
    } else if (count <= power + 1) {
        snprintf(text, sizeof text, "%s%.*s.0", digits, power + 1 - count, zeros);
    } else {
        snprintf(text, sizeof text, "%.*s.%s", power + 1, digits, digits + power + 1);
    }
    if (signbit(value)) bb_buffer_add(out, "-", 1);
    bb_buffer_add_text(out, text);
}

enum { COMPACT = -1 }; /* In place of a depth. */

static void start_line(bb_buffer *out, int depth) {
    static const char SPACES[] = "                        ";
    if (depth == COMPACT) return;
    bb_buffer_add(out, "\n", 1);
    for (int left = 2 * depth, most = sizeof SPACES - 1; left > 0; left -= most)
        bb_buffer_add(out, SPACES, (size_t)(left < most ? left : most));
}

static int compare_keys(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void write_value(bb_buffer *out, json_t *value, int depth, const bb_json_items *items);

static void write_container(bb_buffer *out, json_t *container, int depth, const bb_json_items *items) {
    bool is_given = items && container == items->array;
    size_t count = is_given ? items->count : json_object_size(container) + json_array_size(container);
    const char **keys = NULL;
    if (json_object_size(container)) {
        keys = (const char **)calloc(count, sizeof *keys);
        out->failed |= !keys;
        if (!keys) return;
        void *member = json_object_iter(container);
        for (size_t i = 0; member; member = json_object_iter_next(container, member)) {
            keys[i++] = json_object_iter_key(member);
        }
        qsort((void *)keys, count, sizeof *keys, compare_keys);
    }
    int inner = depth == COMPACT ? COMPACT : depth + 1;
    bb_buffer_add(out, json_is_object(container) ? "{" : "[", 1);
    for (size_t i = 0; i < count; i++) {
        if (i) bb_buffer_add(out, ",", 1);
        start_line(out, inner);
        if (keys) {
            write_string(out, keys[i], strlen(keys[i]));
            bb_buffer_add_text(out, depth == COMPACT ? ":" : ": ");
        }
        json_t *member = keys ? json_object_get(container, keys[i]) : json_array_get(container, i);
        write_value(out, is_given ? items->at(container, i, items->context) : member, inner, items);
    }
    if (count) start_line(out, depth);
    bb_buffer_add(out, json_is_object(container) ? "}" : "]", 1);
    free((void *)keys);
}

static void write_value(bb_buffer *out, json_t *value, int depth, const bb_json_items *items) {
    char text[24];
    switch (json_typeof(value)) {
    case JSON_OBJECT:
    case JSON_ARRAY: write_container(out, value, depth, items); break;
    case JSON_STRING: write_string(out, json_string_value(value), json_string_length(value)); break;
    case JSON_INTEGER: bb_buffer_add_text(out, bb_decimal(text + sizeof text, json_integer_value(value))); break;
    case JSON_REAL: write_real(out, json_real_value(value)); break;
    case JSON_TRUE: bb_buffer_add_text(out, "true"); break;
    case JSON_FALSE: bb_buffer_add_text(out, "false"); break;
    case JSON_NULL: bb_buffer_add_text(out, "null"); break;
    }
}

void bb_json_write(bb_buffer *out, json_t *value, bool compact) {
    write_value(out, value, compact ? COMPACT : 0, NULL);
    if (!compact) bb_buffer_add(out, "\n", 1);
}

void bb_json_write_with(bb_buffer *out, json_t *value, const bb_json_items *items) {
    write_value(out, value, 0, items);
    bb_buffer_add(out, "\n", 1);
}
