/* benchbox.sql_stream: the statements of a script that is too large to hold. */
#include "codec/sql_binding.h"

#include <string.h>

static int sql_stream_next(lua_State *L) {
    static const char *const KINDS[] = {[BB_SQL_FOUND_NOTHING] = "nothing",
                                        [BB_SQL_FOUND_STATEMENT] = "statement",
                                        [BB_SQL_FOUND_COMMAND] = "command",
                                        [BB_SQL_FOUND_LAST] = "last"};
    lua_Integer position = luaL_checkinteger(L, 3), line = luaL_checkinteger(L, 4);
    char delimiter[sizeof(bb_sql_scanner){0}.delimiter] = {0};
    strncpy(delimiter, luaL_checkstring(L, 5), sizeof delimiter - 1);
    bb_sql_scanner scanner = bb_check_sql_scanner(L);
    const char *text = scanner.at;
    luaL_argcheck(L, position >= 1 && position <= scanner.end - text + 1, 3, "is outside the text");
    scanner.at += position - 1;
    scanner.line = (size_t)line;
    memcpy(scanner.delimiter, delimiter, sizeof delimiter);

    bb_sql_piece piece;
    bb_sql_fault fault;
    bb_sql_finding finding = bb_sql_next_statement(&scanner, &piece, &fault);
    lua_createtable(L, 0, 8);
    lua_pushstring(L, fault.message ? "fault" : KINDS[finding]), lua_setfield(L, -2, "kind");
    if (fault.message) {
        lua_pushstring(L, fault.message), lua_setfield(L, -2, "message");
        bb_set_integer(L, "line", (lua_Integer)fault.line);
    } else if (finding != BB_SQL_FOUND_NOTHING) {
        bb_set_integer(L, "from", piece.start - text + 1);
        bb_set_integer(L, "to", piece.end - text);
        bb_set_integer(L, "line", (lua_Integer)piece.line);
    }
    bb_set_integer(L, "next_position", scanner.at - text + 1);
    bb_set_integer(L, "next_line", (lua_Integer)scanner.line);
    lua_pushstring(L, scanner.delimiter), lua_setfield(L, -2, "delimiter");
    return 1;
}

int luaopen_benchbox_sql_stream(lua_State *L) {
    static const luaL_Reg functions[] = {{"next", sql_stream_next}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
