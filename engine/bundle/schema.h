/* The bundle's schema. We write 2.2 and read any 2.x. */
#ifndef BB_SCHEMA_H
#define BB_SCHEMA_H

#include "bundle/fields.h"
#include "bundle/problems.h"

/* Appends what is wrong with `bundle` to `problems`. */
void bb_schema_check(json_t *bundle, json_t *problems);

/* One item of `queries`, in a bundle that we write. */
void bb_schema_check_row(json_t *row, size_t index, json_t *problems);

/* The same, and each field that the table lacks is a problem too. */
void bb_schema_check_declared(json_t *bundle, json_t *problems);

/* Leaves a client_link with only the contract's fields, and a region only if it is a region's token. */
bool bb_schema_trim_client_link(json_t *link);

#endif
