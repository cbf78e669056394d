/* Cleans one string at a time, knowing the private values of one bundle. */
#ifndef BB_SCRUBBER_H
#define BB_SCRUBBER_H

#include "privacy/terms.h"

/* What a string is for, which decides how readily it is changed. */
typedef enum {
    BB_TEXT_NAME,    /* A query's id or a platform's name: may be spelt like the user or the database. */
    BB_TEXT_LABEL,   /* A version, a time, a word from an enumeration. */
    BB_TEXT_KEY,     /* A key of ours, or an engine's. */
    BB_TEXT_FREE,    /* An option, and anything unknown. */
    BB_TEXT_MESSAGE, /* Free text whose start is worth keeping even if a credential follows. */
    BB_TEXT_ROLES,
} bb_text_role;

typedef struct {
    bb_terms *terms;
    const char *salt;
    const char *version; /* The platform's. */
    bool is_private;     /* Addresses, URLs and paths stay. */
    bool failed;         /* Memory ran out, so the results cannot be trusted. */
} bb_scrubber;

/* Adds a value to remove. `kind` is NULL for a secret; learn those first. An identifier that is `only_free`
 * is left alone in labels, names and keys. */
void bb_scrubber_learn(bb_scrubber *scrubber, const char *kind, const char *value, size_t length, bool only_free);

/* Whether an identifier names nothing private: a pseudonym, the local machine, an in-memory database. */
bool bb_is_harmless_identifier(const char *value, size_t length);

/* Cleans `text` in place. Cleaning the result again changes nothing. */
void bb_scrub(bb_scrubber *scrubber, bb_text_role role, bb_buffer *text);

#endif
