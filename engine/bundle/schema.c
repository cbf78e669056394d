#include "bundle/schema.h"

#include "base/words.h"

#include <stdlib.h>

enum { OWN_MINOR = 2 };

static const double TOO_LARGE = 1e15;

static bool is_region(const json_t *value) {
    const char *text = bb_json_text(value);
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-");
    return length > 0 && length <= 64 && length == json_string_length(value) && *text != '-';
}

static bool is_time(const char *text) {
    for (const char *form = "0000-00-00"; *form; form++, text++) {
        if (*form == '0' ? !bb_is_digit(*text) : *text != *form) return false;
    }
    return !*text || (bb_is_one_of(*text, "T ") && !text[1 + strspn(text + 1, "0123456789:.+-Z")]);
}

static bool is_amount(const json_t *value) {
    return json_is_number(value) && json_number_value(value) >= 0 && json_number_value(value) < TOO_LARGE;
}

/* What the value should have been, or NULL if it is. */
static const char *expected_type(const json_t *value, int type) {
    if (type & BB_LIST) return json_is_array(value) ? NULL : "an array";
    switch (type & BB_TYPE_MASK) {
    case BB_TEXT: return json_is_string(value) ? NULL : "a string";
    case BB_ID: return json_string_length(value) ? NULL : "a string that is not empty";
    case BB_TIME: return is_time(bb_json_text(value)) ? NULL : "an ISO 8601 time";
    case BB_REGION: return is_region(value) ? NULL : "a region: at most 64 lower-case letters, digits and hyphens";
    case BB_COUNT: return json_is_integer(value) && is_amount(value) ? NULL : "an integer, 0 or more and below 1e15";
    case BB_AMOUNT: return is_amount(value) ? NULL : "a number, 0 or more and below 1e15";
    case BB_NUMBER: return json_is_number(value) ? NULL : "a number";
    case BB_FLAG: return json_is_boolean(value) ? NULL : "true or false";
    case BB_OBJECT: return json_is_object(value) ? NULL : "an object";
    default: return NULL;
    }
}

typedef struct {
    json_t *problems;
    long minor; /* Past our own, fields and words that we do not know are no fault. */
    bool is_ours, refuses_undeclared;
} checker;

static void check_row(const checker *c, json_t *row, const bb_place *place) {
    json_t *check = json_object_get(row, "row_count_validation");
    if (!json_is_object(check)) return;
    bb_place inner = {place, "row_count_validation", 0};
    json_t *actual = json_object_get(check, "actual"), *expected = json_object_get(check, "expected");
    json_t *rows = json_object_get(row, "rows");
    if (c->minor < OWN_MINOR) bb_add_problem(c->problems, &inner, "needs schema version 2.2 or later");
    if (!actual || !expected) bb_add_problem(c->problems, &inner, "needs both expected and actual, even if null");
    if (json_is_integer(actual) && json_is_integer(rows) && !json_equal(actual, rows)) {
        bb_add_problem(c->problems, &(bb_place){&inner, "actual", 0}, "must equal the row's rows");
    }
    bool passed = strcmp(bb_json_text(json_object_get(check, "status")), "PASSED") == 0;
    if (passed && !(json_is_integer(actual) && json_equal(actual, expected))) {
        bb_add_problem(c->problems, &inner, "is PASSED, so expected and actual must be the same count");
    }
}

static void check_overhead(const checker *c, json_t *overhead, const bb_place *place) {
    json_t *median = json_object_get(overhead, "median");
    if (json_is_number(median) && json_number_value(json_object_get(overhead, "min")) > json_number_value(median)) {
        bb_add_problem(c->problems, &(bb_place){place, "min", 0}, "must not be above the median");
    }
}

static void check_required(const checker *c, json_t *object, const char *keys, const bb_place *place) {
    for (size_t length; (length = strcspn(keys, " ")); keys += length + (keys[length] == ' ')) {
        if (!bb_json_is_absent(json_object_getn(object, keys, length))) continue;
        char key[64];
        snprintf(key, sizeof key, "%.*s", (int)length, keys);
        bb_add_problem(c->problems, &(bb_place){place, key, 0}, "is required");
    }
}

static void check_value(const checker *c, json_t *value, const bb_field *field, int type, const bb_place *place);

static void check_members(const checker *c, json_t *object, const bb_field *field, const bb_place *place) {
    for (const bb_field *each = field->members; each->keys; each++) {
        if (each->type & BB_REQUIRED) check_required(c, object, each->keys, place);
    }
    bool is_closed = c->refuses_undeclared ? !(field->type & BB_OPEN) : field->type & BB_CLOSED;
    const char *key;
    json_t *member;
    json_object_foreach(object, key, member) {
        const bb_field *known = bb_field_of(field, key);
        bb_place inner = {place, bb_printable_key(key), 0};
        if (!known && is_closed && c->minor <= OWN_MINOR) {
            bb_add_problem(c->problems, &inner, "is not a field of the schema");
        } else if (known && !json_is_null(member) && (c->is_ours || !(known->type & BB_VARIES))) {
            check_value(c, member, known, known->type, &inner);
        }
    }
    if (field->type & BB_CLOSED && strcmp(field->keys, "queries") == 0) check_row(c, object, place);
    if (strcmp(field->keys, "statement_overhead_ms") == 0) check_overhead(c, object, place);
}

/* `type` is the field's, or that of an item if the field is a list. */
static void check_value(const checker *c, json_t *value, const bb_field *field, int type, const bb_place *place) {
    const char *wanted = expected_type(value, type);
    size_t index;
    json_t *item;
    if (wanted) {
        bb_add_problem(c->problems, place, "must be %s", wanted);
    } else if (type & BB_LIST) {
        json_array_foreach(value, index, item) {
            check_value(c, item, field, type & ~BB_LIST, &(bb_place){place, NULL, index});
        }
    } else if (field->choices && c->minor <= OWN_MINOR && !bb_is_listed(bb_json_text(value), field->choices)) {
        bb_add_problem(c->problems, place, "must be one of: %s", field->choices);
    } else if (field->members) {
        check_members(c, value, field, place);
    }
}

/* The minor version, or -1. */
static long check_version(json_t *bundle, json_t *problems) {
    static const char *const keys[] = {"result_schema_version", "version", "schema_version"};
    json_t *first = NULL;
    long minor = -1;
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        json_t *version = json_object_get(bundle, keys[i]);
        const char *text = bb_json_text(version);
        if (!version) continue;
        if (first) {
            if (!json_equal(first, version)) bb_add_problem(problems, BB_AT(keys[i]), "differs from the other version");
            continue;
        }
        first = version;
        if (strncmp(text, "2.", 2) == 0 && bb_is_digit(text[2]) && !text[2 + strspn(text + 2, "0123456789.")]) {
            minor = strtol(text + 2, NULL, 10);
        } else {
            bb_add_problem(problems, BB_AT(keys[i]), "must be a 2.x schema version, as a string such as \"2.2\"");
        }
    }
    if (!first) bb_add_problem(problems, BB_AT("version"), "is required; this is not a result bundle");
    return minor;
}

static void check_bundle(json_t *bundle, json_t *problems, bool refuses_undeclared) {
    if (!json_is_object(bundle)) {
        bb_add_problem(problems, NULL, "must be an object; this is not a result bundle");
        return;
    }
    bool is_ours = strcmp(bb_json_text(bb_json_at(bundle, "export.tool")), "benchbox-c") == 0;
    checker c = {problems, check_version(bundle, problems), is_ours, refuses_undeclared};
    if (c.minor >= 0) check_members(&c, bundle, &BB_BUNDLE, NULL);
}

void bb_schema_check(json_t *bundle, json_t *problems) { check_bundle(bundle, problems, false); }

void bb_schema_check_declared(json_t *bundle, json_t *problems) { check_bundle(bundle, problems, true); }

void bb_schema_check_row(json_t *row, size_t index, json_t *problems) {
    checker c = {problems, OWN_MINOR, .is_ours = true};
    check_members(&c, row, bb_field_of(&BB_BUNDLE, "queries"), &(bb_place){BB_AT("queries"), NULL, index});
}

static bool trim(json_t *object, const bb_field *field) {
    const char *key;
    void *next;
    json_t *member;
    bool changed = false;
    json_object_foreach_safe(object, next, key, member) {
        const bb_field *rule = bb_field_of(field, key);
        if (!rule) {
            changed |= json_object_del(object, key) == 0;
        } else if (rule->type == BB_REGION && json_is_string(member) && !is_region(member)) {
            changed |= json_object_set_new(object, key, json_null()) == 0;
        } else if (rule->members) {
            changed |= trim(member, rule);
        }
    }
    return changed;
}

bool bb_schema_trim_client_link(json_t *link) {
    return trim(link, bb_field_of(bb_field_of(&BB_BUNDLE, "environment"), "client_link"));
}
