/* Findings about a bundle: a JSON array of {path, message}. Neither ever quotes a value. */
#ifndef BB_PROBLEMS_H
#define BB_PROBLEMS_H

#include "codec/json.h"

/* A place in a tree, as a chain through the callers' frames. NULL is the root. */
typedef struct bb_place {
    const struct bb_place *parent;
    const char *key; /* NULL for an item of an array. */
    size_t index;
} bb_place;

/* A place that is known in advance, such as "run.id". */
#define BB_AT(path) (&(bb_place){.key = (path)})

void bb_add_problem(json_t *problems, const bb_place *place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A key from a file, if it is plainly a field's name; otherwise a stand-in, since it might be private. */
const char *bb_printable_key(const char *key);

#endif
