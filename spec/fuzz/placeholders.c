/* Finding ? and ?? in SQL. The first two bytes choose the syntax flags. */
#include "base/buffer.h"
#include "codec/sql.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static size_t count_marks_in_code(bb_sql_scanner scanner) {
    size_t count = 0;
    for (bb_sql_token token; (token = bb_sql_scan(&scanner)).kind != BB_SQL_END;) count += bb_sql_is_symbol(token, '?');
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    const char *text = (const char *)data + 2;
    bb_sql_scanner scanner = bb_sql_scanner_for(text, size - 2, data[0] | (unsigned)data[1] << 8);
    size_t marks = count_marks_in_code(scanner);

    /* Each mark takes exactly one ? out of the text, so putting one back must give the original. */
    bb_buffer rebuilt = {0};
    for (;;) {
        const char *start = scanner.at, *end;
        bb_sql_mark mark = bb_sql_next_mark(&scanner, &end);
        bb_buffer_add(&rebuilt, start, (size_t)(end - start));
        if (mark == BB_SQL_TEXT_ENDS) break;
        bb_buffer_add_text(&rebuilt, "?");
        marks -= mark == BB_SQL_LITERAL_MARK ? 2 : 1;
    }
    if (marks != 0 || rebuilt.length != size - 2 || memcmp(rebuilt.data, text, size - 2) != 0) abort();
    bb_buffer_free(&rebuilt);
    return 0;
}
