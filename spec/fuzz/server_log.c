#define LUA_TARGET "spec/fuzz/server_log.lua"
#include "lua_target.h"
