/* benchbox.sql: statements, placeholders and reads, by a dialect's syntax. */
#include "codec/sql_binding.h"

static const struct {
    const char *name;
    bb_sql_flag flag;
} FLAGS[] = {
    {"dollar_quotes", BB_SQL_DOLLAR_QUOTES},
    {"nested_comments", BB_SQL_NESTED_COMMENTS},
    {"escape_strings", BB_SQL_ESCAPE_STRINGS},
    {"backslash_escapes", BB_SQL_BACKSLASH_ESCAPES},
    {"backticks", BB_SQL_BACKTICKS},
    {"brackets", BB_SQL_BRACKETS},
    {"hash_comments", BB_SQL_HASH_COMMENTS},
    {"slash_comments", BB_SQL_SLASH_COMMENTS},
    {"triple_quotes", BB_SQL_TRIPLE_QUOTES},
    {"trigger_bodies", BB_SQL_TRIGGER_BODIES},
    {"atomic_bodies", BB_SQL_ATOMIC_BODIES},
    {"script_blocks", BB_SQL_SCRIPT_BLOCKS},
    {"mysql_comments", BB_SQL_MYSQL_COMMENTS},
    {"plain_backticks", BB_SQL_PLAIN_BACKTICKS},
    {"delimiter_lines", BB_SQL_DELIMITER_LINES},
};

bb_sql_scanner bb_check_sql_scanner(lua_State *L) {
    size_t length;
    const char *text = luaL_checklstring(L, 1, &length);
    lua_settop(L, 2);
    if (lua_isnil(L, 2)) return bb_sql_scanner_for(text, length, 0);
    luaL_checktype(L, 2, LUA_TTABLE);
    unsigned syntax = 0;
    for (size_t i = 0; i < sizeof FLAGS / sizeof *FLAGS; i++) {
        lua_getfield(L, 2, FLAGS[i].name);
        if (lua_toboolean(L, -1)) syntax |= FLAGS[i].flag;
        lua_pop(L, 1);
    }
    return bb_sql_scanner_for(text, length, syntax);
}

enum { STATEMENTS = 3, LOOSE_COMMENTS, LEADING_COMMENTS }; /* Stack slots during a split. */
static const int LISTS[] = {[BB_SQL_STATEMENT] = STATEMENTS,
                            [BB_SQL_LEADING_COMMENT] = LEADING_COMMENTS,
                            [BB_SQL_LOOSE_COMMENT] = LOOSE_COMMENTS};

/* A piece costs a hundred times more as a Lua value than as the shortest text, so size alone does not bound memory. */
enum { PIECE_LIMIT = 500000 };

typedef struct {
    lua_State *L;
    size_t pieces;
} collector;

static void append(lua_State *L, int list) { lua_rawseti(L, list, (lua_Integer)lua_rawlen(L, list) + 1); }

static const char *collect_piece(bb_sql_piece piece, void *context) {
    collector *found = context;
    lua_State *L = found->L;
    if (++found->pieces > PIECE_LIMIT)
        return lua_pushfstring(L, "this passes the limit of %d statements and comments", PIECE_LIMIT);
    if (piece.kind != BB_SQL_LEADING_COMMENT) lua_createtable(L, 0, 3);
    lua_pushlstring(L, piece.start, (size_t)(piece.end - piece.start));
    if (piece.kind != BB_SQL_LEADING_COMMENT) {
        lua_setfield(L, -2, piece.kind == BB_SQL_STATEMENT ? "sql" : "text");
        bb_set_integer(L, "line", (lua_Integer)piece.line);
    }
    if (piece.kind == BB_SQL_STATEMENT) {
        lua_pushvalue(L, LEADING_COMMENTS);
        lua_setfield(L, -2, "comments");
        lua_newtable(L);
        lua_replace(L, LEADING_COMMENTS);
    }
    append(L, LISTS[piece.kind]);
    return NULL;
}

static int sql_split(lua_State *L) {
    bb_sql_scanner scanner = bb_check_sql_scanner(L);
    while (lua_gettop(L) < LEADING_COMMENTS) lua_newtable(L);
    collector found = {.L = L};
    bb_sql_fault fault = bb_sql_split(scanner, collect_piece, &found);
    if (fault.message) {
        bb_return_failure(L, fault.message);
        lua_pushinteger(L, (lua_Integer)fault.line);
        return 3;
    }
    lua_settop(L, LOOSE_COMMENTS);
    if (lua_rawlen(L, LOOSE_COMMENTS) > 0) lua_setfield(L, STATEMENTS, "loose_comments");
    lua_settop(L, STATEMENTS);
    return 1;
}

static int sql_fragments(lua_State *L) {
    bb_sql_scanner scanner = bb_check_sql_scanner(L);
    lua_newtable(L);
    int fragments = lua_gettop(L);
    bb_sql_mark mark;
    do {
        luaL_Buffer fragment;
        luaL_buffinit(L, &fragment);
        do {
            const char *start = scanner.at, *end;
            mark = bb_sql_next_mark(&scanner, &end);
            luaL_addlstring(&fragment, start, (size_t)(end - start));
        } while (mark == BB_SQL_LITERAL_MARK);
        luaL_pushresult(&fragment);
        append(L, fragments);
    } while (mark == BB_SQL_PLACEHOLDER);
    return 1;
}

/* Where backticks quote names, double quotes may hold text. */
static bool is_literal(bb_sql_token token, unsigned syntax) {
    if (token.kind != BB_SQL_QUOTED) return token.kind == BB_SQL_UNCLOSED;
    if (*token.start == '"') return syntax & (BB_SQL_BACKTICKS | BB_SQL_PLAIN_BACKTICKS);
    return *token.start != '`' && *token.start != '[';
}

static int sql_literals(lua_State *L) {
    bb_sql_scanner scanner = bb_check_sql_scanner(L);
    lua_newtable(L);
    int literals = lua_gettop(L);
    luaL_Buffer code;
    luaL_buffinit(L, &code);
    for (bb_sql_token token; (token = bb_sql_scan(&scanner)).kind != BB_SQL_END;) {
        if (is_literal(token, scanner.syntax)) {
            lua_pushlstring(L, token.start, (size_t)(token.end - token.start));
            append(L, literals);
        } else if (token.kind != BB_SQL_COMMENT) {
            luaL_addlstring(&code, token.start, (size_t)(token.end - token.start));
            luaL_addchar(&code, ' ');
        }
    }
    luaL_pushresult(&code);
    return 2;
}

static int sql_is_read(lua_State *L) {
    lua_pushboolean(L, bb_sql_is_read(bb_check_sql_scanner(L)));
    return 1;
}

int luaopen_benchbox_sql(lua_State *L) {
    static const luaL_Reg functions[] = {{"split", sql_split},
                                         {"fragments", sql_fragments},
                                         {"literals", sql_literals},
                                         {"is_read", sql_is_read},
                                         {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
