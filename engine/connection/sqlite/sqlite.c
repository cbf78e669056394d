/* SQLite runs on the calling thread, and looks at the fiber's limits as it goes. */
#include "base/buffer.h"
#include "codec/load_csv.h"
#include "connection/driver.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS_BETWEEN_CHECKS = 2000, CHECKS_BETWEEN_TALLIES = 256 };

enum { BUFFERS_HIT, BUFFERS_READ, LOCK_WAITS, LOCK_WAIT_NS, COUNTERS };

typedef struct {
    sqlite3 *db;
    bb_wake gave_up;
    sqlite3_stmt *insert;
    int64_t loaded;
    bb_buffer chunk;
    unsigned checks;
    int64_t counters[COUNTERS];
} embedded;

/* SQLite's own counts have 32 bits, which a few minutes of work would overflow. */
static void tally_pages(embedded *self) {
    int pages, unused;
    if (sqlite3_db_status(self->db, SQLITE_DBSTATUS_CACHE_HIT, &pages, &unused, 1) == SQLITE_OK)
        self->counters[BUFFERS_HIT] += (unsigned)pages;
    if (sqlite3_db_status(self->db, SQLITE_DBSTATUS_CACHE_MISS, &pages, &unused, 1) == SQLITE_OK)
        self->counters[BUFFERS_READ] += (unsigned)pages;
}

/* The SQL function benchbox_counter(name), by which the adapter reads them. NULL for an unknown name. */
static void read_counter(sqlite3_context *call, int count, sqlite3_value **arguments) {
    static const char *const names[COUNTERS] = {"buffers_hit", "buffers_read", "lock_waits", "lock_wait_ns"};
    (void)count;
    embedded *self = sqlite3_user_data(call);
    const char *name = (const char *)sqlite3_value_text(arguments[0]);
    tally_pages(self);
    for (int i = 0; name && i < COUNTERS; i++)
        if (strcmp(name, names[i]) == 0) sqlite3_result_int64(call, self->counters[i]);
}

static int should_give_up(void *opaque) {
    embedded *self = opaque;
    if (++self->checks % CHECKS_BETWEEN_TALLIES == 0) tally_pages(self);
    self->gave_up = bb_limits_check(bb_current_limits());
    return self->gave_up != BB_READY;
}

/* SQLite's own handler sleeps for up to 100 ms at a time, which would show as latency. */
static int wait_for_lock(void *opaque, int attempts) {
    embedded *self = opaque;
    if (should_give_up(self)) return 0;
    int64_t start_ns = bb_clock_ns();
    nanosleep(&(struct timespec){.tv_nsec = attempts < 20 ? 50000L * (attempts + 1) : BB_MILLISECOND}, NULL);
    self->counters[LOCK_WAITS] += attempts == 0;
    self->counters[LOCK_WAIT_NS] += bb_clock_ns() - start_ns;
    return 1;
}

static const char *class_of(int code) {
    switch (code & 0xff) {
    case SQLITE_ERROR: return "syntax";
    case SQLITE_BUSY: return "serialization"; /* Waiting could not help, so the transaction must start again. */
    case SQLITE_CONSTRAINT: return "constraint";
    case SQLITE_MISMATCH:
    case SQLITE_TOOBIG:
    case SQLITE_RANGE: return "data";
    case SQLITE_PERM:
    case SQLITE_AUTH:
    case SQLITE_READONLY: return "permission";
    case SQLITE_NOMEM:
    case SQLITE_FULL:
    case SQLITE_IOERR: return "resource";
    default: return "other";
    }
}

static bool fail(embedded *self, bool while_running, bb_error *error) {
    if (self->gave_up != BB_READY) return bb_fail_wake(error, self->gave_up);
    int code = sqlite3_extended_errcode(self->db);
    bb_fail(error, while_running && code == SQLITE_ERROR ? "data" : class_of(code), "%s", sqlite3_errmsg(self->db));
    snprintf(error->code, sizeof error->code, "%d", code);
    return false;
}

static int bind_value(sqlite3_stmt *statement, int position, const bb_value *value) {
    switch (value->kind) {
    case BB_BOOLEAN:
    case BB_INTEGER: return sqlite3_bind_int64(statement, position, value->integer);
    case BB_FLOAT: return sqlite3_bind_double(statement, position, value->real);
    case BB_TEXT:
        return sqlite3_bind_text64(statement, position, value->text, value->length, SQLITE_STATIC, SQLITE_UTF8);
    case BB_BYTES: return sqlite3_bind_blob64(statement, position, value->text, value->length, SQLITE_STATIC);
    default: return sqlite3_bind_null(statement, position);
    }
}

static bb_value read_value(sqlite3_stmt *statement, int column) {
    switch (sqlite3_column_type(statement, column)) {
    case SQLITE_NULL: return (bb_value){.kind = BB_NULL};
    case SQLITE_INTEGER: return (bb_value){.kind = BB_INTEGER, .integer = sqlite3_column_int64(statement, column)};
    case SQLITE_FLOAT: return (bb_value){.kind = BB_FLOAT, .real = sqlite3_column_double(statement, column)};
    default: break;
    }
    const char *text = sqlite3_column_blob(statement, column);
    return (bb_value){
        .kind = BB_TEXT, .text = text ? text : "", .length = (size_t)sqlite3_column_bytes(statement, column)};
}

static bool deliver_row(sqlite3_stmt *statement, bb_sink *sink) {
    int columns = sqlite3_data_count(statement);
    bb_value *values = calloc((size_t)columns, sizeof *values);
    for (int column = 0; values && column < columns; column++) values[column] = read_value(statement, column);
    bool taken = values && sink->row(sink, values, columns);
    free(values);
    return taken;
}

static bool deliver_columns(sqlite3_stmt *statement, bb_sink *sink) {
    for (int column = 0; column < sqlite3_column_count(statement); column++)
        if (!sink->column(sink, column, sqlite3_column_name(statement, column),
                          sqlite3_column_decltype(statement, column)))
            return false;
    return true;
}

/* Binds from `*next_parameter` on, steps to the end and resets. */
static bool run(embedded *self, sqlite3_stmt *statement, bb_request *request, int *next_parameter, bb_error *error) {
    int wanted = sqlite3_bind_parameter_count(statement);
    /* SQLite would take a missing value for NULL, and quickly find no rows. */
    if (*next_parameter + wanted > request->parameter_count)
        return bb_fail(error, "syntax", "the statement has a parameter that was given no value");
    for (int i = 1; i <= wanted; i++)
        if (bind_value(statement, i, &request->parameters[(*next_parameter)++]) != SQLITE_OK)
            return fail(self, true, error);

    int64_t changes_before = sqlite3_total_changes64(self->db);
    bool taken = true;
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
        request->rows++;
        if (request->sink && !(taken = deliver_row(statement, request->sink))) break;
    }
    if (status == SQLITE_DONE && request->sink) taken = deliver_columns(statement, request->sink);
    bool ok =
        taken ? status == SQLITE_DONE || fail(self, true, error) : bb_fail(error, "other", "the rows were refused");
    if (ok && sqlite3_column_count(statement) == 0 && sqlite3_total_changes64(self->db) != changes_before)
        request->rows += sqlite3_changes64(self->db);
    sqlite3_reset(statement);
    return ok;
}

static bool run_text(embedded *self, bb_request *request, bb_error *error) {
    int next_parameter = 0;
    for (const char *rest = request->sql; *rest;) {
        sqlite3_stmt *statement;
        if (sqlite3_prepare_v2(self->db, rest, -1, &statement, &rest) != SQLITE_OK) return fail(self, false, error);
        bool ok = !statement || run(self, statement, request, &next_parameter, error);
        sqlite3_finalize(statement);
        if (!ok) return false;
    }
    return true;
}

/* Leaves the memo empty for text that is not exactly one statement. */
static void prepare(embedded *self, const bb_request *request) {
    sqlite3_stmt *statement = NULL;
    const char *rest = "";
    sqlite3_prepare_v3(self->db, request->sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, &rest);
    if (rest[strspn(rest, " \t\r\n;")] == '\0')
        request->memo->prepared = statement;
    else
        sqlite3_finalize(statement);
}

static bool sqlite_execute(void *opaque, bb_request *request, bb_error *error) {
    embedded *self = opaque;
    if (should_give_up(self)) return bb_fail_wake(error, self->gave_up);
    if (request->prepare && !request->memo->prepared) prepare(self, request);
    sqlite3_stmt *prepared = request->prepare ? request->memo->prepared : NULL;
    int next_parameter = 0;
    request->start_ns = bb_clock_ns();
    bool ok = prepared ? run(self, prepared, request, &next_parameter, error) : run_text(self, request, error);
    request->end_ns = bb_clock_ns();
    return ok;
}

static bool sqlite_begin_load(void *opaque, const char *sql, bb_error *error) {
    embedded *self = opaque;
    self->loaded = 0;
    self->gave_up = BB_READY;
    return sqlite3_prepare_v2(self->db, sql, -1, &self->insert, NULL) == SQLITE_OK || fail(self, false, error);
}

static bb_value value_of_field(const bb_csv_field *field) {
    if (field->binary) return (bb_value){.kind = BB_BYTES, .text = field->text, .length = field->length};
    if (field->quoted) return (bb_value){.kind = BB_TEXT, .text = field->text, .length = field->length};
    if (field->length == 0) return (bb_value){.kind = BB_NULL};
    if (*field->text == 't' || *field->text == 'f')
        return (bb_value){.kind = BB_BOOLEAN, .integer = *field->text == 't'};
    char *end;
    errno = 0;
    int64_t integer = strtoll(field->text, &end, 10);
    if (*end == '\0' && errno == 0) return (bb_value){.kind = BB_INTEGER, .integer = integer};
    return (bb_value){.kind = BB_FLOAT, .real = strtod(field->text, NULL)};
}

static bool sqlite_load_chunk(void *opaque, const char *chunk, size_t length, bb_error *error) {
    embedded *self = opaque;
    if (should_give_up(self)) return bb_fail_wake(error, self->gave_up);
    self->chunk.length = 0;
    bb_buffer_add(&self->chunk, chunk, length); /* The scanner works in place. */
    if (self->chunk.failed) return bb_fail(error, "resource", "out of memory");
    int columns = sqlite3_bind_parameter_count(self->insert), position = 0;
    bb_csv_field field;
    for (char *cursor = self->chunk.data; bb_load_csv_next(&cursor, self->chunk.data + length, &field);) {
        bb_value value = value_of_field(&field);
        if (++position <= columns && bind_value(self->insert, position, &value) != SQLITE_OK)
            return fail(self, true, error);
        if (!field.ends_row) continue;
        if (position != columns)
            return bb_fail(error, "data", "row %lld has %d values for %d columns", (long long)self->loaded + 1,
                           position, columns);
        if (sqlite3_step(self->insert) != SQLITE_DONE) return fail(self, true, error);
        sqlite3_reset(self->insert);
        self->loaded++;
        position = 0;
    }
    return true;
}

/* The adapter's transaction keeps the rows or drops them. */
static bool sqlite_end_load(void *opaque, bool keep, int64_t *rows, bb_error *error) {
    (void)keep, (void)error;
    embedded *self = opaque;
    sqlite3_finalize(self->insert);
    self->insert = NULL;
    bb_buffer_free(&self->chunk);
    *rows = self->loaded;
    return true;
}

static void sqlite_forget(void *prepared) { sqlite3_finalize(prepared); }

static bb_connection_state sqlite_state(void *opaque) {
    return sqlite3_get_autocommit(((embedded *)opaque)->db) ? BB_IDLE : BB_IN_TRANSACTION;
}

static void sqlite_describe(void *opaque, bb_fact_sink *fact, void *context) {
    fact(context, "embedded", "true");
    fact(context, "version", sqlite3_libversion());
    fact(context, "client_version", sqlite3_libversion());
    fact(context, "target", sqlite3_db_filename(((embedded *)opaque)->db, "main"));
}

static void sqlite_close(void *opaque) {
    embedded *self = opaque;
    sqlite3_finalize(self->insert);
    sqlite3_close_v2(self->db);
    bb_buffer_free(&self->chunk);
    free(self);
}

/* The allocation statistics are behind one lock, on which the connections of a load test would queue. */
static void configure_library(void) { sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); }

static void *sqlite_open(const char *const *names, const char *const *values, bb_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure_library);
    embedded *self = calloc(1, sizeof *self);
    if (!self) return bb_fail(error, "resource", "out of memory"), NULL;
    const char *path = bb_setting(names, values, "path");
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path ? path : ":memory:", &self->db, flags, NULL) != SQLITE_OK) {
        bb_fail(error, "connection", "%s", sqlite3_errmsg(self->db));
        sqlite_close(self);
        return NULL;
    }
    sqlite3_int64 no_limit = INT64_MAX; /* A shared in-memory database would stop at 1 GiB. */
    sqlite3_file_control(self->db, "main", SQLITE_FCNTL_SIZE_LIMIT, &no_limit);
    sqlite3_progress_handler(self->db, STEPS_BETWEEN_CHECKS, should_give_up, self);
    sqlite3_busy_handler(self->db, wait_for_lock, self);
    sqlite3_create_function(self->db, "benchbox_counter", 1, SQLITE_UTF8 | SQLITE_DIRECTONLY, self, read_counter, NULL,
                            NULL);
    return self;
}

const bb_driver bb_sqlite_driver = {.open = sqlite_open,
                                    .close = sqlite_close,
                                    .execute = sqlite_execute,
                                    .forget = sqlite_forget,
                                    .state = sqlite_state,
                                    .describe = sqlite_describe,
                                    .begin_load = sqlite_begin_load,
                                    .load_chunk = sqlite_load_chunk,
                                    .end_load = sqlite_end_load};
