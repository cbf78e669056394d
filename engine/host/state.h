/* Lua states that know benchbox's modules. */
#ifndef BB_STATE_H
#define BB_STATE_H

#include <lua.h>

/* Opens the standard libraries and the way to every embedded module. May raise. */
void bb_state_prepare(lua_State *L);

/* The whole life of a program: sets `arg`, runs `body` protected in a new state, and gives the integer it returns. */
int bb_state_main(char **argv, lua_CFunction body);

#endif
