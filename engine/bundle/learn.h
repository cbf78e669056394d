/* Gathers the private values of a bundle, so that they are also removed where no key marks them. */
#ifndef BB_LEARN_H
#define BB_LEARN_H

#include "bundle/layout.h"

/* A new object of each value's kind, from a private bundle's export.identifiers. NULL when memory runs out. */
json_t *bb_carried_identifiers(json_t *bundle);

/* Teaches `scrubber` the secrets and identifiers of the bundle and of `known`. With `preview` the bundle is to stay
 * private: `known` gains what this process registered, and what only a text that may be redacted shows; `preview`
 * learns it all; and `scrubber` learns only the identifiers that hold a secret. */
void bb_learn(bb_scrubber *scrubber, bb_scrubber *preview, json_t *bundle, const bb_site *root, json_t *known);

/* Appends {kind, value} to `list` for each of `known` that `terms` has met. False when memory runs out. */
bool bb_list_found(json_t *known, const bb_terms *terms, json_t *list);

#endif
