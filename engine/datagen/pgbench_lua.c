/* The operators and functions of pgbench's expressions, which compiled scripts call. A value is an integer, a float, a
 * boolean or null. A variable may also hold text, which becomes a value when an expression reads it. */
#include "base/binding.h"
#include "datagen/pgbench_random.h"
#include "datagen/pgbench_text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

static const char *kind_of(lua_State *L, int index) {
    if (lua_type(L, index) == LUA_TNUMBER) return lua_isinteger(L, index) ? "an integer" : "a double";
    return lua_isboolean(L, index) ? "a boolean" : "NULL";
}

static double real_at(lua_State *L, int index) {
    if (lua_type(L, index) != LUA_TNUMBER) luaL_error(L, "a number is needed, not %s", kind_of(L, index));
    return lua_tonumber(L, index);
}

static int64_t integer_at(lua_State *L, int index) {
    if (lua_isinteger(L, index)) return lua_tointeger(L, index);
    double whole = rint(real_at(L, index));
    if (!(whole >= -0x1p63 && whole < 0x1p63)) luaL_error(L, "%f does not fit in an integer", whole);
    return (int64_t)whole;
}

static bool has_double(lua_State *L) {
    for (int i = lua_gettop(L); i > 0; i--)
        if (!lua_isinteger(L, i) && lua_type(L, i) == LUA_TNUMBER) return true;
    return false;
}

static bool has_null(lua_State *L) {
    for (int i = lua_gettop(L); i > 0; i--)
        if (lua_islightuserdata(L, i)) return true;
    return false;
}

static int give_null(lua_State *L) { return bb_push_null(L), 1; }
static int give_integer(lua_State *L, uint64_t bits) { return lua_pushinteger(L, (lua_Integer)bits), 1; }
static int give_real(lua_State *L, double value) { return lua_pushnumber(L, value), 1; }
static int give_boolean(lua_State *L, bool value) { return lua_pushboolean(L, value), 1; }
static int overflow(lua_State *L) { return luaL_error(L, "the result does not fit in an integer"); }

/* Defines a function that gives NULL if any argument is. */
#define STRICT(name, result)                                                                                           \
    static int pgbench_##name(lua_State *L) { return has_null(L) ? give_null(L) : (result); }

#define ARITHMETIC(name, operator, checked)                                                                            \
    static int pgbench_##name(lua_State *L) {                                                                          \
        int64_t result;                                                                                                \
        if (!lua_isinteger(L, 1) || !lua_isinteger(L, 2))                                                              \
            return has_null(L) ? give_null(L) : give_real(L, real_at(L, 1) operator real_at(L, 2));                    \
        return checked(lua_tointeger(L, 1), lua_tointeger(L, 2), &result) ? overflow(L) : give_integer(L, result);     \
    }

#define COMPARISON(name, operator)                                                                                     \
    STRICT(name,                                                                                                       \
           give_boolean(                                                                                               \
               L, has_double(L) ? real_at(L, 1) operator real_at(L, 2) : integer_at(L, 1) operator integer_at(L, 2)))

static int divide_integers(lua_State *L, bool for_remainder) {
    int64_t dividend = integer_at(L, 1), divisor = integer_at(L, 2);
    if (divisor == 0) return luaL_error(L, "division by zero");
    if (divisor == -1 && dividend == INT64_MIN) return for_remainder ? give_integer(L, 0) : overflow(L);
    return give_integer(L, for_remainder ? dividend % divisor : dividend / divisor);
}

static int extreme(lua_State *L, bool greatest) {
    if (has_double(L)) {
        double best = real_at(L, 1);
        for (int i = 2; i <= lua_gettop(L); i++)
            if (!(greatest ? best > real_at(L, i) : best < real_at(L, i))) best = real_at(L, i);
        return give_real(L, best);
    }
    int64_t best = integer_at(L, 1);
    for (int i = 2; i <= lua_gettop(L); i++)
        if ((integer_at(L, i) > best) == greatest) best = integer_at(L, i);
    return give_integer(L, best);
}

static int absolute(lua_State *L) {
    if (has_double(L)) return give_real(L, real_at(L, 1) < 0 ? -real_at(L, 1) : real_at(L, 1));
    int64_t value = integer_at(L, 1);
    return give_integer(L, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static int permute(lua_State *L) {
    if (integer_at(L, 2) <= 0) return luaL_error(L, "permute needs a size above 0");
    return give_integer(L, bb_pgbench_permute(integer_at(L, 1), integer_at(L, 2), integer_at(L, 3)));
}

static bool boolean_at(lua_State *L, int index) {
    if (!lua_isboolean(L, index)) luaL_error(L, "a boolean is needed, not %s", kind_of(L, index));
    return lua_toboolean(L, index);
}

ARITHMETIC(add, +, __builtin_add_overflow)
ARITHMETIC(subtract, -, __builtin_sub_overflow)
ARITHMETIC(multiply, *, __builtin_mul_overflow)
COMPARISON(equal, ==)
COMPARISON(unequal, !=)
COMPARISON(less, <)
COMPARISON(at_most, <=)
STRICT(divide, has_double(L) ? give_real(L, real_at(L, 1) / real_at(L, 2)) : divide_integers(L, false))
STRICT(mod, divide_integers(L, true))
STRICT(bit_and, give_integer(L, integer_at(L, 1) & integer_at(L, 2)))
STRICT(bit_or, give_integer(L, integer_at(L, 1) | integer_at(L, 2)))
STRICT(bit_xor, give_integer(L, integer_at(L, 1) ^ integer_at(L, 2)))
STRICT(shift_left, give_integer(L, (uint64_t)integer_at(L, 1) << (integer_at(L, 2) & 63)))
STRICT(shift_right, give_integer(L, integer_at(L, 1) >> (integer_at(L, 2) & 63)))
STRICT(boolean, give_boolean(L, boolean_at(L, 1)))
STRICT(negate, give_boolean(L, !boolean_at(L, 1)))
STRICT(abs, absolute(L))
STRICT(least, extreme(L, false))
STRICT(greatest, extreme(L, true))
STRICT(int, give_integer(L, integer_at(L, 1)))
STRICT(double, give_real(L, real_at(L, 1)))
STRICT(sqrt, give_real(L, sqrt(real_at(L, 1))))
STRICT(ln, give_real(L, log(real_at(L, 1))))
STRICT(exp, give_real(L, exp(real_at(L, 1))))
STRICT(pow, give_real(L, pow(real_at(L, 1), real_at(L, 2))))
STRICT(hash_murmur2, give_integer(L, bb_pgbench_murmur2(integer_at(L, 1), integer_at(L, 2))))
STRICT(hash_fnv1a, give_integer(L, bb_pgbench_fnv1a(integer_at(L, 1), integer_at(L, 2))))
STRICT(permute, permute(L))

static int pgbench_truth(lua_State *L) {
    return give_boolean(L, lua_isboolean(L, 1) ? lua_toboolean(L, 1) : lua_tonumber(L, 1) != 0);
}

/* A generator is a list of two integers, so that it is plain data. It is the first argument, and its
 * integers are left on the stack. */
static inline bb_pgbench_random load_generator(lua_State *L) {
    if (!lua_istable(L, 1)) luaL_typeerror(L, 1, "table");
    lua_rawgeti(L, 1, 1);
    lua_rawgeti(L, 1, 2);
    return (bb_pgbench_random){{lua_tointeger(L, -2), lua_tointeger(L, -1)}};
}

static void store_generator(lua_State *L, int index, bb_pgbench_random random) {
    for (int i = 0; i < 2; i++) give_integer(L, random.state[i]), lua_rawseti(L, index, i + 1);
}

static int pgbench_generator(lua_State *L) {
    bb_pgbench_random random = bb_pgbench_seed(luaL_checkinteger(L, 1));
    lua_createtable(L, 2, 0);
    return store_generator(L, lua_gettop(L), random), 1;
}

static int pgbench_next(lua_State *L) {
    bb_pgbench_random random = load_generator(L);
    give_integer(L, bb_pgbench_next(&random));
    return store_generator(L, 1, random), 1;
}

typedef uint64_t shape(bb_pgbench_random *random, uint64_t count, double parameter);

/* (generator, low, high, parameter). `shaped` is NULL for uniform values. */
static inline int draw_between(lua_State *L, int64_t low, int64_t high, shape *shaped) {
    int64_t top;
    if (low > high) return luaL_error(L, "the range of a random value is empty");
    if (__builtin_sub_overflow(high, low, &top) || top == INT64_MAX)
        return luaL_error(L, "the range of a random value is too wide");
    bb_pgbench_random random = load_generator(L);
    uint64_t offset = shaped ? shaped(&random, top + 1, real_at(L, 4)) : bb_pgbench_uniform(&random, top + 1);
    store_generator(L, 1, random);
    return give_integer(L, (uint64_t)low + offset);
}

static int draw(lua_State *L, shape *shaped) {
    int64_t low = integer_at(L, 2), high = integer_at(L, 3);
    return draw_between(L, low, high, shaped);
}

static int pgbench_random(lua_State *L) {
    if (lua_isinteger(L, 2) && lua_isinteger(L, 3))
        return draw_between(L, lua_tointeger(L, 2), lua_tointeger(L, 3), NULL);
    return has_null(L) ? give_null(L) : draw(L, NULL);
}

static bool parameter_within(lua_State *L, double least, double most) {
    return real_at(L, 4) >= least && real_at(L, 4) <= most;
}

static int refuse_parameter(lua_State *L, const char *wanted) {
    return luaL_error(L, "the distribution's parameter must be %s, not %f", wanted, real_at(L, 4));
}

STRICT(random_exponential, real_at(L, 4) > 0 ? draw(L, bb_pgbench_exponential) : refuse_parameter(L, "above 0"))
STRICT(random_gaussian, parameter_within(L, 2, 1e300) ? draw(L, bb_pgbench_gaussian) : refuse_parameter(L, "2 or more"))
STRICT(random_zipfian,
       parameter_within(L, 1.001, 1000) ? draw(L, bb_pgbench_zipfian) : refuse_parameter(L, "from 1.001 to 1000"))

static bool abbreviates(const char *text, const char *word) { return strncasecmp(text, word, strlen(text)) == 0; }

static bool push_value_of(lua_State *L, const char *text) {
    if (!*text) return false;
    if (strcasecmp(text, "null") == 0) return give_null(L);
    if (abbreviates(text, "true") || abbreviates(text, "yes") || strcasecmp(text, "on") == 0)
        return give_boolean(L, true);
    if (abbreviates(text, "false") || abbreviates(text, "no") || (text[1] && abbreviates(text, "off")))
        return give_boolean(L, false);
    char *end;
    errno = 0;
    int64_t integer = strtoll(text, &end, 10);
    if (!*end) return errno == 0 && give_integer(L, integer);
    errno = 0;
    double real = strtod(text, &end);
    return !*end && errno == 0 && give_real(L, real);
}

/* (variables, name) */
static int pgbench_read(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_pushvalue(L, 2);
    int type = lua_rawget(L, 1);
    if (type == LUA_TNIL) return luaL_error(L, "the variable '%s' is not set", lua_tostring(L, 2));
    if (type != LUA_TSTRING || push_value_of(L, lua_tostring(L, -1))) return 1;
    return luaL_error(L, "the variable '%s' holds neither a number nor a boolean", lua_tostring(L, 2));
}

/* (variables, names) */
static int pgbench_texts(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    luaL_checktype(L, 2, LUA_TTABLE);
    int count = (int)lua_rawlen(L, 2);
    luaL_checkstack(L, count + 2, "values");
    for (int i = 1; i <= count; i++) {
        char room[BB_PGBENCH_TEXT];
        size_t length;
        lua_rawgeti(L, 2, i);
        if (lua_rawget(L, 1) != LUA_TSTRING) lua_pushstring(L, bb_pgbench_text(L, room, &length)), lua_replace(L, -2);
    }
    return count;
}

#define ENTRY(name)                                                                                                    \
    { #name, pgbench_##name }

int luaopen_benchbox_pgbench(lua_State *L) {
    static const luaL_Reg functions[] = {ENTRY(add),
                                         ENTRY(subtract),
                                         ENTRY(multiply),
                                         ENTRY(divide),
                                         ENTRY(mod),
                                         ENTRY(equal),
                                         ENTRY(unequal),
                                         ENTRY(less),
                                         ENTRY(at_most),
                                         ENTRY(bit_and),
                                         ENTRY(bit_or),
                                         ENTRY(bit_xor),
                                         ENTRY(shift_left),
                                         ENTRY(shift_right),
                                         ENTRY(boolean),
                                         ENTRY(negate),
                                         ENTRY(truth),
                                         ENTRY(abs),
                                         ENTRY(least),
                                         ENTRY(greatest),
                                         ENTRY(int),
                                         ENTRY(double),
                                         ENTRY(sqrt),
                                         ENTRY(ln),
                                         ENTRY(exp),
                                         ENTRY(pow),
                                         ENTRY(hash_murmur2),
                                         ENTRY(hash_fnv1a),
                                         ENTRY(permute),
                                         ENTRY(generator),
                                         ENTRY(next),
                                         ENTRY(random),
                                         ENTRY(random_exponential),
                                         ENTRY(random_gaussian),
                                         ENTRY(random_zipfian),
                                         ENTRY(read),
                                         ENTRY(texts),
                                         {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
