#include "bundle/submission.h"

#include "base/words.h"
#include "bundle/anonymize.h"
#include "bundle/schema.h"

#include <stdlib.h>
#include <strings.h>

enum {
    HOUR_MS = 3600 * 1000,
    LEDGER_MAX_BYTES = 8 << 20,
    LEDGER_MAX_ENTRIES = 10000,
    MISSING_IDS_SHOWN = 12,
    ID_SIZE = 32,
    LEAST_STREAMS = 2,
};

bool bb_has_status(json_t *value, const char *status) {
    return strcasecmp(bb_json_text(json_is_object(value) ? json_object_get(value, "status") : value), status) == 0;
}

static bool is_measurement(json_t *row) {
    json_t *type = json_object_get(row, "run_type");
    return bb_json_is_absent(type) || bb_has_status(type, "measurement");
}

static bool has_succeeded(json_t *row) {
    return bb_json_is_absent(json_object_get(row, "status")) || bb_has_status(row, "SUCCESS");
}

bool bb_is_successful_measurement(json_t *row) { return is_measurement(row) && has_succeeded(row); }

size_t bb_character_count(const json_t *text) {
    size_t count = 0;
    for (size_t i = 0; i < json_string_length(text); i++) count += (json_string_value(text)[i] & 0xC0) != 0x80;
    return count;
}

static double number_at(json_t *value, const char *path) { return json_number_value(bb_json_at(value, path)); }

static void check_row_count(json_t *row, const bb_place *place, json_t *problems) {
    json_t *check = json_object_get(row, "row_count_validation");
    if (!check) return;
    bb_place inner = {place, "row_count_validation", 0};
    if (!bb_has_status(check, "PASSED")) bb_add_problem(problems, &inner, "must be PASSED where it is present");
    if (json_is_integer(json_object_get(check, "actual")) != json_is_integer(json_object_get(row, "rows"))) {
        bb_add_problem(problems, &(bb_place){&inner, "actual", 0}, "must equal the row's rows");
    }
    if (bb_character_count(json_object_get(check, "error")) > BB_LONGEST_NOTE ||
        bb_character_count(json_object_get(check, "warning")) > BB_LONGEST_NOTE) {
        bb_add_problem(problems, &inner, "has a message longer than %d characters", BB_LONGEST_NOTE);
    }
}

static void check_rows(json_t *bundle, json_t *problems, json_t *warnings) {
    size_t index, failed = 0;
    json_t *row;
    bool has_time = false, has_rows = false;
    json_array_foreach(json_object_get(bundle, "queries"), index, row) {
        const bb_place place = {BB_AT("queries"), NULL, index}, time = {&place, "ms", 0};
        if (!json_object_get(row, "ms"))
            bb_add_problem(problems, &time, "is required, but the query failed or was never run");
        if (number_at(row, "ms") > 2 * HOUR_MS) bb_add_problem(warnings, &time, "is over two hours");
        check_row_count(row, &place, problems);
        if (!is_measurement(row)) continue;
        failed += !has_succeeded(row) && !bb_has_status(row, "SKIPPED");
        has_time |= number_at(row, "ms") > 0;
        has_rows |= number_at(row, "rows") > 0;
    }
    if (failed) bb_add_problem(problems, BB_AT("queries"), "must all succeed, but %zu measured did not", failed);
    if (!has_time) bb_add_problem(problems, BB_AT("queries"), "needs a measurement with a time above 0");
    if (has_time && !has_rows) bb_add_problem(warnings, BB_AT("queries"), "none returned a row; was the data loaded?");
}

static void check_outcome(json_t *bundle, json_t *problems) {
    json_t *counts = bb_json_at(bundle, "summary.queries"), *translation = bb_json_at(bundle, "execution.translation");
    double total = number_at(counts, "total"), settled = number_at(counts, "passed") + number_at(counts, "skipped");
    if (total <= 0) bb_add_problem(problems, BB_AT("summary.queries.total"), "must be above 0");
    if (number_at(counts, "failed") > 0 || (json_object_get(counts, "passed") && total > settled)) {
        bb_add_problem(problems, BB_AT("summary.queries"), "counts queries that did not pass");
    }
    if (bb_has_status(bb_json_at(bundle, "summary.validation"), "not_validated")) {
        bb_add_problem(problems, BB_AT("summary.validation"),
                       "must be \"passed\", but nothing was checked; that takes expect, verify or --answers");
    } else if (!bb_has_status(bb_json_at(bundle, "summary.validation"), "passed")) {
        bb_add_problem(problems, BB_AT("summary.validation"),
                       "must be \"passed\": a whole run, whose answers were checked and right");
    } else if (json_object_get(bundle, "phases") && !bb_has_status(bb_json_at(bundle, "phases.validation"), "passed")) {
        bb_add_problem(problems, BB_AT("phases.validation.status"), "must be PASSED, as the summary says");
    }
    if (!bb_json_is_absent(translation) && (bb_has_status(translation, "") || bb_has_status(translation, "fallback") ||
                                            bb_has_status(translation, "failed"))) {
        bb_add_problem(problems, BB_AT("execution.translation.status"), "must be given, and not fallback or failed");
    }
}

/* In lower case and without a prefix: "Q14A" is "14a". */
static void normalize_id(const char *text, char id[static ID_SIZE]) {
    if (strncasecmp(text, "query", 5) == 0) {
        text += text[5] == '_' ? 6 : 5;
    } else if (bb_lower(*text) == 'q') {
        text++;
    }
    bb_fold_name(text, id, ID_SIZE);
}

typedef struct {
    json_t *seen;
    bb_buffer shown;
    size_t missing;
} coverage;

static void expect_id(coverage *c, int number, const char *separator, int part) {
    char id[ID_SIZE];
    snprintf(id, sizeof id, part ? "%d%s%d" : "%d%s", number, separator, part);
    if (json_object_get(c->seen, id) || c->missing++ >= MISSING_IDS_SHOWN) return;
    bb_buffer_printf(&c->shown, "%s%s", c->missing > 1 ? ", " : "", id);
}

static void expect_ids(coverage *c, const char *benchmark) {
    static const int ssb_flights[] = {3, 3, 4, 3};
    bool is_tpcds = strcmp(benchmark, "tpcds") == 0, is_havoc = strcmp(benchmark, "tpchavoc") == 0;
    bool is_ssb = bb_is_listed(benchmark, "ssb star_schema");
    int last = 0;
    if (bb_is_listed(benchmark, "tpch tpch_skew tpchavoc")) last = 22;
    if (strcmp(benchmark, "clickbench") == 0) last = 43;
    if (is_tpcds) last = 99;
    if (is_ssb) last = 4;
    for (int number = 1; number <= last; number++) {
        int parts = is_havoc ? 10 : is_ssb ? ssb_flights[number - 1] : 0;
        for (int part = 1; part <= parts; part++) expect_id(c, number, is_havoc ? "_v" : ".", part);
        if (is_tpcds && (number == 14 || number == 23 || number == 24 || number == 39)) {
            expect_id(c, number, "a", 0);
            expect_id(c, number, "b", 0);
        } else if (!parts) {
            expect_id(c, number, "", 0);
        }
    }
}

static void note_if_measured(json_t *seen, json_t *row) {
    char id[ID_SIZE];
    normalize_id(bb_json_text(json_object_get(row, "id")), id);
    if (bb_is_successful_measurement(row)) json_object_set_new_nocheck(seen, id, json_true());
}

static void check_coverage(json_t *bundle, const char *benchmark, json_t *problems) {
    coverage c = {.seen = json_object()};
    size_t index;
    json_t *row;
    json_array_foreach(json_object_get(bundle, "queries"), index, row) note_if_measured(c.seen, row);
    expect_ids(&c, benchmark);
    if (c.missing) {
        bb_add_problem(problems, BB_AT("queries"), "has no measurement of %zu of the benchmark's queries: %s%s",
                       c.missing, c.shown.data ? c.shown.data : "", c.missing > MISSING_IDS_SHOWN ? ", ..." : "");
    }
    bb_buffer_free(&c.shown);
    json_decref(c.seen);
}

double bb_least_scale(const char *benchmark) { return bb_is_listed(benchmark, "tpch tpcds") ? 1 : 0; }

static void check_benchmark(json_t *bundle, json_t *problems) {
    char benchmark[ID_SIZE];
    bb_fold_name(bb_json_text(bb_json_at(bundle, "benchmark.id")), benchmark, sizeof benchmark);
    if (number_at(bundle, "benchmark.scale_factor") <= 0) {
        bb_add_problem(problems, BB_AT("benchmark.scale_factor"), "must be above 0");
    }
    json_t *compliance = bb_json_at(bundle, "benchmark.compliance_class");
    if (!bb_json_is_absent(compliance) && strcmp(bb_json_text(compliance), "official") != 0) {
        bb_add_problem(problems, BB_AT("benchmark.compliance_class"),
                       "must be absent or \"official\"; TPC-H and TPC-DS need a scale of 1 or more");
    }
    if (strcmp(benchmark, "tpcds_obt") == 0 && number_at(bundle, "tables.tpcds_sales_returns_obt.rows") <= 0) {
        bb_add_problem(problems, BB_AT("tables.tpcds_sales_returns_obt"), "must show that the table was loaded");
    }
    check_coverage(bundle, benchmark, problems);
}

static void check_cache(json_t *platform, json_t *problems) {
    json_t *receipt = bb_json_at(platform, "compute.cache_control");
    char name[ID_SIZE];
    bb_fold_name(bb_json_text(json_object_get(platform, "name")), name, sizeof name);
    if (!bb_json_is_absent(receipt)) {
        if (json_is_true(bb_json_at(receipt, "validated")) && json_is_true(bb_json_at(receipt, "cache_disabled")))
            return;
        bb_add_problem(problems, BB_AT("platform.compute.cache_control"),
                       "must have validated and cache_disabled true");
        return;
    }
    json_t *enabled = bb_json_at(platform, "compute.result_cache_enabled");
    if (bb_is_listed(name, "snowflake redshift databricks") && !bb_json_is_absent(enabled) && !json_is_false(enabled)) {
        bb_add_problem(problems, BB_AT("platform.compute.result_cache_enabled"),
                       "must be false: cached times do not compare");
    }
}

static bool has_long_list(json_t *value) {
    const char *key;
    json_t *member;
    json_object_foreach(value, key, member) {
        if (has_long_list(member)) return true;
    }
    return json_array_size(value) > LEDGER_MAX_ENTRIES;
}

void bb_ledger_check(json_t *ledger, const bb_place *place, json_t *problems) {
    if (!ledger) return;
    bb_buffer text = {0};
    bb_json_write(&text, ledger, true);
    if (text.failed || text.length > LEDGER_MAX_BYTES || has_long_list(ledger)) {
        bb_add_problem(problems, place, "must be within %d MiB, and %d entries in a list", LEDGER_MAX_BYTES >> 20,
                       LEDGER_MAX_ENTRIES);
    }
    bb_buffer_free(&text);
}

/* Whether the rows are those of streams 1 to `count`, each with all the queries. Stream 0 is the power test's. */
static bool are_streams_whole(json_t *rows, size_t count, const char *benchmark) {
    json_t *by_stream = json_array(), *row, *seen;
    for (size_t i = 0; i < count; i++) json_array_append_new(by_stream, json_object());
    size_t index;
    bool are_whole = true;
    json_array_foreach(rows, index, row) {
        json_int_t stream = json_integer_value(json_object_get(row, "stream"));
        if (stream <= 0 || !bb_is_successful_measurement(row)) continue;
        are_whole &= (size_t)stream <= count;
        note_if_measured(json_array_get(by_stream, (size_t)stream - 1), row);
    }
    json_array_foreach(by_stream, index, seen) {
        coverage c = {.seen = seen};
        if (are_whole) expect_ids(&c, benchmark);
        are_whole &= !c.missing;
        bb_buffer_free(&c.shown);
    }
    json_decref(by_stream);
    return are_whole;
}

static bool are_numbered_from_one(json_t *streams) {
    size_t count = json_array_size(streams), found = 0, index;
    bool *is_taken = calloc(count + 1, sizeof *is_taken);
    json_t *stream;
    json_array_foreach(streams, index, stream) {
        json_int_t id = json_integer_value(json_object_get(stream, "stream_id"));
        if (!is_taken || id < 1 || (size_t)id > count || is_taken[id]) break;
        is_taken[id] = true;
        found++;
    }
    free(is_taken);
    return found == count;
}

static void check_streams(json_t *bundle, const char *benchmark, json_t *findings) {
    static const char PATH[] = "phases.throughput_test.stream_results";
    if (!bb_has_status(bb_json_at(bundle, "phases.throughput_test"), "completed")) return;
    json_t *streams = bb_json_at(bundle, PATH), *stream;
    size_t count = json_array_size(streams), failed = 0, index;
    if (!count) {
        bb_add_problem(findings, BB_AT(PATH), "is needed for a completed load test; to record it, run the test again");
        return;
    }
    json_array_foreach(streams, index, stream) failed += !json_is_true(json_object_get(stream, "success"));
    if (failed) bb_add_problem(findings, BB_AT(PATH), "must all succeed, but %zu did not", failed);
    if (!are_numbered_from_one(streams)) bb_add_problem(findings, BB_AT(PATH), "must be numbered from 1, with no gap");
    if (!bb_is_listed(benchmark, "tpch tpcds")) return;
    if (count < LEAST_STREAMS) {
        bb_add_problem(findings, BB_AT(PATH), "needs %d streams or more; see --connections", LEAST_STREAMS);
    } else if (!are_streams_whole(json_object_get(bundle, "queries"), count, benchmark)) {
        bb_add_problem(findings, BB_AT("queries"),
                       "needs a row for each query of each stream; 'benchbox submit' writes them for streams that "
                       "ran once, with no --duration or --requests");
    }
}

void bb_strict_check(json_t *bundle, json_t *findings) {
    char benchmark[ID_SIZE];
    bb_fold_name(bb_json_text(bb_json_at(bundle, "benchmark.id")), benchmark, sizeof benchmark);
    double least = bb_least_scale(benchmark);
    bool has_class = !bb_json_is_absent(bb_json_at(bundle, "benchmark.compliance_class"));
    if (least > 0 && number_at(bundle, "benchmark.scale_factor") < least && !has_class)
        bb_add_problem(findings, BB_AT("benchmark.scale_factor"), "must be %g or more for this benchmark", least);
    if (number_at(bundle, "config.shard.count") > 1)
        bb_add_problem(findings, BB_AT("config.shard"), "is one client's part of a test; see 'benchbox merge'");
    check_streams(bundle, benchmark, findings);
    bb_find_local_paths(bundle, NULL, findings);
}

void bb_submission_check(json_t *bundle, json_t *problems, json_t *warnings) {
    bb_schema_check(bundle, problems);
    if (json_is_array(json_object_get(bundle, "queries"))) {
        check_benchmark(bundle, problems);
        check_outcome(bundle, problems);
        check_rows(bundle, problems, warnings);
    }
    if (number_at(bundle, "run.total_duration_ms") > 24 * HOUR_MS) {
        bb_add_problem(warnings, BB_AT("run.total_duration_ms"), "is over a day");
    }
    check_cache(json_object_get(bundle, "platform"), problems);
    bb_cost_check(bundle, problems);
    bb_ledger_check(bb_json_at(bundle, "platform.tuning.applied"), BB_AT("platform.tuning.applied"), problems);
    if (!json_is_true(bb_json_at(bundle, "export.anonymized"))) {
        bb_add_problem(problems, BB_AT("export.anonymized"), "must be true; see 'benchbox submit'");
    }
    bb_find_leaks(bundle, problems);
}
