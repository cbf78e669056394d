/* What a client library must do to serve as a connection. A driver waits only through sched/fiber.h, obeys the
 * fiber's limits, and cancels its statement before it reports that they ran out. */
#ifndef BB_DRIVER_H
#define BB_DRIVER_H

#include "sched/fiber.h"

typedef enum { BB_NULL, BB_BOOLEAN, BB_INTEGER, BB_FLOAT, BB_TEXT, BB_BYTES } bb_kind;

typedef struct {
    bb_kind kind;
    size_t length; /* Of the text or the bytes, which end in a NUL when they are a parameter. */
    union {
        int64_t integer; /* Booleans too. */
        double real;
        const char *text;
    };
} bb_value;

/* Takes the rows of an untimed execution. After a false, the driver abandons the statement. */
typedef struct bb_sink {
    bool (*column)(struct bb_sink *sink, int index, const char *name, const char *type);
    bool (*row)(struct bb_sink *sink, const bb_value *values, int count);
    /* On PostgreSQL, if set: before each statement's result, even one without columns. */
    bool (*result)(struct bb_sink *sink);
    bool wants_text; /* On PostgreSQL: every value as the server wrote it. */
} bb_sink;

/* What a connection remembers about a statement that it runs again and again. */
typedef struct {
    void *prepared;  /* The driver's own, released through `forget`. */
    int result_size; /* The driver's own too: what the results so far have been like. */
    size_t sql_length;
} bb_memo;

typedef struct {
    const char *sql;
    const bb_value *parameters;
    int parameter_count;
    bb_sink *sink;  /* NULL: count the rows and drop them. */
    bb_memo *memo;  /* Only in a load test. */
    bool prepare;   /* Only with a memo. */
    bool extended;  /* On PostgreSQL: by the extended protocol, even without parameters. */
    bool then_sync; /* In a pipeline: what was sent up to here succeeds or fails apart from the rest. */
    bool untimed;   /* Nobody reads its times, so a driver need not take them. */

    /* The outcome. Preparing and formatting parameters come before the start. */
    int64_t rows; /* Returned, or else changed. */
    int64_t start_ns, end_ns;
} bb_request;

typedef struct {
    bb_request *requests; /* Without sinks. Of their outcomes, only `rows` is filled in. */
    int count;
    bool may_have_committed; /* Even if it then failed. */
} bb_pipeline;

/* The code of an error that ends a load test: prepared statements cannot be relied on here. */
#define BB_UNKEPT_STATEMENTS "unkept_statements"

typedef enum { BB_IDLE, BB_IN_TRANSACTION, BB_IN_FAILED_TRANSACTION, BB_LOST } bb_connection_state;

/* Passes one fact of benchbox.ConnectionInfo on. A NULL or empty value is left out. */
typedef void bb_fact_sink(void *context, const char *name, const char *value);

/* `self` is what the driver's `open` gave. */
typedef struct {
    /* `names` and `values` end in NULL. Gives NULL on failure. */
    void *(*open)(const char *const *names, const char *const *values, bb_error *error);
    void (*close)(void *self);
    bool (*execute)(void *self, bb_request *request, bb_error *error);
    /* Sends statements without waiting for their answers, if the library can. None runs after one that fails. */
    bool (*pipeline)(void *self, bb_pipeline *pipeline, bb_error *error);
    void (*forget)(void *prepared);
    bb_connection_state (*state)(void *self);
    void (*describe)(void *self, bb_fact_sink *fact, void *context);
    /* Bulk loading from load CSV, if the library has a path for it. Once begun, a load is always ended. */
    bool (*begin_load)(void *self, const char *sql, bb_error *error);
    bool (*load_chunk)(void *self, const char *chunk, size_t length, bb_error *error);
    bool (*end_load)(void *self, bool keep, int64_t *rows, bb_error *error);
} bb_driver;

/* The value for `name` among what `open` was given, or NULL. */
const char *bb_setting(const char *const *names, const char *const *values, const char *name);

extern const bb_driver bb_duckdb_driver, bb_mysql_driver, bb_odbc_driver, bb_postgres_driver, bb_sqlite_driver;

#endif
