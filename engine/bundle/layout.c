#include "bundle/layout.h"

#include "base/words.h"
#include "bundle/options.h"

/* These lists, like the rules for keys, judge only what the table of fields does not. */
static const char NAMES[] = "id query_id query_subset lineage variant";
static const char BLOCKS_WITH_NAMES[] = "benchmark platform variant variants interleaved";

/* Also as the last word of a key, as in "collection_status". */
static const char LABELS[] =
    "status source type class mode phase phases validation version timestamp time at digest hash os release arch "
    "python model vendor provenance provider region location cloud size format backend compression policy tier state "
    "tool metric funding package strategy unit scope method shard side image platform point statistic check label";

static bb_privacy_class class_of(const bb_site *site) { return site->field ? site->field->privacy : BB_GUESSED; }

static bb_zone zone_below(const bb_site *site) {
    switch (class_of(site)) {
    case BB_GUESSED: break;
    case BB_MEASURED: return BB_ZONE_MEASURED;
    case BB_TABLES: return BB_ZONE_TABLES;
    case BB_ORIGINS: return BB_ZONE_SOURCES;
    case BB_REPORTED: return BB_ZONE_RAW;
    case BB_SETTINGS: return BB_ZONE_SETTINGS;
    case BB_OPTIONS: return BB_ZONE_OPTIONS;
    case BB_SCENARIO: return BB_ZONE_SCENARIO;
    default: return site->zone;
    }
    const char *key = site->key;
    bb_zone zone = site->zone;
    if (zone == BB_ZONE_SOURCES) return BB_ZONE_OPTIONS;
    if (zone == BB_ZONE_RAW && strcmp(key, "settings") == 0) return BB_ZONE_SETTINGS;
    if (zone != BB_ZONE_SCHEMA) return zone;
    if (bb_is_listed(key, "tuning tuning_config")) return BB_ZONE_TUNING;
    if (strcmp(key, "platform_option_sources") == 0) return BB_ZONE_SOURCES;
    if (bb_is_listed(key, "platform_options raw_config")) return BB_ZONE_OPTIONS;
    if (bb_is_listed(key, "scenario_options options")) return BB_ZONE_SCENARIO;
    return bb_is_listed(key, "config raw_metadata") ? BB_ZONE_RAW : BB_ZONE_SCHEMA;
}

static bool holds_text(const json_t *value) {
    return json_is_string(value) || json_is_string(json_array_get(value, 0));
}

static bool is_exempt(const bb_site *site, const json_t *value) {
    const char *text = bb_json_text(value);
    switch (site->zone) {
    case BB_ZONE_MEASURED: return !holds_text(value);
    case BB_ZONE_SOURCES: return bb_is_listed(text, BB_SOURCES);
    case BB_ZONE_TUNING: return strcmp(site->key, "source_file") == 0 && bb_is_letter(*text) && !strchr(text, ':');
    default: return false;
    }
}

static bb_site site_by_key(const bb_site *parent, const char *key, const json_t *value) {
    bb_site site = {.key = key,
                    .zone = parent->inner,
                    .field = bb_field_of(parent->field, key),
                    .declarations = parent->declarations};
    bool is_option = class_of(parent) >= BB_SETTINGS;
    site.holder = is_option ? class_of(parent) : parent->holder;
    site.option = is_option ? key : parent->option;
    site.inner = zone_below(&site);
    const char *underscore = strrchr(key, '_');
    site.last_word = underscore ? underscore + 1 : key;
    if (class_of(&site) == BB_CONTAINER) site.rule.kind = "container";
    if (class_of(&site) != BB_GUESSED || is_exempt(&site, value)) return site;
    site.is_version = strstr(key, "version");
    site.rule = bb_key_rule_for(key);
    site.rule.is_dropped |= strcmp(parent->key, "compute") == 0 && strcmp(key, "resource") == 0;
    if (bb_is_listed(parent->key, "bind_mounts mounts volumes") &&
        bb_is_listed(key, "source destination target Source Destination Target")) {
        site.rule.kind = "path";
    }
    site.rule.is_secret |= parent->rule.is_secret;
    if (parent->rule.kind && bb_is_listed(key, "id name")) site.rule.kind = parent->rule.kind;
    site.is_name =
        bb_is_listed(key, NAMES) || (strcmp(key, "name") == 0 && bb_is_listed(parent->key, BLOCKS_WITH_NAMES));
    if (site.zone == BB_ZONE_TUNING) {
        site.rule.is_dropped |= holds_text(value) && bb_is_listed(key, "statement statements sql ddl");
        if (bb_is_listed(key, "table table_name tables")) site.rule.kind = "table";
        if (bb_is_listed(key, "column column_name columns")) site.rule.kind = "column";
    }
    return site;
}

bb_site bb_root_site(const bb_declarations *declarations) {
    return (bb_site){.key = "", .last_word = "", .field = &BB_BUNDLE, .declarations = declarations};
}

bb_site bb_site_of(const bb_site *parent, const char *key, const json_t *value) {
    bb_site site = site_by_key(parent, key, value);
    bb_judge_option(&site, value);
    return site;
}

bb_site bb_site_of_item(const bb_site *array, const json_t *item) {
    bb_site site = *array;
    if (!site.rule.is_secret) bb_judge_option(&site, item);
    return site;
}

bb_text_role bb_role_of_key(const bb_site *site) {
    bool has_rule = site->rule.is_secret || site->rule.is_dropped || site->rule.kind;
    bool is_qualified = site->zone == BB_ZONE_TABLES && strchr(site->key, '.'); /* By a schema or a database. */
    return is_qualified || (site->zone == BB_ZONE_SCENARIO && !has_rule) ? BB_TEXT_FREE : BB_TEXT_KEY;
}

static bool is_dotted_version(const char *text) { return *text && !text[strspn(text, "0123456789.")]; }

bb_text_role bb_role_of_value(const bb_site *site, const char *text) {
    /* Other tools put the start of the driver's message in an error's type. */
    bool is_prose = strchr(text, ' ') && bb_is_listed(site->last_word, "type class");
    switch (class_of(site)) {
    case BB_GUESSED: break;
    case BB_NAME: return BB_TEXT_NAME;
    case BB_RELATION: return strchr(text, '.') ? BB_TEXT_FREE : BB_TEXT_NAME;
    case BB_LABEL: return is_prose ? BB_TEXT_FREE : BB_TEXT_LABEL;
    case BB_MESSAGE: return BB_TEXT_MESSAGE;
    default: return BB_TEXT_FREE;
    }
    if (site->is_freed || (site->zone == BB_ZONE_SOURCES && bb_is_listed(text, BB_SOURCES))) return BB_TEXT_NAME;
    if (site->rule.is_message) return BB_TEXT_MESSAGE;
    if (site->zone == BB_ZONE_SETTINGS &&
        (bb_is_listed(text, "on off true false") || !text[strspn(text, "0123456789")])) {
        return BB_TEXT_LABEL;
    }
    if (site->zone >= BB_ZONE_OPTIONS) {
        return site->is_version && strchr(text, '.') && is_dotted_version(text) ? BB_TEXT_LABEL : BB_TEXT_FREE;
    }
    if (site->is_version) return BB_TEXT_LABEL;
    if (site->zone >= BB_ZONE_SOURCES) return BB_TEXT_FREE;
    if (site->is_name) return BB_TEXT_NAME;
    return bb_is_listed(site->last_word, LABELS) && !is_prose ? BB_TEXT_LABEL : BB_TEXT_FREE;
}
