/* benchbox.iconv: text in another encoding, as UTF-8. */
#include "base/binding.h"

#include <errno.h>
#include <iconv.h>

#define DECODER "benchbox.iconv.decoder"

typedef struct {
    iconv_t converter;
    bool open;
} decoder;

enum { GROWTH = 12, HELD_BYTES = 16 }; /* One byte of TSCII is four characters. */

static int decoder_decode(lua_State *L) {
    decoder *self = luaL_checkudata(L, 1, DECODER);
    luaL_argcheck(L, self->open, 1, "the decoder is closed");
    size_t left;
    char *in = (char *)luaL_optlstring(L, 2, NULL, &left);
    size_t room = GROWTH * left + HELD_BYTES;
    char *start = lua_newuserdatauv(L, room + 1, 0), *out = start;
    if (iconv(self->converter, &in, &left, &out, &room) == (size_t)-1 && errno != EINVAL) *out++ = '\xFF';
    lua_pushlstring(L, start, (size_t)(out - start));
    lua_pushlstring(L, in, left);
    return 2;
}

static int decoder_close(lua_State *L) {
    decoder *self = luaL_checkudata(L, 1, DECODER);
    if (self->open) iconv_close(self->converter);
    self->open = false;
    return 0;
}

static int iconv_decoder(lua_State *L) {
    const char *encoding = luaL_checkstring(L, 1);
    decoder *self = bb_new_object(L, DECODER, sizeof *self, 0);
    self->converter = iconv_open("UTF-8", encoding);
    self->open = (intptr_t)self->converter != -1;
    return self->open ? 1 : bb_return_failure(L, lua_pushfstring(L, "this system's iconv cannot read %s", encoding));
}

int luaopen_benchbox_iconv(lua_State *L) {
    static const luaL_Reg methods[] = {{"decode", decoder_decode}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"decoder", iconv_decoder}, {NULL, NULL}};
    bb_define_class(L, DECODER, methods, decoder_close);
    luaL_newlib(L, functions);
    return 1;
}
