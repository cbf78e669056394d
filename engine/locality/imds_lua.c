/* benchbox.imds */
#include "codec/json_binding.h"
#include "locality/imds.h"

static int imds_discover(lua_State *L) {
    char region[BB_REGION_SIZE];
    const char *cloud = bb_imds_discover(region);
    if (!cloud) return luaL_pushfail(L), 1;
    lua_pushstring(L, cloud);
    lua_pushstring(L, region);
    return 2;
}

static int imds_url(lua_State *L) {
    static const char *const services[] = {"ecs", "aws", "gcp", NULL};
    bb_imds_address address = luaL_checkoption(L, 1, NULL, services) == 0 ? BB_IMDS_TASK : BB_IMDS_INSTANCE;
    const char *path = luaL_checkstring(L, 2);
    /* It may come from a variable, and anything else could change the host. */
    if (path[0] != '/') return bb_return_failure(L, "a metadata path must start with a slash");
    bb_buffer *url = &bb_json_open_scope(L)->text;
    if (!bb_imds_base_url(address, url)) return bb_return_failure(L, "BENCHBOX_IMDS_ENDPOINT is not a base URL");
    bb_buffer_add_text(url, path);
    bb_push_buffer(L, url);
    return 1;
}

int luaopen_benchbox_imds(lua_State *L) {
    static const luaL_Reg functions[] = {{"discover", imds_discover}, {"url", imds_url}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
