#include "privacy/registry.h"

#include "base/words.h"
#include "codec/json.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static json_t *known; /* Each value's kind, "" for a secret. */
static bb_terms *secrets;

/* The bundle's own longer words. A password that is one of them, or part of one, must not break its structure. */
static const char VOCABULARY[] =
    "result_schema_version total_duration_ms query_time_ms query_subset scale_factor compliance_class scenario_digest "
    "unofficial_subscale unofficial_nonstandard client_version engine_version_source raw_metadata geometric_mean_ms "
    "rows_loaded load_time_ms tpc_metrics power_at_size throughput_at_size not_validated row_count_validation "
    "data_generation schema_creation data_loading throughput_test query_details stream_results platform_options "
    "platform_option_sources scenario_options benchbox_version normalized_cost environment_variable saved_config "
    "registered_default runtime_override not_requested statement_overhead_ms client_region client_cloud "
    "collection_status collection_error_class collection_error_message platform_runtime runtime_type local_process "
    "dataframe_process docker_container remote_server managed_cloud deployment_type connection_mode endpoint_class "
    "embedded_process localhost_port cloud_endpoint metadata_source cpu_identity_provenance result_cache_enabled "
    "warehouse_size table_format storage_location catalog_backend local_filesystem cloud_object_store port_mappings "
    "docker_engine_version server_version image_digest p90_ms p95_ms p99_ms p999_ms distributions percentile_method "
    "row_statistic abandoned_connections busiest_thread_percent cpu_us_per_request lateness_histogram "
    "service_histogram throughput_per_s achieved_per_s target_per_s max_error_rate min_throughput";

bool bb_is_distinctive(const char *value, size_t length) {
    bool has_letter = false, has_symbol = false;
    char lowered[32] = "";
    if (length >= sizeof lowered) return true;
    for (size_t i = 0; i < length; i++) {
        lowered[i] = bb_lower(value[i]);
        has_letter |= bb_is_letter(value[i]);
        has_symbol |= !bb_is_letter(value[i]) && !bb_is_one_of(value[i], "_- ");
    }
    return (length >= 12 || (length >= 8 && has_letter && has_symbol)) && !strstr(VOCABULARY, lowered);
}

bool bb_terms_add_secret(bb_terms *terms, const char *value, size_t length) {
    while (length && bb_is_one_of(value[length - 1], " \t\r\n")) length--; /* As read from a file, but sent without. */
    bb_term_rank rank = bb_is_distinctive(value, length) ? BB_TERM_UNMISTAKABLE : BB_TERM_ORDINARY;
    bb_buffer in_sql = {0};
    for (size_t i = 0; i < length; i++) {
        bb_buffer_add(&in_sql, value[i] == '\'' ? "''" : value + i, value[i] == '\'' ? 2 : 1);
    }
    bool added = !in_sql.failed && bb_terms_add(terms, value, length, BB_REDACTED, rank) &&
                 bb_terms_add(terms, in_sql.data, in_sql.length, BB_REDACTED, rank);
    bb_buffer_free(&in_sql);
    return added;
}

bool bb_privacy_register(const char *kind, const char *value, size_t length) {
    pthread_mutex_lock(&lock);
    if (!known) known = json_object();
    if (!secrets) secrets = bb_terms_new();
    bool done = known && secrets && (kind || bb_terms_add_secret(secrets, value, length));
    if (done && (!kind || !json_object_getn(known, value, length))) {
        done = json_object_setn_new_nocheck(known, value, length, json_string_nocheck(kind ? kind : "")) == 0;
    }
    pthread_mutex_unlock(&lock);
    return done;
}

void bb_privacy_scrub(bb_term_rank rank, const char *text, size_t length, bb_buffer *out) {
    pthread_mutex_lock(&lock);
    if (secrets) {
        bb_terms_replace(secrets, rank, text, length, out);
    } else {
        bb_buffer_add(out, text, length);
    }
    pthread_mutex_unlock(&lock);
}

void bb_privacy_each(bb_privacy_visitor *visit, void *context) {
    const char *value;
    size_t length;
    json_t *kind;
    pthread_mutex_lock(&lock);
    json_object_keylen_foreach(known, value, length, kind) {
        visit(context, json_string_length(kind) ? json_string_value(kind) : NULL, value, length);
    }
    pthread_mutex_unlock(&lock);
}
