/* A binary value in Lua: a string, marked as not being text. */
#ifndef BB_BYTES_H
#define BB_BYTES_H

#include <lua.h>

/* Replaces the string on top of the stack with a binary value. */
void bb_wrap_bytes(lua_State *L);

/* The content of a binary value, which lives as long as it and is followed by a NUL; or NULL for any other value. */
const char *bb_to_bytes(lua_State *L, int index, size_t *length);

/* Writes two lower-case digits for each byte, and gives the end. */
static inline char *bb_write_hex(char *out, const char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) {
        *out++ = "0123456789abcdef"[(unsigned char)bytes[i] >> 4];
        *out++ = "0123456789abcdef"[bytes[i] & 15];
    }
    return out;
}

#endif
