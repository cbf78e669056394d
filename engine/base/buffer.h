/* A growing byte string, for plain C. Start from {0}. `data` always ends in a NUL once anything was added. */
#ifndef BB_BUFFER_H
#define BB_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char *data;
    size_t length;
    size_t capacity;
    bool failed; /* Memory ran out, and later additions were dropped. */
} bb_buffer;

/* Room for `extra` more bytes at the result, or NULL. The caller adds to `length`. */
char *bb_buffer_reserve(bb_buffer *buffer, size_t extra);
void bb_buffer_add(bb_buffer *buffer, const char *bytes, size_t length);
void bb_buffer_add_text(bb_buffer *buffer, const char *text);
void bb_buffer_printf(bb_buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
void bb_buffer_free(bb_buffer *buffer);

#endif
