/* Memory for one Lua state. A hook's garbage is small objects, which the collector frees in runs too long for malloc's
 * own cache; here one costs a few instructions. Their memory is kept until the state closes. */
#ifndef BB_POOL_H
#define BB_POOL_H

#include <lua.h>

/* Like luaL_newstate. */
lua_State *bb_pooled_state(void);
void bb_close_pooled_state(lua_State *L);

#endif
