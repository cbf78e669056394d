/* An Aho-Corasick automaton, run over the text and over its decoded forms. */
#include "privacy/terms.h"

#include "base/words.h"

#include <stdint.h>
#include <stdlib.h>

/* Longer terms count as unmistakable, which bounds the candidates to try at one place in the text. */
enum { LONGEST_WORD = 128, PSEUDONYM_DIGITS = 12 };

typedef struct {
    uint32_t child, sibling;
    uint32_t fallback;     /* The longest proper suffix that is also a node. */
    uint32_t shorter;      /* The longest proper suffix that is a term. */
    uint32_t unmistakable; /* The longest suffix that is a term of that rank. */
    uint32_t depth;
    uint32_t replacement; /* An offset into `replacements`; 0 unless a term ends here. */
    char byte;
    uint8_t rank;
    bool was_found;
} node;

struct bb_terms {
    bb_buffer nodes, replacements;
    bool linked;
};

static node *nodes_of(const bb_terms *terms) { return (node *)(void *)terms->nodes.data; }

bb_terms *bb_terms_new(void) {
    bb_terms *terms = calloc(1, sizeof *terms);
    if (!terms) return NULL;
    bb_buffer_add(&terms->nodes, (const char *)&(node){0}, sizeof(node));
    bb_buffer_add(&terms->replacements, "", 1);
    if (!terms->nodes.failed && !terms->replacements.failed) return terms;
    bb_terms_free(terms);
    return NULL;
}

void bb_terms_free(bb_terms *terms) {
    if (!terms) return;
    bb_buffer_free(&terms->nodes);
    bb_buffer_free(&terms->replacements);
    free(terms);
}

/* A form-encoded space is a plus. */
static char fold(char c) { return (char)(c == '+' ? ' ' : bb_lower(c)); }

static uint32_t child_of(const node *nodes, uint32_t parent, char byte) {
    uint32_t child = nodes[parent].child;
    while (child && nodes[child].byte != byte) child = nodes[child].sibling;
    return child;
}

bool bb_terms_add(bb_terms *terms, const char *value, size_t length, const char *replacement, bb_term_rank rank) {
    uint32_t at = 0;
    for (size_t i = 0; i < length; i++) {
        uint32_t next = child_of(nodes_of(terms), at, fold(value[i]));
        if (!next) {
            node added = {.sibling = nodes_of(terms)[at].child, .depth = (uint32_t)i + 1, .byte = fold(value[i])};
            next = (uint32_t)(terms->nodes.length / sizeof added);
            bb_buffer_add(&terms->nodes, (const char *)&added, sizeof added);
            if (terms->nodes.failed) return false;
            nodes_of(terms)[at].child = next;
        }
        at = next;
    }
    node *last = &nodes_of(terms)[at];
    if (!at || last->replacement) return true;
    size_t offset = terms->replacements.length;
    bb_buffer_add(&terms->replacements, replacement, strlen(replacement) + 1);
    if (terms->replacements.failed) return false;
    last->replacement = (uint32_t)offset;
    last->rank = length > LONGEST_WORD ? BB_TERM_UNMISTAKABLE : rank;
    terms->linked = false;
    return true;
}

bool bb_terms_was_found(const bb_terms *terms, const char *value, size_t length) {
    uint32_t at = 0;
    for (size_t i = 0; i < length && (at || !i); i++) at = child_of(nodes_of(terms), at, fold(value[i]));
    return nodes_of(terms)[at].was_found;
}

static uint32_t advance(const node *nodes, uint32_t at, char byte) {
    uint32_t next = child_of(nodes, at, byte);
    while (!next && at) {
        at = nodes[at].fallback;
        next = child_of(nodes, at, byte);
    }
    return next;
}

static bool link_nodes(bb_terms *terms) {
    node *nodes = nodes_of(terms);
    uint32_t *queue = calloc(terms->nodes.length / sizeof *nodes, sizeof *queue);
    if (!queue) return false;
    for (size_t head = 0, tail = 1; head < tail; head++) {
        uint32_t parent = queue[head];
        for (uint32_t child = nodes[parent].child; child; child = nodes[child].sibling) {
            node *own = &nodes[child];
            own->fallback = parent ? advance(nodes, nodes[parent].fallback, own->byte) : 0;
            const node *suffix = &nodes[own->fallback];
            own->shorter = suffix->replacement ? own->fallback : suffix->shorter;
            own->unmistakable = own->replacement && own->rank == BB_TERM_UNMISTAKABLE ? child : suffix->unmistakable;
            queue[tail++] = child;
        }
    }
    free(queue);
    terms->linked = true;
    return true;
}

size_t bb_placeholder_length(const char *text, size_t length) {
    size_t mark = strlen(BB_REDACTED), prefix = 0;
    if (length >= mark && (memcmp(text, BB_REDACTED, mark) == 0 || memcmp(text, "[REDACTED]", mark) == 0)) return mark;
    while (prefix < length && prefix < 16 && text[prefix] >= 'a' && text[prefix] <= 'z') prefix++;
    size_t end = prefix + 1 + PSEUDONYM_DIGITS;
    if (!prefix || end > length || text[prefix] != '_' || (end < length && bb_is_word(text[end]))) return 0;
    for (size_t i = prefix + 1; i < end; i++) {
        if (!bb_is_hex(text[i]) || text[i] != bb_lower(text[i])) return 0;
    }
    return end;
}

/* A form of the text. `origin` maps its offsets, and its end, back to the text's; NULL if they are the same. */
typedef struct {
    const char *bytes;
    size_t length;
    const uint32_t *origin;
} view;

/* The longest match that starts at an offset of the text. */
typedef struct {
    uint32_t end, replacement;
} match;

/* Whether the word that ends at `at` is a number, and not a name such as db1. */
static bool follows_number(view text, size_t at) {
    enum { MOST_DIGITS = 20 };
    size_t start = at;
    while (start && at - start < MOST_DIGITS && bb_is_digit(text.bytes[start - 1])) start--;
    return start < at && (start == 0 || !bb_is_word(text.bytes[start - 1]));
}

/* Whether the bytes on either side of `at` belong to one word. A number such as 16.1 is one word. */
static bool is_inside_word(view text, size_t at) {
    if (at == 0 || at >= text.length) return false;
    const char *c = text.bytes + at;
    if (c[0] == '.') return at + 1 < text.length && bb_is_digit(c[1]) && follows_number(text, at);
    if (c[-1] == '.') return bb_is_digit(c[0]) && at > 1 && bb_is_digit(c[-2]);
    return bb_is_word(c[-1]) && bb_is_word(c[0]);
}

static void note_match(view text, size_t end, node *term, match *matches) {
    term->was_found = true;
    size_t start = end - term->depth;
    match found = {text.origin ? text.origin[end] : (uint32_t)end, term->replacement};
    match *slot = &matches[text.origin ? text.origin[start] : start];
    if (found.end > slot->end) *slot = found;
}

static void search(node *nodes, bb_term_rank rank, view text, match *matches) {
    uint32_t at = 0;
    for (size_t end = 1; end <= text.length; end++) {
        at = advance(nodes, at, fold(text.bytes[end - 1]));
        if (nodes[at].unmistakable) note_match(text, end, &nodes[nodes[at].unmistakable], matches);
        if (!at || is_inside_word(text, end)) continue;
        uint32_t term = nodes[at].replacement ? at : nodes[at].shorter;
        for (; term && nodes[term].rank != BB_TERM_UNMISTAKABLE; term = nodes[term].shorter) {
            if (nodes[term].rank > rank || is_inside_word(text, end - nodes[term].depth)) continue;
            note_match(text, end, &nodes[term], matches);
            break;
        }
    }
}

/* The number that `count` hex digits spell after `prefix`, or -1. */
static long hex_after(const char *text, size_t available, const char *prefix, size_t count) {
    size_t skip = strlen(prefix);
    if (available < skip + count || memcmp(text, prefix, skip) != 0) return -1;
    long value = 0;
    for (size_t i = skip; i < skip + count; i++) {
        if (!bb_is_hex(text[i])) return -1;
        value = value * 16 + (bb_is_digit(text[i]) ? text[i] - '0' : bb_lower(text[i]) - 'a' + 10);
    }
    return value;
}

static size_t encode_utf8(long point, char *out) {
    size_t length = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--, point >>= 6) out[i] = (char)(0x80 | (point & 0x3F));
    out[0] = (char)(length == 1 ? point : point | (0xF00 >> length));
    return length;
}

/* Decodes one escape or plain byte into `out`. Gives the bytes read, and sets the bytes written. */
static size_t decode_one(char escape, const char *text, size_t available, char *out, size_t *written) {
    static const char letters[] = "\"'\\/bfnrt", meanings[] = "\"'\\/\b\f\n\r\t";
    *written = 1;
    *out = *text;
    if (*text != escape || available < 2) return 1;
    if (escape == '%') {
        long byte = hex_after(text, available, "%", 2);
        if (byte >= 0) *out = (char)byte;
        return byte >= 0 ? 3 : 1;
    }
    if (bb_is_one_of(text[1], letters)) {
        *out = meanings[strchr(letters, text[1]) - letters];
        return 2;
    }
    long point = hex_after(text, available, "\\u", 4);
    if (point < 0) return 1;
    long low = point >> 10 == 0x36 ? hex_after(text + 6, available - 6, "\\u", 4) : 0;
    bool is_pair = low >> 10 == 0x37;
    *written = encode_utf8(is_pair ? 0x10000 + ((point & 0x3FF) << 10) + (low & 0x3FF) : point, out);
    return is_pair ? 12 : 6;
}

void bb_add_url_decoded(bb_buffer *out, const char *text, size_t length) {
    char bytes[4];
    for (size_t at = 0, written; at < length;) {
        at += decode_one('%', text + at, length - at, bytes, &written);
        bb_buffer_add(out, bytes, written);
    }
}

static bool search_decoded(node *nodes, bb_term_rank rank, view text, char escape, match *matches) {
    if (!memchr(text.bytes, escape, text.length)) return true;
    char *bytes = calloc(text.length + 1, 1);
    uint32_t *origin = calloc(text.length + 1, sizeof *origin);
    bool ready = bytes && origin;
    if (ready) {
        size_t length = 0, written;
        for (size_t at = 0; at < text.length;) {
            size_t read = decode_one(escape, text.bytes + at, text.length - at, bytes + length, &written);
            while (written--) origin[length++] = (uint32_t)at;
            at += read;
        }
        origin[length] = (uint32_t)text.length;
        search(nodes, rank, (view){bytes, length, origin}, matches);
    }
    free(bytes);
    free(origin);
    return ready;
}

/* An earlier pass's marks stay whole, even for a user called "redacted". */
static void spare_placeholders(view text, match *matches) {
    size_t last = text.length;
    while (last && !matches[last - 1].end) last--;
    for (size_t at = 0; at < last; at++) {
        size_t end = at + (is_inside_word(text, at) ? 0 : bb_placeholder_length(text.bytes + at, text.length - at));
        for (size_t i = at; i < end; i++) {
            if (matches[i].end <= end) matches[i].end = 0;
        }
    }
}

void bb_terms_replace(bb_terms *terms, bb_term_rank rank, const char *text, size_t length, bb_buffer *out) {
    node *nodes = nodes_of(terms);
    if (!nodes->child) {
        bb_buffer_add(out, text, length);
        return;
    }
    view plain = {text, length, NULL};
    match *matches = length < UINT32_MAX ? calloc(length + 1, sizeof *matches) : NULL;
    if (!matches || !(terms->linked || link_nodes(terms)) || !search_decoded(nodes, rank, plain, '%', matches) ||
        !search_decoded(nodes, rank, plain, '\\', matches)) {
        out->failed = true;
        free(matches);
        return;
    }
    search(nodes, rank, plain, matches);
    spare_placeholders(plain, matches);
    size_t done = 0;
    for (size_t at = 0; at < length; at++) {
        if (matches[at].end <= done) continue;
        if (at > done) bb_buffer_add(out, text + done, at - done);
        bb_buffer_add_text(out, terms->replacements.data + matches[at].replacement);
        done = matches[at].end;
    }
    bb_buffer_add(out, text + done, length - done);
    free(matches);
}
