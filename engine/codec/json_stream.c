#include "codec/json_stream.h"

#include "base/words.h"

/* What may come next. White space may come first in the states up to AFTER_VALUE. */
enum {
    VALUE,
    VALUE_OR_CLOSE,
    KEY,
    KEY_OR_CLOSE,
    COLON,
    AFTER_VALUE,
    STRING,
    ESCAPE,
    HEX,
    LITERAL,
    AFTER_MINUS,
    AFTER_ZERO,
    INTEGER,
    AFTER_POINT,
    FRACTION,
    AFTER_E,
    AFTER_SIGN,
    EXPONENT,
    INVALID,
};

static inline bool is_space(char c) { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t'); }
static bool ends_number(int state) {
    return state == AFTER_ZERO || state == INTEGER || state == FRACTION || state == EXPONENT;
}

/* The first quote, backslash or control character, looking at eight bytes at a time. */
static inline const char *skip_plain_text(const char *at, const char *end) {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    const uint64_t ones = UINT64_C(0x0101010101010101);
    for (uint64_t word; end - at >= 8; at += 8) {
        memcpy(&word, at, sizeof word);
        uint64_t below = ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) | (word - ones * ' ');
        uint64_t found = below & ~word & ones * 0x80;
        if (found) return at + __builtin_ctzll(found) / 8;
    }
#endif
    while (at < end && *at != '"' && *at != '\\' && (unsigned char)*at >= ' ') at++;
    return at;
}

/* Keeps the text from *mark to `at` where it belongs. */
static void keep(bb_json_stream *stream, const char **mark, const char *at) {
    bb_buffer *sink = !stream->array_depth ? &stream->rest : stream->keeps_elements ? &stream->element : NULL;
    size_t length = (size_t)(at - *mark);
    if (sink && sink->length + length <= BB_JSON_STREAM_MAX_KEPT)
        bb_buffer_add(sink, *mark, length);
    else if (sink)
        sink->failed = true;
    if (sink && sink->failed) stream->problem = "too much of the JSON must be held at once";
    *mark = at;
}

static int key_count(const char *path) {
    int count = *path != '\0';
    for (; *path; path++) count += *path == '.';
    return count;
}

/* The key that has just been kept either takes the path one step on, or leaves it. */
static void match_key(bb_json_stream *stream) {
    int step = stream->depth - 1;
    if (stream->problem || stream->matched_keys < step || step >= key_count(stream->path)) return;
    const char *wanted = stream->path;
    for (int i = 0; i < step; i++) wanted += strcspn(wanted, ".") + 1;
    size_t length = strcspn(wanted, ".");
    stream->key.length = 0;
    bb_json_stream_unquote(stream->rest.data + stream->key_at, &stream->key);
    if (stream->key.failed)
        stream->problem = "out of memory";
    else
        stream->matched_keys = step + (stream->key.length == length && memcmp(stream->key.data, wanted, length) == 0);
}

/* `at` is just past the bracket. */
static void enter_if_wanted(bb_json_stream *stream, const char **mark, const char *at) {
    if (stream->matched_keys != stream->depth - 1 || stream->matched_keys != key_count(stream->path)) return;
    if (stream->found_array) stream->problem = "the JSON repeats a key";
    keep(stream, mark, at);
    stream->found_array = true;
    stream->array_depth = stream->depth;
}

static inline int start_scalar(bb_json_stream *stream, char c) {
    if (c == '"') return STRING;
    if (bb_is_digit(c)) return c == '0' ? AFTER_ZERO : INTEGER;
    if (c == '-') return AFTER_MINUS;
    stream->literal = c == 'n' ? "ull" : c == 't' ? "rue" : c == 'f' ? "alse" : NULL;
    return stream->literal ? LITERAL : INVALID;
}

/* AFTER_VALUE means that `c` is not part of the number. */
static inline int continue_number(int state, char c) {
    if (bb_is_digit(c)) {
        if (state == AFTER_MINUS) return c == '0' ? AFTER_ZERO : INTEGER;
        return state == AFTER_ZERO ? INVALID : state == INTEGER ? INTEGER : state <= FRACTION ? FRACTION : EXPONENT;
    }
    if (state == AFTER_E && (c == '+' || c == '-')) return AFTER_SIGN;
    if (!ends_number(state)) return INVALID;
    if (c == '.' && state <= INTEGER) return AFTER_POINT;
    return (c == 'e' || c == 'E') && state != EXPONENT ? AFTER_E : AFTER_VALUE;
}

static int continue_escape(bb_json_stream *stream, int state, char c) {
    if (state == HEX) return !bb_is_hex(c) ? INVALID : --stream->hex_left ? HEX : STRING;
    stream->hex_left = 4;
    return c == 'u' ? HEX : c && strchr("\"\\/bfnrt", c) ? STRING : INVALID;
}

/* `at` is on a bracket or brace. */
static inline int open_container(bb_json_stream *stream, const char **mark, const char *at) {
    if (stream->depth == BB_JSON_STREAM_MAX_DEPTH) {
        stream->problem = "the JSON is nested too deeply";
        return INVALID;
    }
    stream->closers[++stream->depth] = *at == '[' ? ']' : '}';
    if (*at == '{') return KEY_OR_CLOSE;
    if (!stream->array_depth) enter_if_wanted(stream, mark, at + 1);
    return VALUE_OR_CLOSE;
}

/* `at` is on what should be a comma or the end of a container. */
static inline int separate(bb_json_stream *stream, int state, const char **mark, const char *at) {
    char closer = stream->closers[stream->depth];
    bool closes = *at == closer;
    if (stream->depth == 0) stream->problem = "text follows the JSON";
    if (stream->depth == 0 || !(closes || *at == ',')) return INVALID;
    if (stream->depth == stream->array_depth) {
        if (state == AFTER_VALUE) {
            keep(stream, mark, at);
            stream->count++;
            stream->has_element = stream->keeps_elements && !stream->problem;
        }
        *mark = closes ? at : at + 1;
        if (closes) stream->array_depth = 0;
    }
    if (!closes) return closer == ']' ? VALUE : KEY;
    stream->depth--;
    return AFTER_VALUE;
}

/* Takes the character at `at`, which is not white space, in a state between tokens. */
static inline int punctuate(bb_json_stream *stream, int state, const char **mark, const char *at) {
    if (state == AFTER_VALUE || (state == VALUE_OR_CLOSE && *at == ']') || (state == KEY_OR_CLOSE && *at == '}'))
        return separate(stream, state, mark, at);
    if (state <= VALUE_OR_CLOSE)
        return *at == '[' || *at == '{' ? open_container(stream, mark, at) : start_scalar(stream, *at);
    if (*at != (state == COLON ? ':' : '"')) return INVALID;
    stream->in_key = state != COLON;
    if (!stream->array_depth) {
        keep(stream, mark, at);
        if (state == COLON)
            match_key(stream);
        else
            stream->key_at = stream->rest.length;
    }
    return state == COLON ? VALUE : STRING;
}

/* Stops at the end, at a problem, or after an element that is kept. */
static const char *scan(bb_json_stream *stream, const char *at, const char *end) {
    const char *mark = at;
    int state = stream->state;
    while (at < end) {
        if (state <= AFTER_VALUE) {
            if (!is_space(*at)) state = punctuate(stream, state, &mark, at);
            if (state != INVALID && (stream->has_element || stream->problem)) {
                at++;
                break;
            }
        } else if (state == STRING) {
            if ((at = skip_plain_text(at, end)) == end) break;
            state = *at == '"' ? (stream->in_key ? COLON : AFTER_VALUE) : *at == '\\' ? ESCAPE : INVALID;
        } else if (state >= AFTER_MINUS) {
            if (state == INTEGER || state == FRACTION)
                while (at + 1 < end && bb_is_digit(*at)) at++;
            if ((state = continue_number(state, *at)) == AFTER_VALUE) continue;
        } else if (state == LITERAL) {
            state = *at != *stream->literal++ ? INVALID : *stream->literal ? LITERAL : AFTER_VALUE;
        } else {
            state = continue_escape(stream, state, *at);
        }
        if (state == INVALID) break;
        at++;
    }
    keep(stream, &mark, at);
    stream->state = state;
    return at;
}

size_t bb_json_stream_feed(bb_json_stream *stream, const char *bytes, size_t length) {
    if (stream->has_element) stream->element.length = 0;
    stream->has_element = false;
    size_t taken = stream->problem ? 0 : (size_t)(scan(stream, bytes, bytes + length) - bytes);
    if (stream->state == INVALID && !stream->problem) stream->problem = "the text is not valid JSON";
    if (!stream->problem) return taken;
    size_t room = BB_JSON_STREAM_MAX_UNREAD - stream->unread.length;
    bb_buffer_add(&stream->unread, bytes + taken, length - taken < room ? length - taken : room);
    return length;
}

bool bb_json_stream_finish(bb_json_stream *stream) {
    bool whole = stream->depth == 0 && (stream->state == AFTER_VALUE || ends_number(stream->state));
    if (!whole && !stream->problem) stream->problem = "the JSON is cut off";
    return !stream->problem;
}

void bb_json_stream_free(bb_json_stream *stream) {
    bb_buffer_free(&stream->element);
    bb_buffer_free(&stream->rest);
    bb_buffer_free(&stream->unread);
    bb_buffer_free(&stream->key);
}

static uint32_t read_hex(const char *digits) {
    uint32_t value = 0;
    for (int i = 0; i < 4; i++)
        value = value * 16 + (uint32_t)(bb_is_digit(digits[i]) ? digits[i] - '0' : (digits[i] | 32) - 'a' + 10);
    return value;
}

/* `text` is on the backslash of a \u escape. Half of a surrogate pair becomes U+FFFD. */
static const char *add_code_point(const char *text, bb_buffer *value) {
    uint32_t code = read_hex(text + 2);
    text += 6;
    if (code >> 10 == 0xD800 >> 10 && text[0] == '\\' && text[1] == 'u' && read_hex(text + 2) >> 10 == 0xDC00 >> 10) {
        code = 0x10000 + ((code & 0x3FF) << 10) + (read_hex(text + 2) & 0x3FF);
        text += 6;
    }
    if (code >= 0xD800 && code <= 0xDFFF) code = 0xFFFD;
    static const unsigned char leads[] = {0, 0xC0, 0xE0, 0xF0};
    int extra = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    char bytes[4] = {(char)(leads[extra] | code >> 6 * extra)};
    for (int i = 1; i <= extra; i++) bytes[i] = (char)(0x80 | (code >> 6 * (extra - i) & 0x3F));
    bb_buffer_add(value, bytes, (size_t)extra + 1);
    return text;
}

const char *bb_json_stream_unquote(const char *text, bb_buffer *value) {
    static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
    for (text++;;) {
        size_t plain = strcspn(text, "\"\\");
        bb_buffer_add(value, text, plain);
        text += plain;
        if (*text == '"') return text + 1;
        if (text[1] == 'u') {
            text = add_code_point(text, value);
        } else {
            const char *letter = strchr(letters, text[1]);
            bb_buffer_add(value, letter ? &controls[letter - letters] : &text[1], 1);
            text += 2;
        }
    }
}
