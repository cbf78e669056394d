/* Cuts SQL into tokens, knowing only as much of a dialect as it takes to tell code from quotes and comments. */
#ifndef BB_SQL_SCANNER_H
#define BB_SQL_SCANNER_H

#include <ctype.h>
#include <stdbool.h>
#include <stddef.h>

/* lua/types/sql.lua describes each flag. */
typedef enum {
    BB_SQL_DOLLAR_QUOTES = 1 << 0,
    BB_SQL_NESTED_COMMENTS = 1 << 1,
    BB_SQL_ESCAPE_STRINGS = 1 << 2,
    BB_SQL_BACKSLASH_ESCAPES = 1 << 3,
    BB_SQL_BACKTICKS = 1 << 4,
    BB_SQL_BRACKETS = 1 << 5,
    BB_SQL_HASH_COMMENTS = 1 << 6,
    BB_SQL_SLASH_COMMENTS = 1 << 7,
    BB_SQL_TRIPLE_QUOTES = 1 << 8,
    BB_SQL_TRIGGER_BODIES = 1 << 9,
    BB_SQL_ATOMIC_BODIES = 1 << 10,
    BB_SQL_SCRIPT_BLOCKS = 1 << 11,
    BB_SQL_MYSQL_COMMENTS = 1 << 12,
    BB_SQL_PLAIN_BACKTICKS = 1 << 13,
    BB_SQL_DELIMITER_LINES = 1 << 14,
} bb_sql_flag;

typedef enum {
    BB_SQL_END,
    BB_SQL_WORD,
    BB_SQL_SYMBOL, /* One byte. */
    BB_SQL_QUOTED, /* A string or a quoted name. */
    BB_SQL_COMMENT,
    BB_SQL_HINT,
    BB_SQL_CONDITION, /* The start of a comment that MySQL runs. What follows is code. */
    BB_SQL_DELIMITER, /* The one that a DELIMITER line chose. */
    BB_SQL_UNCLOSED,  /* A quote or comment that runs to the end of the text. */
} bb_sql_token_kind;

typedef struct {
    bb_sql_token_kind kind;
    const char *start, *end;
    size_t line;
} bb_sql_token;

/* Copy it to look ahead. */
typedef struct {
    const char *at, *end;
    size_t line;
    unsigned syntax;
    char delimiter[16]; /* Empty while a semicolon ends statements. */
} bb_sql_scanner;

static inline bb_sql_scanner bb_sql_scanner_for(const char *text, size_t length, unsigned syntax) {
    return (bb_sql_scanner){.at = text, .end = text + length, .line = 1, .syntax = syntax};
}

bb_sql_token bb_sql_scan(bb_sql_scanner *scanner);
/* The next token that is neither a comment nor a hint. */
bb_sql_token bb_sql_scan_code(bb_sql_scanner *scanner);

static inline bool bb_sql_is_name_byte(char byte) {
    return isalnum((unsigned char)byte) || byte == '_' || (byte & 0x80);
}

static inline bool bb_sql_is_symbol(bb_sql_token token, char symbol) {
    return token.kind == BB_SQL_SYMBOL && *token.start == symbol;
}
/* `words` is in lower case, with a space before and after each: " begin end ". */
bool bb_sql_is_word(bb_sql_token token, const char *words);

#endif
