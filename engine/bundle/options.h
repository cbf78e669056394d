/* The privacy of options and settings, whose names and values are the user's or the engine's. What the bundle does not
 * declare to be public, and is not plainly so, becomes a pseudonym. */
#ifndef BB_OPTIONS_H
#define BB_OPTIONS_H

#include "bundle/layout.h"

/* The kinds of text that is hidden for its form, not for its name. */
extern const char BB_OPTION_KIND[], BB_SETTING_KIND[];

/* What a bundle says about its own privacy. It borrows from the bundle. */
struct bb_declarations {
    json_t *scenario, *platform; /* By option. */
    json_t *sources, *lineage;
    bool is_undeclared; /* 0.1.0 wrote it. */
    bool is_unrecorded; /* And it is private, so it may hold identifiers of which it has no record. */
    bool has_own_adapter;
};

bb_declarations bb_declarations_of(json_t *bundle);

/* Corrects the rule that a site has from its key, now that its value is known. */
void bb_judge_option(bb_site *site, const json_t *value);

#endif
