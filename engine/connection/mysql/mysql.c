/* Statements over libmariadb. Rows are read one at a time, so a result may have any size. */
#include "connection/mysql/mysql.h"

#include "codec/sql_scanner.h"

#include <fcntl.h>
#include <mysqld_error.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS_BETWEEN_CHECKS = 256, KEEPALIVE_SECONDS = 30 };

typedef struct {
    bb_mysql *self;
    bb_request *request;
    bb_sink *sink; /* NULL once it has refused. */
    bb_error *error;
} reading;

/* The sink runs Lua, which may have used another connection. */
static void after_delivery(reading *state, bool taken) {
    bb_mysql_caller = state->self;
    if (taken) return;
    state->sink = NULL;
    bb_mysql_cancel(state->self, BB_STOPPED);
}

static inline void count_row(reading *state) {
    if (++state->request->rows % ROWS_BETWEEN_CHECKS == 0) bb_mysql_check_limits(state->self);
}

static inline bb_sink *sink_of(const reading *state) { return state->self->cut_short == BB_READY ? state->sink : NULL; }

/* Left to itself, the library would try to read straight after sending, and waste a system call. */
static inline bool send_and_await(bb_mysql *self, MYSQL_STMT *prepared, const char *sql, size_t length) {
    mysql_optionsv(self->handle, MARIADB_OPT_SKIP_READ_RESPONSE, &(my_bool){true});
    bool sent = (prepared ? mysql_stmt_execute(prepared) : mysql_real_query(self->handle, sql, length)) == 0;
    mysql_optionsv(self->handle, MARIADB_OPT_SKIP_READ_RESPONSE, &(my_bool){false});
    if (sent) bb_mysql_await_answer(self);
    return sent;
}

static bool read_rows(reading *state) {
    MYSQL *handle = state->self->handle;
    MYSQL_RES *result = mysql_use_result(handle);
    if (!result) return false;
    if (sink_of(state)) after_delivery(state, bb_mysql_deliver_columns(result, state->sink));
    for (MYSQL_ROW row; (row = mysql_fetch_row(result)); count_row(state))
        if (sink_of(state)) after_delivery(state, bb_mysql_deliver_row(result, row, state->sink));
    mysql_free_result(result);
    return !mysql_errno(handle);
}

static bool run_text(reading *state, const char *sql, size_t length) {
    MYSQL *handle = state->self->handle;
    state->request->start_ns = bb_clock_ns();
    bool sent = send_and_await(state->self, NULL, sql, length);
    for (bool ok = sent && !mysql_read_query_result(handle); ok; ok = mysql_next_result(handle) == 0) {
        if (!mysql_field_count(handle))
            state->request->rows += (int64_t)mysql_affected_rows(handle);
        else if (!read_rows(state))
            break;
        if (!mysql_more_results(handle)) return true;
    }
    return bb_mysql_fail(handle, NULL, state->error);
}

static bool read_prepared_rows(reading *state, MYSQL_STMT *prepared) {
    MYSQL_RES *columns = sink_of(state) ? mysql_stmt_result_metadata(prepared) : NULL;
    if (sink_of(state)) after_delivery(state, columns && bb_mysql_deliver_columns(columns, state->sink));
    int status;
    for (; (status = mysql_stmt_fetch(prepared)) == 0; count_row(state))
        if (sink_of(state))
            after_delivery(state, bb_mysql_deliver_prepared_row(state->self, prepared, columns, state->sink));
    if (columns) mysql_free_result(columns);
    return status == MYSQL_NO_DATA;
}

static bool run_prepared(reading *state, MYSQL_STMT *prepared) {
    MYSQL *handle = state->self->handle;
    if (!bb_mysql_bind(state->self, prepared, state->request, state->error)) return false;
    state->request->start_ns = bb_clock_ns();
    bool sent = send_and_await(state->self, prepared, NULL, 0);
    for (bool ok = sent && !handle->methods->db_read_execute_response(prepared); ok;
         ok = mysql_stmt_next_result(prepared) == 0) {
        if (!mysql_field_count(handle))
            state->request->rows += (int64_t)mysql_affected_rows(handle);
        else if (!read_prepared_rows(state, prepared))
            break;
        if (!mysql_more_results(handle)) return true;
    }
    return bb_mysql_fail(handle, prepared, state->error);
}

__attribute__((cold)) static bool prepare(bb_mysql *self, bb_mysql_statement *statement, const char *sql,
                                          bb_error *error) {
    MYSQL_STMT *prepared = mysql_stmt_init(self->handle);
    if (!prepared) return bb_fail(error, "resource", "out of memory");
    if (mysql_stmt_prepare(prepared, sql, statement->length) == 0) {
        statement->prepared = prepared;
        return self->cut_short == BB_READY;
    }
    bb_mysql_fail(self->handle, prepared, error);
    statement->only_as_text = mysql_stmt_errno(prepared) == ER_UNSUPPORTED_PS;
    mysql_stmt_close(prepared);
    return statement->only_as_text && self->cut_short == BB_READY;
}

static bool run_parsed(reading *state, bb_mysql_statement *statement) {
    bb_mysql *self = state->self;
    const bb_request *request = state->request;
    if (request->prepare && !statement->prepared && !statement->only_as_text &&
        !prepare(self, statement, request->sql, state->error))
        return false;
    if (request->prepare && statement->prepared) return run_prepared(state, statement->prepared);
    if (!request->parameter_count) return run_text(state, request->sql, statement->length);
    return bb_mysql_interpolate(self, statement, request, state->error) &&
           run_text(state, self->text.data, self->text.length);
}

static bool run(reading *state) {
    const bb_request *request = state->request;
    bb_memo *memo = request->memo;
    if (!memo && !request->parameter_count) return run_text(state, request->sql, strlen(request->sql));
    bb_mysql_statement *statement = memo && memo->prepared ? memo->prepared : bb_mysql_parse(request->sql);
    if (!statement) return bb_fail(state->error, "resource", "out of memory");
    if (memo) memo->prepared = statement;
    bool ok = run_parsed(state, statement);
    if (!memo) free(statement);
    return ok;
}

static bb_sql_scanner scanner_for(const char *sql) { return bb_sql_scanner_for(sql, strlen(sql), BB_MYSQL_SYNTAX); }

/* ROLLBACK TO and BEGIN NOT ATOMIC only look like the end or the start of a transaction. */
static bool starts_with(const char *sql, const char *words) {
    bb_sql_scanner scanner = scanner_for(sql);
    bb_sql_token first = bb_sql_scan_code(&scanner), next = bb_sql_scan_code(&scanner);
    if (bb_sql_is_word(next, " work ")) next = bb_sql_scan_code(&scanner);
    return bb_sql_is_word(first, words) && !bb_sql_is_word(next, " to not ");
}

static bool in_transaction(const bb_mysql *self) { return self->handle->server_status & SERVER_STATUS_IN_TRANS; }

/* After a deadlock the server is back in autocommit, where the rest of the transaction would last and its COMMIT
 * would succeed. So, as on PostgreSQL, nothing more is sent until the script ends the transaction. */
__attribute__((cold)) static bool may_follow_abort(bb_mysql *self, const char *sql, bb_error *error) {
    bool starts_afresh = starts_with(sql, " rollback begin start ");
    self->aborted = !starts_afresh && !starts_with(sql, " commit ");
    return starts_afresh || bb_fail(error, "other", "the transaction was aborted by an earlier error");
}

/* An error does not tell whether a transaction is open, as a success does. */
static void refresh_status(bb_mysql *self) {
    bb_limits *limits = bb_current_limits(), before = *limits;
    *limits = (bb_limits){.deadline_ns = bb_clock_ns() + 2 * BB_SECOND, .shielded = true};
    if (mysql_query(self->handle, "DO 0") != 0) self->lost = true;
    bb_mysql_settle(self);
    *limits = before;
}

__attribute__((cold)) static bool fail(reading *state, bb_wake cut_short, bool was_in_transaction) {
    bb_mysql *self = state->self;
    bb_error *error = state->error;
    if (cut_short != BB_READY && state->sink != state->request->sink)
        bb_fail(error, "other", "the rows were refused");
    else if (cut_short != BB_READY)
        bb_fail_wake(error, cut_short);
    else if (mysql_get_socket(self->handle) < 0)
        error->class = "connection";
    error->settled = !bb_sql_fails_whole(scanner_for(state->request->sql), was_in_transaction);
    self->lost |= strcmp(error->class, "connection") == 0 || mysql_get_socket(self->handle) < 0;
    if (!self->lost) refresh_status(self);
    ERR_clear_error(); /* The thread's other TLS connections would take what is left for their own. */
    /* A failed CREATE or COMMIT also leaves no transaction, and the script expects none. */
    self->aborted = was_in_transaction && !in_transaction(self) &&
                    !starts_with(state->request->sql, " commit rollback create alter drop truncate rename ");
    return false;
}

bool bb_mysql_execute(void *opaque, bb_request *request, bb_error *error) {
    bb_mysql *self = bb_mysql_caller = opaque;
    if (self->lost) return bb_fail(error, "connection", "the connection to the server is lost");
    if (bb_stop_requested() && !bb_current_limits()->shielded) return bb_fail_wake(error, BB_STOPPED);
    if (self->aborted && !may_follow_abort(self, request->sql, error)) return false;
    bool was_in_transaction = in_transaction(self);
    reading state = {self, request, request->sink, error};
    request->rows = 0;
    bool ok = run(&state);
    request->end_ns = bb_clock_ns();
    /* MySQL answers a killed SLEEP with success. */
    bb_wake cut_short = bb_mysql_settle(self);
    return (ok && cut_short == BB_READY) || fail(&state, cut_short, was_in_transaction);
}

static bb_connection_state mysql_driver_state(void *opaque) {
    const bb_mysql *self = opaque;
    if (self->lost) return BB_LOST;
    return self->aborted ? BB_IN_FAILED_TRANSACTION : in_transaction(self) ? BB_IN_TRANSACTION : BB_IDLE;
}

static void mysql_driver_describe(void *opaque, bb_fact_sink *fact, void *context) {
    const bb_mysql *self = opaque;
    MYSQL *handle = self->handle;
    const char *database = handle->db ? handle->db : "";
    char text[NI_MAXHOST + 256];
    if (*self->address) {
        fact(context, "host", handle->host);
        fact(context, "address", self->address);
        snprintf(text, sizeof text, "%u", handle->port);
        fact(context, "port", text);
        snprintf(text, sizeof text, "%s:%u/%s", self->address, handle->port, database);
    } else {
        fact(context, "socket", handle->unix_socket);
        snprintf(text, sizeof text, "%s/%s", handle->unix_socket, database);
    }
    fact(context, "target", text);
    fact(context, "tls", mysql_get_ssl_cipher(handle) ? "true" : "false");
    fact(context, "user", handle->user);
    fact(context, "database", database);
    fact(context, "password", handle->passwd);
    fact(context, "version", mysql_get_server_info(handle));
    snprintf(text, sizeof text, "libmariadb %s", mysql_get_client_info());
    fact(context, "client_version", text);
}

/* It comes just before the connection closes, so the library must not wait. */
static void mysql_driver_forget(void *opaque) {
    bb_mysql_statement *statement = opaque;
    bb_mysql_caller = &(bb_mysql){.lost = true};
    if (statement->prepared) mysql_stmt_close(statement->prepared);
    bb_mysql_caller = NULL;
    free(statement);
}

static void mysql_driver_close(void *opaque) {
    bb_mysql *self = bb_mysql_caller = opaque;
    self->lost = true;
    mysql_close(self->handle);
    ERR_clear_error();
    bb_buffer_free(&self->settings);
    bb_buffer_free(&self->text);
    free(self->binds);
    free(self->load_sql);
    free(self);
}

static void *mysql_driver_open(const char *const *names, const char *const *values, bb_error *error) {
    bb_mysql *self = calloc(1, sizeof *self);
    if (!self) return bb_fail(error, "resource", "out of memory"), NULL;
    for (; *names; names++, values++) {
        bb_buffer_add(&self->settings, *names, strlen(*names) + 1);
        bb_buffer_add(&self->settings, *values, strlen(*values) + 1);
    }
    bool ok = self->settings.failed ? bb_fail(error, "resource", "out of memory") : bb_mysql_connect(self, error);
    if (!ok) return mysql_driver_close(self), NULL;
    int fd = mysql_get_socket(self->handle);
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){KEEPALIVE_SECONDS}, sizeof(int));
    bb_mysql_guard_files(self->handle, self);
    bb_mysql_wait_as_fiber(self);
    return self;
}

const bb_driver bb_mysql_driver = {.open = mysql_driver_open,
                                   .close = mysql_driver_close,
                                   .execute = bb_mysql_execute,
                                   .forget = mysql_driver_forget,
                                   .state = mysql_driver_state,
                                   .describe = mysql_driver_describe,
                                   .begin_load = bb_mysql_begin_load,
                                   .load_chunk = bb_mysql_load_chunk,
                                   .end_load = bb_mysql_end_load};
