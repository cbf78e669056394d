/* benchbox.fs: what Lua's io library lacks. Failures are `nil, message, errno`. */
#include "base/atomic_file.h"
#include "base/binding.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define LISTING "benchbox.fs.listing"
#define MATCHES "benchbox.fs.matches"

typedef struct {
    struct dirent **entries;
    int count;
} listing;

static int fs_stat(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    struct stat facts, own;
    if (stat(path, &facts) != 0) return luaL_fileresult(L, 0, path);
    lua_newtable(L);
    bb_set_string(L, "kind", S_ISDIR(facts.st_mode) ? "directory" : S_ISREG(facts.st_mode) ? "file" : "other");
    bb_set_integer(L, "size", facts.st_size);
    bb_set_integer(L, "modified_ns", facts.st_mtim.tv_sec * INT64_C(1000000000) + facts.st_mtim.tv_nsec);
    bb_set_integer(L, "mode", facts.st_mode & 07777);
    bb_set_boolean(L, "link", lstat(path, &own) == 0 && S_ISLNK(own.st_mode));
    return 1;
}

static int listing_close(lua_State *L) {
    listing *names = luaL_checkudata(L, 1, LISTING);
    for (int i = 0; i < names->count; i++) free(names->entries[i]);
    free(names->entries);
    *names = (listing){0};
    return 0;
}

static int is_own_entry(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int fs_list(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    listing *names = bb_new_object(L, LISTING, sizeof *names, 0);
    names->count = scandir(path, &names->entries, is_own_entry, alphasort);
    if (names->count < 0) return luaL_fileresult(L, 0, path);
    lua_createtable(L, names->count, 0);
    for (int i = 0; i < names->count; i++) {
        lua_pushstring(L, names->entries[i]->d_name);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static int matches_close(lua_State *L) {
    glob_t *matches = luaL_checkudata(L, 1, MATCHES);
    globfree(matches);
    *matches = (glob_t){0};
    return 0;
}

static int by_natural_order(const void *a, const void *b) { return strverscmp(*(char *const *)a, *(char *const *)b); }

static int is_unreadable(const char *path, int reason) {
    (void)path;
    return reason != ENOENT && reason != ENOTDIR;
}

static int fs_glob(lua_State *L) {
    const char *pattern = luaL_checkstring(L, 1);
    glob_t *matches = bb_new_object(L, MATCHES, sizeof *matches, 0);
    int status = glob(pattern, GLOB_NOSORT, is_unreadable, matches);
    if (status != 0 && status != GLOB_NOMATCH) return luaL_fileresult(L, 0, pattern);
    if (status == 0) qsort(matches->gl_pathv, matches->gl_pathc, sizeof *matches->gl_pathv, by_natural_order);
    lua_newtable(L);
    for (size_t i = 0; i < matches->gl_pathc; i++) {
        lua_pushstring(L, matches->gl_pathv[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int fs_make_directory(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    mode_t mode = (mode_t)luaL_optinteger(L, 2, 0777);
    for (const char *slash = strchr(path + (*path != '\0'), '/'); slash; slash = strchr(slash + 1, '/')) {
        mkdir(lua_pushlstring(L, path, (size_t)(slash - path)), mode); /* A parent's failure shows in the last call. */
        lua_pop(L, 1);
    }
    struct stat facts;
    bool made = mkdir(path, mode) == 0 || (errno == EEXIST && stat(path, &facts) == 0 && S_ISDIR(facts.st_mode));
    return luaL_fileresult(L, made, path);
}

static int fs_temporary_directory(lua_State *L) {
    const char *root = getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/benchbox-XXXXXX", root && *root ? root : "/tmp");
    if (!mkdtemp(path)) return luaL_fileresult(L, 0, path);
    lua_pushstring(L, path);
    return 1;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static int fs_remove_tree(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    return luaL_fileresult(L, nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0, path);
}

static int fs_real_path(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    char resolved[PATH_MAX];
    if (!realpath(path, resolved)) return luaL_fileresult(L, 0, path);
    lua_pushstring(L, resolved);
    return 1;
}

static int fs_write(lua_State *L) {
    size_t path_length, length;
    const char *path = luaL_checklstring(L, 1, &path_length), *bytes = luaL_checklstring(L, 2, &length);
    luaL_argcheck(L, strlen(path) == path_length, 1, "holds a NUL byte");
    errno = bb_atomic_file_write(path, bytes, length, (mode_t)luaL_optinteger(L, 3, 0666));
    return luaL_fileresult(L, errno == 0, path);
}

int luaopen_benchbox_fs(lua_State *L) {
    static const luaL_Reg functions[] = {{"stat", fs_stat},
                                         {"list", fs_list},
                                         {"glob", fs_glob},
                                         {"make_directory", fs_make_directory},
                                         {"temporary_directory", fs_temporary_directory},
                                         {"remove_tree", fs_remove_tree},
                                         {"real_path", fs_real_path},
                                         {"write", fs_write},
                                         {NULL, NULL}};
    bb_define_class(L, LISTING, NULL, listing_close);
    bb_define_class(L, MATCHES, NULL, matches_close);
    luaL_newlib(L, functions);
    return 1;
}
