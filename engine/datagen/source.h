/* A table as chunks of whole lines, in order. Background threads work ahead by a fixed number of chunks. */
#ifndef BB_DATAGEN_SOURCE_H
#define BB_DATAGEN_SOURCE_H

#include "datagen/tpch.h"

enum { BB_DATAGEN_MAX_THREADS = 256 };

typedef struct bb_datagen_source bb_datagen_source;

/* NULL, with `problem` set, on failure. */
bb_datagen_source *bb_datagen_open(bb_tpch_slice table, int threads, const char **problem);

/* Valid until the next call; NULL at the end. For one thread at a time. */
const bb_datagen_chunk *bb_datagen_next(bb_datagen_source *source);

/* Writes what is left to a file, which appears whole or not at all. Gives 0 or an errno value. */
int bb_datagen_save(bb_datagen_source *source, const char *path, int64_t *rows, int64_t *bytes);

void bb_datagen_close(bb_datagen_source *source);

#endif
