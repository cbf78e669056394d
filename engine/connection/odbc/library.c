#include "connection/odbc/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

bb_odbc_library bb_odbc;

static bb_error load_error;

static void load(void) {
    void *handle = dlopen("libodbc.so.2", RTLD_NOW | RTLD_LOCAL);
    bool found = handle != NULL;
#define FIND(name) found = found && (*(void **)&bb_odbc.name = dlsym(handle, #name));
    BB_ODBC_FUNCTIONS(FIND)
#undef FIND
    if (!found)
        bb_fail(&load_error, "unsupported", "install unixODBC (libodbc2 on Debian): %s", dlerror());
    else if (!SQL_SUCCEEDED(bb_odbc.SQLAllocHandle(SQL_HANDLE_ENV, NULL, &bb_odbc.environment)))
        bb_fail(&load_error, "resource", "unixODBC could not start");
    else
        bb_odbc.SQLSetEnvAttr(bb_odbc.environment, SQL_ATTR_ODBC_VERSION, BB_ODBC_NUMBER(SQL_OV_ODBC3), 0);
}

bool bb_odbc_load(bb_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (load_error.class) *error = load_error;
    return !load_error.class;
}

static const char *class_of(const char *sqlstate) {
    static const char *const ODBC_OWN[][2] = {{"HYT00", "timeout"},     {"HY008", "timeout"},  {"70100", "timeout"},
                                              {"HYT01", "connection"},  {"HY001", "resource"}, {"HYC00", "unsupported"},
                                              {"IM001", "unsupported"}, {"21S", "syntax"},     {"07002", "syntax"},
                                              {"37000", "syntax"}};
    for (size_t i = 0; i < sizeof ODBC_OWN / sizeof *ODBC_OWN; i++)
        if (strncmp(sqlstate, ODBC_OWN[i][0], strlen(ODBC_OWN[i][0])) == 0) return ODBC_OWN[i][1];
    return bb_class_of_sqlstate(sqlstate);
}

bool bb_odbc_fail(SQLSMALLINT type, SQLHANDLE handle, bb_error *error) {
    bb_fail(error, "other", "the ODBC driver failed, and gave no reason");
    SQLCHAR sqlstate[6], message[2 * sizeof error->message]; /* So that only bb_fail cuts it. */
    SQLINTEGER number;
    SQLSMALLINT length;
    for (SQLSMALLINT record = 1; SQL_SUCCEEDED(
             bb_odbc.SQLGetDiagRec(type, handle, record, sqlstate, &number, message, sizeof message, &length));
         record++) {
        bb_fail(error, class_of((char *)sqlstate), "%s", (char *)message);
        snprintf(error->code, sizeof error->code, "%s", (char *)sqlstate);
        if (strncmp(error->code, "01", 2) != 0) break; /* Warnings may come before the error. */
    }
    return false;
}
