#include "codec/sql_scanner.h"

#include <ctype.h>
#include <string.h>

/* The functions that skip a token return the place after it, or NULL if it is never closed. */

static bool has(const bb_sql_scanner *scanner, unsigned flags) { return (scanner->syntax & flags) == flags; }

static bool looking_at(const bb_sql_scanner *scanner, const char *at, const char *text) {
    if (at == scanner->end || *at != *text) return false;
    size_t length = strlen(text);
    return (size_t)(scanner->end - at) >= length && memcmp(at, text, length) == 0;
}

static bool at_delimiter(const bb_sql_scanner *scanner, const char *at) {
    return *scanner->delimiter && looking_at(scanner, at, scanner->delimiter);
}

static void advance(bb_sql_scanner *scanner, const char *to) {
    for (; scanner->at < to; scanner->at++) scanner->line += *scanner->at == '\n';
}

/* Files that were joined with cat have byte-order marks between their statements. */
static const char *skip_space(const bb_sql_scanner *scanner, const char *at) {
    while (at < scanner->end) {
        if (isspace((unsigned char)*at))
            at++;
        else if (looking_at(scanner, at, "\xEF\xBB\xBF"))
            at += 3;
        else
            break;
    }
    return at;
}

static const char *skip_block_comment(const bb_sql_scanner *scanner) {
    size_t depth = 1;
    for (const char *at = scanner->at + 2; at < scanner->end; at++) {
        if (looking_at(scanner, at, "*/")) {
            if (--depth == 0) return at + 2;
            at++;
        } else if (has(scanner, BB_SQL_NESTED_COMMENTS) && looking_at(scanner, at, "/*")) {
            depth++;
            at++;
        }
    }
    return NULL;
}

static const char *skip_quoted(const bb_sql_scanner *scanner, const char *open, bool backslashes) {
    const char triple[] = {*open, *open, *open, '\0'};
    bool is_triple = has(scanner, BB_SQL_TRIPLE_QUOTES) && *open != '`' && looking_at(scanner, open, triple);
    for (const char *at = open + (is_triple ? 3 : 1); at < scanner->end; at++) {
        bool has_next = at + 1 < scanner->end;
        if (is_triple && looking_at(scanner, at, triple)) return at + 3;
        if (*at == *open && !is_triple) {
            if (!has_next || at[1] != *open) return at + 1;
            at++;
        } else if (backslashes && *at == '\\' && has_next) {
            at++;
        }
    }
    return NULL;
}

/* A string that follows on a later line continues E'...', escapes included. */
static const char *skip_escape_string(const bb_sql_scanner *scanner, const char *open) {
    for (;;) {
        const char *after = skip_quoted(scanner, open, true);
        if (!after) return NULL;
        open = skip_space(scanner, after);
        if (!looking_at(scanner, open, "'") || !memchr(after, '\n', (size_t)(open - after))) return after;
    }
}

/* The length of the $tag$ here, or 0. */
static size_t dollar_tag_length(const bb_sql_scanner *scanner) {
    const char *at = scanner->at + 1;
    if (at < scanner->end && isdigit((unsigned char)*at)) return 0;
    while (at < scanner->end && bb_sql_is_name_byte(*at)) at++;
    return looking_at(scanner, at, "$") ? (size_t)(at + 1 - scanner->at) : 0;
}

/* A tag has no $ inside, so a failed comparison never passes the next $, and the search is linear. */
static const char *skip_dollar_quoted(const bb_sql_scanner *scanner, size_t tag_length) {
    for (const char *at = scanner->at + tag_length; (size_t)(scanner->end - at) >= tag_length; at++) {
        size_t same = 0;
        while (same < tag_length && at[same] == scanner->at[same]) same++;
        if (same == tag_length) return at + tag_length;
    }
    return NULL;
}

static const char *skip_word(const bb_sql_scanner *scanner) {
    const char *at = scanner->at;
    bool is_name = !isdigit((unsigned char)*at);
    while (at < scanner->end && (bb_sql_is_name_byte(*at) || (is_name && *at == '$')) && !at_delimiter(scanner, at))
        at++;
    return at;
}

/* Returns false if no string or quoted name starts here. */
static bool find_quote_end(const bb_sql_scanner *scanner, const char **end) {
    const char *at = scanner->at;
    int first = tolower((unsigned char)*at);
    bool backslashes = has(scanner, BB_SQL_BACKSLASH_ESCAPES);
    size_t tag_length = first == '$' && has(scanner, BB_SQL_DOLLAR_QUOTES) ? dollar_tag_length(scanner) : 0;
    bool plain_backticks = has(scanner, BB_SQL_PLAIN_BACKTICKS);
    if (first == '\'' || (plain_backticks && (first == '"' || first == '`'))) {
        *end = skip_quoted(scanner, at, backslashes && first != '`');
    } else if (first == '"' || (first == '`' && has(scanner, BB_SQL_BACKTICKS))) {
        /* Snowflake and Redshift, which have no backticks, escape in strings but not in names. */
        *end = skip_quoted(scanner, at, backslashes && has(scanner, BB_SQL_BACKTICKS));
    } else if (first == '[' && has(scanner, BB_SQL_BRACKETS)) {
        const char *close = memchr(at, ']', (size_t)(scanner->end - at));
        *end = close ? close + 1 : NULL;
    } else if (tag_length) {
        *end = skip_dollar_quoted(scanner, tag_length);
    } else if (first == 'e' && has(scanner, BB_SQL_ESCAPE_STRINGS) && looking_at(scanner, at + 1, "'")) {
        *end = skip_escape_string(scanner, at + 1);
    } else if (first == 'r' && has(scanner, BB_SQL_BACKSLASH_ESCAPES | BB_SQL_BACKTICKS) &&
               (looking_at(scanner, at + 1, "'") || looking_at(scanner, at + 1, "\""))) {
        /* In a raw string, \' still hides the quote from BigQuery, which has triple quotes, but not from Databricks. */
        *end = skip_quoted(scanner, at + 1, has(scanner, BB_SQL_TRIPLE_QUOTES));
    } else {
        return false;
    }
    return true;
}

/* In MySQL, 1--1 is 2. */
static bool at_dashes(const bb_sql_scanner *scanner) {
    if (!looking_at(scanner, scanner->at, "--")) return false;
    const char *after = scanner->at + 2;
    return !has(scanner, BB_SQL_MYSQL_COMMENTS) || after == scanner->end || (unsigned char)*after <= ' ';
}

/* No server has the version 999999: MariaDB's dumps use it for a command to its shell. */
static size_t condition_length(const bb_sql_scanner *scanner) {
    if (!has(scanner, BB_SQL_MYSQL_COMMENTS)) return 0;
    size_t length = looking_at(scanner, scanner->at, "/*!") ? 3 : looking_at(scanner, scanner->at, "/*M!") ? 4 : 0;
    return looking_at(scanner, scanner->at + length, "999999") ? 0 : length;
}

static bool at_line_comment(const bb_sql_scanner *scanner) {
    return at_dashes(scanner) || (has(scanner, BB_SQL_HASH_COMMENTS) && *scanner->at == '#') ||
           (has(scanner, BB_SQL_SLASH_COMMENTS) && looking_at(scanner, scanner->at, "//"));
}

bb_sql_token bb_sql_scan(bb_sql_scanner *scanner) {
    advance(scanner, skip_space(scanner, scanner->at));
    const char *at = scanner->at;
    bb_sql_token token = {.kind = BB_SQL_END, .start = at, .end = at, .line = scanner->line};
    if (at == scanner->end) return token;
    if (at_delimiter(scanner, at)) {
        token.kind = BB_SQL_DELIMITER;
        token.end += strlen(scanner->delimiter);
    } else if (condition_length(scanner)) {
        token.kind = BB_SQL_CONDITION;
        token.end += condition_length(scanner);
    } else if (at_line_comment(scanner)) {
        token.kind = BB_SQL_COMMENT;
        while (token.end < scanner->end && *token.end != '\n') token.end++;
    } else if (looking_at(scanner, at, "/*")) {
        token.kind = looking_at(scanner, at, "/*+") ? BB_SQL_HINT : BB_SQL_COMMENT;
        token.end = skip_block_comment(scanner);
    } else if (find_quote_end(scanner, &token.end)) {
        token.kind = BB_SQL_QUOTED;
    } else if (bb_sql_is_name_byte(*at)) {
        token.kind = BB_SQL_WORD;
        token.end = skip_word(scanner);
    } else {
        token.kind = BB_SQL_SYMBOL;
        token.end = at + 1;
    }
    if (!token.end) {
        token.kind = BB_SQL_UNCLOSED;
        token.end = scanner->end;
    }
    advance(scanner, token.end);
    return token;
}

bb_sql_token bb_sql_scan_code(bb_sql_scanner *scanner) {
    for (;;) {
        bb_sql_token token = bb_sql_scan(scanner);
        if (token.kind != BB_SQL_COMMENT && token.kind != BB_SQL_HINT) return token;
    }
}

bool bb_sql_is_word(bb_sql_token token, const char *words) {
    char spaced[40];
    if (token.kind != BB_SQL_WORD) return false;
    size_t length = (size_t)(token.end - token.start);
    if (length + 3 > sizeof spaced) return false;
    for (size_t i = 0; i < length; i++) spaced[i + 1] = (char)tolower((unsigned char)token.start[i]);
    spaced[0] = spaced[length + 1] = ' ';
    spaced[length + 2] = '\0';
    return strstr(words, spaced) != NULL;
}
