#include "privacy/scrubber.h"

#include "base/words.h"
#include "codec/json.h"
#include "privacy/patterns.h"
#include "privacy/pseudonym.h"
#include "privacy/registry.h"

/* One replacement can uncover another. Text that has not settled by then is given up whole. */
enum { MOST_PASSES = 5 };

/* As a whole path, these name nobody, and they are common words of messages. */
static const char STOCK_PATHS[] =
    "answers csv data database db file files input output parquet queries query results schema sql tables values";

bool bb_is_harmless_identifier(const char *value, size_t length) {
    return bb_placeholder_length(value, length) == length || bb_is_loopback_name(value, length) ||
           (length == strlen(":memory:") && memcmp(value, ":memory:", length) == 0);
}

static void learn_identifier(bb_scrubber *scrubber, const char *kind, const char *value, size_t length,
                             bool only_free) {
    bool is_spelt = false, has_separator = false;
    for (size_t i = 0; i < length; i++) {
        is_spelt |= bb_is_word(value[i]) || (unsigned char)value[i] >= 0x80;
        has_separator |= bb_is_one_of(value[i], "./");
    }
    if (!is_spelt || bb_is_harmless_identifier(value, length)) return;
    if (strcmp(kind, "path") == 0 && strlen(value) == length && bb_is_listed(value, STOCK_PATHS)) return;
    bb_term_rank rank = has_separator ? BB_TERM_UNMISTAKABLE : BB_TERM_DISTINCTIVE;
    if (only_free || !bb_is_distinctive(value, length)) rank = BB_TERM_ORDINARY;
    bb_buffer pseudonym = {0};
    bb_add_pseudonym(&pseudonym, scrubber->salt, kind, value, length);
    scrubber->failed |= pseudonym.failed || !bb_terms_add(scrubber->terms, value, length, pseudonym.data, rank);
    bb_buffer_free(&pseudonym);
}

void bb_scrubber_learn(bb_scrubber *scrubber, const char *kind, const char *value, size_t length, bool only_free) {
    if (!length || bb_placeholder_length(value, length) == length) return;
    bb_buffer text = {0}; /* As it stands in a bundle. */
    bb_utf8_repair(&text, value, length);
    if (kind) learn_identifier(scrubber, kind, text.data, text.length, only_free);
    scrubber->failed |= text.failed || (!kind && !bb_terms_add_secret(scrubber->terms, text.data, text.length));
    bb_buffer_free(&text);
}

static bb_term_rank rank_for(bb_text_role role) {
    if (role == BB_TEXT_NAME) return BB_TERM_UNMISTAKABLE;
    return role < BB_TEXT_FREE ? BB_TERM_DISTINCTIVE : BB_TERM_ORDINARY;
}

/* Long values go first, since a pattern might take only part of one. Words go last, since they might be part of a
 * pattern: a user called "home" must not hide the rest of a home path. */
static void scrub_once(bb_scrubber *scrubber, bb_text_role role, const bb_buffer *text, bb_buffer *out) {
    bb_buffer first = {0}, second = {0};
    bb_terms_replace(scrubber->terms, BB_TERM_UNMISTAKABLE, text->data, text->length, &first);
    size_t credential = first.failed ? first.length : bb_find_credential(first.data, first.length);
    if (credential < first.length) {
        first.length = role == BB_TEXT_MESSAGE ? credential : 0;
        bb_buffer_add_text(&first, BB_REDACTED);
    }
    if (!scrubber->is_private && !first.failed) {
        bb_pattern_options options = {scrubber->salt, role <= BB_TEXT_LABEL, scrubber->version};
        bb_replace_patterns(&options, first.data, first.length, &second);
    }
    const bb_buffer *rest = scrubber->is_private ? &first : &second;
    out->failed |= first.failed || second.failed;
    if (!out->failed) bb_terms_replace(scrubber->terms, rank_for(role), rest->data, rest->length, out);
    bb_buffer_free(&first);
    bb_buffer_free(&second);
}

void bb_scrub(bb_scrubber *scrubber, bb_text_role role, bb_buffer *text) {
    for (int pass = 0; pass < MOST_PASSES && !text->failed; pass++) {
        bb_buffer next = {0};
        scrub_once(scrubber, role, text, &next);
        bool settled = !next.failed && next.length == text->length && memcmp(next.data, text->data, next.length) == 0;
        bb_buffer_free(text);
        *text = next;
        if (settled) return;
    }
    text->length = 0;
    bb_buffer_add_text(text, BB_REDACTED);
    scrubber->failed |= text->failed;
}
