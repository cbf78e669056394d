/* benchbox.frozen: one copy of plain data for all threads. A Lua state sees each of its tables through a face: an empty
 * table, made when it is asked for, whose metatable reads the block. */
#include "host/frozen.h"

#include "base/binding.h"
#include "base/bytes.h"

#include <malloc.h>
#include <pthread.h>

#define DRAFT "benchbox.frozen.draft"

/* Longer text is copied into a state once and kept there, as copying it for each use would show in a timing. */
enum { LONGEST_COPIED_BYTES = 16384, FACES_PER_KIB = 2 };

/* The blocks last as long as the process. A block's number is its place here, from 1. */
static bb_buffer blocks;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The upvalues of every function that reads a block. */
#define BLOCK lua_upvalueindex(1)
#define INHERITED lua_upvalueindex(2)
#define METATABLE lua_upvalueindex(3)
#define FACES lua_upvalueindex(4)   /* Weak, by offset: while a face is held, its table has no other. */
#define OFFSETS lua_upvalueindex(5) /* Weak, by face. */
#define KEPT lua_upvalueindex(6)
enum { UPVALUES = 6 };

static void push_text(lua_State *L, const char *at) {
    const bb_frozen_text *text = (const bb_frozen_text *)at;
    lua_pushlstring(L, text->bytes, text->length);
}

/* The collector waits for the heap to double, and the weak tables' room counts as heap, so faces that are made and
 * dropped would feed their own growth. Charging each as more than it is keeps them to a fraction of the heap. */
static void charge_face(lua_State *L) {
    static _Thread_local unsigned made;
    if (++made % FACES_PER_KIB == 0) lua_gc(L, LUA_GCSTEP, 1);
}

static void push_stored(lua_State *L, bb_cell cell) {
    const char *at = (const char *)lua_touserdata(L, BLOCK) + cell.bits;
    bool is_long = cell.kind != BB_FROZEN_TABLE && ((const bb_frozen_text *)at)->length > LONGEST_COPIED_BYTES;
    if (cell.kind == BB_FROZEN_TEXT && !is_long) return push_text(L, at);
    int known = is_long ? KEPT : FACES;
    if (lua_rawgeti(L, known, cell.bits) != LUA_TNIL) return;
    lua_pop(L, 1);
    charge_face(L);
    if (cell.kind == BB_FROZEN_TABLE) {
        lua_newtable(L);
        lua_pushvalue(L, METATABLE);
        lua_setmetatable(L, -2);
    } else {
        push_text(L, at);
        if (cell.kind == BB_FROZEN_BYTES) bb_wrap_bytes(L);
    }
    lua_pushvalue(L, -1);
    lua_rawseti(L, known, cell.bits);
    lua_pushvalue(L, -1);
    lua_pushinteger(L, cell.bits);
    lua_rawset(L, OFFSETS);
}

static int push_cell(lua_State *L, bb_cell cell) {
    double number;
    switch (cell.kind) {
    case BB_FROZEN_NIL: return lua_pushnil(L), 1;
    case BB_FROZEN_NULL: return bb_push_null(L), 1;
    case BB_FROZEN_BOOLEAN: return lua_pushboolean(L, cell.bits != 0), 1;
    case BB_FROZEN_INTEGER: return lua_pushinteger(L, cell.bits), 1;
    case BB_FROZEN_FLOAT: return memcpy(&number, &(int64_t){cell.bits}, sizeof number), lua_pushnumber(L, number), 1;
    default: return push_stored(L, cell), 1;
    }
}

/* 0 for a value that is not from this block. */
static int64_t offset_of(lua_State *L, int index) {
    lua_pushvalue(L, index);
    lua_rawget(L, OFFSETS);
    int64_t offset = lua_tointeger(L, -1);
    return lua_pop(L, 1), offset;
}

static const bb_frozen_table *check_face(lua_State *L) {
    int64_t offset = lua_istable(L, 1) ? offset_of(L, 1) : 0;
    luaL_argcheck(L, offset, 1, "is not shared data");
    return (const bb_frozen_table *)((const char *)lua_touserdata(L, BLOCK) + offset);
}

/* Of the second argument. */
static int64_t find(lua_State *L, const bb_frozen_table *table) {
    bb_frozen_key key = {0};
    int type = lua_type(L, 2), is_whole = 0;
    lua_Integer whole = type == LUA_TNUMBER ? lua_tointegerx(L, 2, &is_whole) : 0;
    if (is_whole) {
        key.cell = (bb_cell){BB_FROZEN_INTEGER, whole};
    } else if (type == LUA_TSTRING) {
        size_t length;
        key.text = lua_tolstring(L, 2, &length);
        key.cell = (bb_cell){BB_FROZEN_TEXT, (int64_t)length};
    } else if (type == LUA_TTABLE || type == LUA_TUSERDATA) {
        key.cell = (bb_cell){type == LUA_TTABLE ? BB_FROZEN_TABLE : BB_FROZEN_BYTES, offset_of(L, 2)};
    } else {
        key.cell = bb_scalar_cell(L, 2);
    }
    return bb_frozen_find(lua_touserdata(L, BLOCK), table, key);
}

/* The place of the row's column whose name is exactly the second argument, or -1. */
static int64_t find_column(lua_State *L, const bb_frozen_table *row) {
    size_t length;
    const char *block = lua_touserdata(L, BLOCK), *wanted = lua_tolstring(L, 2, &length);
    const bb_frozen_table *names = (const bb_frozen_table *)(block + row->columns);
    for (int64_t place = 0; place < names->length && place < row->length; place++) {
        if (names->cells[place].kind != BB_FROZEN_TEXT) continue;
        const bb_frozen_text *name = (const bb_frozen_text *)(block + names->cells[place].bits);
        if (name->length == length && memcmp(name->bytes, wanted, length) == 0) return place;
    }
    return -1;
}

static int face_columns(lua_State *L) {
    const bb_frozen_table *table = check_face(L);
    if (!table->columns) return 0;
    push_stored(L, (bb_cell){BB_FROZEN_TABLE, table->columns});
    return lua_pushboolean(L, table->is_row), 2;
}

static int face_index(lua_State *L) {
    const bb_frozen_table *table = check_face(L);
    int64_t place = find(L, table);
    if (place >= 0) return push_cell(L, table->cells[place]);
    if (!table->columns || lua_type(L, 2) != LUA_TSTRING) return 0;
    if (table->is_row && (place = find_column(L, table)) >= 0) return push_cell(L, table->cells[place]);
    lua_settop(L, 2);
    face_columns(L);
    lua_pushvalue(L, INHERITED);
    lua_insert(L, 1);
    return lua_call(L, 4, 1), 1;
}

static int face_length(lua_State *L) { return lua_pushinteger(L, check_face(L)->length), 1; }

static int face_next(lua_State *L) {
    const bb_frozen_table *table = check_face(L);
    int64_t place = lua_isnoneornil(L, 2) ? 0 : find(L, table) + 1;
    luaL_argcheck(L, place > 0 || lua_isnoneornil(L, 2), 2, "invalid key to 'next'");
    if (place == table->length + 2 * (int64_t)table->pairs) return lua_pushnil(L), 1;
    push_cell(L, place < table->length ? (bb_cell){BB_FROZEN_INTEGER, place + 1} : table->cells[place]);
    return push_cell(L, table->cells[place + (place >= table->length)]), 2;
}

static int face_pairs(lua_State *L) {
    lua_getfield(L, METATABLE, "next");
    return lua_pushvalue(L, 1), 2;
}

static int push_root(lua_State *L) { return push_cell(L, *(const bb_cell *)lua_touserdata(L, BLOCK)); }

static void push_weak_table(lua_State *L, const char *mode) {
    lua_newtable(L);
    lua_newtable(L);
    bb_set_string(L, "__mode", mode);
    lua_setmetatable(L, -2);
}

static int frozen_open(lua_State *L) {
    static const luaL_Reg readers[] = {{"__index", face_index}, {"__len", face_length},       {"__pairs", face_pairs},
                                       {"next", face_next},     {"columns_of", face_columns}, {NULL, NULL}};
    lua_Integer number = luaL_checkinteger(L, 1);
    luaL_checktype(L, 3, LUA_TTABLE);
    char *block = NULL;
    pthread_mutex_lock(&lock);
    if (number >= 1 && (size_t)number <= blocks.length / sizeof block) block = ((char **)blocks.data)[number - 1];
    pthread_mutex_unlock(&lock);
    luaL_argcheck(L, block, 1, "no such data");
    lua_settop(L, 3);
    lua_pushlightuserdata(L, block);
    lua_replace(L, 1);
    push_weak_table(L, "v");
    push_weak_table(L, "k");
    lua_newtable(L);
    lua_pushvalue(L, 3);
    for (int index = 1; index <= UPVALUES; index++) lua_pushvalue(L, index);
    luaL_setfuncs(L, readers, UPVALUES);
    lua_pop(L, 1);
    lua_pushcclosure(L, push_root, UPVALUES);
    return lua_call(L, 0, 1), 1;
}

static int draft_close(lua_State *L) { return bb_buffer_free(luaL_checkudata(L, 1, DRAFT)), 0; }

static int frozen_new(lua_State *L) {
    luaL_checkany(L, 1);
    bb_buffer *draft = bb_new_object(L, DRAFT, sizeof *draft, 0);
    lua_toclose(L, -1);
    lua_pushvalue(L, 1);
    bb_freeze(L, draft);
    pthread_mutex_lock(&lock);
    bb_buffer_add(&blocks, (const char *)&draft->data, sizeof draft->data);
    size_t number = blocks.failed ? 0 : blocks.length / sizeof draft->data;
    pthread_mutex_unlock(&lock);
    if (!number) return luaL_error(L, "not enough memory");
    *draft = (bb_buffer){0};
    return lua_pushinteger(L, (lua_Integer)number), 1;
}

static int frozen_release_originals(lua_State *L) {
    lua_gc(L, LUA_GCCOLLECT);
    malloc_trim(0);
    return 0;
}

int luaopen_benchbox_frozen(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"new", frozen_new}, {"open", frozen_open}, {"release_originals", frozen_release_originals}, {NULL, NULL}};
    bb_define_class(L, DRAFT, NULL, draft_close);
    luaL_newlib(L, functions);
    return 1;
}
