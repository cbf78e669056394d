/* benchbox.csv_parser: libcsv, fed a piece at a time, with line numbers and a bound on a row's size. */
#include "base/binding.h"
#include "base/buffer.h"
#include "codec/csv_dialect.h"
#include "codec/load_csv.h"
#include "codec/plain_rows.h"

#include <csv.h>
#include <fcntl.h>
#include <unistd.h>

#define PARSER "benchbox.csv_parser"
#define STRICT_OPTIONS (CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL)

enum { ROW_LIMIT_MIB = 16, CELL_LIMIT = 20000, GROWTH_BYTES = 64 * 1024 };
enum { ROWS = 3, ROW };                                /* Stack slots during a feed. */
enum { UNFINISHED_ROW = 1, NULL_MARKER, PLAIN_TEXTS }; /* User values. */

typedef struct {
    struct csv_parser csv;
    lua_State *L;
    bb_csv_dialect dialect;
    bb_plain_form plain;
    bb_buffer unfinished_line, rewritten, plain_rows;
    lua_Integer line, row_line, rows, plain_count;
    int cells;
    size_t row_bytes;
    bool quoted; /* The cell being read began with a quote. */
} parser;

/* The callbacks may raise when memory runs out. That is safe: all that libcsv holds is in the userdata. */
static void add_cell(void *bytes, size_t length, void *context) {
    parser *self = context;
    const char *text = length ? bytes : "";
    self->row_bytes += length;
    if (self->cells > CELL_LIMIT) return;
    if (self->quoted) {
        self->quoted = false;
        luaL_Buffer cell;
        char *room = luaL_buffinitsize(self->L, &cell, 2 * length + 2);
        luaL_pushresultsize(&cell, (size_t)(bb_load_csv_write_text(room, text, length) - room));
    } else {
        lua_pushlstring(self->L, text, length);
    }
    lua_rawseti(self->L, ROW, ++self->cells);
}

static void end_row(int terminator, void *context) {
    (void)terminator;
    parser *self = context;
    if (self->cells > CELL_LIMIT) return;
    if (self->cells > 0) {
        bb_set_integer(self->L, "line", self->row_line);
        lua_rawseti(self->L, ROWS, ++self->rows);
        lua_createtable(self->L, self->cells, 1);
    }
    self->cells = 0;
    self->row_bytes = 0;
}

/* libcsv shows whether a cell is quoted only between calls, so each quote is fed alone. A quote inside a bare cell, as
 * in 5" pipe, is only a character; the rest is strict. */
static const char *parse(parser *self, const char *text, size_t length) {
    for (const char *end = text + length; text < end; text += length) {
        const char *quote = memchr(text, '"', (size_t)(end - text));
        length = quote == text ? 1 : (size_t)((quote ? quote : end) - text);
        csv_set_opts(&self->csv, quote == text && !self->quoted ? CSV_REPALL_NL : STRICT_OPTIONS);
        if (csv_parse(&self->csv, text, length, add_cell, end_row, self) < length) {
            if (csv_error(&self->csv) != CSV_EPARSE) return "memory ran out";
            return "text follows a closing quote; inside quotes, write a quote as \"\", or set quote or escape";
        }
        self->quoted = self->csv.quoted;
    }
    return NULL;
}

static void give_plain_rows(parser *self) {
    if (self->plain_rows.length == 0) return;
    lua_pushlstring(self->L, self->plain_rows.data, self->plain_rows.length);
    lua_rawseti(self->L, ROWS, ++self->rows);
    self->plain_rows.length = 0;
}

static char *reserve(parser *self, bb_buffer *buffer, size_t extra) {
    char *room = bb_buffer_reserve(buffer, extra);
    if (!room) luaL_error(self->L, "out of memory");
    return room;
}

static bool take_plain_row(parser *self, const char *line, const char *end) {
    char *room = reserve(self, &self->plain_rows, bb_plain_row_bytes((size_t)(end - line)));
    const char *written = bb_plain_row_write(&self->plain, line, end, room);
    if (!written) return false;
    self->plain_rows.length += (size_t)(written - room);
    self->plain_count++;
    return true;
}

static const char *passed_limit(parser *self) {
    if (self->cells > CELL_LIMIT) return "this row has more than the limit of 20000 values";
    if (self->row_bytes + self->csv.entry_pos + self->unfinished_line.length <= (size_t)ROW_LIMIT_MIB << 20)
        return NULL;
    return "this row is larger than the limit of 16 MiB; is a quote left open?";
}

/* An LF is at `end`. */
static const char *take_line(parser *self, const char *line, const char *end) {
    const char *fault = NULL;
    if (!bb_csv_is_standard(&self->dialect)) {
        char *room = reserve(self, &self->rewritten, bb_csv_rewritten_bytes((size_t)(end - line)));
        char *written = bb_csv_rewrite(&self->dialect, line, end, room, &fault);
        if (!written) return fault;
        *written = '\n';
        line = room, end = written;
    }
    if (self->quoted || !self->plain.kinds || !take_plain_row(self, line, end)) {
        give_plain_rows(self);
        if ((fault = parse(self, line, (size_t)(end + 1 - line))) || (fault = passed_limit(self))) return fault;
    }
    self->line++;
    if (!self->quoted) self->row_line = self->line;
    return NULL;
}

static const char *take_text(parser *self, const char *text, const char *end) {
    bb_buffer *held = &self->unfinished_line;
    for (const char *fault = NULL; text < end;) {
        const char *lf = memchr(text, '\n', (size_t)(end - text)), *after = lf ? lf + 1 : end;
        if (lf && held->length == 0) {
            fault = take_line(self, text, lf);
        } else {
            memcpy(reserve(self, held, (size_t)(after - text)), text, (size_t)(after - text));
            size_t length = held->length += (size_t)(after - text);
            fault = passed_limit(self);
            if (lf && !fault) held->length = 0, fault = take_line(self, held->data, held->data + length - 1);
        }
        if (fault) return fault;
        text = after;
    }
    return NULL;
}

static const char *finish(parser *self) {
    const char *lf = "\n", *fault = self->unfinished_line.length ? take_text(self, lf, lf + 1) : NULL;
    if (fault || !self->quoted) return fault;
    if (self->dialect.is_text) return "this row ends with a backslash";
    return "a quote in this row is never closed; if quotes are only characters here, set quote = false";
}

static int parser_feed(lua_State *L) {
    parser *self = luaL_checkudata(L, 1, PARSER);
    size_t length;
    const char *text = luaL_optlstring(L, 2, NULL, &length);
    lua_settop(L, 2);
    lua_newtable(L);
    lua_getiuservalue(L, 1, UNFINISHED_ROW);
    self->L = L;
    self->rows = self->plain_count = 0;
    const char *fault = text ? take_text(self, text, text + length) : finish(self);
    give_plain_rows(self);
    lua_setiuservalue(L, 1, UNFINISHED_ROW);
    lua_pushstring(L, fault);
    lua_pushinteger(L, self->row_line);
    lua_pushinteger(L, self->plain_count);
    return 4;
}

static int parser_convert_plain_rows(lua_State *L) {
    parser *self = luaL_checkudata(L, 1, PARSER);
    bb_plain_form form = {.delimiter = self->dialect.delimiter, .kinds = luaL_checkstring(L, 2)};
    int top = lua_gettop(L);
    luaL_argcheck(L, top - 2 <= BB_PLAIN_MOST_WORDS, top, "too many words");
    for (int index = 3; index <= top; index++) {
        if (!lua_toboolean(L, index)) continue;
        bb_plain_word *word = &form.words[form.word_count++];
        word->text = luaL_checklstring(L, index, &word->length);
        word->is_null = index == 3;
        form.word_lengths |= UINT64_C(1) << (word->length & 63);
    }
    lua_createtable(L, top, 0);
    for (int index = 2; index <= top; index++) lua_pushvalue(L, index), lua_rawseti(L, -2, index);
    lua_setiuservalue(L, 1, PLAIN_TEXTS);
    self->plain = form;
    return 0;
}

static int parser_count_plain_rows(lua_State *L) {
    parser *self = luaL_checkudata(L, 1, PARSER);
    luaL_argcheck(L, self->plain.kinds, 1, "it has no form of plain rows");
    lua_Integer from = luaL_checkinteger(L, 3), to = luaL_checkinteger(L, 4);
    int file = open(luaL_checkstring(L, 2), O_RDONLY | O_CLOEXEC);
    if (file < 0) return 0;
    int64_t rows = bb_plain_rows_count(&self->plain, file, from, to, lua_toboolean(L, 5));
    close(file);
    return rows < 0 ? 0 : (lua_pushinteger(L, rows), 1);
}

static int parser_close(lua_State *L) {
    parser *self = luaL_checkudata(L, 1, PARSER);
    csv_free(&self->csv);
    self->csv.entry_pos = 0;
    bb_buffer_free(&self->unfinished_line);
    bb_buffer_free(&self->rewritten);
    bb_buffer_free(&self->plain_rows);
    return 0;
}

static int is_space(unsigned char byte) { return byte == ' '; }

static int is_never_space(unsigned char byte) {
    (void)byte;
    return 0;
}

/* Leaves the field of the options on the stack. False gives NULL. */
static const char *text_option(lua_State *L, const char *name, const char *usual) {
    return lua_getfield(L, 2, name) == LUA_TNIL ? usual : lua_tostring(L, -1);
}

static int parser_new(lua_State *L) {
    const char *delimiter = luaL_checkstring(L, 1);
    luaL_checktype(L, 2, LUA_TTABLE);
    bool trims = lua_toboolean(L, 3);
    const char *quote = text_option(L, "quote", "\""), *escape = text_option(L, "escape", "");
    bb_csv_dialect dialect = {.delimiter = *delimiter, .trims = trims};
    if (quote) dialect.quote = *quote;
    if (escape && *escape != dialect.quote) dialect.escape = *escape;
    dialect.is_text = strcmp(text_option(L, "format", "csv"), "text") == 0;
    dialect.null = text_option(L, "null", "\\N");
    parser *self = bb_new_object(L, PARSER, sizeof *self, PLAIN_TEXTS);
    lua_pushvalue(L, -2);
    lua_setiuservalue(L, -2, NULL_MARKER);
    self->dialect = dialect;
    self->line = self->row_line = 1;
    csv_init(&self->csv, STRICT_OPTIONS);
    csv_set_delim(&self->csv, (unsigned char)*delimiter);
    csv_set_space_func(&self->csv, trims ? is_space : is_never_space);
    csv_set_blk_size(&self->csv, GROWTH_BYTES);
    lua_newtable(L);
    lua_setiuservalue(L, -2, UNFINISHED_ROW);
    return 1;
}

int luaopen_benchbox_csv_parser(lua_State *L) {
    static const luaL_Reg methods[] = {{"feed", parser_feed},
                                       {"convert_plain_rows", parser_convert_plain_rows},
                                       {"count_plain_rows", parser_count_plain_rows},
                                       {NULL, NULL}};
    static const luaL_Reg functions[] = {{"new", parser_new}, {NULL, NULL}};
    bb_define_class(L, PARSER, methods, parser_close);
    luaL_newlib(L, functions);
    return 1;
}
