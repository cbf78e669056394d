#include "bundle/plausibility.h"

#include "base/words.h"
#include "bundle/submission.h"

#include <math.h>
#include <stdlib.h>

/* Their queries differ so much that their times should too. */
static const char VARIED_BENCHMARKS[] = "tpch tpch_skew tpchavoc tpcds ssb star_schema clickbench";

/* A tally is [sum, count], kept by name in an object. */
static double part(json_t *tally, size_t index) { return json_number_value(json_array_get(tally, index)); }
static double mean(json_t *tally) { return part(tally, 0) / part(tally, 1); }

static void add_to_tally(json_t *tallies, const char *name, double sum, double count) {
    json_t *old = json_object_get(tallies, name);
    json_object_set_new(tallies, name, json_pack("[ff]", part(old, 0) + sum, part(old, 1) + count));
}

static void doubt(json_t *profile, const char *rule, const char *reason) {
    json_object_set_new(json_object_get(profile, "doubts"), rule, json_string(reason));
}

static bool is_plateau(json_t *times) {
    double count = (double)json_object_size(times), sum = 0, squares = 0, low = INFINITY, high = 0;
    const char *id;
    json_t *tally;
    json_object_foreach(times, id, tally) {
        double ms = mean(tally);
        sum += ms;
        squares += ms * ms;
        low = fmin(low, ms);
        high = fmax(high, ms);
    }
    if (count < 3 || high < 1000 || high >= 2 * low) return false;
    double average = sum / count;
    return sqrt(fmax(squares / count - average * average, 0)) < 0.15 * average;
}

json_t *bb_timing_profile(json_t *bundle) {
    char benchmark[32], platform[64], cohort[128];
    bb_fold_name(bb_json_text(bb_json_at(bundle, "benchmark.id")), benchmark, sizeof benchmark);
    bb_fold_name(bb_json_text(bb_json_at(bundle, "platform.name")), platform, sizeof platform);
    snprintf(cohort, sizeof cohort, "%s %s", benchmark, platform);
    double scale = json_number_value(bb_json_at(bundle, "benchmark.scale_factor")), fastest = INFINITY;
    json_t *profile =
        json_pack("{sfsfs{}s{}}", "scale", scale, "geometric_mean",
                  json_number_value(bb_json_at(bundle, "summary.timing.geometric_mean_ms")), "times", "doubts");
    json_t *times = json_object_get(profile, "times"), *row;
    size_t index;
    json_array_foreach(json_object_get(bundle, "queries"), index, row) {
        double ms = json_number_value(json_object_get(row, "ms"));
        if (ms < 1 || !bb_is_successful_measurement(row)) continue; /* Less than a millisecond is mostly noise. */
        add_to_tally(times, bb_json_text(json_object_get(row, "id")), ms, 1);
        fastest = fmin(fastest, ms);
    }
    bool is_varied = bb_is_listed(benchmark, VARIED_BENCHMARKS);
    if (is_varied && is_plateau(times)) doubt(profile, "timing-plateau", "every query takes about the same time");
    if (scale > 0 && scale <= 0.1 && isfinite(fastest) && fastest > 2000 &&
        json_number_value(bb_json_at(bundle, "summary.data.rows_loaded")) < 1e6) {
        doubt(profile, "small-scale-floor", "the fastest query takes over 2 s on very little data");
    }
    if (is_varied && scale > 0 && bb_has_status(bb_json_at(bundle, "summary.validation"), "passed")) {
        json_object_set_new(profile, "cohort", json_string_nocheck(cohort));
    }
    return profile;
}

static double scale_of(json_t *profile) { return json_number_value(json_object_get(profile, "scale")); }

/* The tallies of all the profiles at one scale; and the mean of their geometric means, or NaN. */
static json_t *pool(json_t *profiles, double scale, double *geometric_mean) {
    json_t *pooled = json_object(), *profile, *tally;
    const char *id;
    size_t index;
    double sum = 0, count = 0;
    json_array_foreach(profiles, index, profile) {
        if (scale_of(profile) != scale) continue;
        json_object_foreach(json_object_get(profile, "times"), id, tally) {
            add_to_tally(pooled, id, part(tally, 0), part(tally, 1));
        }
        double own = json_number_value(json_object_get(profile, "geometric_mean"));
        sum += own;
        count += own > 0;
    }
    *geometric_mean = count > 0 ? sum / count : NAN;
    return pooled;
}

static int compare_numbers(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median_growth(json_t *small, json_t *large) {
    double *ratios = calloc(json_object_size(small) + 1, sizeof *ratios);
    if (!ratios) return NAN;
    size_t count = 0;
    const char *id;
    json_t *tally;
    json_object_foreach(small, id, tally) {
        if (json_object_get(large, id)) ratios[count++] = mean(json_object_get(large, id)) / mean(tally);
    }
    qsort(ratios, count, sizeof *ratios, compare_numbers);
    double median = count ? (ratios[(count - 1) / 2] + ratios[count / 2]) / 2 : NAN;
    free(ratios);
    return median;
}

static void compare_cohort(json_t *profiles) {
    double low = INFINITY, high = 0, low_mean, high_mean;
    size_t index;
    json_t *profile;
    json_array_foreach(profiles, index, profile) {
        low = fmin(low, scale_of(profile));
        high = fmax(high, scale_of(profile));
    }
    if (high / low < 10) return;
    json_t *small = pool(profiles, low, &low_mean), *large = pool(profiles, high, &high_mean);
    bool is_flat = high_mean / low_mean < 1.5 || median_growth(small, large) < 1.3;
    json_decref(small);
    json_decref(large);
    json_array_foreach(profiles, index, profile) {
        if (!is_flat || (scale_of(profile) != low && scale_of(profile) != high)) continue;
        doubt(profile, "scale-invariant", "this platform's times barely move between scales ten times apart");
    }
}

void bb_compare_scales(json_t *profiles) {
    json_t *cohorts = json_object(), *profile, *members;
    const char *name;
    size_t index;
    json_array_foreach(profiles, index, profile) {
        name = bb_json_text(json_object_get(profile, "cohort"));
        if (!*name) continue;
        if (!json_object_get(cohorts, name)) json_object_set_new_nocheck(cohorts, name, json_array());
        json_array_append(json_object_get(cohorts, name), profile);
    }
    json_object_foreach(cohorts, name, members) compare_cohort(members);
    json_decref(cohorts);
}
