/* The BenchBox project refuses more kinds of path than anonymizing removes. */
#include "base/words.h"
#include "bundle/submission.h"

#include <strings.h>

static size_t share_name_length(const char *text) {
    size_t length = 0;
    while (bb_is_word(text[length]) || bb_is_one_of(text[length], ".$-")) length++;
    return length;
}

static bool starts_path(const char *at, char before) {
    static const char *const roots[] = {"/tmp/", "/mnt/", "/opt/", "/private/"};
    if (bb_is_word(before)) return false;
    for (size_t i = 0; i < sizeof roots / sizeof *roots; i++) {
        if (strncasecmp(at, roots[i], strlen(roots[i])) == 0) return true;
    }
    if (bb_is_letter(at[0]) && at[1] == ':') return at[2] == '\\' || (at[2] == '/' && at[3] != '/');
    if (at[0] == '\\' && at[1] == '\\' && before != '\\') {
        const char *host = at + strspn(at, "\\");
        return share_name_length(host) && host[share_name_length(host)] == '\\';
    }
    if (at[0] != '/' || at[1] != '/' || bb_is_one_of(before, ":/\\")) return false;
    const char *rest = at + 2 + share_name_length(at + 2);
    return rest > at + 2 && *rest == '/' && share_name_length(rest + 1);
}

static bool holds_path(const char *text) {
    for (char before = '\0'; *text; before = *text++) {
        if (starts_path(text, before)) return true;
    }
    return false;
}

void bb_find_local_paths(json_t *value, const bb_place *place, json_t *findings) {
    if (holds_path(bb_json_text(value))) bb_add_problem(findings, place, "holds what looks like a local path");
    const char *key;
    size_t index;
    json_t *member;
    json_object_foreach(value, key, member) {
        if (holds_path(key)) bb_add_problem(findings, place, "has a key that looks like a local path");
        bb_find_local_paths(member, &(bb_place){place, bb_printable_key(key), 0}, findings);
    }
    json_array_foreach(value, index, member) bb_find_local_paths(member, &(bb_place){place, NULL, index}, findings);
}
