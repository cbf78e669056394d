/* Decompresses gzip a piece at a time, so that a small input cannot claim much memory. */
#ifndef BB_GZIP_H
#define BB_GZIP_H

#define ZLIB_CONST
#include <stdbool.h>
#include <stddef.h>
#include <zlib.h>

enum { BB_GZIP_WINDOW = MAX_WBITS + 16, BB_GZIP_PIECE = 1 << 16 };

/* Start from {0}. */
typedef struct {
    z_stream stream;
    bool open;
    bool complete; /* The input so far ends where a member does. */
} bb_gunzip;

/* Fills at most BB_GZIP_PIECE bytes of `piece`, and advances the input. Gives 0 once the input is used up, and -1 if it
 * is damaged. */
ptrdiff_t bb_gunzip_next(bb_gunzip *gunzip, const char **input, size_t *length, char *piece);

void bb_gunzip_free(bb_gunzip *gunzip);

#endif
