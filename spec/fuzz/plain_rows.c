/* The first byte picks a dialect. Each line is rewritten, and offered as a plain row, in buffers of the promised size.
 */
#include "codec/plain_rows.h"

#include "codec/csv_dialect.h"

#include <stdlib.h>
#include <string.h>

static void offer(const char *text, size_t length) {
    static const char *const KINDS[] = {"i", "n", "b", "d", "s", "r", "u", "bbb", "rrr", "it-"};
    char *line = malloc(length + 1), *out = malloc(bb_plain_row_bytes(length));
    *(char *)mempcpy(line, text, length) = '\n';
    for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS; i++) {
        bb_plain_form form = {',', KINDS[i], {{"\\N", 2, true}}, 1, 1 << 2};
        const char *end = bb_plain_row_write(&form, line, line + length, out);
        if (end && end[-1] != '\n') abort();
    }
    free(line);
    free(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) return 0;
    bb_csv_dialect dialect = {.delimiter = ',',
                              .quote = "\"'\0\""[*data & 3],
                              .escape = *data & 4 ? '\\' : '\0',
                              .trims = *data & 8,
                              .is_text = *data & 16,
                              .null = *data & 32 ? "" : "\\N"};
    const char *fault = NULL, *end = (const char *)data + size;
    for (const char *at = (const char *)data + 1, *lf; !fault && (lf = memchr(at, '\n', (size_t)(end - at)));
         at = lf + 1) {
        char *out = malloc(bb_csv_rewritten_bytes((size_t)(lf - at))),
             *written = bb_csv_rewrite(&dialect, at, lf, out, &fault);
        if (written) *written = '\n', offer(out, (size_t)(written - out));
        offer(at, (size_t)(lf - at));
        free(out);
    }
    return 0;
}
