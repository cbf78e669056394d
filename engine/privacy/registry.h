/* The secrets and identifiers that this process has met. Safe to call from any thread. */
#ifndef BB_REGISTRY_H
#define BB_REGISTRY_H

#include "privacy/terms.h"

/* `kind` is an identifier's pseudonym prefix, or NULL for a secret. False when memory runs out. */
bool bb_privacy_register(const char *kind, const char *value, size_t length);

/* Appends `text` without the registered secrets up to `rank`. */
void bb_privacy_scrub(bb_term_rank rank, const char *text, size_t length, bb_buffer *out);

typedef void bb_privacy_visitor(void *context, const char *kind, const char *value, size_t length);
void bb_privacy_each(bb_privacy_visitor *visit, void *context);

/* Whether a value is unlikely to turn up in a bundle by chance. */
bool bb_is_distinctive(const char *value, size_t length);

bool bb_terms_add_secret(bb_terms *terms, const char *value, size_t length);

#endif
