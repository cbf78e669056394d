/* Exact JSON: Jansson's trees, parsed within limits and written in the bundle's canonical form. */
#ifndef BB_JSON_H
#define BB_JSON_H

#include "base/buffer.h"

#include <jansson.h>

enum { BB_JSON_MAX_BYTES = 128 << 20, BB_JSON_MAX_VALUES = 8000000, BB_JSON_MAX_DEPTH = 64 };

/* A new tree, or NULL with the reason in `error->text`. The reason never quotes the input. */
json_t *bb_json_parse(const char *text, size_t length, json_error_t *error);

/* The same, limited in depth alone. */
json_t *bb_json_parse_any_size(const char *text, size_t length, json_error_t *error);

/* Sorted keys, shortest floats, and unless `compact` a two-space indent and a final newline. */
void bb_json_write(bb_buffer *out, json_t *value, bool compact);

/* Stands in for the items of one array, which are too many to hold as a tree. */
typedef struct {
    json_t *array;
    size_t count;
    json_t *(*at)(json_t *array, size_t index, const void *context);
    const void *context;
} bb_json_items;

/* Like bb_json_write, and not compact. */
void bb_json_write_with(bb_buffer *out, json_t *value, const bb_json_items *items);

/* Appends `bytes` with U+FFFD in place of whatever is not UTF-8. */
void bb_utf8_repair(bb_buffer *out, const char *bytes, size_t length);

/* The member at a path such as "run.id", or NULL. */
json_t *bb_json_at(json_t *value, const char *path);

/* The text of a string, and "" for anything else. */
static inline const char *bb_json_text(const json_t *value) {
    return json_is_string(value) ? json_string_value(value) : "";
}

static inline bool bb_json_is_absent(const json_t *value) { return !value || json_is_null(value); }

#endif
