/* What a key's name says about its value. Names are compared in lower case, with only their letters and digits. */
#ifndef BB_KEYS_H
#define BB_KEYS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    bool is_dropped;
    bool is_secret;
    bool is_message;
    const char *kind; /* The prefix of an identifier's pseudonym, or NULL. */
} bb_key_rule;

bb_key_rule bb_key_rule_for(const char *key);

bool bb_is_secret_key(const char *key, size_t length);

/* The same for an option that holds text, where more names are taken for a secret's. */
bool bb_is_secret_option(const char *key);

/* Whether a number under this name is itself a secret ("db_password", "pin"), not a count of them ("max_tokens"). A
 * boolean is one only if the secret's name is all of the key. */
bool bb_is_secret_number_key(const char *key, bool is_boolean);

bool bb_is_account_key(const char *key);

/* Whether a setting of this name holds what somebody called a thing, as "cluster_name" does. */
bool bb_is_naming_key(const char *key);

#endif
