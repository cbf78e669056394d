#include "base/binding.h"
#include "timing/histogram.h"

#include <math.h>

#define HISTOGRAM "benchbox.histogram"

/* A time series makes many of these, so each has only the buckets of its range, in its user value. */
typedef struct {
    int64_t count, min_ns, max_ns;
    double sum_ns;
    int first, room;
    int64_t *buckets; /* From `first`. */
} histogram;

static histogram *check_histogram(lua_State *L, int index) { return luaL_checkudata(L, index, HISTOGRAM); }

static int64_t *bucket_at(const histogram *self, int bucket) { return &self->buckets[bucket - self->first]; }

/* Widens the range of the one at `index` to hold these, and counts `count` more values. */
static void cover(lua_State *L, int index, int64_t min_ns, int64_t max_ns, int64_t count) {
    histogram *self = lua_touserdata(L, index);
    if (self->count && self->min_ns < min_ns) min_ns = self->min_ns;
    if (self->max_ns > max_ns) max_ns = self->max_ns;
    int first = bb_bucket_of(min_ns), end = bb_bucket_of(max_ns) + 1;
    if (first < self->first || end > self->first + self->room) {
        /* One that grows once is likely to grow again. */
        int margin = self->room ? 1 << BB_BUCKET_BITS : 0, old_end = self->first + self->room;
        first = (self->room && self->first <= first ? self->first : first - margin);
        end = (old_end >= end ? old_end : end + margin);
        size_t bytes = (size_t)(end - first) * sizeof(int64_t);
        int64_t *buckets = memset(lua_newuserdatauv(L, bytes, 0), 0, bytes);
        if (self->room) memcpy(buckets + (self->first - first), self->buckets, (size_t)self->room * sizeof *buckets);
        lua_setiuservalue(L, index, 1);
        self->buckets = buckets;
        self->first = first;
        self->room = end - first;
    }
    self->min_ns = min_ns;
    self->max_ns = max_ns;
    self->count += count;
}

static int histogram_record(lua_State *L) {
    lua_Integer ns = luaL_checkinteger(L, 2);
    luaL_argcheck(L, ns >= 0, 2, "must not be negative");
    histogram *self = check_histogram(L, 1);
    cover(L, 1, ns, ns, 1);
    ++*bucket_at(self, bb_bucket_of(ns));
    self->sum_ns += (double)ns;
    return 0;
}

static int histogram_merge(lua_State *L) {
    histogram *self = check_histogram(L, 1);
    const histogram *other = check_histogram(L, 2);
    if (other->count) {
        cover(L, 1, other->min_ns, other->max_ns, other->count);
        int first = bb_bucket_of(other->min_ns), length = bb_bucket_of(other->max_ns) + 1 - first;
        int64_t *into = bucket_at(self, first), *from = bucket_at(other, first);
        for (int i = 0; i < length; i++) into[i] += from[i];
        self->sum_ns += other->sum_ns;
    }
    return lua_settop(L, 1), 1;
}

static int histogram_count(lua_State *L) { return lua_pushinteger(L, check_histogram(L, 1)->count), 1; }

/* By nearest rank, and never outside the recorded range. */
static int64_t percentile(const histogram *self, double percent) {
    /* 99.9% of 1000 is a hair over 999 in binary. */
    int64_t rank = (int64_t)ceil((double)self->count * percent / 100 * (1 - 1e-14));
    if (rank <= 1) return self->min_ns;
    if (rank >= self->count) return self->max_ns;
    int bucket = bb_bucket_of(self->min_ns);
    while ((rank -= *bucket_at(self, bucket)) > 0) bucket++;
    int64_t middle = bb_bucket_middle(bucket);
    return middle < self->min_ns ? self->min_ns : middle > self->max_ns ? self->max_ns : middle;
}

static int histogram_percentile(lua_State *L) {
    const histogram *self = check_histogram(L, 1);
    double percent = luaL_checknumber(L, 2);
    luaL_argcheck(L, percent >= 0 && percent <= 100, 2, "must be from 0 to 100");
    if (!self->count) return luaL_pushfail(L), 1;
    return lua_pushinteger(L, percentile(self, percent)), 1;
}

static int histogram_export(lua_State *L) {
    const histogram *self = check_histogram(L, 1);
    if (!self->count) return luaL_pushfail(L), 1;
    lua_newtable(L);
    bb_set_integer(L, "min_ns", self->min_ns);
    bb_set_integer(L, "max_ns", self->max_ns);
    lua_pushnumber(L, self->sum_ns);
    lua_setfield(L, -2, "sum_ns");
    lua_newtable(L);
    lua_newtable(L);
    for (int bucket = bb_bucket_of(self->min_ns), last = bb_bucket_of(self->max_ns), used = 0; bucket <= last;
         bucket++) {
        if (!*bucket_at(self, bucket)) continue;
        lua_pushinteger(L, bb_bucket_middle(bucket));
        lua_rawseti(L, -3, ++used);
        lua_pushinteger(L, *bucket_at(self, bucket));
        lua_rawseti(L, -2, used);
    }
    lua_setfield(L, -3, "counts");
    lua_setfield(L, -2, "values_ns");
    return 1;
}

/* Pops a value, and gives -1 unless it is a whole number. */
static int64_t pop_whole(lua_State *L) {
    int64_t value = lua_isinteger(L, -1) ? lua_tointeger(L, -1) : -1;
    lua_pop(L, 1);
    return value;
}

/* From the first argument, into the second. */
static bool read_export(lua_State *L, histogram *self) {
    lua_getfield(L, 1, "min_ns");
    int64_t min_ns = pop_whole(L);
    lua_getfield(L, 1, "max_ns");
    int64_t max_ns = pop_whole(L);
    if (min_ns < 0 || max_ns < min_ns || lua_getfield(L, 1, "sum_ns") != LUA_TNUMBER) return false;
    self->sum_ns = lua_tonumber(L, -1);
    if (lua_getfield(L, 1, "values_ns") != LUA_TTABLE || lua_getfield(L, 1, "counts") != LUA_TTABLE) return false;
    lua_Integer used = (lua_Integer)lua_rawlen(L, -1);
    if (used == 0 || used > BB_BUCKETS || lua_rawlen(L, -2) != (lua_Unsigned)used) return false;
    for (lua_Integer i = 1; i <= used; i++) {
        lua_rawgeti(L, -2, i);
        int64_t ns = pop_whole(L);
        lua_rawgeti(L, -1, i);
        int64_t count = pop_whole(L);
        if (ns < 0 || count < 1 || count > INT64_C(1) << 40) return false;
        int bucket = bb_bucket_of(ns);
        if (bucket < bb_bucket_of(min_ns) || bucket > bb_bucket_of(max_ns)) return false;
        cover(L, 2, min_ns, max_ns, count);
        *bucket_at(self, bucket) += count;
    }
    return true;
}

static histogram *push_empty(lua_State *L) {
    static const luaL_Reg methods[] = {{"record", histogram_record},         {"merge", histogram_merge},
                                       {"count", histogram_count},           {"export", histogram_export},
                                       {"percentile", histogram_percentile}, {NULL, NULL}};
    if (luaL_getmetatable(L, HISTOGRAM) == LUA_TNIL) bb_define_class(L, HISTOGRAM, methods, NULL);
    lua_pop(L, 1);
    return bb_new_object(L, HISTOGRAM, sizeof(histogram), 1);
}

void bb_push_histogram(lua_State *L, bb_histogram *source) {
    histogram *self = push_empty(L);
    if (!bb_peek(&source->count)) return;
    cover(L, lua_gettop(L), bb_peek(&source->min_ns), bb_peek(&source->max_ns), bb_peek(&source->count));
    for (int i = 0; i < self->room; i++) self->buckets[i] = bb_peek(&source->buckets[self->first + i]);
    self->sum_ns = source->sum_ns;
    bb_histogram_clear(source);
}

static int histogram_new(lua_State *L) {
    lua_settop(L, 1);
    histogram *self = push_empty(L);
    if (!lua_isnil(L, 1) && !(lua_istable(L, 1) && read_export(L, self)))
        return luaL_error(L, "the histogram is malformed");
    return lua_settop(L, 2), 1;
}

int luaopen_benchbox_histogram(lua_State *L) {
    static const luaL_Reg functions[] = {{"new", histogram_new}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
