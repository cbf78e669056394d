#ifndef BB_SQL_BINDING_H
#define BB_SQL_BINDING_H

#include "base/binding.h"
#include "codec/sql.h"

/* Reads the arguments (text, syntax), and leaves only them on the stack. */
bb_sql_scanner bb_check_sql_scanner(lua_State *L);

#endif
