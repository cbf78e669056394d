/* benchbox.digest: a row's hash, which is the same on any platform that gives the same answer. */
#include "base/binding.h"
#include "base/buffer.h"
#include "timing/random.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { SIGNIFICANT_DIGITS = 9 };

/* Exact decimals often end in 5, so the rounding boundary lies where floats and decimals are not split by it. */
#define ROUNDING_OFFSET 0.4382716

static uint64_t hash_integer(int64_t value, int64_t power_of_ten) {
    for (; value != 0 && value % 10 == 0; value /= 10) power_of_ten++;
    return bb_mix(bb_mix((uint64_t)value) + (uint64_t)power_of_ten);
}

static uint64_t hash_float(double value) {
    if (!isfinite(value)) return isnan(value) ? 2 : 3 + (value < 0);
    if (fabs(value) < 1e-9) return hash_integer(0, 0); /* What is left when sums cancel. */
    double power = floor(log10(fabs(value))) - (SIGNIFICANT_DIGITS - 1);
    if (fabs(value) < 0x1p53) power = fmin(power, 0); /* Whole numbers stay exact, to match integers. */
    double digits = floor(fabs(value) / pow(10, power) + ROUNDING_OFFSET);
    return hash_integer((int64_t)copysign(digits, value), (int64_t)power);
}

/* Exact decimals arrive as text. Leading zeros mean a code rather than a number. */
static bool is_decimal(const char *text, size_t length) {
    size_t at = *text == '-', whole = strspn(text + at, "0123456789");
    if (whole == 0 || (whole > 1 && text[at] == '0')) return false;
    at += whole;
    if (text[at] == '.') at += 1 + strspn(text + at + 1, "0123456789");
    return at == length;
}

/* Whether the text starts in this shape, in which 0 stands for any digit. */
static bool has_shape(const char *text, const char *shape) {
    for (; *shape; text++, shape++) {
        if (*shape == '0' ? *text < '0' || *text > '9' : *text != *shape) return false;
    }
    return true;
}

static int two_digits(const char *text) { return (text[0] - '0') * 10 + text[1] - '0'; }

/* Reads +HH, +HH:MM or +HH:MM:SS. Gives its end, or NULL. */
static const char *read_offset(const char *at, int *seconds) {
    if (!has_shape(at, "+00") && !has_shape(at, "-00")) return NULL;
    int sign = *at == '-' ? -1 : 1, unit = 3600;
    *seconds = 0;
    do {
        *seconds += sign * unit * two_digits(at + 1);
        at += 3;
        unit /= 60;
    } while (unit && has_shape(at, ":00"));
    return has_shape(at, "0") ? NULL : at;
}

/* If a time with an offset starts here, adds it as PostgreSQL writes it in UTC, and gives its end. */
static const char *add_instant(bb_buffer *out, const char *at) {
    if (!has_shape(at, "0000-00-00 00:00:00") && !has_shape(at, "0000-00-00T00:00:00")) return NULL;
    const char *fraction = at + strlen("0000-00-00 00:00:00");
    size_t length = *fraction == '.' ? 1 + strspn(fraction + 1, "0123456789") : 0;
    int offset;
    const char *end = read_offset(fraction + length + (fraction[length] == ' '), &offset);
    if (!end) return NULL;
    struct tm moment = {
        .tm_year = two_digits(at) * 100 + two_digits(at + 2) - 1900,
        .tm_mon = two_digits(at + 5) - 1,
        .tm_mday = two_digits(at + 8),
        .tm_hour = two_digits(at + 11),
        .tm_min = two_digits(at + 14),
        .tm_sec = two_digits(at + 17) - offset,
    };
    timegm(&moment); /* Carries the offset into the other fields. */
    while (length && (fraction[length - 1] == '0' || fraction[length - 1] == '.')) length--;
    bb_buffer_printf(out, "%04d-%02d-%02d%c%02d:%02d:%02d%.*s%s", moment.tm_year + 1900, moment.tm_mon + 1,
                     moment.tm_mday, at[10], moment.tm_hour, moment.tm_min, moment.tm_sec, (int)length, fraction,
                     at[10] == 'T' ? "+00:00" : "+00");
    return end;
}

/* An instant is written in the session's time zone, also inside an array, a range or JSON. */
static uint64_t hash_in_utc(const char *text, size_t length) {
    if (!memchr(text, ':', length)) return bb_hash_bytes(0, text, length);
    bb_buffer utc = {0};
    for (const char *at = text; at < text + length;) {
        const char *end = add_instant(&utc, at);
        if (!end) bb_buffer_add(&utc, at, 1);
        at = end ? end : at + 1;
    }
    uint64_t hash = bb_hash_bytes(0, utc.data, utc.length);
    bb_buffer_free(&utc);
    return hash;
}

static uint64_t hash_text(const char *text, size_t length) {
    if (is_decimal(text, length)) {
        if (strchr(text, '.')) return hash_float(strtod(text, NULL));
        if (length < 19) return hash_integer(strtoll(text, NULL, 10), 0);
    }
    while (length && text[length - 1] == ' ') length--; /* CHAR's padding. */
    return hash_in_utc(text, length);
}

static uint64_t hash_top(lua_State *L) {
    size_t length;
    switch (lua_type(L, -1)) {
    case LUA_TNUMBER:
        return lua_isinteger(L, -1) ? hash_integer(lua_tointeger(L, -1), 0) : hash_float(lua_tonumber(L, -1));
    case LUA_TBOOLEAN: return hash_integer(lua_toboolean(L, -1), 0); /* SQLite has only 0 and 1. */
    case LUA_TSTRING: {
        const char *text = lua_tolstring(L, -1, &length);
        return hash_text(text, length);
    }
    default: return 1;
    }
}

static int digest_row(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    uint64_t hash = 0;
    for (lua_Integer i = 1; lua_rawgeti(L, 1, i) != LUA_TNIL; i++) {
        hash = bb_mix(hash + hash_top(L) + (uint64_t)i);
        lua_pop(L, 1);
    }
    return lua_pushinteger(L, (lua_Integer)hash), 1;
}

int luaopen_benchbox_digest(lua_State *L) {
    static const luaL_Reg functions[] = {{"row", digest_row}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
