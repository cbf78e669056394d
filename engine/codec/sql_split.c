#include "codec/sql.h"

#include <ctype.h>
#include <string.h>

/* What a statement's first words show it to be, where that lets it hold semicolons. */
typedef enum { UNREAD, CREATING, PLAIN, TRIGGER, RULE, ROUTINE } statement_form;

typedef struct {
    bb_sql_piece piece;
    statement_form form;
    bb_sql_token previous;
    size_t parentheses;
    size_t bodies; /* How many BEGINs are open. */
    size_t body_line;
    bool body_is_empty;
} statement;

static statement_form next_form(statement_form form, bb_sql_token token) {
    if (form > CREATING) return form;
    if (form == UNREAD && bb_sql_is_word(token, " explain query plan ")) return UNREAD;
    if (form == UNREAD) return bb_sql_is_word(token, " create ") ? CREATING : PLAIN;
    if (bb_sql_is_word(token, " or replace temp temporary secure ")) return CREATING;
    if (bb_sql_is_word(token, " trigger ")) return TRIGGER;
    if (bb_sql_is_word(token, " rule ")) return RULE;
    return bb_sql_is_word(token, " function procedure task ") ? ROUTINE : PLAIN;
}

static bool opens_script_block(const statement *current, bb_sql_token next) {
    if (next.kind == BB_SQL_END || bb_sql_is_symbol(next, ';') || bb_sql_is_word(next, " transaction work name "))
        return false;
    bb_sql_token previous = current->previous;
    if (current->bodies == 0) return previous.kind == BB_SQL_END || current->form == ROUTINE;
    return bb_sql_is_symbol(previous, ';') || bb_sql_is_symbol(previous, ':') ||
           bb_sql_is_word(previous, " begin atomic then else do loop repeat ");
}

/* `ahead` stands after a BEGIN. */
static bool opens_body(const statement *current, bb_sql_scanner ahead) {
    if (current->parentheses) return false;
    bb_sql_token next = bb_sql_scan_code(&ahead);
    if ((ahead.syntax & BB_SQL_SCRIPT_BLOCKS) && opens_script_block(current, next)) return true;
    if (current->bodies) return false;
    if (current->form == TRIGGER) return ahead.syntax & BB_SQL_TRIGGER_BODIES;
    return current->form == ROUTINE && (ahead.syntax & BB_SQL_ATOMIC_BODIES) && bb_sql_is_word(next, " atomic ");
}

/* `ahead` stands after an END. A body's END comes where a statement could start, which that of a CASE never does. */
static bool closes_body(const statement *current, bb_sql_scanner ahead) {
    if (!current->body_is_empty && !bb_sql_is_symbol(current->previous, ';')) return false;
    return !bb_sql_is_word(bb_sql_scan_code(&ahead), " if loop while for repeat case ");
}

static void follow_nesting(statement *current, bb_sql_token token, const bb_sql_scanner *scanner) {
    bool opens = false;
    if (bb_sql_is_symbol(token, '(')) {
        current->parentheses++;
    } else if (bb_sql_is_symbol(token, ')') && current->parentheses) {
        current->parentheses--;
    } else if (bb_sql_is_word(token, " begin ") && opens_body(current, *scanner)) {
        opens = true;
        if (current->bodies++ == 0) current->body_line = token.line;
    } else if (current->bodies && bb_sql_is_word(token, " end ") && closes_body(current, *scanner)) {
        current->bodies--;
    }
    current->body_is_empty = opens || (current->body_is_empty && bb_sql_is_word(token, " atomic "));
    current->form = next_form(current->form, token);
    current->previous = token;
}

/* Only a rule may have semicolons in parentheses: elsewhere, a missing ) must not swallow the statements after it. */
static bool is_open(const statement *current) {
    return current->bodies || (current->form == RULE && current->parentheses);
}

static bb_sql_piece comment_piece(bb_sql_token token, bool leads) {
    const char *start = token.start, *end = token.end;
    if (*start == '/' && start[1] == '*') {
        start += 2;
        end -= 2;
    } else {
        while (start < end && *start == *token.start) start++;
    }
    while (start < end && isspace((unsigned char)*start)) start++;
    while (start < end && isspace((unsigned char)end[-1])) end--;
    return (bb_sql_piece){leads ? BB_SQL_LEADING_COMMENT : BB_SQL_LOOSE_COMMENT, start, end, token.line};
}

static bool is_separator(const bb_sql_scanner *scanner, bb_sql_token token) {
    return *scanner->delimiter ? token.kind == BB_SQL_DELIMITER : bb_sql_is_symbol(token, ';');
}

static bool is_delimiter_command(const bb_sql_scanner *scanner, bb_sql_token token) {
    return (scanner->syntax & BB_SQL_DELIMITER_LINES) && bb_sql_is_word(token, " delimiter ");
}

/* `scanner` stands after the word DELIMITER. Gives a fault, or NULL. */
static const char *take_delimiter(bb_sql_scanner *scanner) {
    const char *start = scanner->at;
    while (start < scanner->end && isblank((unsigned char)*start)) start++;
    const char *end = start;
    while (end < scanner->end && (unsigned char)*end > ' ') end++;
    size_t length = (size_t)(end - start);
    if (start == scanner->at || length == 0 || length >= sizeof scanner->delimiter)
        return "DELIMITER takes a space, and then up to 15 characters";
    memset(scanner->delimiter, 0, sizeof scanner->delimiter);
    if (length > 1 || *start != ';') memcpy(scanner->delimiter, start, length);
    scanner->at = end;
    return NULL;
}

static bool has_statement_ahead(bb_sql_scanner ahead) {
    bb_sql_token token = bb_sql_scan_code(&ahead);
    while (is_separator(&ahead, token) || (is_delimiter_command(&ahead, token) && !take_delimiter(&ahead)))
        token = bb_sql_scan_code(&ahead);
    return token.kind != BB_SQL_END;
}

static const char *find_token_fault(bb_sql_token token) {
    if (bb_sql_is_symbol(token, '\\')) return "backslash commands belong to psql and other shells, and are not SQL";
    if (token.kind != BB_SQL_UNCLOSED) return NULL;
    if (*token.start == '/') return "this comment is never closed";
    return *token.start == '$' ? "this dollar quote is never closed" : "this quote is never closed";
}

static void extend(statement *current, bb_sql_token token, const bb_sql_scanner *scanner) {
    if (!current->piece.start) current->piece = (bb_sql_piece){BB_SQL_STATEMENT, token.start, NULL, token.line};
    current->piece.end = token.end;
    if (token.kind != BB_SQL_HINT) follow_nesting(current, token, scanner);
}

static bb_sql_fault open_fault(const statement *current) {
    if (current->bodies) return (bb_sql_fault){"this BEGIN has no END after a semicolon", current->body_line};
    return (bb_sql_fault){"a parenthesis in this rule is never closed", current->piece.line};
}

bb_sql_fault bb_sql_split(bb_sql_scanner scanner, bb_sql_visitor *visit, void *context) {
    statement current = {0};
    size_t ended_line = 0;
    bool more = has_statement_ahead(scanner);
    for (bb_sql_token token; (token = bb_sql_scan(&scanner)).kind != BB_SQL_END;) {
        const char *fault = find_token_fault(token);
        bool has_code = current.previous.kind != BB_SQL_END;
        if (token.kind == BB_SQL_COMMENT) {
            fault = visit(comment_piece(token, more && !has_code && token.line != ended_line), context);
        } else if (!has_code && is_delimiter_command(&scanner, token)) {
            fault = take_delimiter(&scanner);
            current = (statement){0};
        } else if (is_separator(&scanner, token) && !is_open(&current)) {
            if (has_code) {
                fault = visit(current.piece, context);
                more = has_statement_ahead(scanner);
                ended_line = token.line;
            }
            current = (statement){0};
        } else {
            extend(&current, token, &scanner);
        }
        if (fault) return (bb_sql_fault){fault, token.line};
    }
    if (is_open(&current)) return open_fault(&current);
    if (current.previous.kind == BB_SQL_END) return (bb_sql_fault){0};
    return (bb_sql_fault){visit(current.piece, context), current.piece.line};
}

bb_sql_finding bb_sql_next_statement(bb_sql_scanner *scanner, bb_sql_piece *piece, bb_sql_fault *fault) {
    statement current = {0};
    *fault = (bb_sql_fault){0};
    for (bb_sql_token token; (token = bb_sql_scan(scanner)).kind != BB_SQL_END;) {
        bool has_code = current.previous.kind != BB_SQL_END;
        const char *message = find_token_fault(token);
        if (!has_code && bb_sql_is_symbol(token, '\\')) {
            const char *line_end = memchr(token.start, '\n', (size_t)(scanner->end - token.start));
            scanner->at = line_end ? line_end : scanner->end;
            *piece = (bb_sql_piece){BB_SQL_STATEMENT, token.start, scanner->at, token.line};
            return line_end ? BB_SQL_FOUND_COMMAND : BB_SQL_FOUND_LAST;
        }
        if (!has_code && is_delimiter_command(scanner, token)) {
            message = take_delimiter(scanner);
            current = (statement){0};
        } else if (is_separator(scanner, token) && !is_open(&current)) {
            if (has_code) return *piece = current.piece, BB_SQL_FOUND_STATEMENT;
            current = (statement){0};
        } else if (token.kind != BB_SQL_COMMENT) {
            extend(&current, token, scanner);
        }
        if (message) return *fault = (bb_sql_fault){message, token.line}, BB_SQL_FOUND_NOTHING;
    }
    if (is_open(&current)) *fault = open_fault(&current);
    *piece = current.piece;
    return current.previous.kind == BB_SQL_END ? BB_SQL_FOUND_NOTHING : BB_SQL_FOUND_LAST;
}

bb_sql_mark bb_sql_next_mark(bb_sql_scanner *scanner, const char **text_end) {
    bb_sql_token token = bb_sql_scan(scanner);
    while (token.kind != BB_SQL_END && !bb_sql_is_symbol(token, '?')) token = bb_sql_scan(scanner);
    *text_end = token.start;
    if (token.kind == BB_SQL_END) return BB_SQL_TEXT_ENDS;
    if (scanner->at == scanner->end || *scanner->at != '?') return BB_SQL_PLACEHOLDER;
    *text_end = scanner->at++;
    return BB_SQL_LITERAL_MARK;
}
