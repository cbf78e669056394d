#include "base/binding.h"
#include "datagen/source.h"
#include "timing/random.h"

#include <sched.h>

#define SOURCE "benchbox.datagen.source"

static const char *const TABLE_NAMES[] = {
    [BB_REGION] = "region",     [BB_NATION] = "nation",     [BB_SUPPLIER] = "supplier",
    [BB_CUSTOMER] = "customer", [BB_PART] = "part",         [BB_PARTSUPP] = "partsupp",
    [BB_ORDERS] = "orders",     [BB_LINEITEM] = "lineitem", NULL,
};

static bb_datagen_source *check_open(lua_State *L) {
    bb_datagen_source **source = luaL_checkudata(L, 1, SOURCE);
    luaL_argcheck(L, *source != NULL, 1, "the source is closed");
    return *source;
}

static int source_close(lua_State *L) {
    bb_datagen_source **source = luaL_checkudata(L, 1, SOURCE);
    bb_datagen_close(*source);
    *source = NULL;
    return 0;
}

static int source_next(lua_State *L) {
    const bb_datagen_chunk *chunk = bb_datagen_next(check_open(L));
    if (!chunk) return luaL_pushfail(L), 1;
    int64_t rows = chunk->rows;
    lua_pushlstring(L, chunk->bytes, chunk->length);
    lua_pushinteger(L, rows);
    return 2;
}

static int source_save(lua_State *L) {
    int64_t rows;
    int64_t bytes;
    int error = bb_datagen_save(check_open(L), luaL_checkstring(L, 2), &rows, &bytes);
    if (error) return bb_return_failure(L, strerror(error));
    lua_pushinteger(L, rows);
    lua_pushinteger(L, bytes);
    return 2;
}

/* Pushes what is wrong with the scale, if anything. */
static const char *push_scale_problem(lua_State *L, double scale) {
    if (scale > 0 && scale <= BB_TPCH_MAX_SCALE) return NULL;
    return lua_pushfstring(L, "TPC-H's scale must be above 0 and at most %d", BB_TPCH_MAX_SCALE);
}

static int datagen_tpch_scale(lua_State *L) {
    double scale = luaL_checknumber(L, 1);
    const char *problem = push_scale_problem(L, scale);
    if (problem) return bb_return_failure(L, problem);
    lua_pushnumber(L, bb_tpch_effective_scale(scale));
    return 1;
}

static int datagen_tpch(lua_State *L) {
    bb_tpch_table table = (bb_tpch_table)luaL_checkoption(L, 1, NULL, TABLE_NAMES);
    double scale = luaL_checknumber(L, 2);
    lua_settop(L, 3);
    const char *problem = push_scale_problem(L, scale);
    luaL_argcheck(L, !problem, 2, problem);
    cpu_set_t allowed;
    lua_Integer threads = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    bool csv = true;
    if (!lua_isnil(L, 3)) {
        luaL_checktype(L, 3, LUA_TTABLE);
        if (lua_getfield(L, 3, "threads") != LUA_TNIL) threads = lua_tointeger(L, -1);
        luaL_argcheck(L, threads >= 1, 3, "threads must be a whole number, at least 1");
        const char *format = lua_getfield(L, 3, "format") == LUA_TNIL ? "csv" : luaL_tolstring(L, -1, NULL);
        csv = strcmp(format, "csv") == 0;
        luaL_argcheck(L, csv || strcmp(format, "tbl") == 0, 3, "format must be \"csv\" or \"tbl\"");
    }
    if (threads > BB_DATAGEN_MAX_THREADS) threads = BB_DATAGEN_MAX_THREADS;
    bb_datagen_source **source = bb_new_object(L, SOURCE, sizeof(void *), 0);
    *source = bb_datagen_open(bb_tpch_whole_table(table, scale, csv), (int)threads, &problem);
    return *source ? 1 : bb_return_failure(L, problem);
}

/* Each multiplication by 26 carries the next letter out of a random word, which has bits to spare for eight. */
static int datagen_fill_letters(lua_State *L) {
    size_t length;
    const char *text = luaL_checklstring(L, 1, &length);
    uint64_t state = (uint64_t)luaL_checkinteger(L, 2);
    luaL_Buffer filled;
    char *out = luaL_buffinitsize(L, &filled, length + 8);
    memset(mempcpy(out, text, length), 0, 8);
    for (size_t at = 0; at < length; at += 8) {
        uint64_t word, letters = 0, random = bb_mix(state += UINT64_C(0x9e3779b97f4a7c15));
        for (int i = 0; i < 8; i++, random *= 26)
            letters = letters << 8 | (uint64_t)((unsigned __int128)random * 26 >> 64);
        const uint64_t ones = UINT64_C(0x0101010101010101), low_bits = 0x7F * ones;
        memcpy(&word, out + at, sizeof word);
        uint64_t differences = word ^ '?' * ones;
        uint64_t blanks = (~(((differences & low_bits) + low_bits) | differences) >> 7 & ones) * 0xFF;
        word = (word & ~blanks) | ((letters + 'a' * ones) & blanks);
        memcpy(out + at, &word, sizeof word);
    }
    luaL_pushresultsize(&filled, length);
    return 1;
}

static int datagen_release(lua_State *L) {
    (void)L;
    bb_text_pool_release();
    return 0;
}

int luaopen_benchbox_datagen(lua_State *L) {
    static const luaL_Reg methods[] = {{"next", source_next}, {"save", source_save}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"tpch", datagen_tpch},
                                         {"tpch_scale", datagen_tpch_scale},
                                         {"fill_letters", datagen_fill_letters},
                                         {"release", datagen_release},
                                         {NULL, NULL}};
    bb_define_class(L, SOURCE, methods, source_close);
    luaL_newlib(L, functions);
    return 1;
}
