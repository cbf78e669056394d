#include "bundle/options.h"

#include "base/words.h"
#include "privacy/plain.h"
#include "privacy/pseudonym.h"

const char BB_OPTION_KIND[] = "option", BB_SETTING_KIND[] = "setting";

/* 0.1.0's bundles lack their declarations, so here are those of its built-in adapters and scenarios. */
static const char OLD_ADAPTERS[] =
    "athena bigquery clickhouse databricks duckdb ducklake polars postgres redshift snowflake sqlite trino";
static const char OLD_DISTRIBUTIONS[] = "uniform zipfian gaussian";
static const struct {
    const char *adapters, *options;
    const char *kind; /* NULL for public ones. Where the key gives a kind, there is no row. */
} OLD_OPTIONS[] = {
    {"postgres", "service", "service"},
    {"postgres", "application_name", "application"},
    {"postgres", "options", "options"},
    {"databricks snowflake", "settings", "options"},
    {"athena databricks trino", "catalog", "catalog"},
    {"databricks", "volume", "volume"},
    {"athena redshift databricks snowflake", "aws_profile config_profile connection", "profile"},
    {"duckdb polars", "library python", "path"},
    {"polars", "command", "command"},
    {"clickhouse trino", "settings", NULL},
    {"ducklake", "catalog", NULL},
    {OLD_ADAPTERS,
     "authenticator cache_size channel_binding gssencmode journal_mode location maximum_bytes_billed memory_limit "
     "mmap_size port region sslmode synchronous target_session_attrs",
     NULL},
};

enum { LONGEST_COUNT = 5, LARGEST_COUNT = 99999 };

bb_declarations bb_declarations_of(json_t *bundle) {
    json_t *declared = bb_json_at(bundle, "config.declared_options");
    bool is_undeclared = !declared && strcmp(bb_json_text(bb_json_at(bundle, "export.tool")), "benchbox-c") == 0;
    return (bb_declarations){
        .scenario = json_object_get(declared, "scenario"),
        .platform = json_object_get(declared, "platform"),
        .sources = bb_json_at(bundle, "config.platform_option_sources"),
        .lineage = bb_json_at(bundle, "platform.lineage"),
        .is_undeclared = is_undeclared,
        .is_unrecorded = is_undeclared && json_is_false(bb_json_at(bundle, "export.anonymized")),
        .has_own_adapter = !bb_is_listed(bb_json_text(bb_json_at(bundle, "platform.id")), OLD_ADAPTERS),
    };
}

/* NULL unless the option is declared to be identifying. */
static const char *declared_kind(json_t *declaration) {
    json_t *kind = json_object_get(declaration, "identifying");
    if (!kind || json_is_false(kind)) return NULL;
    return bb_is_kind(bb_json_text(kind), json_string_length(kind)) ? json_string_value(kind) : BB_OPTION_KIND;
}

/* The same text has the same pseudonym in a message. */
static const char *kind_by_form(const char *text) {
    if (bb_is_one_of(*text, "/~")) return "path";
    return strstr(text, "://") ? "endpoint" : BB_OPTION_KIND;
}

static bb_key_rule rule_for_number(const char *key, bool is_boolean) {
    return (bb_key_rule){
        .is_secret = bb_is_secret_number_key(key, is_boolean),
        .kind = bb_is_account_key(key) ? "account" : NULL,
    };
}

static void judge_scenario_option(bb_site *site, const json_t *value) {
    json_t *declaration = json_object_get(site->declarations->scenario, site->option);
    const char *text = bb_json_text(value);
    size_t length = json_string_length(value);
    if (json_object_get(declaration, "identifying")) {
        site->rule = (bb_key_rule){.kind = declared_kind(declaration)};
        site->is_freed = !site->rule.kind;
        return;
    }
    if (json_is_number(value) || json_is_boolean(value)) {
        site->rule = rule_for_number(site->key, json_is_boolean(value));
    } else {
        site->rule.is_secret |= bb_is_secret_option(site->key);
    }
    if (json_is_false(json_object_get(declaration, "secret"))) site->rule.is_secret = false;
    if (!length || site->rule.kind || bb_is_quantity(text, length)) return;
    bool is_trusted = !site->declarations->is_unrecorded || bb_is_listed(text, OLD_DISTRIBUTIONS);
    if (!is_trusted || !bb_is_plain_word(text, length)) site->rule.kind = kind_by_form(text);
}

static bool descends_from(json_t *lineage, const char *adapters) {
    size_t index;
    json_t *name;
    json_array_foreach(lineage, index, name) {
        if (bb_is_listed(bb_json_text(name), adapters)) return true;
    }
    return false;
}

static const char *old_platform_kind(const bb_site *site, const json_t *value) {
    const bb_declarations *declarations = site->declarations;
    const char *text = bb_json_text(value),
               *source = bb_json_text(json_object_get(declarations->sources, site->option));
    if (strcmp(source, "registered_default") == 0) return NULL;
    for (size_t i = 0; i < sizeof OLD_OPTIONS / sizeof *OLD_OPTIONS; i++) {
        if (bb_is_listed(site->option, OLD_OPTIONS[i].options) &&
            descends_from(declarations->lineage, OLD_OPTIONS[i].adapters)) {
            return OLD_OPTIONS[i].kind;
        }
    }
    size_t length = json_string_length(value);
    if (declarations->is_unrecorded)
        return length || json_integer_value(value) > LARGEST_COUNT ? kind_by_form(text) : NULL;
    return length && !bb_is_plain_word(text, length) && !bb_is_quantity(text, length) ? kind_by_form(text) : NULL;
}

static void judge_platform_option(bb_site *site, const json_t *value) {
    json_t *declaration = json_object_get(site->declarations->platform, site->option);
    site->is_freed = json_is_false(json_object_get(declaration, "identifying"));
    if (site->is_freed) {
        site->rule.kind = NULL;
    } else if (!site->rule.kind) {
        site->rule.kind =
            site->declarations->is_undeclared ? old_platform_kind(site, value) : declared_kind(declaration);
    }
}

static void judge_setting(bb_site *site, const json_t *value) {
    if (json_is_object(value) || json_is_array(value)) return;
    const char *text = bb_json_text(value), *dot = strrchr(site->key, '.');
    size_t length = json_string_length(value);
    bool is_custom = dot || strncmp(site->key, "custom_", strlen("custom_")) == 0;
    bool is_stock = json_is_boolean(value) || bb_is_stock_word(text, length);
    site->rule.is_secret |= is_custom && bb_is_secret_option(site->key);
    site->rule.is_secret &= strcmp(site->key, "password_encryption") != 0;
    if (site->rule.is_secret && length > LONGEST_COUNT) return;
    if (is_stock || json_is_number(value) || bb_is_quantity(text, length)) {
        site->rule = rule_for_number(dot ? dot + 1 : site->key, is_stock);
    } else if (!site->rule.kind && (is_custom || bb_is_naming_key(site->key) || !bb_is_plain_list(text, length))) {
        site->rule.kind = BB_SETTING_KIND;
    }
}

void bb_judge_option(bb_site *site, const json_t *value) {
    switch (site->holder) {
    case BB_SCENARIO: judge_scenario_option(site, value); break;
    case BB_OPTIONS: judge_platform_option(site, value); break;
    case BB_SETTINGS: judge_setting(site, value); break;
    default: break;
    }
    /* What a user's adapter reported may be a value that it had registered. */
    const bb_declarations *declarations = site->declarations;
    bool is_reported = site->zone == BB_ZONE_RAW || site->zone == BB_ZONE_SETTINGS;
    if (!is_reported || site->rule.kind || !declarations->is_unrecorded || !declarations->has_own_adapter) return;
    const char *text = bb_json_text(value);
    size_t length = json_string_length(value);
    if (length && !bb_is_quantity(text, length) && !bb_is_stock_word(text, length)) site->rule.kind = BB_SETTING_KIND;
}
