#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *bb_buffer_reserve(bb_buffer *buffer, size_t extra) {
    if (buffer->failed) return NULL;
    size_t needed = buffer->length + extra + 1;
    if (needed > buffer->capacity) {
        size_t capacity = buffer->capacity * 2 > needed ? buffer->capacity * 2 : needed + 64;
        char *data = realloc(buffer->data, capacity);
        buffer->failed = !data;
        if (!data) return NULL;
        buffer->data = data;
        buffer->capacity = capacity;
    }
    return buffer->data + buffer->length;
}

void bb_buffer_add(bb_buffer *buffer, const char *bytes, size_t length) {
    char *room = bb_buffer_reserve(buffer, length);
    if (!room) return;
    if (length) memcpy(room, bytes, length);
    room[length] = '\0';
    buffer->length += length;
}

void bb_buffer_add_text(bb_buffer *buffer, const char *text) { bb_buffer_add(buffer, text, strlen(text)); }

void bb_buffer_printf(bb_buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        buffer->failed = true;
        return;
    }
    bb_buffer_add(buffer, text, (size_t)length);
    free(text);
}

void bb_buffer_free(bb_buffer *buffer) {
    free(buffer->data);
    *buffer = (bb_buffer){0};
}
