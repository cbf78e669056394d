#include "base/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READER_WAIT_MS = 5000, READER_POLL_MS = 20 };

int bb_write_all(int fd, const char *bytes, size_t length) {
    sigset_t fatal, before;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    int error = 0;
    for (size_t done = 0; done < length && !error;) {
        ssize_t count = write(fd, bytes + done, length - done);
        if (count >= 0) {
            done += (size_t)count;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            error = errno;
        }
    }
    if (error) sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

static int create_file(const char *path, const char *bytes, size_t length, mode_t mode) {
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0) return errno;
    int error = bb_write_all(fd, bytes, length);
    if (!error && length && fsync(fd) != 0 && errno != EINVAL) error = errno;
    if (close(fd) != 0 && !error) error = errno;
    if (error) unlink(path);
    return error;
}

static unsigned long random_number(void) {
    unsigned long number;
    return getrandom(&number, sizeof number, 0) == sizeof number ? number : (unsigned long)getpid();
}

/* With its last slash. */
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

static int create_beside(const char *path, const char *bytes, size_t length, mode_t mode, char *temporary) {
    int size = snprintf(temporary, PATH_MAX, "%.*s.benchbox-%lx.tmp", folder_length(path), path, random_number());
    return size < PATH_MAX ? create_file(temporary, bytes, length, mode) : ENAMETOOLONG;
}

typedef struct {
    char path[PATH_MAX]; /* Past any symbolic link. */
    bool is_stream;
} destination;

static int inspect(const char *path, destination *to) {
    struct stat facts, own;
    to->is_stream = false;
    if (snprintf(to->path, sizeof to->path, "%s", path) >= PATH_MAX) return ENAMETOOLONG;
    if (!path[folder_length(path)]) return *path ? EISDIR : ENOENT;
    if (stat(path, &facts) != 0) return errno == ENOENT ? 0 : errno;
    if (S_ISDIR(facts.st_mode)) return EISDIR;
    if (access(path, W_OK) != 0) return errno;
    /* Such as /dev/stdout, which stands for an open descriptor even when that is a file. */
    bool is_descriptor = (strncmp(path, "/dev/", 5) == 0 || strncmp(path, "/proc/", 6) == 0) &&
                         lstat(path, &own) == 0 && S_ISLNK(own.st_mode);
    to->is_stream = is_descriptor || !S_ISREG(facts.st_mode);
    return to->is_stream || realpath(path, to->path) ? 0 : errno;
}

static int write_through(const char *path, const char *bytes, size_t length) {
    int fd;
    for (int waited_ms = 0; (fd = open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)) < 0;) {
        if (errno != ENXIO) return errno;
        if (waited_ms >= READER_WAIT_MS) return EPIPE; /* A FIFO that nobody reads. */
        poll(NULL, 0, READER_POLL_MS);
        waited_ms += READER_POLL_MS;
    }
    int error = bb_write_all(fd, bytes, length);
    return close(fd) != 0 && !error ? errno : error;
}

static int make_folders(char *path) {
    int error = 0;
    for (char *slash = strchr(path + 1, '/'); slash && !error; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (access(path, F_OK) != 0 && mkdir(path, 0777) != 0 && errno != EEXIST) error = errno;
        *slash = '/';
    }
    return error;
}

int bb_atomic_file_write(const char *path, const char *bytes, size_t length, mode_t mode) {
    if (strcmp(path, "-") == 0) return fflush(stdout) == 0 ? bb_write_all(STDOUT_FILENO, bytes, length) : errno;
    destination to;
    char temporary[PATH_MAX];
    int error = inspect(path, &to);
    if (error) return error;
    if (to.is_stream) return write_through(path, bytes, length);
    error = make_folders(to.path);
    if (!error) error = create_beside(to.path, bytes, length, mode, temporary);
    if (error || rename(temporary, to.path) == 0) return error;
    error = errno;
    unlink(temporary);
    return error;
}

int bb_atomic_file_create(const char *path, const char *bytes, size_t length, mode_t mode) {
    char temporary[PATH_MAX];
    int error = create_beside(path, bytes, length, mode, temporary);
    if (error) return error;
    /* Some file systems have only one of the two. */
    if (link(temporary, path) != 0 && renameat2(AT_FDCWD, temporary, AT_FDCWD, path, RENAME_NOREPLACE) != 0) {
        error = errno;
    }
    unlink(temporary);
    return error;
}

int bb_atomic_file_check(const char *path) {
    if (strcmp(path, "-") == 0) {
        int flags = fcntl(STDOUT_FILENO, F_GETFL);
        return flags < 0 || (flags & O_ACCMODE) == O_RDONLY ? EBADF : 0;
    }
    destination to;
    char temporary[PATH_MAX];
    int error = inspect(path, &to);
    if (error || to.is_stream) return error;
    if (strlen(path + folder_length(path)) > NAME_MAX) return ENAMETOOLONG;
    /* Tries the nearest folder that exists. */
    while ((error = create_beside(to.path, "", 0, 0600, temporary)) == ENOENT && folder_length(to.path) > 1) {
        to.path[folder_length(to.path) - 1] = '\0';
        struct stat facts;
        if (lstat(to.path, &facts) == 0) break; /* It is there, yet takes no files. */
    }
    if (!error) unlink(temporary);
    return error;
}

bool bb_atomic_file_would_replace(const char *path) {
    destination to;
    struct stat facts;
    return strcmp(path, "-") != 0 && inspect(path, &to) == 0 && !to.is_stream && stat(path, &facts) == 0 &&
           facts.st_size > 0;
}

int bb_atomic_file_rescue(const char *bytes, size_t length, char path[static PATH_MAX]) {
    const char *folders[] = {getenv("TMPDIR"), getenv("HOME"), "/var/tmp", "/tmp", "/dev/shm"};
    int error = ENOENT;
    for (size_t i = 0; error && i < sizeof folders / sizeof *folders; i++) {
        if (!folders[i] || !*folders[i]) continue;
        snprintf(path, PATH_MAX, "%s/benchbox-rescued-%08lx.json", folders[i], random_number() & 0xFFFFFFFF);
        error = create_file(path, bytes, length, 0600);
    }
    return error;
}
