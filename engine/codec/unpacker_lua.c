/* benchbox.unpacker: gzip and zstd, a piece at a time, so that a small input cannot claim much memory. */
#include "base/binding.h"
#include "codec/gzip.h"

#include <zstd.h>

#define UNPACKER "benchbox.unpacker"

enum { LARGEST_WINDOW_LOG = 31 }; /* What zstd --long may have used. */

typedef struct {
    bb_gunzip gunzip;
    ZSTD_DStream *zstd;
    bool complete;
    const char *input; /* Kept alive as the user value. */
    size_t length;
} unpacker;

static ptrdiff_t unzstd_next(unpacker *self, void *piece) {
    ZSTD_inBuffer in = {self->input, self->length, 0};
    ZSTD_outBuffer out = {piece, BB_GZIP_PIECE, 0};
    do {
        if (self->complete && in.pos == in.size) break;
        size_t status = ZSTD_decompressStream(self->zstd, &out, &in);
        if (ZSTD_isError(status)) return -1;
        self->complete = status == 0;
    } while (in.pos < in.size && out.pos < out.size);
    self->input += in.pos;
    self->length -= in.pos;
    return (ptrdiff_t)out.pos;
}

static int unpacker_feed(lua_State *L) {
    unpacker *self = luaL_checkudata(L, 1, UNPACKER);
    self->input = luaL_checklstring(L, 2, &self->length);
    lua_settop(L, 2);
    lua_setiuservalue(L, 1, 1);
    return 0;
}

static int unpacker_next(lua_State *L) {
    unpacker *self = luaL_checkudata(L, 1, UNPACKER);
    luaL_Buffer output;
    char *piece = luaL_buffinitsize(L, &output, BB_GZIP_PIECE);
    ptrdiff_t count =
        self->zstd ? unzstd_next(self, piece) : bb_gunzip_next(&self->gunzip, &self->input, &self->length, piece);
    if (count < 0) return luaL_pushfail(L), 1;
    luaL_pushresultsize(&output, (size_t)count);
    lua_pushboolean(L, self->zstd ? self->complete : self->gunzip.complete);
    return 2;
}

static int unpacker_close(lua_State *L) {
    unpacker *self = luaL_checkudata(L, 1, UNPACKER);
    bb_gunzip_free(&self->gunzip);
    ZSTD_freeDStream(self->zstd);
    *self = (unpacker){.input = ""};
    return 0;
}

static int unpacker_new(lua_State *L) {
    bool is_zstd = luaL_checkoption(L, 1, NULL, (const char *const[]){"gzip", "zstd", NULL});
    unpacker *self = bb_new_object(L, UNPACKER, sizeof *self, 1);
    self->input = "";
    if (!is_zstd) return 1;
    if (!(self->zstd = ZSTD_createDStream())) return luaL_error(L, "out of memory");
    ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax, LARGEST_WINDOW_LOG);
    return 1;
}

int luaopen_benchbox_unpacker(lua_State *L) {
    static const luaL_Reg methods[] = {{"feed", unpacker_feed}, {"next", unpacker_next}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"new", unpacker_new}, {NULL, NULL}};
    bb_define_class(L, UNPACKER, methods, unpacker_close);
    luaL_newlib(L, functions);
    return 1;
}
