#include "base/binding.h"
#include "base/bytes.h"
#include "timing/random.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { UNIFORM, ZIPFIAN, GAUSSIAN, EXPONENTIAL, WEIGHTED, DISTRIBUTIONS };

/* The key of `permute` stands apart from the state, so that neither seeding nor copying a state changes it. */
typedef struct {
    bb_random random;
    uint64_t permutation;
} generator;

static atomic_bool used[DISTRIBUTIONS];

/* luaL_checkudata costs several times as much as a draw. */
static bb_random *check_random(lua_State *L, int index) {
    bb_random *random = lua_touserdata(L, index);
    bool tagged = random && lua_rawlen(L, index) == sizeof(generator) && random->tag == used;
    return tagged ? random : luaL_checkudata(L, index, BB_RANDOM);
}

static bb_random *use(lua_State *L, int distribution) {
    if (!atomic_load_explicit(&used[distribution], memory_order_relaxed)) atomic_store(&used[distribution], true);
    return check_random(L, 1);
}

static int random_seed(lua_State *L) {
    bb_random *random = check_random(L, 1);
    uint64_t hash = 0;
    for (int i = 2; i <= lua_gettop(L); i++) {
        size_t length;
        const char *key = luaL_checklstring(L, i, &length);
        hash = bb_hash_bytes(hash, key, length);
    }
    bb_random_seed(random, hash);
    return lua_settop(L, 1), 1;
}

static int random_new(lua_State *L) {
    size_t length;
    const char *first_key = luaL_optlstring(L, 1, "", &length);
    generator *self = bb_new_object(L, BB_RANDOM, sizeof *self, 0);
    self->random.tag = used;
    self->permutation = bb_hash_bytes(0, first_key, length);
    lua_insert(L, 1);
    return random_seed(L);
}

/* Of the integers, only 0 can stand for a failure, so the others need no second look. */
static inline lua_Integer check_integer(lua_State *L, int index) {
    lua_Integer value = lua_tointeger(L, index);
    return value ? value : luaL_checkinteger(L, index);
}

static inline uint64_t check_span(lua_State *L, lua_Integer *low) {
    *low = check_integer(L, 2);
    lua_Integer high = check_integer(L, 3);
    luaL_argcheck(L, *low <= high, 3, "the range is empty");
    return (uint64_t)high - (uint64_t)*low;
}

static int return_offset(lua_State *L, lua_Integer low, uint64_t offset) {
    uint64_t value = (uint64_t)low + offset;
    return lua_pushinteger(L, (lua_Integer)value), 1;
}

static int random_int(lua_State *L) {
    lua_Integer low;
    uint64_t top = check_span(L, &low);
    return return_offset(L, low, bb_random_uniform(use(L, UNIFORM), top));
}

static int random_zipfian(lua_State *L) {
    lua_Integer low;
    uint64_t top = check_span(L, &low);
    double exponent = luaL_optnumber(L, 4, 0.99);
    luaL_argcheck(L, exponent > 0 && exponent <= 100, 4, "the exponent must be above 0, and at most 100");
    return return_offset(L, low, bb_random_zipfian(use(L, ZIPFIAN), top, exponent));
}

static int random_gaussian(lua_State *L) {
    lua_Integer low;
    uint64_t top = check_span(L, &low);
    double sigmas = luaL_optnumber(L, 4, 3);
    luaL_argcheck(L, sigmas >= 0.5, 4, "the range must reach at least 0.5 standard deviations");
    return return_offset(L, low, bb_random_gaussian(use(L, GAUSSIAN), top, sigmas));
}

static int random_float(lua_State *L) {
    double low = lua_isnone(L, 2) ? 0 : luaL_checknumber(L, 2), high = lua_isnone(L, 2) ? 1 : luaL_checknumber(L, 3);
    return lua_pushnumber(L, low + bb_random_float(use(L, UNIFORM)) * (high - low)), 1;
}

static int random_choice(lua_State *L) {
    luaL_checktype(L, 2, LUA_TTABLE);
    lua_Integer count = luaL_len(L, 2);
    luaL_argcheck(L, count > 0, 2, "the list is empty");
    lua_geti(L, 2, 1 + (lua_Integer)bb_random_uniform(use(L, UNIFORM), (uint64_t)count - 1));
    return 1;
}

static lua_Integer check_count(lua_State *L) {
    lua_Integer count = luaL_checkinteger(L, 2);
    luaL_argcheck(L, count >= 0, 2, "must not be negative");
    return count;
}

static int random_string(lua_State *L) {
    bb_random *random = use(L, UNIFORM);
    lua_Integer length = check_count(L);
    luaL_Buffer text;
    char *letters = luaL_buffinitsize(L, &text, (size_t)length);
    for (lua_Integer i = 0; i < length; i++) letters[i] = (char)('a' + bb_random_uniform(random, 25));
    luaL_pushresultsize(&text, (size_t)length);
    return 1;
}

static int random_bytes(lua_State *L) {
    bb_random *random = use(L, UNIFORM);
    size_t length = (size_t)check_count(L);
    luaL_Buffer buffer;
    char *bytes = luaL_buffinitsize(L, &buffer, length);
    for (size_t at = 0; at < length; at += 8) {
        uint64_t word = bb_random_uniform(random, UINT64_MAX);
        memcpy(bytes + at, &word, length - at < 8 ? length - at : 8);
    }
    luaL_pushresultsize(&buffer, length);
    return bb_wrap_bytes(L), 1;
}

static int random_words(lua_State *L) {
    bb_random *random = use(L, UNIFORM);
    lua_Integer count = check_count(L);
    luaL_Buffer text;
    luaL_buffinit(L, &text);
    for (lua_Integer i = 0; i < count; i++) {
        if (i > 0) luaL_addchar(&text, ' ');
        luaL_addstring(&text, bb_random_word(random));
    }
    return luaL_pushresult(&text), 1;
}

#define TIMESTAMP_FORM "0000-00-00 00:00:00"
#define FIRST_SECOND INT64_C(-62135596800) /* Of the year 1. */
#define LAST_SECOND INT64_C(253402300799)  /* Of the year 9999. */
enum { TIMESTAMP_LENGTH = sizeof TIMESTAMP_FORM - 1, DATE_LENGTH = 10, TIMESTAMP_ROOM = 80 };

static const char *format_timestamp(char text[TIMESTAMP_ROOM], time_t seconds) {
    struct tm parts;
    gmtime_r(&seconds, &parts);
    snprintf(text, TIMESTAMP_ROOM, "%04d-%02d-%02d %02d:%02d:%02d", parts.tm_year + 1900, parts.tm_mon + 1,
             parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec);
    return text;
}

static time_t check_time(lua_State *L, int index) {
    time_t seconds;
    if (lua_type(L, index) == LUA_TNUMBER) {
        seconds = luaL_checkinteger(L, index);
    } else {
        size_t length;
        const char *given = luaL_checklstring(L, index, &length);
        char text[] = TIMESTAMP_FORM, again[TIMESTAMP_ROOM];
        if (length == TIMESTAMP_LENGTH + 1 && given[TIMESTAMP_LENGTH] == 'Z') length--;
        if (length == DATE_LENGTH || length == TIMESTAMP_LENGTH) memcpy(text, given, length);
        if (text[DATE_LENGTH] == 'T') text[DATE_LENGTH] = ' ';
        struct tm parts = {0};
        strptime(text, "%Y-%m-%d %H:%M:%S", &parts);
        seconds = timegm(&parts);
        /* Only a time that exists, and was read whole, comes back the same. */
        luaL_argcheck(L, strcmp(format_timestamp(again, seconds), text) == 0, index,
                      "must be a time such as 2024-01-31 or 2024-01-31 13:45:00, or seconds since 1970");
    }
    luaL_argcheck(L, seconds >= FIRST_SECOND && seconds <= LAST_SECOND, index, "must be in the years 1 to 9999");
    return seconds;
}

static int random_timestamp(lua_State *L) {
    bb_random *random = use(L, UNIFORM);
    time_t from = check_time(L, 2), to = check_time(L, 3);
    luaL_argcheck(L, from <= to, 3, "the range is empty");
    char text[TIMESTAMP_ROOM];
    return lua_pushstring(L, format_timestamp(text, from + (time_t)bb_random_uniform(random, (uint64_t)(to - from)))),
           1;
}

static int random_exponential(lua_State *L) {
    double mean = luaL_checknumber(L, 2);
    luaL_argcheck(L, mean >= 0 && isfinite(mean), 2, "the mean must be finite, and not negative");
    return lua_pushnumber(L, bb_random_exponential(use(L, EXPONENTIAL), mean)), 1;
}

static uint64_t hash_key(lua_State *L, int index, uint64_t draw) {
    int type = lua_type(L, index);
    uint64_t bits = (uint64_t)lua_toboolean(L, index);
    if (type == LUA_TSTRING) return bb_hash_bytes(draw, lua_tostring(L, index), lua_rawlen(L, index));
    if (lua_isinteger(L, index))
        bits = (uint64_t)lua_tointeger(L, index);
    else if (type == LUA_TNUMBER)
        memcpy(&bits, &(double){lua_tonumber(L, index)}, sizeof bits);
    else
        luaL_argcheck(L, type == LUA_TBOOLEAN, 2, "the keys must be strings, numbers or booleans");
    return bb_hash_bytes(draw + (uint64_t)type, (const char *)&bits, sizeof bits);
}

/* ctx.data's tables show their contents only through __pairs. */
static void push_iterator(lua_State *L, int table) {
    lua_getglobal(L, "pairs");
    lua_pushvalue(L, table);
    lua_call(L, 1, 3);
}

/* Each key gets an exponential time from the one draw and its own hash, and the soonest wins. So the order in which Lua
 * gives the keys, which changes from run to run, plays no part. */
static int random_weighted(lua_State *L) {
    enum { WINNER = 3, NEXT, STATE, KEY, WEIGHT };
    uint64_t draw = bb_random_uniform(use(L, WEIGHTED), UINT64_MAX);
    luaL_checktype(L, 2, LUA_TTABLE);
    lua_settop(L, 2);
    lua_pushnil(L);
    push_iterator(L, 2);
    for (double soonest = INFINITY;; lua_settop(L, KEY)) {
        lua_pushvalue(L, NEXT);
        lua_pushvalue(L, STATE);
        lua_rotate(L, KEY, -1);
        lua_call(L, 2, 2);
        if (lua_isnil(L, KEY)) break;
        double weight = lua_type(L, WEIGHT) == LUA_TNUMBER ? lua_tonumber(L, WEIGHT) : -1;
        luaL_argcheck(L, weight >= 0 && isfinite(weight), 2, "the weights must be finite numbers, and not negative");
        double time = -log(((double)(bb_mix(hash_key(L, KEY, draw)) >> 12) + 0.5) * 0x1p-52) / weight;
        if (weight > 0 && time <= soonest) soonest = time, lua_copy(L, KEY, WINNER);
    }
    luaL_argcheck(L, !lua_isnil(L, WINNER), 2, "no weight is above 0");
    return lua_settop(L, WINNER), 1;
}

static int random_permute(lua_State *L) {
    const generator *self = (generator *)check_random(L, 1);
    lua_Integer index = luaL_checkinteger(L, 2), count = luaL_checkinteger(L, 3);
    luaL_argcheck(L, index >= 1 && index <= count, 2, "must be from 1 to the count");
    return return_offset(L, 1, bb_permute(self->permutation, (uint64_t)index - 1, (uint64_t)count - 1));
}

/* Version 4. */
static int random_uuid(lua_State *L) {
    bb_random *random = check_random(L, 1);
    uint64_t high = bb_mix(bb_random_uniform(random, UINT64_MAX) ^ random->distinction);
    uint64_t low = bb_mix(bb_random_uniform(random, UINT64_MAX) + random->distinction);
    char text[40];
    snprintf(text, sizeof text, "%08x-%04x-4%03x-%04x-%012" PRIx64, (unsigned)(high >> 32),
             (unsigned)(high >> 16) & 0xffff, (unsigned)high & 0xfff, (unsigned)(low >> 50) | 0x8000,
             low & UINT64_C(0xffffffffffff));
    return lua_pushstring(L, text), 1;
}

static int random_distinguish(lua_State *L) {
    check_random(L, 1)->distinction = bb_mix((uint64_t)luaL_checkinteger(L, 2));
    return 0;
}

static int random_copy_from(lua_State *L) {
    *check_random(L, 1) = *check_random(L, 2);
    return 0;
}

static int random_distributions(lua_State *L) {
    static const char *const names[DISTRIBUTIONS] = {"uniform", "zipfian", "gaussian", "exponential", "weighted"};
    lua_newtable(L);
    for (int i = 0, count = 0; i < DISTRIBUTIONS; i++) {
        if (!atomic_load(&used[i])) continue;
        lua_pushstring(L, names[i]);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

static int random_next_serial(lua_State *L) {
    static atomic_llong taken;
    return lua_pushinteger(L, atomic_fetch_add(&taken, 1)), 1;
}

typedef struct counter {
    struct counter *next;
    atomic_llong taken;
    char name[];
} counter;

static int take_from_counter(lua_State *L) {
    counter *from = lua_touserdata(L, lua_upvalueindex(1));
    long long least = luaL_optinteger(L, 1, 0), most = luaL_optinteger(L, 2, LUA_MAXINTEGER);
    long long next = atomic_load(&from->taken), given;
    do {
        given = next > least ? next : least;
        if (given > most || given == LUA_MAXINTEGER) return luaL_pushfail(L), 1;
    } while (!atomic_compare_exchange_weak(&from->taken, &next, given + 1));
    return lua_pushinteger(L, given), 1;
}

static int random_counter(lua_State *L) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static counter *all;
    const char *name = luaL_checkstring(L, 1);
    pthread_mutex_lock(&lock);
    counter **place = &all;
    while (*place && strcmp((*place)->name, name) != 0) place = &(*place)->next;
    if (!*place && (*place = calloc(1, sizeof(counter) + strlen(name) + 1))) memcpy((*place)->name, name, strlen(name));
    counter *found = *place;
    pthread_mutex_unlock(&lock);
    if (!found) return luaL_error(L, "not enough memory");
    lua_pushlightuserdata(L, found);
    return lua_pushcclosure(L, take_from_counter, 1), 1;
}

int luaopen_benchbox_random(lua_State *L) {
    static const luaL_Reg methods[] = {{"seed", random_seed},           {"int", random_int},
                                       {"zipfian", random_zipfian},     {"gaussian", random_gaussian},
                                       {"float", random_float},         {"choice", random_choice},
                                       {"string", random_string},       {"uuid", random_uuid},
                                       {"bytes", random_bytes},         {"words", random_words},
                                       {"timestamp", random_timestamp}, {"exponential", random_exponential},
                                       {"weighted", random_weighted},   {"permute", random_permute},
                                       {"copy_from", random_copy_from}, {NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"new", random_new},         {"distributions", random_distributions}, {"distinguish", random_distinguish},
        {"counter", random_counter}, {"next_serial", random_next_serial},     {NULL, NULL}};
    bb_define_class(L, BB_RANDOM, methods, NULL);
    luaL_newlib(L, functions);
    return 1;
}
