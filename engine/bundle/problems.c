#include "bundle/problems.h"

#include "base/words.h"

#include <stdarg.h>

enum { MOST_PROBLEMS = 1000 };

static void write_place(bb_buffer *out, const bb_place *place) {
    if (place->parent) write_place(out, place->parent);
    if (place->key) {
        bb_buffer_printf(out, "%s%s", place->parent ? "." : "", place->key);
    } else {
        bb_buffer_printf(out, "[%zu]", place->index);
    }
}

void bb_add_problem(json_t *problems, const bb_place *place, const char *format, ...) {
    size_t count = json_array_size(problems);
    if (!problems || count > MOST_PROBLEMS) return;
    bb_buffer path = {0};
    if (place && count < MOST_PROBLEMS) write_place(&path, place);
    va_list arguments;
    va_start(arguments, format);
    json_t *message = count < MOST_PROBLEMS ? json_vsprintf(format, arguments) : json_string("has more problems still");
    va_end(arguments);
    json_array_append_new(problems, json_pack("{ssso}", "path", path.length ? path.data : "$", "message", message));
    bb_buffer_free(&path);
}

const char *bb_printable_key(const char *key) {
    size_t length = 0;
    while (bb_is_word(key[length])) length++;
    return length && length <= 48 && !key[length] ? key : "*";
}
