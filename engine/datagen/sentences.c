/* Some 45 million words make the pool, so this avoids branches that depend on a draw: a word is a table look-up and a
 * copy of fixed size, and a phrase always has three slots, of which the unused ones hold an empty word. */
#include "datagen/sentences.h"

#include "datagen/vocabulary.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_WORDS = 256,
    WORD_BYTES = 16,
    MAX_TOTAL_WEIGHT = 512,
    MAX_SENTENCE_DRAWS = 24,
    MAX_SENTENCE_BYTES = 256, /* With what the last copy spills. */
    BLOCK_DRAWS = 512,
    NOUN_PHRASE_WEIGHT = 90,
    VERB_PHRASE_WEIGHT = 72,
    SENTENCE_WEIGHT = 11,
};

typedef struct {
    uint64_t scale;
    uint8_t word_at[MAX_TOTAL_WEIGHT]; /* Each word's number, as many times as its weight. */
    uint8_t length_at[MAX_TOTAL_WEIGHT];
} word_list;

typedef struct {
    const word_list *lists[3];
    uint8_t draw_at[3]; /* Each slot's draw, counted from the one that chose this form. */
    uint8_t draws;
} phrase_form;

static struct {
    char words[MAX_WORDS][WORD_BYTES]; /* Each with the space that follows it. */
    int word_count;
    word_list nothing, nouns, verbs, adjectives, listed_adjectives, adverbs, prepositions, auxiliaries, terminators;
    phrase_form noun_phrases[NOUN_PHRASE_WEIGHT], verb_phrases[VERB_PHRASE_WEIGHT];
    bb_lehmer jumps[BLOCK_DRAWS]; /* The factors for 1, 2, ... draws. */
} grammar;

static void add_words(word_list *list, const bb_word_group *groups, const char *suffix) {
    uint32_t total = 0;
    for (; groups->words; groups++) {
        for (const char *text = groups->words; *text; text += *text == ',') {
            size_t length = strcspn(text, ",");
            char *word = grammar.words[grammar.word_count];
            int full_length = snprintf(word, WORD_BYTES, "%.*s%s", (int)length, text, suffix);
            memset(list->word_at + total, grammar.word_count++, (size_t)groups->weight);
            memset(list->length_at + total, full_length, (size_t)groups->weight);
            total += (uint32_t)groups->weight;
            text += length;
        }
    }
    list->scale = bb_lehmer_scale(total);
}

static phrase_form *add_form(phrase_form *forms, int weight, const word_list *first, const word_list *second,
                             const word_list *third) {
    phrase_form form = {.lists = {first, second, third}, .draws = 1};
    for (int slot = 0; slot < 3; slot++) {
        if (form.lists[slot])
            form.draw_at[slot] = form.draws++;
        else
            form.lists[slot] = &grammar.nothing;
    }
    while (weight-- > 0) *forms++ = form;
    return forms;
}

static void fill_grammar(void) {
    add_words(&grammar.nouns, NOUNS, " ");
    add_words(&grammar.verbs, VERBS, " ");
    add_words(&grammar.adjectives, ADJECTIVES, " ");
    add_words(&grammar.listed_adjectives, ADJECTIVES, ", ");
    add_words(&grammar.adverbs, ADVERBS, " ");
    add_words(&grammar.prepositions, PREPOSITIONS, " ");
    add_words(&grammar.auxiliaries, AUXILIARIES, " ");
    add_words(&grammar.terminators, TERMINATORS, " ");

    phrase_form *forms = add_form(grammar.noun_phrases, 10, NULL, NULL, &grammar.nouns);
    forms = add_form(forms, 20, NULL, &grammar.adjectives, &grammar.nouns);
    forms = add_form(forms, 10, &grammar.listed_adjectives, &grammar.adjectives, &grammar.nouns);
    add_form(forms, 50, &grammar.adverbs, &grammar.adjectives, &grammar.nouns);

    forms = add_form(grammar.verb_phrases, 30, NULL, &grammar.verbs, NULL);
    forms = add_form(forms, 1, &grammar.auxiliaries, &grammar.verbs, NULL);
    forms = add_form(forms, 40, NULL, &grammar.verbs, &grammar.adverbs);
    add_form(forms, 1, &grammar.auxiliaries, &grammar.verbs, &grammar.adverbs);

    for (int i = 0; i < BLOCK_DRAWS; i++) grammar.jumps[i] = bb_lehmer_skip(1, i + 1);
}

static void prepare_grammar(void) {
    static pthread_once_t filled = PTHREAD_ONCE_INIT;
    pthread_once(&filled, fill_grammar);
}

/* What takes a pen is always inlined, so `writes` is known when compiling. */
typedef struct {
    bool writes;
    char *out;
    size_t length;
    const bb_lehmer *draws;
} pen;

BB_INLINE void put_word(pen *p, const word_list *list, bb_lehmer draw) {
    uint32_t choice = bb_lehmer_choose(draw, list->scale);
    size_t length = list->length_at[choice];
    if (p->writes) memcpy(p->out + p->length, grammar.words[list->word_at[choice]], WORD_BYTES);
    p->length += length;
}

BB_INLINE void put_phrase(pen *p, const phrase_form *forms, uint32_t weight) {
    const phrase_form *form = &forms[bb_lehmer_choose(p->draws[0], bb_lehmer_scale(weight))];
    put_word(p, form->lists[0], p->draws[form->draw_at[0]]);
    put_word(p, form->lists[1], p->draws[form->draw_at[1]]);
    put_word(p, form->lists[2], p->draws[form->draw_at[2]]);
    p->draws += form->draws;
}

BB_INLINE void put_noun_phrase(pen *p) { put_phrase(p, grammar.noun_phrases, NOUN_PHRASE_WEIGHT); }

BB_INLINE void put_preposition(pen *p) {
    static const char article[4] = {'t', 'h', 'e', ' '};
    put_word(p, &grammar.prepositions, *p->draws++);
    if (p->writes) memcpy(p->out + p->length, article, sizeof article);
    p->length += sizeof article;
}

/* With N a noun phrase, V a verb phrase and P a prepositional one, the forms by draw are:
 * 0-2 N V; 3-5 N V P; 6-8 N V N; 9 N P V N; 10 N P V P. */
BB_INLINE void put_sentence(pen *p) {
    uint32_t form = bb_lehmer_choose(*p->draws++, bb_lehmer_scale(SENTENCE_WEIGHT));
    put_noun_phrase(p);
    if (form >= 9) {
        put_preposition(p);
        put_noun_phrase(p);
    }
    put_phrase(p, grammar.verb_phrases, VERB_PHRASE_WEIGHT);
    if (form >= 3) {
        if (form <= 5 || form == 10) put_preposition(p);
        put_noun_phrase(p);
    }
    p->length--; /* No space before the terminator. */
    put_word(p, &grammar.terminators, *p->draws++);
}

/* Each draw comes from `state`, not from the one before it, so the compiler can work out several at once. */
static void draw_ahead(bb_lehmer *restrict draws, int count, bb_lehmer state) {
    for (int i = 0; i < count; i++) draws[i] = bb_lehmer_times(state, grammar.jumps[i]);
}

/* Writes whole sentences until there are `length` bytes or more, and gives how many. */
static size_t write_few(char *out, size_t length, bb_lehmer *state) {
    bb_lehmer draws[MAX_SENTENCE_DRAWS];
    pen p = {.writes = true};
    p.out = out;
    while (p.length < length) {
        draw_ahead(draws, MAX_SENTENCE_DRAWS, *state);
        p.draws = draws;
        put_sentence(&p);
        *state = p.draws[-1];
    }
    return p.length;
}

bool bb_write_sentences(char *out, size_t length, bb_lehmer *state) {
    prepare_grammar();
    bb_lehmer draws[BLOCK_DRAWS];
    pen p = {.writes = true, .out = out};
    while (length - p.length > MAX_SENTENCE_BYTES) {
        draw_ahead(draws, BLOCK_DRAWS, *state);
        p.draws = draws;
        do put_sentence(&p);
        while (p.draws < draws + BLOCK_DRAWS - MAX_SENTENCE_DRAWS && length - p.length > MAX_SENTENCE_BYTES);
        *state = p.draws[-1];
    }
    /* The last few go through a buffer: what a copy spills would land in another thread's text. */
    char last[2 * MAX_SENTENCE_BYTES];
    size_t left = length - p.length;
    bool whole = write_few(last, left, state) == left;
    memcpy(out + p.length, last, left);
    return whole;
}

bb_sentence_mark bb_mark_sentences(bb_sentence_mark *marks, bb_sentence_mark from, uint32_t end) {
    prepare_grammar();
    bb_lehmer draws[BLOCK_DRAWS];
    while (from.offset < end) {
        draw_ahead(draws, BLOCK_DRAWS, from.state);
        pen p = {.length = from.offset, .draws = draws};
        do {
            marks[from.offset / BB_MARK_SPACING + 1] = from;
            put_sentence(&p);
            from = (bb_sentence_mark){(uint32_t)p.length, p.draws[-1]};
        } while (p.draws < draws + BLOCK_DRAWS - MAX_SENTENCE_DRAWS && from.offset < end);
    }
    return from;
}

void bb_write_excerpt(char *out, const bb_sentence_mark *marks, uint32_t offset, size_t length) {
    char text[MAX_SENTENCE_BYTES + BB_MARK_SPACING + BB_MAX_EXCERPT_BYTES + MAX_SENTENCE_BYTES];
    bb_sentence_mark mark = marks[offset / BB_MARK_SPACING];
    write_few(text, offset - mark.offset + length, &mark.state);
    memcpy(out, text + (offset - mark.offset), length);
}
