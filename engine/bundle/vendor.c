/* What the BenchBox project asks a submitter to declare before it publishes a result from a vendor's service. */
#include "base/words.h"
#include "bundle/submission.h"

enum {
    WANTS_DECLARATIONS = 1 << 0,
    BARS_PREVIEWS = 1 << 1,
    UNSETTLED = 1 << 2, /* That project has not yet decided what the vendor's terms allow. */
};

typedef struct {
    const char *title, *word, *second_word;
    int rules;
} vendor;

static const vendor VENDORS[] = {
    {"Snowflake", "snowflake", "", WANTS_DECLARATIONS},
    {"BigQuery", "bigquery", "", WANTS_DECLARATIONS},
    {"Databricks", "databricks", "", WANTS_DECLARATIONS | BARS_PREVIEWS},
    {"Redshift", "redshift", "", UNSETTLED},
    {"Athena", "athena", "", UNSETTLED},
    {"MotherDuck", "motherduck", "", UNSETTLED},
    {"Starburst", "starburst", "", UNSETTLED},
    {"ClickHouse Cloud", "clickhouse", "cloud", UNSETTLED},
};

static const vendor *vendor_named(const json_t *name) {
    char letters[256];
    size_t length = 0;
    for (const char *at = bb_json_text(name); *at && length + 1 < sizeof letters; at++) {
        if (!bb_is_one_of(*at, " \t_-")) letters[length++] = bb_lower(*at);
    }
    letters[length] = '\0';
    for (size_t i = 0; i < sizeof VENDORS / sizeof *VENDORS; i++) {
        if (strstr(letters, VENDORS[i].word) && strstr(letters, VENDORS[i].second_word)) return &VENDORS[i];
    }
    return NULL;
}

/* That project goes by words in the platform's name. An adapter that extends a vendor's is the vendor's too. */
static vendor vendor_of(json_t *bundle) {
    const vendor *found = vendor_named(bb_json_at(bundle, "platform.name"));
    size_t index;
    json_t *ancestor;
    json_array_foreach(bb_json_at(bundle, "platform.lineage"), index, ancestor) {
        if (!found) found = vendor_named(ancestor);
    }
    return found ? *found : (vendor){0};
}

static bool is_filled(const json_t *value) { return bb_json_text(value)[strspn(bb_json_text(value), " \t\r\n")]; }

static bool is_date(const char *text) {
    for (const char *form = "0000-00-00"; *form; form++, text++) {
        if (*form == '0' ? !bb_is_digit(*text) : *text != *form) return false;
    }
    return !*text;
}

static bool are_names(json_t *list) {
    size_t index;
    json_t *name;
    json_array_foreach(list, index, name) {
        if (!is_filled(name)) return false;
    }
    return json_is_array(list);
}

/* The BenchBox project's own bundles may hold the same declarations, in `provenance`. */
static json_t *declared(json_t *manifest, json_t *provenance, const char *key) {
    json_t *value = json_object_get(manifest, key);
    return value ? value : json_object_get(provenance, key);
}

static bool uses_previews(json_t *holder) { return json_array_size(json_object_get(holder, "preview_features")); }

static bool is_unpaid(json_t *holder) {
    return bb_is_listed(bb_json_text(json_object_get(holder, "plan_tier")), "free trial") ||
           strcmp(bb_json_text(json_object_get(holder, "funding")), "free-trial") == 0;
}

static void check_declarations(json_t *manifest, json_t *provenance, const vendor *service, json_t *findings) {
    bool is_wanted = service->rules & WANTS_DECLARATIONS;
    json_t *tier = declared(manifest, provenance, "plan_tier"), *self_run = declared(manifest, provenance, "self_run");
    json_t *notice = declared(manifest, provenance, "vendor_notice");
    json_t *previews = declared(manifest, provenance, "preview_features");
    if (is_wanted && !bb_is_listed(bb_json_text(tier), "paid free trial")) {
        bb_add_problem(findings, BB_AT("manifest.plan_tier"), "is needed for %s: give --plan-tier paid, free or trial",
                       service->title);
    } else if (!bb_json_is_absent(tier) && !bb_is_listed(bb_json_text(tier), "paid free trial unspecified")) {
        bb_add_problem(findings, BB_AT("manifest.plan_tier"), "must be paid, free, trial or unspecified");
    }
    if (is_wanted && bb_json_is_absent(notice)) {
        bb_add_problem(findings, BB_AT("manifest.vendor_notice"),
                       "is needed for %s: once you have sent the vendor the results, give --vendor-notice-date and "
                       "--vendor-notice-ref",
                       service->title);
    } else if (!bb_json_is_absent(notice) && !(is_date(bb_json_text(json_object_get(notice, "sent_on"))) &&
                                               is_filled(json_object_get(notice, "reference")))) {
        bb_add_problem(findings, BB_AT("manifest.vendor_notice"), "must hold sent_on, as YYYY-MM-DD, and a reference");
    }
    if (is_wanted && (!json_is_true(self_run) || json_is_false(json_object_get(provenance, "self_run")))) {
        bb_add_problem(findings, BB_AT("manifest.self_run"),
                       "is needed for %s: if you ran it yourself, and not for a cloud provider, give --self-run",
                       service->title);
    } else if (!bb_json_is_absent(self_run) && !json_is_boolean(self_run)) {
        bb_add_problem(findings, BB_AT("manifest.self_run"), "must be true or false");
    }
    if (!bb_json_is_absent(previews) && !are_names(previews))
        bb_add_problem(findings, BB_AT("manifest.preview_features"), "must be a list of names");
}

void bb_vendor_check(json_t *bundle, json_t *manifest, json_t *findings) {
    const vendor service = vendor_of(bundle);
    json_t *provenance = json_object_get(bundle, "provenance");
    json_t *permission = declared(manifest, provenance, "vendor_permission");
    bool has_previews = uses_previews(manifest) || uses_previews(provenance);
    check_declarations(manifest, provenance, &service, findings);
    if (service.rules & UNSETTLED) {
        bb_add_problem(findings, BB_AT("platform.name"), "the BenchBox project does not yet publish results from %s",
                       service.title);
    }
    if (has_previews && service.rules & BARS_PREVIEWS) {
        bb_add_problem(findings, BB_AT("manifest.preview_features"),
                       "rule out a result from %s, even with the vendor's permission", service.title);
    } else if ((has_previews || is_unpaid(manifest) || is_unpaid(provenance)) && !is_filled(permission)) {
        bb_add_problem(findings, BB_AT("manifest.vendor_permission"),
                       "is needed for a free plan, a trial or a preview feature: once you have it in writing, give "
                       "--vendor-permission");
    } else if (!bb_json_is_absent(permission) && !is_filled(permission)) {
        bb_add_problem(findings, BB_AT("manifest.vendor_permission"), "must be text that is not empty");
    }
}
