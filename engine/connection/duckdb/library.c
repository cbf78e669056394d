#include "connection/duckdb/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define USUAL_NAME "libduckdb.so"
#ifdef __aarch64__
#define PACKAGE "node-bindings-linux-arm64"
#else
#define PACKAGE "node-bindings-linux-x64"
#endif

/* The authors' npm package holds the same library as their zip. */
#define HOW_TO_GET                                                                                                     \
    "\nDuckDB's C library is not part of benchbox. With npm, this puts it where benchbox looks:\n"                     \
    "  mkdir -p ~/.local/lib && npm view @duckdb/" PACKAGE                                                             \
    "@1.5.5-r.5 dist.tarball | xargs curl -fL | tar -xzC ~/.local/lib --strip-components=1 package/" USUAL_NAME "\n"   \
    "Or get it from https://duckdb.org/install, and name it with BENCHBOX_DUCKDB_LIBRARY or, for -p duckdb, "          \
    "--platform-option library=PATH."

typedef struct library {
    bb_duckdb functions;
    void *handle;
    struct library *next;
} library;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static library *libraries;

static const struct {
    const char *name;
    size_t offset;
} SYMBOLS[] = {
#define SYMBOL(result, name, ...) {"duckdb_" #name, offsetof(bb_duckdb, name)},
    BB_DUCKDB_FUNCTIONS(SYMBOL)
#undef SYMBOL
};

static library *add_library(void *handle, const char *path, bb_error *error) {
    int number = libraries ? libraries->functions.number + 1 : 0;
    if (number == BB_DUCKDB_MOST_LIBRARIES)
        return bb_fail(error, "unsupported", "at most %d DuckDB libraries can be used at once", number), NULL;
    library *added = calloc(1, sizeof *added);
    if (!added) return bb_fail(error, "resource", "out of memory"), NULL;
    for (size_t i = 0; i < sizeof SYMBOLS / sizeof *SYMBOLS; i++) {
        void *address = dlsym(handle, SYMBOLS[i].name);
        if (!address) {
            free(added);
            bb_fail(error, "unsupported", "%s has no %s, so it is not DuckDB 1.5 or later" HOW_TO_GET, path,
                    SYMBOLS[i].name);
            return NULL;
        }
        memcpy((char *)&added->functions + SYMBOLS[i].offset, &address, sizeof address);
    }
    /* Every way to stream in this interface is deprecated. A library that has none holds each result whole. */
    void *streaming = dlsym(handle, "duckdb_pending_prepared_streaming");
    if (streaming) memcpy(&added->functions.pending_prepared, &streaming, sizeof streaming);
    added->functions.databases = added->functions.create_instance_cache();
    added->functions.number = number;
    added->handle = handle;
    added->next = libraries;
    return libraries = added;
}

/* Where people put it without telling the system's loader. Never the current folder, which may be a stranger's. */
static void *open_in_usual_places(void) {
    const char *const places[][2] = {{getenv("HOME"), ".local/lib"},
                                     {getenv("CONDA_PREFIX"), "lib"},
                                     {getenv("HOMEBREW_PREFIX"), "lib"},
                                     {"/usr/local", "lib"}};
    void *handle = NULL;
    for (size_t i = 0; !handle && i < sizeof places / sizeof *places; i++) {
        char path[PATH_MAX];
        if (!places[i][0] || *places[i][0] != '/') continue;
        snprintf(path, sizeof path, "%s/%s/" USUAL_NAME, places[i][0], places[i][1]);
        handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    }
    return handle;
}

const bb_duckdb *bb_duckdb_load(const char *path, bb_error *error) {
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!handle) {
        char reason[PATH_MAX];
        snprintf(reason, sizeof reason, "%s", dlerror());
        if (strcmp(path, USUAL_NAME) == 0) handle = open_in_usual_places();
        if (!handle) return bb_fail(error, "unsupported", "%s" HOW_TO_GET, reason), NULL;
    }
    pthread_mutex_lock(&lock);
    library *found = libraries;
    while (found && found->handle != handle) found = found->next;
    if (!found) found = add_library(handle, path, error);
    pthread_mutex_unlock(&lock);
    return found ? &found->functions : NULL;
}

const bb_duckdb *bb_duckdb_numbered(int number) {
    pthread_mutex_lock(&lock);
    const library *found = libraries;
    while (found->functions.number != number) found = found->next;
    pthread_mutex_unlock(&lock);
    return &found->functions;
}
