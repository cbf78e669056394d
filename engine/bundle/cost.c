/* A submitted cost must come from the BenchBox project's pricing model, not from the submitter. */
#include "base/words.h"
#include "bundle/submission.h"

#include <math.h>

static const char PRICING_MODEL[] = "benchbox.core.cost.pricing";
static const char BILLING_UNITS[] = "tib_scanned tb_scanned credit node_hour dbu dwu_hour cu_hour fbu instance_hour";
static const char *const TEXT_FIELDS[] = {"cost_model_version", "cost_model_source", "cost_scope",
                                          "cost_status",        "billing_unit",      "pricing_region"};
enum { TEXT_FIELD_COUNT = sizeof TEXT_FIELDS / sizeof *TEXT_FIELDS };

/* A number, or one in a string; otherwise NaN. */
static double amount_of(json_t *value) {
    json_t *parsed = json_is_string(value) ? json_loads(json_string_value(value), JSON_DECODE_ANY, NULL) : NULL;
    json_t *number = parsed ? parsed : value;
    double amount = json_is_number(number) ? json_number_value(number) : NAN;
    json_decref(parsed);
    return amount;
}

static bool says(json_t *block, const char *key, const char *words) {
    return bb_is_listed(bb_json_text(json_object_get(block, key)), words);
}

static const char *find_block(json_t *bundle) {
    static const char *const paths[] = {"normalized_cost", "cost.normalized_cost", "cost.normalized"};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        if (json_is_object(bb_json_at(bundle, paths[i]))) return paths[i];
    }
    for (size_t i = 0; i < TEXT_FIELD_COUNT; i++) {
        if (json_object_get(json_object_get(bundle, "cost"), TEXT_FIELDS[i])) return "cost";
    }
    return bb_json_at(bundle, "cost.normalized_cost_usd") ? "cost" : NULL;
}

static void check_block(json_t *block, const bb_place *place, json_t *problems) {
    for (size_t i = 0; i < TEXT_FIELD_COUNT; i++) {
        if (json_string_length(json_object_get(block, TEXT_FIELDS[i]))) continue;
        bb_add_problem(problems, &(bb_place){place, TEXT_FIELDS[i], 0}, "must be a string that is not empty");
    }
    if (!says(block, "cost_model_source", PRICING_MODEL)) {
        bb_add_problem(problems, &(bb_place){place, "cost_model_source", 0}, "must be %s", PRICING_MODEL);
    }
    if (!says(block, "cost_scope", "compute_only compute_plus_storage")) {
        bb_add_problem(problems, &(bb_place){place, "cost_scope", 0}, "must be compute_only or compute_plus_storage");
    }
    json_t *cost = json_object_get(block, "normalized_cost_usd");
    bool is_priced = says(block, "cost_status", "normalized");
    if (!((is_priced && amount_of(cost) >= 0) || (says(block, "cost_status", "unavailable") && json_is_null(cost)) ||
          (says(block, "cost_status", "not_applicable_local") && amount_of(cost) == 0))) {
        bb_add_problem(problems, &(bb_place){place, "cost_status", 0},
                       "must be normalized with a cost, not_applicable_local with 0, or unavailable with null");
    }
    if (is_priced &&
        (!says(block, "billing_unit", BILLING_UNITS) || says(block, "pricing_region", "unknown not_applicable") ||
         !json_string_length(bb_json_at(block, "deployment.cloud_provider")) ||
         !json_string_length(bb_json_at(block, "deployment.cloud_region")))) {
        bb_add_problem(problems, place,
                       "needs a known billing unit, a pricing region, and the deployment's cloud and region");
    }
}

void bb_cost_check(json_t *bundle, json_t *problems) {
    static const char *const totals[] = {"cost.total_usd", "cost.total_cost"};
    const char *path = find_block(bundle);
    json_t *block = path ? bb_json_at(bundle, path) : NULL;
    if (block) check_block(block, BB_AT(path), problems);
    for (size_t i = 0; i < sizeof totals / sizeof *totals; i++) {
        json_t *total = bb_json_at(bundle, totals[i]);
        if (total && amount_of(total) != amount_of(json_object_get(block, "normalized_cost_usd"))) {
            bb_add_problem(problems, BB_AT(totals[i]), "must match a normalized_cost block, or be left out");
        }
    }
}
