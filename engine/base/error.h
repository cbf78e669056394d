/* How connections, requests and waits fail. */
#ifndef BB_ERROR_H
#define BB_ERROR_H

#include <lua.h>
#include <stdbool.h>

typedef struct {
    const char *class; /* One of the classes in lua/benchbox/util/errors.lua. */
    char code[32];     /* The platform's own, or empty. */
    bool settled;      /* Part of the work may have lasted, so it must not be tried again. */
    char message[2048];
} bb_error;

/* Fills `error` in and returns false, so that a driver can end with it. */
bool bb_fail(bb_error *error, const char *class, const char *format, ...) __attribute__((format(printf, 3, 4)));

const char *bb_class_of_sqlstate(const char *sqlstate);

/* Pushes `nil` and the error as a table, and returns 2. */
int bb_return_error(lua_State *L, const bb_error *error);

#endif
