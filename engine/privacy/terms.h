/* A dictionary of values to remove from text, searched for all at once in linear time. */
#ifndef BB_TERMS_H
#define BB_TERMS_H

#include "base/buffer.h"

#define BB_REDACTED "<redacted>"

/* How surely a match is the private value, rather than a word that happens to be spelt like it. */
typedef enum {
    BB_TERM_UNMISTAKABLE, /* Found inside words too. The others match whole words only. */
    BB_TERM_DISTINCTIVE,
    BB_TERM_ORDINARY,
} bb_term_rank;

typedef struct bb_terms bb_terms;

bb_terms *bb_terms_new(void);
void bb_terms_free(bb_terms *terms);

/* Of two terms that differ only in case, the first stays. False when memory runs out. */
bool bb_terms_add(bb_terms *terms, const char *value, size_t length, const char *replacement, bb_term_rank rank);

/* Appends `text` with each term up to `rank` replaced: in any case, and plain, URL-encoded or JSON-escaped. */
void bb_terms_replace(bb_terms *terms, bb_term_rank rank, const char *text, size_t length, bb_buffer *out);

/* Whether bb_terms_replace has met this term in any text. */
bool bb_terms_was_found(const bb_terms *terms, const char *value, size_t length);

void bb_add_url_decoded(bb_buffer *out, const char *text, size_t length);

/* The length of the pseudonym or redaction mark that `text` starts with, or 0. */
size_t bb_placeholder_length(const char *text, size_t length);

#endif
