#ifndef BB_LOOP_H
#define BB_LOOP_H

#include "load/window.h"

#include <lua.h>

/* Sends one connection's requests until the window closes. `participant` is the index of a benchbox.Participant. */
void bb_request_loop(lua_State *L, int participant, bb_window *window, bb_lane *lane);

#endif
