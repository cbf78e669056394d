/* benchbox.sql_shape: a statement without its values and comments, and those values as they were written. */
#include "codec/sql_binding.h"

#include <ctype.h>

/* What may come before a minus that is a number's sign. */
static const char BEFORE_SIGN[] = " select where and or not between when then else in interval limit offset ";

typedef struct {
    bb_sql_scanner scanner;
    bb_sql_token previous; /* Of code. After a value, its kind is BB_SQL_QUOTED. */
    bool in_ordinals;      /* In a list such as ORDER BY 1, 2 DESC, 3. */
} shaper;

static bool is_digit_at(const bb_sql_scanner *scanner, const char *at) {
    return at < scanner->end && isdigit((unsigned char)*at);
}

static const char *skip_digits(const bb_sql_scanner *scanner, const char *at) {
    while (is_digit_at(scanner, at) || (at < scanner->end && *at == '_' && is_digit_at(scanner, at + 1))) at++;
    return at;
}

/* NULL if no number starts here. In MySQL, a name may start with digits. */
static const char *skip_number(const bb_sql_scanner *scanner, const char *start) {
    const char *at = start, *end = scanner->end;
    if (end - at > 2 && *at == '0' && at[1] && strchr("xXbBoO", at[1]) && isxdigit((unsigned char)at[2])) {
        for (at += 2; at < end && (isxdigit((unsigned char)*at) || *at == '_');) at++;
    } else {
        if (!is_digit_at(scanner, at + (at < end && *at == '.'))) return NULL;
        at = skip_digits(scanner, at);
        if (at < end && *at == '.') at = skip_digits(scanner, at + 1);
        if (at + 1 < end && tolower((unsigned char)*at) == 'e') {
            const char *exponent = at + 1 + (at[1] == '-' || at[1] == '+');
            if (is_digit_at(scanner, exponent)) at = skip_digits(scanner, exponent);
        }
    }
    return at < end && bb_sql_is_name_byte(*at) ? NULL : at;
}

static bool is_string(const bb_sql_scanner *scanner, bb_sql_token token) {
    if (token.kind != BB_SQL_QUOTED || *token.start == '`') return false;
    return *token.start != '"' || (scanner->syntax & BB_SQL_PLAIN_BACKTICKS);
}

/* The functions named take_ start at `token`, which the scanner has just given. If they succeed, the scanner is after
 * what they took; if not, it is anywhere. */

/* With a prefix such as x or _utf8, and with the strings that continue it. */
static bool take_string(bb_sql_scanner *scanner, bb_sql_token token) {
    bool is_prefix = token.kind == BB_SQL_WORD && token.end < scanner->end && *token.end == '\'' &&
                     (*token.start == '_' || bb_sql_is_word(token, " x b n "));
    if (!is_string(scanner, is_prefix ? bb_sql_scan(scanner) : token)) return false;
    for (bb_sql_scanner ahead = *scanner; is_string(&ahead, bb_sql_scan(&ahead));) *scanner = ahead;
    return true;
}

static bool take_literal(bb_sql_scanner *scanner, bb_sql_token token, bb_sql_token previous) {
    if (token.kind == BB_SQL_END) return false;
    bool after_name = previous.end == token.start && (previous.kind == BB_SQL_WORD || previous.kind == BB_SQL_QUOTED);
    bool is_signed =
        bb_sql_is_symbol(token, '-') &&
        (previous.kind == BB_SQL_SYMBOL ? !strchr(")]", *previous.start) : bb_sql_is_word(previous, BEFORE_SIGN));
    const char *end = *token.start == '.' && after_name ? NULL : skip_number(scanner, token.start + is_signed);
    if (bb_sql_is_symbol(token, '$') && is_digit_at(scanner, token.end)) end = skip_digits(scanner, token.end);
    if (end) return scanner->at = end, true;
    if (previous.kind == BB_SQL_SYMBOL && strchr("([,=", *previous.start) && bb_sql_is_word(token, " null true false "))
        return true;
    return take_string(scanner, token);
}

/* Starts after the opening bracket, and stops before the closing one. */
static bool take_list(bb_sql_scanner *scanner, bb_sql_token token, bb_sql_token previous) {
    for (;; token = bb_sql_scan(scanner)) {
        if (!bb_sql_is_word(token, " default ") && !take_literal(scanner, token, previous)) return false;
        bb_sql_scanner ahead = *scanner;
        previous = bb_sql_scan(&ahead);
        if (!bb_sql_is_symbol(previous, ',')) return bb_sql_is_symbol(previous, ')') || bb_sql_is_symbol(previous, ']');
        *scanner = ahead;
    }
}

/* Two or more rows after VALUES. */
static bool take_rows(bb_sql_scanner *scanner, bb_sql_token token) {
    for (int rows = 1;; rows++, token = bb_sql_scan(scanner)) {
        if (!bb_sql_is_symbol(token, '(') || !take_list(scanner, bb_sql_scan(scanner), token)) return false;
        bb_sql_scan(scanner);
        bb_sql_scanner ahead = *scanner;
        if (!bb_sql_is_symbol(bb_sql_scan(&ahead), ',')) return rows > 1;
        *scanner = ahead;
    }
}

/* The 1 of ORDER BY 1 names a column. */
static bool is_ordinal(shaper *self, bb_sql_token token) {
    if (!bb_sql_is_word(self->previous, " by ") && !(self->in_ordinals && bb_sql_is_symbol(self->previous, ',')))
        return false;
    return token.end - token.start <= 2 && skip_number(&self->scanner, token.start) == token.end;
}

/* Gives the mark that lua/types/sql_shape.lua describes, or 0 if `token` starts no value. */
static char take_value(shaper *self, bb_sql_token token, bool opens_list) {
    bb_sql_scanner ahead = self->scanner;
    if ((opens_list && take_list(&ahead, token, self->previous)) ||
        (bb_sql_is_symbol(token, '(') && bb_sql_is_word(self->previous, " values ") &&
         take_rows((ahead = self->scanner, &ahead), token)))
        return self->scanner = ahead, 'l';
    ahead = self->scanner;
    if (!take_literal(&ahead, token, self->previous)) return 0;
    self->scanner = ahead;
    return bb_sql_is_symbol(token, '$') ? 'p' : 'v';
}

static bool joins(char byte) { return bb_sql_is_name_byte(byte) || byte == '?'; }

/* A ? must not join the word or the ? beside it. In MySQL, two minus signs start a comment once a space follows. */
static bool would_join(char last, char next) {
    return (last == '-' && next == '-') || ((last == '?' || next == '?') && joins(last) && joins(next));
}

static void add_piece(luaL_Buffer *shape, const char *text, size_t length, bool is_apart) {
    const char *last = luaL_bufflen(shape) ? luaL_buffaddr(shape) + luaL_bufflen(shape) - 1 : NULL;
    if (last && (is_apart || would_join(*last, *text))) luaL_addchar(shape, ' ');
    luaL_addlstring(shape, text, length);
}

enum { VALUES = 3, MOST_VALUES = 1000 };

static int shape_next(lua_State *L) {
    lua_Integer from = luaL_optinteger(L, 3, 1);
    shaper self = {.scanner = bb_check_sql_scanner(L)};
    const char *text = self.scanner.at;
    luaL_argcheck(L, from >= 1 && from <= self.scanner.end - text + 1, 3, "is outside the text");
    self.scanner.at += from - 1;
    lua_newtable(L);
    luaL_Buffer shape;
    luaL_buffinit(L, &shape);
    char marks[MOST_VALUES];
    int count = 0;
    bool opens_list = false;
    for (bb_sql_token token;
         (token = bb_sql_scan(&self.scanner)).kind != BB_SQL_END && !bb_sql_is_symbol(token, ';');) {
        if (token.kind == BB_SQL_UNCLOSED) return bb_return_failure(L, "unreadable");
        if (token.kind == BB_SQL_COMMENT) continue;
        if (token.kind == BB_SQL_CONDITION) token.end = self.scanner.at = skip_digits(&self.scanner, token.end);
        bool is_apart = token.start != self.previous.end, ordinal = is_ordinal(&self, token);
        char mark = (char)(ordinal || token.kind == BB_SQL_CONDITION ? 0 : take_value(&self, token, opens_list));
        if (mark) {
            if (count == MOST_VALUES) return bb_return_failure(L, "large");
            token.kind = BB_SQL_QUOTED;
            token.end = self.scanner.at;
            lua_pushlstring(L, token.start, (size_t)(token.end - token.start));
            marks[count++] = mark;
            lua_rawseti(L, VALUES, count);
            add_piece(&shape, "?", 1, is_apart);
        } else if (bb_sql_is_symbol(token, '?')) {
            add_piece(&shape, "??", 2, is_apart);
        } else {
            add_piece(&shape, token.start, (size_t)(token.end - token.start), is_apart);
        }
        opens_list = (bb_sql_is_symbol(token, '(') && bb_sql_is_word(self.previous, " in ")) ||
                     (bb_sql_is_symbol(token, '[') && bb_sql_is_word(self.previous, " array "));
        self.in_ordinals =
            ordinal || (self.in_ordinals && (bb_sql_is_symbol(token, ',') || bb_sql_is_word(token, " asc desc ")));
        self.previous = token;
    }
    luaL_pushresult(&shape);
    lua_pushvalue(L, VALUES);
    lua_pushlstring(L, marks, (size_t)count);
    lua_pushinteger(L, self.scanner.at - text + 1);
    return 4;
}

int luaopen_benchbox_sql_shape(lua_State *L) {
    static const luaL_Reg functions[] = {{"next", shape_next}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
