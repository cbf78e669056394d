/* Every field that we write, and those of upstream's that we read: keys, type, privacy class, members. */
#include "bundle/fields.h"

#include "base/words.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define MEMBERS(...) ((const bb_field[]){__VA_ARGS__, {0}})
#define STATUSES "available partial unavailable error not_requested"
/* Rows that several blocks share. */
// clang-format off
#define EVIDENCE(source) \
    {"collection_status", BB_TEXT, BB_LABEL, .choices = STATUSES}, \
    {source, BB_TEXT, BB_LABEL, .choices = BB_SOURCES}
#define HOST \
    {"os arch cpu_model", BB_TEXT, BB_LABEL}, \
    {"cpu_vendor cpu_identity_provenance", BB_TEXT | BB_VARIES, BB_LABEL}, \
    {"machine_id", BB_ANY, BB_GUESSED}, \
    {"cpu_count", BB_COUNT, BB_PUBLIC}, \
    {"memory_gb", BB_AMOUNT, BB_PUBLIC}
#define PHASE \
    {"status", BB_TEXT, BB_LABEL}, \
    {"duration_ms", BB_AMOUNT, BB_PUBLIC}
#define TALLY \
    {"requests failed rows retries", BB_COUNT | BB_REQUIRED, BB_PUBLIC}, \
    {"throughput_per_s", BB_AMOUNT, BB_PUBLIC}, \
    {"latency_ms service_ms", BB_OBJECT, BB_PUBLIC, PERCENTILES}, \
    {"histogram service_histogram unanswered_histogram", BB_OBJECT, BB_PUBLIC, HISTOGRAM}, \
    {"failures", BB_OBJECT | BB_LIST | BB_REQUIRED, BB_PUBLIC, FAILURE}
#define ROUND_FIGURES \
    {"requests", BB_COUNT, BB_PUBLIC}, \
    {"throughput_per_s p50_ms p90_ms p99_ms", BB_AMOUNT, BB_PUBLIC}
#define LOAD_SHAPE \
    {"connections duration_ms requests rate_per_s users think_ms keying_ms", BB_NUMBER, BB_PUBLIC}, \
    {"ramp", BB_OBJECT, BB_PUBLIC, RAMP}, \
    {"arrivals mix connect", BB_TEXT, BB_LABEL}
#define METRICS {"metrics", BB_OBJECT | BB_LIST, BB_PUBLIC, METRIC}
#define POINT_FIGURES \
    {"requests failed", BB_AMOUNT | BB_REQUIRED, BB_PUBLIC}, \
    {"p50_ms p99_ms", BB_AMOUNT, BB_PUBLIC}, \
    {"histogram unanswered_histogram", BB_OBJECT, BB_PUBLIC, HISTOGRAM}
#define COLLECTED \
    {"collection_status", BB_TEXT | BB_REQUIRED, BB_LABEL, .choices = STATUSES}, \
    {"reason", BB_TEXT, BB_NAME}, \
    {"detail", BB_TEXT, BB_WITHHELD}
#define FAILURE_TEXT \
    {"message", BB_TEXT, BB_MESSAGE}, \
    {"detail", BB_TEXT, BB_WITHHELD}
#define MONITORED \
    {"counters", BB_OBJECT, BB_PUBLIC, COUNTERS}, \
    {"waits", BB_OBJECT, BB_PUBLIC, WAITS}
// clang-format on

static const bb_field RUN[] = {
    {"id", BB_ID | BB_REQUIRED, BB_NAME},
    {"timestamp", BB_TIME | BB_REQUIRED, BB_LABEL},
    {"total_duration_ms query_time_ms", BB_AMOUNT | BB_REQUIRED, BB_PUBLIC},
    {"iterations streams", BB_COUNT, BB_PUBLIC},
    {"query_subset", BB_ANY | BB_LIST, BB_NAME},
    {0},
};

static const bb_field BENCHMARK[] = {
    {"id", BB_ID | BB_REQUIRED, BB_NAME},
    {"name", BB_TEXT | BB_REQUIRED, BB_NAME},
    {"scale_factor", BB_AMOUNT | BB_REQUIRED, BB_PUBLIC},
    {"test_type compliance_class scenario_digest main_digest work_digest setup_digest", BB_TEXT, BB_LABEL},
    {"index_design", BB_TEXT, BB_NAME},
    {"built_in", BB_FLAG, BB_PUBLIC},
    {0},
};

static const bb_field DEPLOYMENT[] = {
    {"deployment_type", BB_TEXT, BB_LABEL,
     .choices = "embedded dataframe self_hosted managed_cloud serverless local unknown"},
    {"endpoint_class", BB_TEXT, BB_LABEL,
     .choices = "embedded_process localhost_port remote_host cloud_endpoint unknown"},
    {"connection_mode", BB_TEXT, BB_LABEL},
    EVIDENCE("metadata_source"),
    {0},
};

static const bb_field CLOUD[] = {{"provider region location", BB_TEXT, BB_LABEL}, EVIDENCE("source"), {0}};

static const bb_field COMPUTE[] = {
    {"threads memory_limit buffer_memory work_memory", BB_ANY, BB_LABEL},
    EVIDENCE("source"),
    {0},
};

static const bb_field STORAGE[] = {{"table_engine medium", BB_ANY, BB_LABEL}, EVIDENCE("source"), {0}};

static const bb_field PLATFORM[] = {
    {"name", BB_ID | BB_REQUIRED, BB_NAME},
    {"id", BB_TEXT | BB_VARIES, BB_NAME},
    {"lineage", BB_TEXT | BB_LIST | BB_VARIES, BB_NAME},
    {"version client_version", BB_TEXT, BB_LABEL},
    {"deployment", BB_OBJECT | BB_OPEN, BB_PUBLIC, DEPLOYMENT},
    {"cloud", BB_OBJECT | BB_OPEN, BB_PUBLIC, CLOUD},
    {"compute", BB_OBJECT | BB_OPEN, BB_PUBLIC, COMPUTE},
    {"storage", BB_OBJECT | BB_OPEN, BB_PUBLIC, STORAGE},
    {"config", BB_OBJECT, BB_REPORTED},
    {"raw_metadata", BB_OBJECT | BB_OPEN, BB_REPORTED, MEMBERS({"settings", BB_ANY, BB_SETTINGS})},
    {"raw_config", BB_OBJECT, BB_OPTIONS},
    {0},
};

static const bb_field PROBE[] = {
    {"statement", BB_TEXT, BB_FREE},
    {"samples", BB_NUMBER, BB_PUBLIC},
    {"custom standard", BB_FLAG, BB_PUBLIC},
    {0},
};

static const bb_field SHARD[] = {
    {"index count", BB_COUNT | BB_REQUIRED, BB_PUBLIC},
    {"start_at", BB_TIME, BB_LABEL},
    {"database_check address_check options_check", BB_COUNT, BB_PUBLIC},
    {0},
};

static const bb_field DECLARATIONS[] = {
    {"*", BB_OBJECT, BB_PUBLIC, MEMBERS({"secret", BB_FLAG, BB_PUBLIC}, {"identifying", BB_ANY, BB_NAME})},
    {0},
};

static const bb_field RAMP[] = {{"from_per_s to_per_s", BB_AMOUNT, BB_PUBLIC}, {0}};

static const bb_field LOAD_PLAN[] = {
    LOAD_SHAPE,
    {"groups", BB_OBJECT | BB_LIST, BB_PUBLIC,
     MEMBERS(LOAD_SHAPE, {"name on", BB_TEXT, BB_NAME}, {"queries", BB_TEXT | BB_LIST, BB_NAME})},
    {0},
};

static const bb_field METRIC[] = {
    {"name", BB_ID | BB_REQUIRED, BB_NAME},
    {"unit", BB_TEXT, BB_LABEL},
    {"kind", BB_TEXT, BB_LABEL, .choices = "count distribution sql value"},
    {"better", BB_TEXT, BB_LABEL, .choices = "higher lower"},
    {"headline adds_up", BB_FLAG, BB_PUBLIC},
    {"value sum min mean p90 p99 max", BB_NUMBER, BB_PUBLIC},
    {"count", BB_COUNT, BB_PUBLIC},
    {"values counts", BB_NUMBER | BB_LIST, BB_PUBLIC},
    {0},
};

static const bb_field CONFIG[] = {
    {"mode", BB_TEXT | BB_VARIES, BB_LABEL},
    {"phases", BB_TEXT | BB_LIST | BB_VARIES, BB_LABEL},
    {"query_subset", BB_TEXT | BB_LIST | BB_VARIES, BB_NAME},
    {"distributions", BB_TEXT | BB_LIST | BB_VARIES, BB_FREE},
    {"seed timeout_ms", BB_NUMBER | BB_VARIES, BB_PUBLIC},
    {"warmup", BB_OBJECT | BB_VARIES, BB_PUBLIC, MEMBERS({"passes seconds", BB_NUMBER, BB_PUBLIC})},
    {"load", BB_OBJECT | BB_LIST | BB_VARIES, BB_PUBLIC, LOAD_PLAN},
    {"written_options", BB_TEXT | BB_LIST, BB_NAME},
    {"find_rate cold", BB_FLAG, BB_PUBLIC},
    {"link_probe", BB_OBJECT | BB_VARIES, BB_PUBLIC, PROBE},
    {"shard", BB_OBJECT, BB_PUBLIC, SHARD},
    {"variant", BB_TEXT, BB_NAME},
    {"tags", BB_OBJECT | BB_VARIES, BB_PUBLIC, MEMBERS({"*", BB_TEXT | BB_VARIES, BB_GUESSED})},
    {"scenario_options", BB_OBJECT, BB_SCENARIO},
    {"platform_options", BB_OBJECT, BB_OPTIONS},
    {"declared_options", BB_OBJECT, BB_PUBLIC, MEMBERS({"scenario platform", BB_OBJECT, BB_PUBLIC, DECLARATIONS})},
    {"platform_option_sources", BB_OBJECT, BB_ORIGINS},
    {0},
};

static const bb_field THRESHOLD[] = {
    {"id", BB_TEXT | BB_REQUIRED, BB_NAME},
    {"metric", BB_TEXT | BB_REQUIRED, BB_LABEL},
    {"limit", BB_NUMBER | BB_REQUIRED, BB_PUBLIC},
    {"value", BB_NUMBER, BB_PUBLIC},
    {"stage", BB_COUNT, BB_PUBLIC},
    {"passed", BB_FLAG | BB_REQUIRED, BB_PUBLIC},
    {0},
};

static const bb_field SUMMARY[] = {
    {"queries", BB_OBJECT | BB_REQUIRED, BB_PUBLIC, MEMBERS({"total passed failed skipped", BB_COUNT, BB_PUBLIC})},
    {"timing", BB_OBJECT | BB_REQUIRED, BB_PUBLIC,
     MEMBERS({"total_ms avg_ms min_ms max_ms geometric_mean_ms stdev_ms p90_ms p95_ms p99_ms", BB_AMOUNT, BB_PUBLIC})},
    {"data", BB_OBJECT, BB_PUBLIC,
     MEMBERS({"rows_loaded", BB_COUNT, BB_PUBLIC}, {"load_time_ms", BB_AMOUNT, BB_PUBLIC})},
    {"validation", BB_TEXT | BB_VARIES, BB_LABEL},
    {"thresholds", BB_OBJECT | BB_LIST, BB_PUBLIC, THRESHOLD},
    METRICS,
    {"notes", BB_OBJECT | BB_LIST, BB_PUBLIC, MEMBERS({"message", BB_TEXT | BB_REQUIRED, BB_MESSAGE})},
    {"tpc_metrics", BB_OBJECT, BB_GUESSED},
    {0},
};

static const bb_field ROW_COUNT_VALIDATION[] = {
    {"status", BB_TEXT | BB_REQUIRED, BB_LABEL, .choices = "PASSED FAILED SKIPPED ERROR"},
    {"expected actual", BB_COUNT, BB_PUBLIC},
    {"error warning", BB_TEXT, BB_GUESSED},
    {0},
};

static const bb_field ROW[] = {
    {"id", BB_ID | BB_REQUIRED, BB_NAME},
    {"ms", BB_AMOUNT, BB_PUBLIC},
    {"rows iter stream", BB_COUNT, BB_PUBLIC},
    {"run_type", BB_TEXT, BB_LABEL, .choices = "measurement warmup metadata summary"},
    {"status", BB_TEXT, BB_LABEL, .choices = "SUCCESS FAILED SKIPPED TIMEOUT"},
    {"test_type digest", BB_TEXT, BB_LABEL},
    {"row_count_validation", BB_OBJECT | BB_CLOSED, BB_PUBLIC, ROW_COUNT_VALIDATION},
    {"dataframe_skip_summary", BB_ANY, BB_GUESSED},
    {"plan_capture_error", BB_TEXT, BB_MESSAGE},
    {0},
};

static const bb_field ERROR[] = {
    {"phase type", BB_TEXT, BB_LABEL},
    {"query_id", BB_TEXT, BB_NAME},
    FAILURE_TEXT,
    {0},
};

static const bb_field PERCENTILES[] = {{"min mean p50 p90 p99 p999 max", BB_AMOUNT, BB_PUBLIC}, {0}};

static const bb_field HISTOGRAM[] = {
    {"values_ns counts", BB_AMOUNT | BB_LIST | BB_REQUIRED, BB_PUBLIC},
    {"min_ns max_ns sum_ns", BB_NUMBER, BB_PUBLIC},
    {0},
};

static const bb_field FAILURE[] = {
    {"class", BB_TEXT | BB_REQUIRED, BB_LABEL},
    {"count", BB_COUNT | BB_REQUIRED, BB_PUBLIC},
    {"allowed", BB_FLAG, BB_PUBLIC},
    FAILURE_TEXT,
    {0},
};

static const bb_field RATE[] = {
    {"target_per_s", BB_AMOUNT | BB_REQUIRED, BB_PUBLIC},
    {"achieved_per_s from_per_s to_per_s sent unsent", BB_AMOUNT, BB_PUBLIC},
    {"arrivals", BB_TEXT, BB_LABEL},
    {"missed", BB_FLAG, BB_PUBLIC},
    {0},
};

static const bb_field CLIENT_USAGE[] = {
    {"busiest_thread_percent", BB_NUMBER | BB_REQUIRED, BB_PUBLIC},
    {"cpu_ms cpu_us_per_request", BB_NUMBER, BB_PUBLIC},
    {"embedded bottleneck", BB_FLAG, BB_PUBLIC},
    {"lateness_ms", BB_OBJECT, BB_PUBLIC, PERCENTILES},
    {"lateness_histogram", BB_OBJECT, BB_PUBLIC, HISTOGRAM},
    {0},
};

static const bb_field POINT[] = {
    {"at_s duration_s", BB_AMOUNT | BB_REQUIRED, BB_PUBLIC},
    POINT_FIGURES,
    {"queries", BB_OBJECT | BB_LIST, BB_PUBLIC, MEMBERS({"id", BB_ID | BB_REQUIRED, BB_NAME}, POINT_FIGURES)},
    {"events", BB_TEXT | BB_LIST, BB_NAME},
    {0},
};

static const bb_field ROUND[] = {
    METRICS,
    ROUND_FIGURES,
    {"queries", BB_OBJECT | BB_LIST | BB_REQUIRED, BB_PUBLIC, MEMBERS({"id", BB_ID, BB_NAME}, ROUND_FIGURES)},
    {0},
};

static const bb_field GAP[] = {{"at_s duration_s", BB_AMOUNT | BB_REQUIRED, BB_PUBLIC}, {0}};

static const bb_field EVENT[] = {
    {"id", BB_ID | BB_REQUIRED, BB_NAME},
    {"at_s duration_ms", BB_AMOUNT | BB_REQUIRED, BB_PUBLIC},
    {"status", BB_TEXT | BB_REQUIRED, BB_LABEL},
    FAILURE_TEXT,
    {0},
};

static const bb_field NUMBERS[] = {{"*", BB_NUMBER, BB_PUBLIC}, {0}};

static const bb_field COUNTERS[] = {
    COLLECTED,
    {"scope", BB_TEXT, BB_LABEL, .choices = "server connection"},
    {"values", BB_OBJECT, BB_PUBLIC, NUMBERS},
    {0},
};

static const bb_field WAITS[] = {
    COLLECTED,
    {"samples", BB_COUNT, BB_PUBLIC},
    {"events", BB_OBJECT | BB_LIST, BB_PUBLIC,
     MEMBERS({"class event", BB_ID | BB_REQUIRED, BB_NAME}, {"sessions", BB_AMOUNT | BB_REQUIRED, BB_PUBLIC})},
    {"series", BB_OBJECT | BB_LIST, BB_PUBLIC,
     MEMBERS({"second", BB_AMOUNT | BB_REQUIRED, BB_PUBLIC}, {"classes", BB_OBJECT | BB_REQUIRED, BB_PUBLIC, NUMBERS})},
    {0},
};

static const bb_field PLAN_NODE[] = {
    {"operator", BB_ID | BB_REQUIRED, BB_NAME},
    {"table index", BB_TEXT, BB_RELATION},
    {"estimated_rows actual_rows removed_rows loops cost time_ms buffers_hit buffers_read temp_bytes", BB_NUMBER,
     BB_PUBLIC},
    {"spilled", BB_FLAG, BB_PUBLIC},
    {"detail", BB_TEXT, BB_WITHHELD},
    {"children", BB_OBJECT | BB_LIST, BB_PUBLIC, PLAN_NODE},
    {0},
};

static const bb_field PLAN[] = {
    COLLECTED,
    {"id", BB_ID | BB_REQUIRED, BB_NAME},
    {"analyzed", BB_FLAG, BB_PUBLIC},
    {"root", BB_OBJECT, BB_PUBLIC, PLAN_NODE},
    {"figures", BB_OBJECT, BB_PUBLIC, NUMBERS},
    {0},
};

static const bb_field INDEX[] = {
    {"name", BB_TEXT, BB_RELATION},
    {"columns", BB_TEXT | BB_LIST | BB_REQUIRED, BB_NAME},
    {"unique", BB_FLAG, BB_PUBLIC},
    {"bytes", BB_NUMBER, BB_PUBLIC},
    {0},
};

static const bb_field TABLE_SIZE[] = {
    {"table", BB_ID | BB_REQUIRED, BB_RELATION},
    {"rows bytes index_bytes", BB_NUMBER, BB_PUBLIC},
    {"sort_key", BB_TEXT | BB_LIST, BB_NAME},
    {"indexes", BB_OBJECT | BB_LIST, BB_PUBLIC, INDEX},
    {0},
};

static const bb_field RUN_EVIDENCE[] = {
    MONITORED,
    {"plans", BB_OBJECT | BB_LIST, BB_PUBLIC, PLAN},
    {"sizes", BB_OBJECT, BB_PUBLIC, MEMBERS(COLLECTED, {"tables", BB_OBJECT | BB_LIST, BB_PUBLIC, TABLE_SIZE})},
    {"first_load_ms", BB_AMOUNT, BB_PUBLIC},
    {0},
};

/* A group has the fields of a stage. */
static const bb_field STAGE[] = {
    {"groups", BB_OBJECT | BB_LIST, BB_PUBLIC, STAGE},
    {"name on", BB_TEXT, BB_NAME},
    {"deferred", BB_FLAG, BB_PUBLIC},
    {"users unrun", BB_COUNT, BB_PUBLIC},
    {"events", BB_OBJECT | BB_LIST, BB_PUBLIC, EVENT},
    METRICS,
    MONITORED,
    TALLY,
    {"queries", BB_OBJECT | BB_LIST | BB_REQUIRED, BB_PUBLIC, MEMBERS({"id", BB_ID | BB_REQUIRED, BB_NAME}, TALLY)},
    {"connections threads reconnects abandoned_connections", BB_COUNT | BB_REQUIRED, BB_PUBLIC},
    {"prepared partly_prepared", BB_FLAG, BB_PUBLIC},
    {"pipelines", BB_TEXT, BB_LABEL},
    {"timestamp", BB_TIME, BB_LABEL},
    {"duration_ms", BB_AMOUNT | BB_REQUIRED, BB_PUBLIC},
    {"drain_ms shard_overlap", BB_NUMBER, BB_PUBLIC},
    {"rate", BB_OBJECT, BB_PUBLIC, RATE},
    {"client", BB_OBJECT | BB_REQUIRED, BB_PUBLIC, CLIENT_USAGE},
    {"series", BB_OBJECT | BB_LIST | BB_REQUIRED, BB_PUBLIC, POINT},
    {"rounds", BB_OBJECT | BB_LIST, BB_PUBLIC, ROUND},
    {"outages client_pauses", BB_OBJECT | BB_LIST, BB_PUBLIC, GAP},
    {0},
};

static const bb_field STREAM[] = {
    {"stream_id", BB_COUNT | BB_VARIES, BB_PUBLIC},
    {"success", BB_FLAG | BB_VARIES, BB_PUBLIC},
    {"requests", BB_COUNT | BB_VARIES, BB_PUBLIC},
    {"queries", BB_OBJECT | BB_LIST | BB_VARIES, BB_PUBLIC,
     MEMBERS({"id", BB_ID | BB_REQUIRED, BB_NAME}, {"ms", BB_AMOUNT | BB_REQUIRED, BB_PUBLIC},
             {"rows", BB_COUNT, BB_PUBLIC})},
    {0},
};

static const bb_field THROUGHPUT_TEST[] = {
    PHASE,
    {"stream_results", BB_OBJECT | BB_LIST | BB_VARIES, BB_PUBLIC, STREAM},
    {"stages", BB_OBJECT | BB_LIST, BB_PUBLIC, STAGE},
    {"row_statistic percentile_method search", BB_TEXT, BB_LABEL},
    {0},
};

static const bb_field QUERY_DETAILS[] = {
    {"id", BB_ID | BB_REQUIRED, BB_NAME},
    {"samples", BB_OBJECT | BB_LIST | BB_REQUIRED, BB_PUBLIC,
     MEMBERS({"iter retries", BB_COUNT, BB_PUBLIC}, {"timed_out_ms lost_after_ms", BB_AMOUNT, BB_PUBLIC},
             {"server_ms polls", BB_ANY, BB_FREE})},
    {0},
};

static const bb_field POWER_TEST[] = {
    PHASE,
    {"reconnects", BB_COUNT, BB_PUBLIC},
    {"pipelines", BB_TEXT, BB_LABEL},
    {"outages client_pauses", BB_OBJECT | BB_LIST, BB_PUBLIC, GAP},
    {"cold", BB_OBJECT, BB_PUBLIC,
     MEMBERS({"connections hooks server_restarts page_cache_drops", BB_COUNT, BB_PUBLIC})},
    {"query_details", BB_OBJECT | BB_LIST, BB_PUBLIC, QUERY_DETAILS},
    {0},
};

static const bb_field CHECK[] = {
    {"id", BB_ID | BB_REQUIRED, BB_NAME},
    {"check digest", BB_TEXT, BB_LABEL},
    {"by_value one_draw unjudged several_statements", BB_FLAG, BB_PUBLIC},
    {"judge", BB_TEXT, BB_NAME},
    {0},
};

static const bb_field VALIDATION[] = {
    PHASE,
    {"checked unchecked", BB_COUNT, BB_PUBLIC},
    {"verify", BB_TEXT, BB_LABEL},
    {"queries", BB_OBJECT | BB_LIST, BB_PUBLIC, CHECK},
    {0},
};

static const bb_field PHASES[] = {
    {"power_test", BB_OBJECT, BB_PUBLIC, POWER_TEST},
    {"throughput_test", BB_OBJECT, BB_PUBLIC, THROUGHPUT_TEST},
    {"validation", BB_OBJECT, BB_PUBLIC, VALIDATION},
    {"*", BB_OBJECT, BB_GUESSED, MEMBERS(PHASE, {"reused by_insert", BB_FLAG | BB_VARIES, BB_PUBLIC})},
    {0},
};

static const bb_field CLIENT_LINK[] = {
    {"collection_status", BB_TEXT | BB_REQUIRED, BB_LABEL, .choices = STATUSES},
    {"source", BB_TEXT, BB_LABEL, .choices = "observed cli_option unavailable"},
    {"client_cloud", BB_TEXT, BB_LABEL, .choices = "aws gcp azure unknown"},
    {"client_region", BB_REGION, BB_LABEL},
    {"statement_overhead_ms", BB_OBJECT | BB_CLOSED, BB_PUBLIC,
     MEMBERS({"samples", BB_COUNT, BB_PUBLIC}, {"min median", BB_AMOUNT, BB_PUBLIC})},
    {"collection_error_class", BB_TEXT, BB_LABEL},
    {"collection_error_message", BB_TEXT, BB_MESSAGE},
    {0},
};

static const bb_field RUNTIME[] = {
    {"runtime_type", BB_TEXT, BB_LABEL,
     .choices = "local_process dataframe_process docker_container remote_server managed_cloud serverless unknown"},
    {"os os_release arch collection_error_class", BB_TEXT | BB_VARIES, BB_LABEL},
    EVIDENCE("source"),
    {0},
};

static const bb_field CONTAINER[] = {
    {"container_id container_name", BB_TEXT | BB_VARIES, BB_CONTAINER},
    {"docker_engine_version state image_digest os arch", BB_TEXT | BB_VARIES, BB_LABEL},
    {"container_runtime", BB_TEXT | BB_VARIES, BB_FREE},
    {"cpu_limit memory_limit", BB_ANY, BB_FREE},
    {"image port_mappings bind_mounts volumes", BB_ANY, BB_GUESSED},
    EVIDENCE("source"),
    {0},
};

static const bb_field ENVIRONMENT[] = {
    HOST,
    {"client_host", BB_OBJECT, BB_GUESSED, MEMBERS(HOST)},
    {"platform_runtime", BB_OBJECT, BB_PUBLIC, RUNTIME},
    {"container", BB_OBJECT, BB_PUBLIC, CONTAINER},
    {"client_link", BB_OBJECT | BB_CLOSED, BB_PUBLIC, CLIENT_LINK},
    {0},
};

static const bb_field INTERLEAVED[] = {
    {"group", BB_TEXT, BB_FREE},
    {"label order", BB_TEXT, BB_LABEL},
    {"side sides", BB_COUNT, BB_PUBLIC},
    {0},
};

static const bb_field DELIVERY[] = {
    {"output", BB_ID | BB_REQUIRED, BB_LABEL},
    {"delivered dropped", BB_COUNT | BB_REQUIRED, BB_PUBLIC},
    {0},
};

static const bb_field SHARD_CLIENT[] = {
    {"watching", BB_OBJECT | BB_LIST, BB_PUBLIC, DELIVERY},
    {"shard", BB_COUNT, BB_PUBLIC},
    {"run_id", BB_TEXT, BB_FREE},
    {"client_host", BB_OBJECT, BB_GUESSED, MEMBERS(HOST)},
    {"client_link", BB_OBJECT | BB_CLOSED, BB_PUBLIC, CLIENT_LINK},
    {0},
};

static const bb_field TARGET[] = {
    {"name", BB_ID | BB_REQUIRED, BB_NAME},
    {"platform", BB_OBJECT | BB_REQUIRED, BB_PUBLIC, PLATFORM},
    {"environment", BB_OBJECT | BB_REQUIRED, BB_PUBLIC, ENVIRONMENT},
    {0},
};

static const bb_field EXECUTION[] = {
    {"targets", BB_OBJECT | BB_LIST, BB_PUBLIC, TARGET},
    {"entry_point mode", BB_TEXT | BB_VARIES, BB_LABEL},
    {"cut_short", BB_TEXT, BB_FREE},
    {"evidence", BB_OBJECT, BB_MEASURED, RUN_EVIDENCE},
    {"watching", BB_OBJECT | BB_LIST, BB_PUBLIC, DELIVERY},
    {"interleaved", BB_OBJECT, BB_PUBLIC, INTERLEAVED},
    {"sweep", BB_OBJECT, BB_PUBLIC,
     MEMBERS({"group", BB_TEXT, BB_FREE}, {"name", BB_TEXT, BB_LABEL}, {"place places", BB_COUNT, BB_PUBLIC})},
    {"clients", BB_OBJECT | BB_LIST, BB_PUBLIC, SHARD_CLIENT},
    {0},
};

static const bb_field EXPORT[] = {
    {"anonymized", BB_FLAG, BB_PUBLIC},
    {"identifiers", BB_OBJECT | BB_LIST, BB_PUBLIC, MEMBERS({"kind value", BB_ID | BB_REQUIRED, BB_FREE})},
    {"tool", BB_TEXT, BB_LABEL},
    {"benchbox_version timestamp", BB_TEXT | BB_VARIES, BB_LABEL},
    {0},
};

static const bb_field TOP_LEVEL[] = {
    {"result_schema_version version schema_version", BB_ANY, BB_LABEL},
    {"run", BB_OBJECT | BB_REQUIRED, BB_MEASURED, RUN},
    {"benchmark", BB_OBJECT | BB_REQUIRED, BB_PUBLIC, BENCHMARK},
    {"platform", BB_OBJECT | BB_REQUIRED, BB_PUBLIC, PLATFORM},
    {"summary", BB_OBJECT | BB_REQUIRED, BB_MEASURED, SUMMARY},
    {"queries", BB_OBJECT | BB_LIST | BB_REQUIRED | BB_CLOSED, BB_MEASURED, ROW},
    {"config", BB_OBJECT, BB_PUBLIC, CONFIG},
    {"phases", BB_OBJECT, BB_MEASURED, PHASES},
    {"environment", BB_OBJECT, BB_PUBLIC, ENVIRONMENT},
    {"tables", BB_OBJECT, BB_TABLES,
     MEMBERS({"*", BB_OBJECT, BB_MEASURED, MEMBERS({"rows initial_rows load_ms", BB_AMOUNT, BB_PUBLIC})})},
    {"errors", BB_OBJECT | BB_LIST, BB_PUBLIC, ERROR},
    {"export", BB_OBJECT, BB_PUBLIC, EXPORT},
    {"execution", BB_OBJECT, BB_PUBLIC, EXECUTION},
    {"provenance cost normalized_cost", BB_OBJECT, BB_GUESSED},
    {"tuning comparisons", BB_ANY, BB_GUESSED},
    {0},
};

const bb_field BB_BUNDLE = {"", BB_OBJECT | BB_CLOSED, BB_PUBLIC, TOP_LEVEL};

const bb_field *bb_field_of(const bb_field *parent, const char *key) {
    for (const bb_field *each = parent ? parent->members : NULL; each && each->keys; each++) {
        if (*each->keys == '*' || bb_is_listed(key, each->keys)) return each;
    }
    return NULL;
}
