#include "privacy/pseudonym.h"

#include "base/atomic_file.h"

#include <limits.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void bb_sha256_hex(const char *bytes, size_t length, char hex[static BB_SHA256_HEX_SIZE]) {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)bytes, length, digest);
    for (size_t i = 0; i < sizeof digest; i++) {
        *hex++ = "0123456789abcdef"[digest[i] >> 4];
        *hex++ = "0123456789abcdef"[digest[i] & 15];
    }
    *hex = '\0';
}

bool bb_is_kind(const char *text, size_t length) {
    return length > 0 && length <= 16 && strspn(text, "abcdefghijklmnopqrstuvwxyz") == length;
}

void bb_add_pseudonym(bb_buffer *out, const char *salt, const char *kind, const char *value, size_t length) {
    bb_buffer input = {0};
    bb_buffer_printf(&input, "%s|%s|", salt, kind);
    bb_buffer_add(&input, value, length);
    char hex[BB_SHA256_HEX_SIZE];
    bb_sha256_hex(input.data, input.length, hex);
    bb_buffer_printf(out, "%s_%.12s", kind, hex);
    out->failed |= input.failed;
    bb_buffer_free(&input);
}

static char own_salt[1024];

static bool read_salt(const char *path) {
    struct stat facts;
    FILE *file = stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? fopen(path, "re") : NULL;
    if (!file) return false;
    char line[sizeof own_salt];
    bool found = fscanf(file, " %1023[^\r\n]", line) == 1;
    if (found) snprintf(own_salt, sizeof own_salt, "%s", line);
    fclose(file);
    return found;
}

static void choose_salt(void) {
    char random[32], path[PATH_MAX];
    if (RAND_bytes((unsigned char *)random, sizeof random) != 1) abort(); /* A guessable salt would hide nothing. */
    bb_sha256_hex(random, sizeof random, own_salt);
    const char *home = getenv("HOME");
    if (!home || *home != '/') return;
    snprintf(path, sizeof path, "%s/.benchbox", home);
    mkdir(path, 0700);
    snprintf(path, sizeof path, "%s/.benchbox/submission_salt", home);
    if (read_salt(path)) return;
    /* Of two first runs, one makes the file and both read it. */
    bb_atomic_file_create(path, own_salt, strlen(own_salt), 0600);
    read_salt(path);
}

const char *bb_salt(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const char *given = getenv("BENCHBOX_MACHINE_ID_SALT");
    if (given && *given) return given;
    pthread_once(&once, choose_salt);
    return own_salt;
}
