#ifndef BB_POSTGRES_CONNINFO_H
#define BB_POSTGRES_CONNINFO_H

#include "base/binding.h"

/* connection.parse_conninfo */
int bb_parse_conninfo(lua_State *L);

#endif
