/* What the engine needs to know about SQL text: its statements, its placeholders, and whether it only reads.
 * Everything here takes linear time and allocates nothing. */
#ifndef BB_SQL_H
#define BB_SQL_H

#include "codec/sql_scanner.h"

typedef enum {
    BB_SQL_STATEMENT,       /* Without the comments round it, and without its semicolon. */
    BB_SQL_LEADING_COMMENT, /* Before the statement that is reported next. */
    BB_SQL_LOOSE_COMMENT,   /* Inside a statement, on the line where one ended, or after the last. */
} bb_sql_piece_kind;

typedef struct {
    bb_sql_piece_kind kind;
    const char *start, *end; /* A comment comes without its delimiters and outer spaces. */
    size_t line;
} bb_sql_piece;

/* Returns NULL to go on, or the message of a fault that ends the split. */
typedef const char *bb_sql_visitor(bb_sql_piece piece, void *context);

typedef struct {
    const char *message; /* NULL when all is well. */
    size_t line;
} bb_sql_fault;

/* Holds no resource, so `visit` may longjmp. */
bb_sql_fault bb_sql_split(bb_sql_scanner scanner, bb_sql_visitor *visit, void *context);

typedef enum {
    BB_SQL_FOUND_NOTHING,   /* Only comments are left. */
    BB_SQL_FOUND_STATEMENT, /* With its separator, so that no later text can change it. */
    BB_SQL_FOUND_COMMAND,   /* A shell's: from a backslash to the end of its line. */
    BB_SQL_FOUND_LAST,      /* A statement or command that runs to the end of the text. */
} bb_sql_finding;

/* Moves past the next statement of a script, of which the text may be only a part. Comments are passed over. */
bb_sql_finding bb_sql_next_statement(bb_sql_scanner *scanner, bb_sql_piece *piece, bb_sql_fault *fault);

typedef enum { BB_SQL_TEXT_ENDS, BB_SQL_PLACEHOLDER, BB_SQL_LITERAL_MARK } bb_sql_mark;

/* Moves past the next ? or ?? outside quotes and comments. The text to keep ends at *text_end: for ??, after one ?. */
bb_sql_mark bb_sql_next_mark(bb_sql_scanner *scanner, const char **text_end);

/* True only for a single statement that is surely safe to run once more. */
bool bb_sql_is_read(bb_sql_scanner scanner);

/* Whether a failure of the text leaves no part of it committed, where each statement outside a transaction commits by
 * itself. So do those of a procedure. */
bool bb_sql_fails_whole(bb_sql_scanner scanner, bool in_transaction);

#endif
