/* Whatever goes in, what comes out is JSON, holds no known secret, and is left alone by a second pass. */
#include "bundle/anonymize.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define SECRET "Zq9-Vx7-Kw3-Jy"

/* Longer inputs reach nothing new, and instrumented scanning is slow. */
enum { LONGEST_INPUT = 200 };

/* Text that is not a JSON object goes into a message, an option, a key or an id. */
static json_t *bundle_from(const char *bytes, size_t size) {
    json_error_t error;
    json_t *bundle = bb_json_parse(bytes, size, &error);
    if (!json_is_object(bundle)) {
        json_decref(bundle);
        static const char *const keys[] = {"message", "note", "id"};
        bb_buffer text = {0};
        bb_utf8_repair(&text, bytes, size);
        bundle = size % 4 == 3 ? json_pack("{s{si}}", "options", text.data, 1)
                               : json_pack("{ss%}", keys[size % 4], text.data, text.length);
        bb_buffer_free(&text);
    }
    json_object_set_new(bundle, "raw_config", json_pack("{ssss}", "password", SECRET, "user", "ann"));
    return bundle;
}

static void check(json_t *bundle, json_t *(*clean)(json_t *, const char *)) {
    json_t *once = clean(bundle, "salt"), *twice = clean(once, "salt");
    bb_buffer text = {0};
    bb_json_write(&text, once, false);
    json_error_t error;
    json_t *read_back = bb_json_parse(text.data, text.length, &error);
    if (strstr(text.data, SECRET) || !json_equal(once, read_back) || !json_equal(once, twice)) {
        fprintf(stderr, "%s", text.data);
        json_dumpf(twice, stderr, JSON_INDENT(2) | JSON_SORT_KEYS);
        abort();
    }
    bb_buffer_free(&text);
    json_decref(read_back);
    json_decref(twice);
    json_decref(once);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size > LONGEST_INPUT) return 0;
    json_t *bundle = bundle_from((const char *)data, size);
    check(bundle, size % 5 ? bb_anonymize : bb_remove_secrets);
    json_decref(bundle);
    return 0;
}
