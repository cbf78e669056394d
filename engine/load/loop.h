#ifndef BB_LOOP_H
#define BB_LOOP_H

#include "load/window.h"

#include <lua.h>

/* Sends one connection's requests until the window closes, and gives their number. `participant` is the index of a
 * benchbox.Participant. */
int64_t bb_request_loop(lua_State *L, int participant, bb_window *window, bb_lane *lane);

#endif
