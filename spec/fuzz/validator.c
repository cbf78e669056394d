/* The schema and the submission rules take any JSON, and judge its canonical form as they judge the original. */
#include "bundle/plausibility.h"
#include "bundle/submission.h"
#include "codec/json.h"

#include <stdint.h>
#include <stdlib.h>

static bool is_accepted(json_t *bundle) {
    json_t *problems = json_array(), *warnings = json_array();
    json_t *profiles = json_pack("[oo]", bb_timing_profile(bundle), bb_timing_profile(bundle));
    bb_submission_check(bundle, problems, warnings);
    bb_strict_check(bundle, problems);
    bb_vendor_check(bundle, bundle, problems);
    bb_compare_scales(profiles);
    bool accepted = json_array_size(problems) == 0;
    json_decref(profiles);
    json_decref(warnings);
    json_decref(problems);
    return accepted;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    json_error_t error;
    json_t *bundle = bb_json_parse((const char *)data, size, &error);
    if (!bundle) return 0;
    bb_buffer text = {0};
    bb_json_write(&text, bundle, false);
    json_t *canonical = bb_json_parse(text.data, text.length, &error);
    if (!json_equal(bundle, canonical) || is_accepted(bundle) != is_accepted(canonical)) abort();
    bb_buffer_free(&text);
    json_decref(canonical);
    json_decref(bundle);
    return 0;
}
