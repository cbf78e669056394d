/* Removes what is private from a bundle. A second pass changes nothing. */
#ifndef BB_ANONYMIZE_H
#define BB_ANONYMIZE_H

#include "codec/json.h"

/* Each of these two gives a new reference, which shares with `bundle` whatever is unchanged; or NULL when memory runs
 * out. */

/* The private form. What this process has registered is applied, or else listed in export.identifiers. */
json_t *bb_remove_secrets(json_t *bundle, const char *salt);

/* The public form, which follows from the bundle alone, and so is the same now and later. */
json_t *bb_anonymize(json_t *bundle, const char *salt);

/* Sets export.anonymized, in place. */
void bb_mark_export(json_t *bundle, bool is_anonymized);

/* Appends to `problems` each place that still holds something private. Only the bundle's own content counts. */
void bb_find_leaks(json_t *bundle, json_t *problems);

#endif
