/* A table's file has no name while it is written, so that even a kill leaves no gigabytes behind. Where the file
 * system cannot do that, it has a temporary name. It is not synced: it can be made again faster than that. */
#include "base/atomic_file.h"
#include "datagen/source.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#define OPEN_FILES "/proc/self/fd"

static int open_nameless(const char *path) {
    if (access(OPEN_FILES, X_OK) != 0) return -1;
    char copy[PATH_MAX];
    (void)snprintf(copy, sizeof copy, "%s", path);
    return open(dirname(copy), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
}

static int give_name(int file, const char *name) {
    char link[64];
    (void)snprintf(link, sizeof link, OPEN_FILES "/%d", file);
    return linkat(AT_FDCWD, link, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0 ? 0 : errno;
}

static int write_chunks(bb_datagen_source *source, int file, int64_t *rows, int64_t *bytes) {
    for (const bb_datagen_chunk *chunk = bb_datagen_next(source); chunk; chunk = bb_datagen_next(source)) {
        int error = bb_write_all(file, chunk->bytes, chunk->length);
        if (error) return error;
        *rows += chunk->rows;
        *bytes += (int64_t)chunk->length;
    }
    return 0;
}

int bb_datagen_save(bb_datagen_source *source, const char *path, int64_t *rows, int64_t *bytes) {
    *rows = *bytes = 0;
    char temporary[PATH_MAX];
    if (snprintf(temporary, sizeof temporary, "%s.%d.partial", path, (int)gettid()) >= PATH_MAX) return ENAMETOOLONG;
    int file = open_nameless(path);
    bool named = file < 0;
    if (named) file = open(temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    if (file < 0) return errno;

    int error = write_chunks(source, file, rows, bytes);
    if (!error && !named) {
        error = give_name(file, temporary);
        named = !error;
    }
    if (close(file) != 0 && !error) error = errno;
    if (!error && rename(temporary, path) != 0) error = errno;
    if (error && named) unlink(temporary);
    return error;
}
