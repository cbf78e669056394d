#include "codec/utf8.h"

#include <stdint.h>
#include <string.h>

size_t bb_utf8_character_bytes(const unsigned char *bytes, size_t available) {
    unsigned lead = bytes[0];
    if (lead < 0x80) return 1;
    size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC2 || lead > 0xF4 || length > available) return 0;
    unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    for (size_t i = 1; i < length; i++, low = 0x80, high = 0xBF) {
        if (bytes[i] < low || bytes[i] > high) return 0;
    }
    return length;
}

bool bb_is_utf8_text(const char *bytes, size_t length) {
    if (memchr(bytes, '\0', length)) return false;
    const unsigned char *at = (const unsigned char *)bytes, *end = at + length;
    while (at < end) {
        uint64_t words[4];
        for (; (size_t)(end - at) >= sizeof words; at += sizeof words) {
            memcpy(words, at, sizeof words);
            if ((words[0] | words[1] | words[2] | words[3]) & UINT64_C(0x8080808080808080)) break;
        }
        while (at < end && *at < 0x80) at++;
        for (size_t size; at < end && *at >= 0x80; at += size)
            if (!(size = bb_utf8_character_bytes(at, (size_t)(end - at)))) return false;
    }
    return true;
}
