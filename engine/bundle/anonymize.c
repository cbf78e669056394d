#include "bundle/anonymize.h"

#include "base/words.h"
#include "bundle/learn.h"
#include "bundle/options.h"
#include "bundle/schema.h"
#include "privacy/patterns.h"
#include "privacy/pseudonym.h"
#include "privacy/registry.h"

#include <stdlib.h>

/* An image's name there says no more than it does on Docker Hub. */
static const char PUBLIC_REGISTRIES[] =
    "docker.io index.docker.io registry-1.docker.io public.ecr.aws mcr.microsoft.com registry.k8s.io localhost";

/* Stands in for an identifier's kind: only part of an image's name is private. */
static const char IMAGE[] = "image";

enum { MOST_PASSES = 4, LONGEST_REMEMBERED = 64 };

typedef struct {
    bb_scrubber scrubber;
    bb_scrubber preview; /* For a private bundle: what its public form will be, and which identifiers that takes. */
    json_t *harmless[BB_TEXT_ROLES]; /* The short strings found to need no change, since most of them recur. */
    json_t *changes;                 /* Problems, when the point is to find leaks. */
    size_t clashes;
} anonymizer;

static void hide_registry(const char *salt, bb_buffer *image) {
    char *first = strchr(image->data, '/'), *last = strrchr(image->data, '/');
    if (!first) return;
    *first = '\0';
    bool is_private = strpbrk(image->data, ".:") && !bb_is_listed(image->data, PUBLIC_REGISTRIES);
    *first = '/';
    if (!is_private) return;
    bb_buffer hidden = {0};
    bb_add_pseudonym(&hidden, salt, "registry", image->data, (size_t)(last - image->data));
    bb_buffer_add_text(&hidden, last);
    bb_buffer_free(image);
    *image = hidden;
}

static void hide_identifier(const char *salt, const char *kind, bb_buffer *text) {
    if (bb_is_harmless_identifier(text->data, text->length)) return;
    bb_buffer hidden = {0};
    if (bb_find_credential(text->data, text->length) < text->length) {
        bb_buffer_add_text(&hidden, BB_REDACTED);
    } else {
        bb_add_pseudonym(&hidden, salt, kind, text->data, text->length);
    }
    bb_buffer_free(text);
    *text = hidden;
}

/* `kind` is set for an identifier or an image. */
static bb_buffer scrubbed(bb_scrubber *scrubber, bb_slice original, bb_text_role role, const char *kind) {
    if (scrubber->is_private) kind = NULL;
    bb_buffer text = {0};
    bb_buffer_add(&text, original.start, original.length);
    if (!text.failed && kind == IMAGE) hide_registry(scrubber->salt, &text);
    if (!text.failed && kind && kind != IMAGE) {
        hide_identifier(scrubber->salt, kind, &text);
    } else {
        bb_scrub(scrubber, role, &text);
    }
    scrubber->failed |= text.failed;
    return text;
}

static bool is_same(const bb_buffer *text, bb_slice other) {
    return !text->failed && text->length == other.length && memcmp(text->data, other.start, other.length) == 0;
}

/* Taking out a secret can break up an identifier, which could not be found later. Such text is made public now. */
static void keep_anonymizable(anonymizer *a, bb_slice original, bb_text_role role, const char *kind, bb_buffer *text) {
    bb_buffer now = scrubbed(&a->preview, original, role, kind);
    if (!now.failed && !text->failed && !is_same(text, original)) {
        bb_buffer later = scrubbed(&a->preview, (bb_slice){text->data, text->length}, role, kind);
        if (!is_same(&later, (bb_slice){now.data, now.length})) {
            text->length = 0;
            bb_buffer_add(text, now.data, now.length);
        }
        bb_buffer_free(&later);
    }
    bb_buffer_free(&now);
}

/* The string to put in the place of `original`, or NULL if it may stay. */
static json_t *replacement_for(anonymizer *a, bb_slice original, bb_text_role role, const char *kind) {
    bool may_recur = !kind && original.length <= LONGEST_REMEMBERED;
    if (may_recur && json_object_getn(a->harmless[role], original.start, original.length)) return NULL;
    bb_buffer text = scrubbed(&a->scrubber, original, role, kind);
    if (a->scrubber.is_private) keep_anonymizable(a, original, role, kind, &text);
    bool same = is_same(&text, original);
    json_t *replacement = same || text.failed ? NULL : json_stringn_nocheck(text.data, text.length);
    if (same && may_recur) json_object_setn_new_nocheck(a->harmless[role], text.data, text.length, json_true());
    a->scrubber.failed |= !same && !replacement;
    bb_buffer_free(&text);
    return replacement;
}

/* A message can quote any identifier. The one in client_link is ours, and fixed. */
static bool is_withheld(const anonymizer *a, const bb_site *site, bb_text_role role) {
    return role == BB_TEXT_MESSAGE && site->declarations->is_unrecorded && !a->scrubber.is_private &&
           strcmp(site->key, "collection_error_message") != 0;
}

static json_t *clean_scalar(anonymizer *a, json_t *value, const bb_site *site, const bb_place *place) {
    const char *kind = site->rule.kind;
    json_t *replacement = NULL;
    if (json_is_string(value)) {
        bb_slice text = {json_string_value(value), json_string_length(value)};
        bool is_image = bb_is_listed(site->key, "image image_digest");
        bb_text_role role = bb_role_of_value(site, text.start);
        if (is_withheld(a, site, role) && strcmp(text.start, BB_REDACTED) != 0) {
            replacement = json_string(BB_REDACTED);
            a->scrubber.failed |= !replacement;
        } else {
            replacement = replacement_for(a, text, role, !kind && is_image ? IMAGE : kind);
        }
    } else if (json_is_number(value) && (kind || site->zone >= BB_ZONE_OPTIONS)) {
        bb_buffer digits = {0};
        bb_json_write(&digits, value, true);
        a->scrubber.failed |= digits.failed;
        if (!digits.failed)
            replacement = replacement_for(a, (bb_slice){digits.data, digits.length}, BB_TEXT_LABEL, kind);
        bb_buffer_free(&digits);
    }
    if (!replacement) return json_incref(value);
    bb_add_problem(a->changes, place, "holds %s",
                   kind ? "an identifier that is not a pseudonym"
                        : "a credential, an address, a private path or a value that is private elsewhere in the file");
    return replacement;
}

/* Each of these gives a new reference to the value as it may be written. What needs no change is shared. */
static json_t *clean(anonymizer *a, json_t *value, const bb_site *site, const bb_place *place);

static json_t *clean_array(anonymizer *a, json_t *array, const bb_site *site, const bb_place *place) {
    json_t *copy = NULL, *item;
    size_t index;
    /* Most of a load test's bundle is its histograms. */
    bool keeps_numbers = site->zone == BB_ZONE_MEASURED && !site->holder && !site->rule.is_secret && !site->rule.kind;
    json_array_foreach(array, index, item) {
        if (keeps_numbers && json_is_number(item)) continue;
        bb_site inner = bb_site_of_item(site, item);
        json_t *cleaned = clean(a, item, &inner, &(bb_place){place, NULL, index});
        if (cleaned != item) {
            if (!copy) copy = json_copy(array);
            a->scrubber.failed |= json_array_set(copy, index, cleaned) != 0;
        }
        json_decref(cleaned);
    }
    return copy ? copy : json_incref(array);
}

/* NULL if the member is to be left out. `new_key` is set if the key may not stay. */
static json_t *clean_member(anonymizer *a, const char *key, json_t *value, const bb_site *parent, const bb_place *place,
                            json_t **new_key) {
    bb_site site = bb_site_of(parent, key, value);
    bool is_table = site.zone == BB_ZONE_TUNING && strcmp(parent->key, "table_tunings") == 0;
    *new_key = replacement_for(a, (bb_slice){key, strlen(key)}, bb_role_of_key(&site), is_table ? "table" : NULL);
    bb_place inner = {place, a->changes ? bb_printable_key(*new_key ? json_string_value(*new_key) : key) : NULL, 0};
    if (*new_key) bb_add_problem(a->changes, &inner, "has a key that holds something private");
    bool is_for_owner = site.rule.is_dropped || (site.field && site.field->privacy == BB_WITHHELD);
    if (!a->scrubber.is_private && is_for_owner) {
        bb_add_problem(a->changes, &inner, "must be left out of a public bundle");
        return NULL;
    }
    json_t *cleaned = clean(a, value, &site, &inner);
    if (cleaned == value || !json_is_object(cleaned) || json_object_size(cleaned) || strcmp(key, "client_host") != 0) {
        return cleaned;
    }
    json_decref(cleaned);
    return NULL;
}

/* Two keys can come out the same. */
static void add_renamed(anonymizer *a, json_t *object, const char *key, json_t *value) {
    bb_buffer name = {0};
    bb_buffer_add_text(&name, key);
    while (!name.failed && json_object_get(object, name.data)) {
        name.length = strlen(key);
        bb_buffer_printf(&name, " (copy%zu)", ++a->clashes);
    }
    a->scrubber.failed |= name.failed || json_object_set_nocheck(object, name.data, value) != 0;
    bb_buffer_free(&name);
}

static json_t *clean_object(anonymizer *a, json_t *object, const bb_site *site, const bb_place *place) {
    json_t *copy = NULL, *member;
    const char *key;
    json_object_foreach(object, key, member) {
        json_t *new_key, *cleaned = clean_member(a, key, member, site, place, &new_key);
        if (new_key || cleaned != member) {
            if (!copy) copy = json_copy(object);
            a->scrubber.failed |= json_object_del(copy, key) != 0;
            if (cleaned) add_renamed(a, copy, new_key ? json_string_value(new_key) : key, cleaned);
        }
        json_decref(new_key);
        json_decref(cleaned);
    }
    return copy ? copy : json_incref(object);
}

static json_t *clean_client_link(anonymizer *a, json_t *link, const bb_site *site, const bb_place *place) {
    json_t *trimmed = json_deep_copy(link);
    bool has_more = bb_schema_trim_client_link(trimmed);
    if (has_more) bb_add_problem(a->changes, place, "holds more than the contract allows");
    a->scrubber.failed |= !trimmed;
    json_t *cleaned = clean_object(a, has_more ? trimmed : link, site, place);
    json_decref(trimmed);
    return cleaned;
}

static json_t *clean(anonymizer *a, json_t *value, const bb_site *site, const bb_place *place) {
    if (json_is_null(value) || (json_is_string(value) && !json_string_length(value))) return json_incref(value);
    if (site->rule.is_secret) {
        if (json_string_length(value) == strlen(BB_REDACTED) && strcmp(json_string_value(value), BB_REDACTED) == 0) {
            return json_incref(value);
        }
        bb_add_problem(a->changes, place, "holds a secret");
        json_t *mark = json_string(BB_REDACTED);
        a->scrubber.failed |= !mark;
        return mark;
    }
    if (json_is_array(value)) return clean_array(a, value, site, place);
    if (!json_is_object(value)) return clean_scalar(a, value, site, place);
    bool is_link = site->zone == BB_ZONE_SCHEMA && strcmp(site->key, "client_link") == 0;
    return (is_link ? clean_client_link : clean_object)(a, value, site, place);
}

/* What the passes over one bundle share. */
typedef struct {
    const char *salt;
    bool is_private;
    json_t *changes;
    json_t *known;  /* Identifiers that no key in the bundle marks, or soon will not. */
    json_t *needed; /* For a private bundle, those of them that it holds. */
} job;

static json_t *run(json_t *bundle, job *j) {
    const char *version = bb_json_text(bb_json_at(bundle, "platform.version"));
    anonymizer a = {
        .scrubber = {.terms = bb_terms_new(), .salt = j->salt, .version = version, .is_private = j->is_private},
        .preview = {.terms = bb_terms_new(), .salt = j->salt, .version = version},
        .changes = j->changes,
    };
    bb_declarations declarations = bb_declarations_of(bundle);
    bb_site root = bb_root_site(&declarations);
    json_t *result = NULL;
    for (int role = 0; role < BB_TEXT_ROLES; role++) a.harmless[role] = json_object();
    if (a.scrubber.terms && a.preview.terms) {
        bb_learn(&a.scrubber, j->is_private ? &a.preview : NULL, bundle, &root, j->known);
        result = clean(&a, bundle, &root, NULL);
        if (j->is_private) a.scrubber.failed |= !bb_list_found(j->known, a.preview.terms, j->needed);
    }
    for (int role = 0; role < BB_TEXT_ROLES; role++) json_decref(a.harmless[role]);
    bb_terms_free(a.scrubber.terms);
    bb_terms_free(a.preview.terms);
    if (!a.scrubber.failed && !a.preview.failed) return result;
    json_decref(result);
    return NULL;
}

/* A new reference to the bundle with these as its export.identifiers, or with none if there are none. */
static json_t *with_identifiers(json_t *bundle, json_t *identifiers) {
    json_t *export = json_object_get(bundle, "export");
    if (!json_is_object(bundle) || (!json_array_size(identifiers) && !json_object_get(export, "identifiers")))
        return json_incref(bundle);
    json_t *copy = json_copy(bundle);
    export = json_is_object(export) ? json_copy(export) : json_object();
    json_object_del(export, "identifiers");
    bool failed = json_array_size(identifiers) && json_object_set(export, "identifiers", identifiers) != 0;
    if (json_object_set_new(copy, "export", export) == 0 && !failed) return copy;
    json_decref(copy);
    return NULL;
}

/* A replacement can change which values look private, as when a key is renamed, so it goes on until nothing does. */
static json_t *settle(json_t *bundle, const char *salt, bool is_private) {
    job j = {.salt = salt, .is_private = is_private, .known = bb_carried_identifiers(bundle), .needed = json_array()};
    const char *home = getenv("HOME"); /* For a bundle that has no record of its own. */
    if (!is_private && home && bb_is_distinctive(home, strlen(home)) && !json_object_get(j.known, home)) {
        json_object_set_new_nocheck(j.known, home, json_string("path"));
    }
    json_t *current = j.known && j.needed ? with_identifiers(bundle, NULL) : NULL;
    bool settled = false;
    for (int pass = 0; current && !settled && pass < MOST_PASSES; pass++) {
        json_array_clear(j.needed);
        json_t *next = run(current, &j);
        settled = next == current;
        json_decref(current);
        current = next;
    }
    json_t *result = with_identifiers(current, j.needed);
    json_decref(current);
    json_decref(j.known);
    json_decref(j.needed);
    return result;
}

json_t *bb_remove_secrets(json_t *bundle, const char *salt) { return settle(bundle, salt, true); }

json_t *bb_anonymize(json_t *bundle, const char *salt) { return settle(bundle, salt, false); }

void bb_mark_export(json_t *bundle, bool is_anonymized) {
    if (!json_is_object(json_object_get(bundle, "export"))) json_object_set_new(bundle, "export", json_object());
    json_object_set_new(json_object_get(bundle, "export"), "anonymized", json_boolean(is_anonymized));
}

void bb_find_leaks(json_t *bundle, json_t *problems) {
    if (bb_json_at(bundle, "export.identifiers")) {
        bb_add_problem(problems, BB_AT("export.identifiers"), "must be left out of a public bundle");
    }
    job j = {.salt = "", .changes = problems, .known = bb_carried_identifiers(bundle)};
    json_t *cleaned = j.known ? run(bundle, &j) : NULL;
    json_decref(j.known);
    if (!cleaned) bb_add_problem(problems, NULL, "is too large to scan in the memory available");
    json_decref(cleaned);
}
