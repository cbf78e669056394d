/* benchbox.gzip */
#include "base/binding.h"
#include "codec/gzip.h"

#define COMPRESSOR "benchbox.gzip.compressor"
#define GUNZIP "benchbox.gzip.gunzip"

enum { DEFAULT_MAX_BYTES = 64 << 20, MEMORY_LEVEL = 8 };

static int compressor_close(lua_State *L) {
    z_stream *stream = luaL_checkudata(L, 1, COMPRESSOR);
    if (stream->state) deflateEnd(stream);
    return 0;
}

static int gzip_compressor(lua_State *L) {
    lua_Integer level = luaL_optinteger(L, 1, Z_BEST_SPEED);
    luaL_argcheck(L, level >= 1 && level <= 9, 1, "must be from 1 to 9");
    z_stream *stream = bb_new_object(L, COMPRESSOR, sizeof *stream, 0);
    int status = deflateInit2(stream, (int)level, Z_DEFLATED, BB_GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    return status == Z_OK ? 1 : luaL_error(L, "out of memory");
}

static int push_compressed(lua_State *L, const char *bytes, size_t length, int flush) {
    z_stream *stream = luaL_checkudata(L, 1, COMPRESSOR);
    luaL_argcheck(L, stream->state, 1, "the compressor has finished");
    luaL_argcheck(L, length <= UINT_MAX, 2, "must be shorter than 4 GiB");
    stream->next_in = (const Bytef *)bytes;
    stream->avail_in = (uInt)length;
    luaL_Buffer output;
    luaL_buffinit(L, &output);
    do {
        stream->next_out = (Bytef *)luaL_prepbuffsize(&output, BB_GZIP_PIECE);
        stream->avail_out = BB_GZIP_PIECE;
        deflate(stream, flush);
        luaL_addsize(&output, BB_GZIP_PIECE - stream->avail_out);
    } while (stream->avail_out == 0);
    if (flush == Z_FINISH) deflateEnd(stream);
    luaL_pushresult(&output);
    return 1;
}

static int compressor_write(lua_State *L) {
    size_t length;
    const char *bytes = luaL_checklstring(L, 2, &length);
    return push_compressed(L, bytes, length, Z_NO_FLUSH);
}

static int compressor_finish(lua_State *L) {
    size_t length;
    const char *bytes = luaL_optlstring(L, 2, "", &length);
    return push_compressed(L, bytes, length, Z_FINISH);
}

static int gunzip_close(lua_State *L) {
    bb_gunzip_free(luaL_checkudata(L, 1, GUNZIP));
    return 0;
}

static int gzip_decompress(lua_State *L) {
    size_t length;
    const char *bytes = luaL_checklstring(L, 1, &length);
    lua_Integer max_bytes = luaL_optinteger(L, 2, DEFAULT_MAX_BYTES);
    bb_gunzip *gunzip = bb_new_object(L, GUNZIP, sizeof *gunzip, 0);
    lua_toclose(L, -1);
    luaL_Buffer output;
    luaL_buffinit(L, &output);
    ptrdiff_t count;
    while ((count = bb_gunzip_next(gunzip, &bytes, &length, luaL_prepbuffsize(&output, BB_GZIP_PIECE))) > 0) {
        luaL_addsize(&output, (size_t)count);
        if ((lua_Integer)luaL_bufflen(&output) > max_bytes)
            return bb_return_failure(L, lua_pushfstring(L, "the gzip data holds more than %I bytes", max_bytes));
    }
    if (count < 0) return bb_return_failure(L, "the gzip data is damaged");
    if (!gunzip->complete) return bb_return_failure(L, "the gzip data is cut off");
    luaL_pushresult(&output);
    return 1;
}

int luaopen_benchbox_gzip(lua_State *L) {
    static const luaL_Reg methods[] = {{"write", compressor_write}, {"finish", compressor_finish}, {NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"compressor", gzip_compressor}, {"decompress", gzip_decompress}, {NULL, NULL}};
    bb_define_class(L, COMPRESSOR, methods, compressor_close);
    bb_define_class(L, GUNZIP, NULL, gunzip_close);
    luaL_newlib(L, functions);
    return 1;
}
