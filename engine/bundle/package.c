#include "bundle/package.h"

#include "base/words.h"
#include "bundle/anonymize.h"
#include "bundle/plausibility.h"
#include "bundle/submission.h"
#include "privacy/patterns.h"
#include "privacy/pseudonym.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

static const char FUNDING[] = "employer personal free-trial vendor-sponsored grant unspecified";

typedef struct {
    const char *name;
    char folder[PATH_MAX]; /* Empty, or with its last slash. */
    char stem[NAME_MAX + 1];
    json_t *hashes; /* Of the files read so far, by name. */
    json_t *problems;
} package;

static bool exists(const char *path) {
    struct stat facts;
    return lstat(path, &facts) == 0;
}

/* Reads the bytes as they are, since they are what is hashed and published. Gives the reason for a failure. */
static const char *read_bytes(const char *path, bb_buffer *bytes) {
    struct stat facts;
    if (lstat(path, &facts) != 0) return strerror(errno);
    if (!S_ISREG(facts.st_mode)) return "must be a regular file, not a link, a folder or a device";
    if (facts.st_size > BB_JSON_MAX_BYTES) return "larger than the limit of 128 MiB";
    char *room = bb_buffer_reserve(bytes, (size_t)facts.st_size);
    FILE *file = room ? fopen(path, "rbe") : NULL;
    if (!file) return strerror(errno);
    bytes->length = fread(room, 1, (size_t)facts.st_size, file);
    fclose(file);
    bool is_marked = bytes->length >= 2 && ((unsigned char)room[0] >= 0xEF || !room[0] || !room[1]);
    return is_marked ? "must be UTF-8 without a byte-order mark, as 'benchbox submit' writes it" : NULL;
}

static json_t *load(const package *p, const char *path, const bb_place *place) {
    bb_buffer bytes = {0};
    json_error_t error;
    const char *reason = read_bytes(path, &bytes), *slash = strrchr(path, '/');
    json_t *value = reason ? NULL : bb_json_parse(bytes.data, bytes.length, &error);
    if (value) {
        char hash[BB_SHA256_HEX_SIZE];
        bb_sha256_hex(bytes.data, bytes.length, hash);
        json_object_set_new_nocheck(p->hashes, slash ? slash + 1 : path, json_string(hash));
    } else {
        bb_add_problem(p->problems, place, "%s", reason ? reason : error.text);
    }
    bb_buffer_free(&bytes);
    return value;
}

static void scan(const package *p, json_t *value, const char *label) {
    json_t *labelled = json_pack("{sO}", label, value);
    bb_find_leaks(labelled, p->problems);
    json_decref(labelled);
}

static bool is_unexpired(const char *date) {
    struct tm parts;
    char today[16];
    const char *end = strptime(date, "%Y-%m-%d", &parts);
    time_t now = time(NULL);
    strftime(today, sizeof today, "%Y-%m-%d", gmtime_r(&now, &parts));
    return strcmp(date, "single-batch") == 0 || (end && !*end && strlen(date) == 10 && strcmp(date, today) >= 0);
}

static bool names_bundle(json_t *stems, const char *stem) {
    size_t index;
    json_t *each;
    json_array_foreach(stems, index, each) {
        if (strcmp(bb_json_text(each), stem) == 0) return true;
    }
    return !stems;
}

/* A link that is meant to be read is not scanned. */
static void spare_link(json_t *holder, const char *key) {
    const char *link = bb_json_text(json_object_get(holder, key));
    if (strncmp(link, "https://", 8) == 0 && bb_find_credential(link, strlen(link)) == strlen(link))
        json_object_del(holder, key);
}

/* A reference is spared only if it is a link and no more: it has no further words, and no e-mail address. */
static void spare_reference(json_t *holder, const char *key) {
    const char *text = bb_json_text(json_object_get(holder, key));
    if (!strpbrk(text, " \t\r\n@") && !strstr(text, "%40")) spare_link(holder, key);
}

/* Puts the rules that a sound override accepts into `accepted`. */
static void check_override(const package *p, json_t *override, json_t *accepted) {
    const bb_place *place = BB_AT("override");
    size_t before = json_array_size(p->problems), index;
    const char *reason = "", *evidence = "", *approver = "", *expires = "";
    json_t *rules = NULL, *stems = NULL, *entry;
    if (json_unpack(override, "{sosssssssss?o!}", "rules", &rules, "reason", &reason, "evidence", &evidence, "approver",
                    &approver, "expires", &expires, "bundles", &stems) != 0 ||
        !*reason || !*evidence || !*approver || !json_array_size(rules)) {
        bb_add_problem(p->problems, place,
                       "must hold rules, reason, evidence, approver and expires, and may hold bundles");
        return;
    }
    if (!is_unexpired(expires)) {
        bb_add_problem(p->problems, &(bb_place){place, "expires", 0}, "must be single-batch, or a date yet to pass");
    }
    if (!names_bundle(stems, p->stem))
        bb_add_problem(p->problems, &(bb_place){place, "bundles", 0}, "must name this bundle");
    json_array_foreach(rules, index, entry) {
        const char *rule = "", *version = "";
        if (json_unpack(entry, "{ssss!}", "rule", &rule, "rule_version", &version) == 0 &&
            bb_is_listed(rule, BB_TIMING_RULES) && strcmp(version, "1") == 0) {
            json_object_set_new(accepted, rule, json_true());
        } else {
            bb_add_problem(p->problems, &(bb_place){&(bb_place){place, "rules", 0}, NULL, index},
                           "must hold rule_version \"1\" and a rule, one of: %s", BB_TIMING_RULES);
        }
    }
    if (json_array_size(p->problems) > before) json_object_clear(accepted);
    spare_link(override, "evidence");
    json_object_del(override, "approver"); /* Published on purpose. */
}

static void check_companions(const package *p, json_t *accepted) {
    static const char *const kinds[] = {"plans", "tuning", "applied", "override"};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s%s.%s.json", p->folder, p->stem, kinds[i]);
        json_t *companion = exists(path) ? load(p, path, BB_AT(kinds[i])) : NULL;
        if (!companion) continue;
        if (strcmp(kinds[i], "applied") == 0) bb_ledger_check(companion, BB_AT(kinds[i]), p->problems);
        if (strcmp(kinds[i], "override") == 0) check_override(p, companion, accepted);
        scan(p, companion, kinds[i]);
        json_decref(companion);
    }
}

static bool lies_in(const package *p, const char *folder_name) {
    char resolved[PATH_MAX];
    return realpath(*p->folder ? p->folder : ".", resolved) && strcmp(strrchr(resolved, '/') + 1, folder_name) == 0;
}

static void check_provenance(const package *p, json_t *manifest) {
    json_t *funding = json_object_get(manifest, "funding"), *source = json_object_get(manifest, "result_source");
    json_t *notes = json_object_get(manifest, "submission_notes");
    if (!bb_json_is_absent(funding) && !bb_is_listed(bb_json_text(funding), FUNDING)) {
        bb_add_problem(p->problems, BB_AT("manifest.funding"), "must be one of: %s", FUNDING);
    }
    const char *sources = lies_in(p, "vendor") ? "internal community vendor" : "internal community";
    if (!bb_json_is_absent(source) && !bb_is_listed(bb_json_text(source), sources)) {
        bb_add_problem(p->problems, BB_AT("manifest.result_source"),
                       "must be internal or community; or vendor, in a folder of that name");
    }
    if (!bb_json_is_absent(notes) && (!json_is_string(notes) || bb_character_count(notes) > BB_LONGEST_NOTE)) {
        bb_add_problem(p->problems, BB_AT("manifest.submission_notes"), "must be text of at most %d characters",
                       BB_LONGEST_NOTE);
    }
}

static void check_manifest(const package *p, json_t *manifest) {
    static const char *const deliberate[] = {"bundle_file", "companion_hashes", "submission_path", "submitted_by"};
    if (strcmp(bb_json_text(json_object_get(manifest, "bundle_file")), p->name) != 0) {
        bb_add_problem(p->problems, BB_AT("manifest.bundle_file"), "must be this bundle's file name");
    }
    if (!json_equal(json_object_get(manifest, "bundle_hash"), json_object_get(p->hashes, p->name))) {
        bb_add_problem(p->problems, BB_AT("manifest.bundle_hash"),
                       "must be the SHA-256 of the bundle; was it changed since?");
    }
    json_t *companions = json_object_get(manifest, "companion_hashes"), *hash;
    bool all_match = bb_json_is_absent(companions) || json_is_object(companions);
    const char *name;
    json_object_foreach(companions, name, hash) all_match &= json_equal(hash, json_object_get(p->hashes, name));
    if (!all_match) {
        bb_add_problem(p->problems, BB_AT("manifest.companion_hashes"),
                       "must map companions beside the bundle to their SHA-256");
    }
    check_provenance(p, manifest);
    for (size_t i = 0; i < sizeof deliberate / sizeof *deliberate; i++) json_object_del(manifest, deliberate[i]);
    spare_reference(manifest, "vendor_permission");
    spare_reference(json_object_get(manifest, "vendor_notice"), "reference");
    scan(p, manifest, "manifest");
}

/* Beside the bundle, or one folder up, where `submit` puts it. */
static bool find_manifest(const package *p, char *path, size_t size) {
    snprintf(path, size, "%s%s.manifest.json", p->folder, p->stem);
    if (exists(path)) return true;
    snprintf(path, size, "%s../%s.manifest.json", p->folder, p->stem);
    if (lies_in(p, "bundle") && exists(path)) return true;
    snprintf(path, size, "%ssubmission-manifest.json", p->folder);
    return exists(path);
}

/* Fills `report`, and gives the bundle's timing profile with the rules that its override has "accepted". */
static json_t *check_package(const char *path, bool needs_manifest, json_t *report) {
    const char *slash = strrchr(path, '/');
    package p = {slash ? slash + 1 : path, "", "", json_object(), json_object_get(report, "problems")};
    const char *dot = strrchr(p.name, '.');
    snprintf(p.folder, sizeof p.folder, "%.*s", (int)(p.name - path), path);
    snprintf(p.stem, sizeof p.stem, "%.*s", (int)(dot ? (size_t)(dot - p.name) : strlen(p.name)), p.name);
    json_t *bundle = load(&p, path, NULL), *profile = bb_timing_profile(bundle), *accepted = json_object();
    if (bundle) {
        bb_submission_check(bundle, p.problems, json_object_get(report, "warnings"));
        bb_strict_check(bundle, json_object_get(report, "strict_problems"));
        check_companions(&p, accepted);
        char manifest_path[2 * PATH_MAX];
        bool has_manifest = find_manifest(&p, manifest_path, sizeof manifest_path);
        json_t *manifest = has_manifest ? load(&p, manifest_path, BB_AT("manifest")) : NULL;
        if (manifest) bb_vendor_check(bundle, manifest, json_object_get(report, "strict_problems"));
        if (manifest) check_manifest(&p, manifest);
        if (!has_manifest && needs_manifest)
            bb_add_problem(p.problems, BB_AT("manifest"), "is missing; see 'benchbox submit'");
        json_object_set_new(report, "has_manifest", json_boolean(has_manifest));
        json_decref(manifest);
    }
    json_object_set_new(profile, "accepted", accepted);
    json_decref(bundle);
    json_decref(p.hashes);
    return profile;
}

json_t *bb_check_packages(json_t *paths, bool needs_manifest) {
    json_t *reports = json_array(), *profiles = json_array(), *path, *profile, *reason;
    size_t index;
    bool failed = false;
    json_array_foreach(paths, index, path) {
        json_t *report = json_pack("{s[]s[]s[]sb}", "problems", "warnings", "strict_problems", "has_manifest", false);
        failed |= json_array_append_new(profiles, check_package(bb_json_text(path), needs_manifest, report)) != 0;
        failed |= json_array_append_new(reports, report) != 0;
    }
    bb_compare_scales(profiles);
    json_array_foreach(profiles, index, profile) {
        const char *rule;
        json_object_foreach(json_object_get(profile, "doubts"), rule, reason) {
            bool is_accepted = json_object_get(json_object_get(profile, "accepted"), rule);
            json_t *list = json_object_get(json_array_get(reports, index), is_accepted ? "warnings" : "problems");
            bb_add_problem(list, BB_AT("queries"), "%s: %s (%s)", rule, bb_json_text(reason),
                           is_accepted ? "accepted by its override file" : "an override file can accept this");
        }
    }
    json_decref(profiles);
    if (!failed) return reports;
    json_decref(reports);
    return NULL;
}
