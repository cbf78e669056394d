/* ASCII character classes, whatever the locale, and lists of words held in one string. */
#ifndef BB_WORDS_H
#define BB_WORDS_H

#include <stdbool.h>
#include <string.h>

static inline char bb_lower(char c) { return (char)(c >= 'A' && c <= 'Z' ? c | 0x20 : c); }
static inline bool bb_is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool bb_is_letter(char c) { return bb_lower(c) >= 'a' && bb_lower(c) <= 'z'; }
static inline bool bb_is_hex(char c) { return bb_is_digit(c) || (bb_lower(c) >= 'a' && bb_lower(c) <= 'f'); }
static inline bool bb_is_word(char c) { return bb_is_letter(c) || bb_is_digit(c) || c == '_'; }
static inline bool bb_is_one_of(char c, const char *set) { return c && strchr(set, c); }

/* Whether `word` is in `list`, whose words are separated by single spaces. */
static inline bool bb_is_listed(const char *word, const char *list) {
    for (;; list++) {
        const char *rest = word;
        while (*rest && *rest != ' ' && *rest == *list) rest++, list++;
        if (!*rest && (*list == ' ' || !*list)) return rest != word;
        while (*list && *list != ' ') list++;
        if (!*list) return false;
    }
}

/* Copies as much of `text` as fits, in lower case and without white space around it. */
static inline void bb_fold_name(const char *text, char *name, size_t size) {
    size_t length = 0;
    text += strspn(text, " \t\r\n");
    for (; text[length] && length + 1 < size; length++) name[length] = bb_lower(text[length]);
    while (length && bb_is_one_of(name[length - 1], " \t\r\n")) length--;
    name[length] = '\0';
}

#endif
