/* Writes files whole or not at all. Each function gives 0 or an errno value. The path "-" is standard output. */
#ifndef BB_ATOMIC_FILE_H
#define BB_ATOMIC_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* A closed pipe and a file size limit become errors here, rather than signals that end the process. */
int bb_write_all(int fd, const char *bytes, size_t length);

/* Makes missing folders, follows a symbolic link, and writes through a device or a FIFO. The umask limits `mode`. */
int bb_atomic_file_write(const char *path, const char *bytes, size_t length, mode_t mode);

/* Fails if the file exists, or its folder does not. */
int bb_atomic_file_create(const char *path, const char *bytes, size_t length, mode_t mode);

/* Whether bb_atomic_file_write could start. Leaves nothing behind. */
int bb_atomic_file_check(const char *path);

/* Whether bb_atomic_file_write would put a file in the place of one that holds something. */
bool bb_atomic_file_would_replace(const char *path);

/* Saves to a new private file wherever there is room, and gives its name in `path`. */
int bb_atomic_file_rescue(const char *bytes, size_t length, char path[static PATH_MAX]);

#endif
