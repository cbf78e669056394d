/* Salted stand-ins for identifiers, such as host_51e3fb6b450f. */
#ifndef BB_PSEUDONYM_H
#define BB_PSEUDONYM_H

#include "base/buffer.h"

enum { BB_SHA256_HEX_SIZE = 65 };

void bb_sha256_hex(const char *bytes, size_t length, char hex[static BB_SHA256_HEX_SIZE]);

/* Whether this may be the prefix of a pseudonym. */
bool bb_is_kind(const char *text, size_t length);

void bb_add_pseudonym(bb_buffer *out, const char *salt, const char *kind, const char *value, size_t length);

/* From the environment, or a private file made on first use. Without a usable home it lasts for this process only. */
const char *bb_salt(void);

#endif
