#ifndef BB_UTF8_H
#define BB_UTF8_H

#include <stdbool.h>
#include <stddef.h>

/* The length of the character that starts here, or 0 if it is not valid. */
size_t bb_utf8_character_bytes(const unsigned char *bytes, size_t available);

/* Whether the bytes are valid UTF-8 with no NUL. */
bool bb_is_utf8_text(const char *bytes, size_t length);

#endif
