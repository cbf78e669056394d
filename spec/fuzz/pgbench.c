#define LUA_TARGET "spec/fuzz/pgbench.lua"
#include "lua_target.h"
