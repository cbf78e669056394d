/* Checks one JSON document as its chunks arrive, and separates the elements of one array from the rest.
 * It runs inside a statement's time, which rules out yajl: that scans an unfinished string again for every chunk. */
#ifndef BB_JSON_STREAM_H
#define BB_JSON_STREAM_H

#include "base/buffer.h"

#include <stdint.h>

enum { BB_JSON_STREAM_MAX_DEPTH = 128, BB_JSON_STREAM_MAX_KEPT = 64 << 20, BB_JSON_STREAM_MAX_UNREAD = 64 << 10 };

/* Start from {0} and the first two fields. */
typedef struct {
    const char *path; /* The keys that lead to the array, with dots between them. Empty for the top level. */
    bool keeps_elements;

    uint64_t count;
    bool has_element; /* `element` is complete, until the next call. */
    bb_buffer element;
    bb_buffer rest;      /* The document, with the array left empty. */
    const char *problem; /* Why it is not a document. */
    bb_buffer unread;    /* The start of the text from the problem on. */

    int state, depth, array_depth, matched_keys, hex_left;
    bool in_key, found_array;
    const char *literal;
    size_t key_at;
    char closers[BB_JSON_STREAM_MAX_DEPTH + 1];
    bb_buffer key;
} bb_json_stream;

/* Gives the number of bytes taken: all of them, unless it stopped after an element that it keeps. */
size_t bb_json_stream_feed(bb_json_stream *stream, const char *bytes, size_t length);

/* Whether what was fed is one whole document. */
bool bb_json_stream_finish(bb_json_stream *stream);

void bb_json_stream_free(bb_json_stream *stream);

/* Adds the value of a string that a stream has checked, given from its opening quote. Gives what follows it. */
const char *bb_json_stream_unquote(const char *text, bb_buffer *value);

#endif
