#include "bundle/learn.h"

#include "base/words.h"
#include "bundle/options.h"
#include "privacy/patterns.h"
#include "privacy/plain.h"
#include "privacy/pseudonym.h"
#include "privacy/registry.h"

enum { SHORTEST_PRIVATE_NUMBER = 6, KEY_SIZE = 32 };

/* Identifiers are held back, as objects of each value's kind, so that a value which is also a secret is one. */
typedef struct {
    bb_scrubber *scrubber, *preview;
    json_t *known, *keyed;
} learner;

/* A setting may well repeat the platform's version or region, so it is chased in free text alone. */
static bool is_weak(const char *kind) { return strcmp(kind, BB_SETTING_KIND) == 0; }

/* Of two kinds for one value, the same must win in whatever order the bundle's members come. */
static bool outranks(const char *kind, const char *other) {
    return is_weak(kind) == is_weak(other) ? strcmp(kind, other) < 0 : is_weak(other);
}

static void learn(learner *l, json_t *identifiers, const char *kind, bb_slice value) {
    if (!kind) bb_scrubber_learn(l->scrubber, NULL, value.start, value.length, false);
    if (!kind && l->preview) bb_scrubber_learn(l->preview, NULL, value.start, value.length, false);
    if (!kind || !value.length || bb_is_harmless_identifier(value.start, value.length)) return;
    bb_buffer text = {0};
    bb_utf8_repair(&text, value.start, value.length);
    json_t *earlier = text.failed ? NULL : json_object_getn(identifiers, text.data, text.length);
    if (!earlier || (identifiers == l->keyed && outranks(kind, json_string_value(earlier)))) {
        l->scrubber->failed |=
            text.failed || json_object_setn_new_nocheck(identifiers, text.data, text.length, json_string(kind)) != 0;
    }
    bb_buffer_free(&text);
}

static void learn_registered(void *context, const char *kind, const char *value, size_t length) {
    learner *l = context;
    learn(l, l->known, kind, (bb_slice){value, length});
}

/* A term is found in its encoded form too, so the decoded one serves for both. */
static void learn_encoded(learner *l, const char *kind, bb_slice part) {
    bb_buffer decoded = {0};
    bb_add_url_decoded(&decoded, part.start, part.length);
    learn(l, l->known, kind, (bb_slice){decoded.data, decoded.length});
    l->scrubber->failed |= decoded.failed;
    bb_buffer_free(&decoded);
}

static void learn_url(learner *l, const char *text, size_t length) {
    const char *mark = memchr(text, ':', length) ? memmem(text, length, "://", 3) : NULL;
    if (!mark || mark == text || !bb_is_word(mark[-1])) return;
    bb_authority parts = bb_split_authority(mark + 3, length - (size_t)(mark + 3 - text));
    learn_encoded(l, NULL, parts.password);
    learn_encoded(l, "user", parts.user);
    learn_encoded(l, "host", parts.host);
}

/* A server's message names the host or the user of "host=db1 user=jane" alone. */
static void learn_pairs(learner *l, const char *text) {
    for (const char *sign = strchr(text, '='); sign; sign = strchr(text, '=')) {
        const char *start = sign, *value = sign + 1 + bb_is_one_of(sign[1], "'\"");
        while (start > text && bb_is_word(start[-1])) start--;
        char key[KEY_SIZE] = "";
        if (sign - start < KEY_SIZE) memcpy(key, start, (size_t)(sign - start));
        size_t length = strcspn(value, " ;&'\"");
        const char *kind = bb_key_rule_for(key).kind;
        if (kind && !bb_is_quantity(value, length)) learn(l, l->known, kind, (bb_slice){value, length});
        text = value + length;
    }
}

static void learn_values(learner *l, json_t *value, const bb_site *site) {
    const char *key;
    size_t index;
    json_t *member;
    json_array_foreach(value, index, member) {
        if (json_is_number(member) && site->inner == BB_ZONE_MEASURED) continue;
        bb_site inner = bb_site_of_item(site, member);
        learn_values(l, member, &inner);
    }
    json_object_foreach(value, key, member) {
        if (json_is_number(member) && site->inner == BB_ZONE_MEASURED) continue;
        bb_site inner = bb_site_of(site, key, member);
        learn_values(l, member, &inner);
    }
    const char *text = bb_json_text(value), *kind = site->rule.kind;
    size_t length = json_string_length(value);
    char number[24];
    if (json_is_integer(value) && (kind || site->rule.is_secret)) {
        length = (size_t)snprintf(number, sizeof number, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        text = number;
        if (length < SHORTEST_PRIVATE_NUMBER) return; /* More likely a count. */
    }
    if (site->rule.is_secret || kind || site->rule.is_dropped) {
        learn(l, l->keyed, site->rule.is_secret ? NULL : kind ? kind : "private", (bb_slice){text, length});
    }
    learn_url(l, text, length);
    if (site->holder && kind) learn_pairs(l, text);
}

static bool holds_secret(bb_scrubber *scrubber, bb_slice text) {
    bb_buffer copy = {0};
    bb_buffer_add(&copy, text.start, text.length);
    bb_scrub(scrubber, BB_TEXT_FREE, &copy);
    bool differs = copy.failed || copy.length != text.length || memcmp(copy.data, text.start, text.length) != 0;
    bb_buffer_free(&copy);
    return differs;
}

/* Moves the identifiers that hold a secret to `urgent`. */
static void set_aside(bb_scrubber *scrubber, json_t *identifiers, json_t *urgent) {
    const char *value;
    size_t length;
    json_t *kind;
    void *next;
    json_object_keylen_foreach_safe(identifiers, next, value, length, kind) {
        if (!holds_secret(scrubber, (bb_slice){value, length})) continue;
        /* A URL with a password stays for the patterns to find. */
        if (bb_find_credential(value, length) == length)
            scrubber->failed |= json_object_setn_nocheck(urgent, value, length, kind) != 0;
        json_object_deln(identifiers, value, length);
    }
}

/* The weak go last, as the first of two spellings stays. */
static void teach(bb_scrubber *scrubber, json_t *identifiers) {
    const char *value;
    size_t length;
    json_t *kind;
    for (int weak = 0; weak <= 1; weak++) {
        json_object_keylen_foreach(identifiers, value, length, kind) {
            if (is_weak(json_string_value(kind)) == weak)
                bb_scrubber_learn(scrubber, json_string_value(kind), value, length, weak);
        }
    }
}

void bb_learn(bb_scrubber *scrubber, bb_scrubber *preview, json_t *bundle, const bb_site *root, json_t *known) {
    learner l = {scrubber, preview, known, json_object()};
    json_t *urgent = json_object();
    if (preview) bb_privacy_each(learn_registered, &l);
    learn_values(&l, bundle, root);
    if (preview) {
        set_aside(scrubber, known, urgent);
        set_aside(scrubber, l.keyed, urgent);
        teach(scrubber, urgent);
        teach(preview, urgent);
    }
    teach(preview ? preview : scrubber, known);
    teach(preview ? preview : scrubber, l.keyed);
    json_decref(urgent);
    json_decref(l.keyed);
}

json_t *bb_carried_identifiers(json_t *bundle) {
    json_t *known = json_object(), *entry;
    size_t index;
    json_array_foreach(bb_json_at(bundle, "export.identifiers"), index, entry) {
        json_t *kind = json_object_get(entry, "kind"), *value = json_object_get(entry, "value");
        const char *prefix =
            bb_is_kind(bb_json_text(kind), json_string_length(kind)) ? json_string_value(kind) : "private";
        if (json_object_setn_new_nocheck(known, bb_json_text(value), json_string_length(value), json_string(prefix))) {
            json_decref(known);
            return NULL;
        }
    }
    return known;
}

bool bb_list_found(json_t *known, const bb_terms *terms, json_t *list) {
    const char *value;
    size_t length;
    json_t *kind;
    json_object_keylen_foreach(known, value, length, kind) {
        if (!bb_terms_was_found(terms, value, length)) continue;
        json_t *entry = json_pack("{sOso}", "kind", kind, "value", json_stringn_nocheck(value, length));
        if (json_array_append_new(list, entry) != 0) return false;
    }
    return true;
}
