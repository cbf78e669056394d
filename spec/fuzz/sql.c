/* Splitting SQL. The first two bytes choose the syntax flags. */
#include "codec/sql.h"

#include <stdint.h>
#include <stdlib.h>

typedef struct {
    bb_sql_scanner code; /* Walks the whole text, in step with the statements. */
    size_t statements;
    bb_sql_piece last;
} progress;

static void require(bool holds) {
    if (!holds) abort();
}

static const char *remember(bb_sql_piece piece, void *context) {
    progress *seen = context;
    if (piece.kind != BB_SQL_STATEMENT) return NULL;
    seen->statements++;
    seen->last = piece;
    return NULL;
}

/* No code is lost: between statements there are only semicolons. Returns the first other token. */
static bb_sql_token skip_separators(bb_sql_scanner *code) {
    bb_sql_token token = bb_sql_scan_code(code);
    while (bb_sql_is_symbol(token, ';')) token = bb_sql_scan_code(code);
    return token;
}

static const char *check_piece(bb_sql_piece piece, void *context) {
    progress *seen = context;
    require(piece.start <= piece.end && piece.end <= seen->code.end && piece.line >= 1);
    if (piece.kind != BB_SQL_STATEMENT) return NULL;
    seen->statements++;
    bb_sql_token token = skip_separators(&seen->code);
    require(token.start >= piece.start && token.end <= piece.end && token.line >= piece.line);
    while (token.end < piece.end) token = bb_sql_scan(&seen->code);
    require(token.end == piece.end && token.kind != BB_SQL_COMMENT && !bb_sql_is_symbol(token, ';'));

    /* A statement, split again, is itself. MySQL's -- is a comment at the end of a text, and not before a semicolon. */
    if ((seen->code.syntax & BB_SQL_MYSQL_COMMENTS) && piece.end[-1] == '-') return NULL;
    progress again = {0};
    bb_sql_scanner alone = bb_sql_scanner_for(piece.start, (size_t)(piece.end - piece.start), seen->code.syntax);
    require(!bb_sql_split(alone, remember, &again).message);
    require(again.statements == 1 && again.last.start == piece.start && again.last.end == piece.end);
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    bb_sql_scanner scanner = bb_sql_scanner_for((const char *)data + 2, size - 2, data[0] | (unsigned)data[1] << 8);
    progress seen = {.code = scanner};
    /* A DELIMITER line is no statement's code, and a statement that it lets hold semicolons is not one by itself. */
    bool may_delimit = scanner.syntax & BB_SQL_DELIMITER_LINES;
    bb_sql_fault fault = bb_sql_split(scanner, may_delimit ? remember : check_piece, &seen);
    if (fault.message) {
        require(fault.line >= 1 && fault.line <= size);
        return 0;
    }
    require(may_delimit || skip_separators(&seen.code).kind == BB_SQL_END);
    require(!bb_sql_is_read(scanner) || seen.statements == 1);
    return 0;
}
