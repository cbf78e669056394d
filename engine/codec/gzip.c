#include "codec/gzip.h"

ptrdiff_t bb_gunzip_next(bb_gunzip *gunzip, const char **input, size_t *length, char *piece) {
    z_stream *stream = &gunzip->stream;
    if (!gunzip->open && !(gunzip->open = inflateInit2(stream, BB_GZIP_WINDOW) == Z_OK)) return -1;
    stream->next_out = (Bytef *)piece;
    stream->avail_out = BB_GZIP_PIECE;
    do {
        if (gunzip->complete) {
            if (*length == 0) break;
            inflateReset(stream); /* Members that follow one another are one text. */
        }
        uInt offered = *length < UINT_MAX ? (uInt)*length : UINT_MAX;
        stream->next_in = (const Bytef *)*input;
        stream->avail_in = offered;
        int status = inflate(stream, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) return -1;
        gunzip->complete = status == Z_STREAM_END;
        *input = (const char *)stream->next_in;
        *length -= offered - stream->avail_in;
    } while (*length && stream->avail_out);
    return BB_GZIP_PIECE - (ptrdiff_t)stream->avail_out;
}

void bb_gunzip_free(bb_gunzip *gunzip) {
    if (gunzip->open) inflateEnd(&gunzip->stream);
    *gunzip = (bb_gunzip){0};
}
