#include "privacy/plain.h"

#include "base/words.h"

enum { LONGEST_WORD = 32, LONGEST_CODE = 8, MOST_DIGITS = 3 };

static const char UNITS[] = "% b k m g t kb mb gb tb pb kib mib gib tib pib byte bytes ns us ms s sec min h d";

/* An underscore stands for a space too. */
static const char STOCK_WORDS[] =
    "on off true false yes no none all top auto default always never enabled disabled text json xml yaml origin "
    "replica "
    "local debug debug1 debug2 debug3 debug4 debug5 log info notice warning error read_committed read_uncommitted "
    "repeatable_read iso_8601 tlsv1.1 tlsv1.2 tlsv1.3 benchbox";

/* False if the text is too long for a word, or holds a NUL. */
static bool fold(const char *text, size_t length, char word[static LONGEST_WORD + 1]) {
    if (length > LONGEST_WORD || memchr(text, '\0', length)) return false;
    for (size_t i = 0; i < length; i++) word[i] = (char)(text[i] == ' ' ? '_' : bb_lower(text[i]));
    word[length] = '\0';
    return true;
}

static size_t digits_at(const char *text) { return strspn(text, "0123456789"); }

bool bb_is_quantity(const char *text, size_t length) {
    char word[LONGEST_WORD + 1];
    if (!fold(text, length, word)) return false;
    const char *at = word + (*word == '\'');
    if (strncmp(at, "auto(", 5) == 0) return bb_is_listed(at + 5 + digits_at(at + 5), ") )'"); /* ClickHouse's. */
    at = word + (*word == '-');
    if (!bb_is_digit(*at)) return false;
    at += digits_at(at);
    for (int dots = 0; dots < 2 && *at == '.' && bb_is_digit(at[1]); dots++) at += 1 + digits_at(at + 1);
    if (*at == 'e' && bb_is_one_of(at[1], "+-0123456789")) at += 2 + digits_at(at + 2);
    return !*at || bb_is_listed(at + (*at == '_'), UNITS);
}

bool bb_is_plain_word(const char *text, size_t length) {
    if (!length || length > LONGEST_WORD || !bb_is_letter(*text)) return false;
    size_t digits = 0;
    bool has_lower = false, has_upper = false, has_inner_digit = false;
    for (size_t i = 0; i < length; i++) {
        if (!bb_is_word(text[i]) && text[i] != '-') return false;
        digits += bb_is_digit(text[i]);
        has_lower |= bb_is_letter(text[i]) && text[i] == bb_lower(text[i]);
        has_upper |= text[i] != bb_lower(text[i]);
        has_inner_digit |= bb_is_letter(text[i]) && i && bb_is_digit(text[i - 1]);
    }
    /* Digits among letters, or beside mixed case, are how keys and passwords look. */
    return !digits ||
           (digits <= MOST_DIGITS && (length < LONGEST_CODE || !(has_inner_digit || (has_lower && has_upper))));
}

bool bb_is_plain_list(const char *text, size_t length) {
    for (const char *end = text + length;;) {
        const char *comma = memchr(text, ',', (size_t)(end - text));
        if (!bb_is_plain_word(text, (size_t)((comma ? comma : end) - text))) return false;
        if (!comma) return true;
        text = comma + 1 + (comma + 1 < end && comma[1] == ' ');
    }
}

bool bb_is_stock_word(const char *text, size_t length) {
    char word[LONGEST_WORD + 1];
    return fold(text, length, word) && bb_is_listed(word, STOCK_WORDS);
}
