/* What a results host asks of a bundle, beyond the schema. Findings are appended to `problems`. */
#ifndef BB_SUBMISSION_H
#define BB_SUBMISSION_H

#include "bundle/problems.h"

enum { BB_LONGEST_NOTE = 500 };

/* `warnings` are worth a look, and refuse nothing. */
void bb_submission_check(json_t *bundle, json_t *problems, json_t *warnings);

/* The BenchBox project's rules that release 0.1.0 did not apply, whose findings refuse a bundle only on request. */
void bb_strict_check(json_t *bundle, json_t *findings);
void bb_find_local_paths(json_t *value, const bb_place *place, json_t *findings);
void bb_vendor_check(json_t *bundle, json_t *manifest, json_t *findings);

/* The least scale at which a benchmark may be submitted, or 0 if it has none. */
double bb_least_scale(const char *benchmark);

void bb_cost_check(json_t *bundle, json_t *problems);

/* The limits on a tuning ledger, inside the bundle or beside it. */
void bb_ledger_check(json_t *ledger, const bb_place *place, json_t *problems);

/* A status in any case, given bare or as {"status": ...}. */
bool bb_has_status(json_t *value, const char *status);

bool bb_is_successful_measurement(json_t *row);

size_t bb_character_count(const json_t *text);

#endif
