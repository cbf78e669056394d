/* A variable as pgbench sends it. */
#ifndef BB_PGBENCH_TEXT_H
#define BB_PGBENCH_TEXT_H

#include "base/decimal.h"

#include <lua.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>

enum { BB_PGBENCH_TEXT = 32 };

static inline const char *bb_pgbench_non_integer(lua_State *L, char room[BB_PGBENCH_TEXT]) {
    if (lua_isboolean(L, -1)) return lua_toboolean(L, -1) ? "true" : "false";
    if (lua_islightuserdata(L, -1)) return "NULL";
    if (lua_type(L, -1) != LUA_TNUMBER) return lua_tostring(L, -1);
    double real = lua_tonumber(L, -1);
    if (!isfinite(real)) return isnan(real) ? "NaN" : real > 0 ? "Infinity" : "-Infinity";
    return snprintf(room, BB_PGBENCH_TEXT, "%.15g", real), room;
}

/* Of the value on top of the stack; NULL for nil. It lives as long as that value and `room`. */
static inline const char *bb_pgbench_text(lua_State *L, char room[BB_PGBENCH_TEXT], size_t *length) {
    if (lua_isinteger(L, -1)) {
        const char *digits = bb_decimal(room + BB_PGBENCH_TEXT, lua_tointeger(L, -1));
        return *length = (size_t)(room + BB_PGBENCH_TEXT - 1 - digits), digits;
    }
    const char *text = bb_pgbench_non_integer(L, room);
    return *length = text ? strlen(text) : 0, text;
}

#endif
