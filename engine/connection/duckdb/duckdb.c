/* DuckDB runs on the calling thread and on threads of its own. Results are streamed, a chunk at a time. */
#include "connection/duckdb/plain_load.h"
#include "connection/duckdb/values.h"
#include "connection/duckdb/watch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RETURNS_CHANGE_COUNT = 1, RETURNS_ROWS = 3, CONTROLS_TRANSACTION = 10 };

typedef struct {
    bb_duckdb_watch watch;
    duck_database database;
    bb_connection_state state;
    bb_plain_load *load;
    char path[];
} embedded;

typedef struct {
    const bb_duckdb *duck;
    duck_statement statement;
} prepared;

/* A failure to prepare has only its message, which starts with the kind of error. */
static const char *class_of(const char *message) {
    static const char *const CLASSES[][2] = {
        {"Parser", "syntax"},          {"Syntax", "syntax"},
        {"Binder", "syntax"},          {"Catalog", "syntax"},
        {"Constraint", "constraint"},  {"Dependency", "constraint"},
        {"Conversion", "data"},        {"Out of Range", "data"},
        {"Invalid Input", "data"},     {"Divide by Zero", "data"},
        {"Mismatch Type", "data"},     {"Permission", "permission"},
        {"Out of Memory", "resource"}, {"Not implemented", "unsupported"},
        {"FATAL", "connection"},
    };
    if (strncmp(message, "TransactionContext", strlen("TransactionContext")) == 0) {
        if (strcasestr(message, "constraint violat")) return "constraint";
        return strcasestr(message, "conflict") ? "serialization" : "other";
    }
    for (size_t i = 0; i < sizeof CLASSES / sizeof *CLASSES; i++)
        if (strncmp(message, CLASSES[i][0], strlen(CLASSES[i][0])) == 0) return CLASSES[i][1];
    return "other";
}

static bool fail(embedded *self, const char *message, bb_error *error) {
    if (!message) message = "DuckDB failed without a reason";
    const char *class = class_of(message);
    if (strcmp(class, "connection") == 0) self->state = BB_LOST;
    if (self->watch.gave_up != BB_READY) return bb_fail_wake(error, self->watch.gave_up);
    return bb_fail(error, class, "%s", message);
}

static int64_t first_integer(const bb_duckdb *duck, duck_result *result) {
    duck_chunk chunk = duck->fetch_chunk(*result);
    if (!chunk) return 0;
    const int64_t *values = duck->vector_get_data(duck->data_chunk_get_vector(chunk, 0));
    int64_t first = duck->data_chunk_get_size(chunk) > 0 ? values[0] : 0;
    duck->destroy_data_chunk(&chunk);
    return first;
}

static bool read_rows(embedded *self, duck_result *result, bb_request *request, bb_error *error) {
    const bb_duckdb *duck = self->watch.duck;
    bool taken = !request->sink || bb_duckdb_deliver_columns(duck, result, request->sink, error);
    while (true) {
        /* Only an interrupt ends the work, and the transaction, of a stream that is not read to its end. */
        if (!taken) duck->interrupt(self->watch.connection);
        duck_chunk chunk = duck->fetch_chunk(*result);
        if (!chunk) break;
        request->rows += (int64_t)duck->data_chunk_get_size(chunk);
        if (taken && request->sink) taken = bb_duckdb_deliver_rows(duck, chunk, request->sink, error);
        duck->destroy_data_chunk(&chunk);
    }
    if (!taken) return false;
    /* A stream that was cut short ends just as a whole one does. */
    const char *message = duck->result_error(result);
    return (!message && self->watch.gave_up == BB_READY) || fail(self, message, error);
}

static int bind_value(const bb_duckdb *duck, duck_statement statement, uint64_t position, const bb_value *value) {
    switch (value->kind) {
    case BB_BOOLEAN: return duck->bind_boolean(statement, position, value->integer != 0);
    case BB_INTEGER: return duck->bind_int64(statement, position, value->integer);
    case BB_FLOAT: return duck->bind_double(statement, position, value->real);
    case BB_TEXT: /* What is not UTF-8 is refused as text. */
        return duck->bind_varchar_length(statement, position, value->text, value->length) &&
               duck->bind_blob(statement, position, value->text, value->length);
    case BB_BYTES: return duck->bind_blob(statement, position, value->text, value->length);
    default: return duck->bind_null(statement, position);
    }
}

static bool start(embedded *self, duck_statement statement, duck_result *result, bb_error *error) {
    const bb_duckdb *duck = self->watch.duck;
    duck_pending pending = NULL;
    bool ok = duck->pending_prepared(statement, &pending) == 0 || fail(self, duck->pending_error(pending), error);
    ok = ok && (duck->execute_pending(pending, result) == 0 || fail(self, duck->result_error(result), error));
    duck->destroy_pending(&pending);
    return ok;
}

/* Binds from `*next_parameter` on, and reads the result to its end. */
static bool run(embedded *self, duck_statement statement, bb_request *request, int *next_parameter, bb_error *error) {
    const bb_duckdb *duck = self->watch.duck;
    uint64_t wanted = duck->nparams(statement);
    if (wanted > (uint64_t)(request->parameter_count - *next_parameter))
        return bb_fail(error, "syntax", "the statement has a parameter that was given no value");
    for (uint64_t position = 1; position <= wanted; position++)
        if (bind_value(duck, statement, position, &request->parameters[(*next_parameter)++]) != 0)
            return bb_fail(error, "data", "parameter %d cannot be bound", *next_parameter);

    duck_result result = {0};
    bool ok = start(self, statement, &result, error);
    if (ok && duck->result_return_type(result) == RETURNS_ROWS)
        ok = read_rows(self, &result, request, error);
    else if (ok && duck->result_return_type(result) == RETURNS_CHANGE_COUNT)
        request->rows += first_integer(duck, &result);
    duck->destroy_result(&result);
    /* Outside a transaction only BEGIN succeeds, and inside one only COMMIT and ROLLBACK do. */
    if (ok && duck->prepared_statement_type(statement) == CONTROLS_TRANSACTION)
        self->state = self->state == BB_IDLE ? BB_IN_TRANSACTION : BB_IDLE;
    return ok;
}

/* Gives the number of statements, or -1. */
static int64_t parse(embedded *self, const char *sql, duck_script *script, bb_error *error) {
    const bb_duckdb *duck = self->watch.duck;
    int64_t count = (int64_t)duck->extract_statements(self->watch.connection, sql, script);
    const char *message = count == 0 ? duck->extract_statements_error(*script) : NULL;
    return message ? (fail(self, message, error), -1) : count;
}

static bool plan(embedded *self, duck_script script, int64_t index, duck_statement *statement, bb_error *error) {
    const bb_duckdb *duck = self->watch.duck;
    if (duck->prepare_extracted_statement(self->watch.connection, script, (uint64_t)index, statement) == 0) return true;
    fail(self, duck->prepare_error(*statement), error);
    duck->destroy_prepare(statement);
    return false;
}

static bool run_text(embedded *self, bb_request *request, bb_error *error) {
    duck_script script = NULL;
    int64_t count = parse(self, request->sql, &script, error);
    bool ok = count >= 0;
    int next_parameter = 0;
    for (int64_t index = 0; ok && index < count; index++) {
        duck_statement statement = NULL;
        ok = self->watch.gave_up == BB_READY || bb_fail_wake(error, self->watch.gave_up);
        ok =
            ok && plan(self, script, index, &statement, error) && run(self, statement, request, &next_parameter, error);
        self->watch.duck->destroy_prepare(&statement);
    }
    self->watch.duck->destroy_extracted(&script);
    return ok;
}

/* Text that is not exactly one statement gets a memo without one. */
static bool prepare(embedded *self, const bb_request *request, bb_error *error) {
    prepared *memo = calloc(1, sizeof *memo);
    if (!memo) return bb_fail(error, "resource", "out of memory");
    memo->duck = self->watch.duck;
    duck_script script = NULL;
    int64_t count = parse(self, request->sql, &script, error);
    bool ok = count == 1 ? plan(self, script, 0, &memo->statement, error) : count >= 0;
    memo->duck->destroy_extracted(&script);
    if (ok)
        request->memo->prepared = memo;
    else
        free(memo);
    return ok;
}

/* Some errors leave a transaction as it was, some spoil it, and a failed COMMIT ends it. */
static bb_connection_state ask_state(const embedded *self) {
    const bb_duckdb *duck = self->watch.duck;
    int64_t transactions[2];
    for (int i = 0; i < 2; i++) {
        duck_result result = {0};
        bool answered = duck->query(self->watch.connection, "SELECT txid_current()", &result) == 0;
        transactions[i] = answered ? first_integer(duck, &result) : 0;
        duck->destroy_result(&result);
        if (!answered) return BB_IN_FAILED_TRANSACTION;
    }
    return transactions[0] == transactions[1] ? BB_IN_TRANSACTION : BB_IDLE;
}

static bool duckdb_execute(void *opaque, bb_request *request, bb_error *error) {
    embedded *self = opaque;
    bb_wake wake = bb_limits_check(bb_current_limits());
    if (wake != BB_READY) return bb_fail_wake(error, wake);
    bb_duckdb_watch_begin(&self->watch);
    bool ok = !request->prepare || request->memo->prepared || prepare(self, request, error);
    const prepared *memo = request->prepare ? request->memo->prepared : NULL;
    int next_parameter = 0;
    request->start_ns = bb_clock_ns();
    if (ok && memo && memo->statement)
        ok = run(self, memo->statement, request, &next_parameter, error);
    else if (ok)
        ok = run_text(self, request, error);
    request->end_ns = bb_clock_ns();
    bb_duckdb_watch_end(&self->watch);
    if (!ok && self->state != BB_IDLE && self->state != BB_LOST) self->state = ask_state(self);
    return ok;
}

static bool duckdb_begin_load(void *opaque, const char *sql, bb_error *error) {
    embedded *self = opaque;
    if (self->state != BB_IDLE) return bb_fail(error, "unsupported", "plain rows are loaded outside a transaction");
    self->load = bb_plain_load_begin(&self->watch, sql, error);
    return self->load != NULL;
}

static bool duckdb_load_chunk(void *opaque, const char *chunk, size_t length, bb_error *error) {
    if (bb_plain_load_chunk(((embedded *)opaque)->load, chunk, length, error)) return true;
    if (strcmp(error->class, "other") == 0) error->class = class_of(error->message);
    return false;
}

static bool duckdb_end_load(void *opaque, bool keep, int64_t *rows, bb_error *error) {
    embedded *self = opaque;
    const bb_duckdb *duck = self->watch.duck;
    duck_result result = bb_plain_load_end(self->load, keep);
    self->load = NULL;
    const char *message = duck->result_error(&result);
    bool ok = !keep || !message || fail(self, message, error);
    *rows = message ? 0 : first_integer(duck, &result);
    duck->destroy_result(&result);
    return ok;
}

static void duckdb_forget(void *opaque) {
    prepared *memo = opaque;
    memo->duck->destroy_prepare(&memo->statement);
    free(memo);
}

static bb_connection_state duckdb_state(void *opaque) { return ((embedded *)opaque)->state; }

static void duckdb_describe(void *opaque, bb_fact_sink *fact, void *context) {
    const embedded *self = opaque;
    const char *version = self->watch.duck->library_version();
    version += *version == 'v';
    fact(context, "embedded", "true");
    fact(context, "version", version);
    fact(context, "client_version", version);
    fact(context, "target", self->path);
}

static void duckdb_close(void *opaque) {
    embedded *self = opaque;
    int64_t rows;
    if (self->load) duckdb_end_load(self, false, &rows, NULL);
    self->watch.duck->disconnect(&self->watch.connection);
    self->watch.duck->close(&self->database);
    bb_duckdb_watch_remove(&self->watch);
    free(self);
}

typedef struct {
    embedded *self;
    const char *const *names, *const *values;
    bb_error *error;
    bool ok;
} opening;

static void *open_database(void *opaque) {
    opening *task = opaque;
    embedded *self = task->self;
    const bb_duckdb *duck = self->watch.duck;
    duck_config config = NULL;
    bool ok = duck->create_config(&config) == 0 || bb_fail(task->error, "resource", "out of memory");
    for (size_t i = 0; ok && task->names[i]; i++) {
        const char *name = task->names[i], *value = task->values[i];
        if (strcmp(name, "path") != 0 && strcmp(name, "library") != 0 && duck->set_config(config, name, value) != 0)
            ok = bb_fail(task->error, "connection", "'%s' is not a value for %s", value, name);
    }
    char *message = NULL;
    if (ok && (duck->get_or_create_from_cache(duck->databases, self->path, &self->database, config, &message) != 0 ||
               duck->connect(self->database, &self->watch.connection) != 0))
        ok = bb_fail(task->error, "connection", "%s", message ? message : "DuckDB refused the connection");
    duck->free(message);
    duck->destroy_config(&config);
    task->ok = ok;
    return NULL;
}

static void *duckdb_open(const char *const *names, const char *const *values, bb_error *error) {
    const char *library = bb_setting(names, values, "library"), *path = bb_setting(names, values, "path");
    const bb_duckdb *duck = bb_duckdb_load(library ? library : "libduckdb.so", error);
    if (!duck) return NULL;
    if (!path) path = ":memory:";
    embedded *self = calloc(1, sizeof *self + strlen(path) + 1);
    if (!self) return bb_fail(error, "resource", "out of memory"), NULL;
    self->watch.duck = duck;
    self->watch.path = memcpy(self->path, path, strlen(path) + 1);
    opening task = {self, names, values, error, false};
    /* On a thread that blocks the stop signals, so that those which DuckDB starts do too. */
    pthread_t thread;
    if (bb_duckdb_watch_add(&self->watch, error)) {
        if (bb_thread_start(&thread, open_database, &task) == 0)
            pthread_join(thread, NULL);
        else
            bb_fail(error, "resource", "cannot start a thread");
    }
    if (task.ok) return self;
    duckdb_close(self);
    return NULL;
}

const bb_driver bb_duckdb_driver = {.open = duckdb_open,
                                    .close = duckdb_close,
                                    .execute = duckdb_execute,
                                    .forget = duckdb_forget,
                                    .state = duckdb_state,
                                    .describe = duckdb_describe,
                                    .begin_load = duckdb_begin_load,
                                    .load_chunk = duckdb_load_chunk,
                                    .end_load = duckdb_end_load};
