/* The fiber's side of an ODBC connection: it hands statements to the thread, and their rows to the sink. */
#include "connection/odbc/odbc.h"

#include "codec/sql.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool fail_aborted(bb_error *error) {
    return bb_fail(error, "other", "the transaction was aborted by an earlier error");
}

static bool may_send(bb_odbc_connection *self, const char *sql, bb_error *error) {
    if (self->lost) return bb_fail(error, "connection", "the connection is lost");
    if (bb_stop_requested() && !bb_current_limits()->shielded) return bb_fail_wake(error, BB_STOPPED);
    atomic_store(&self->cancelled, false);
    self->rows = 0;
    self->sql.length = 0;
    bb_buffer_add_text(&self->sql, sql);
    return !self->sql.failed || bb_fail(error, "resource", "out of memory");
}

static bool begin(bb_odbc_connection *self, SQLULEN isolation, bool read_only, bb_error *error) {
    self->isolation = isolation;
    self->read_only = read_only;
    self->current = NULL;
    bool ok = bb_odbc_call(self, bb_odbc_begin, error);
    self->in_transaction = !self->lost && self->is_manual; /* It may have begun after its time was up. */
    return ok;
}

static bool end(bb_odbc_connection *self, bool commit, bb_error *error) {
    bool was_aborted = self->aborted;
    self->commits = commit && !was_aborted;
    self->in_transaction = self->aborted = false;
    self->current = NULL;
    return bb_odbc_call(self, bb_odbc_end, error) && (!commit || !was_aborted || fail_aborted(error));
}

typedef struct {
    enum { ORDINARY, BEGIN, BEGIN_AND_MORE, COMMIT, ROLLBACK } verb;
    SQLULEN isolation;
    bool read_only;
} control;

/* Platforms start a transaction with different words, or with none, so the standard ones become ODBC's calls. */
static control read_control(const char *sql, size_t length) {
    bb_sql_scanner scanner = bb_sql_scanner_for(sql, length, 0);
    bb_sql_token token = bb_sql_scan_code(&scanner);
    if (!bb_sql_is_word(token, " begin start commit end rollback abort ")) return (control){.verb = ORDINARY};
    control found = {.verb = bb_sql_is_word(token, " commit end ")       ? COMMIT
                             : bb_sql_is_word(token, " rollback abort ") ? ROLLBACK
                                                                         : BEGIN};
    for (bool ended = false; (token = bb_sql_scan_code(&scanner)).kind != BB_SQL_END;) {
        if (ended && !bb_sql_is_symbol(token, ';'))
            return (control){.verb = found.verb == BEGIN ? BEGIN_AND_MORE : ORDINARY};
        ended = bb_sql_is_symbol(token, ';');
        if (bb_sql_is_word(token, " uncommitted "))
            found.isolation = SQL_TXN_READ_UNCOMMITTED;
        else if (bb_sql_is_word(token, " committed "))
            found.isolation = SQL_TXN_READ_COMMITTED;
        else if (bb_sql_is_word(token, " repeatable "))
            found.isolation = SQL_TXN_REPEATABLE_READ;
        else if (bb_sql_is_word(token, " serializable "))
            found.isolation = SQL_TXN_SERIALIZABLE;
        else if (bb_sql_is_word(token, " only "))
            found.read_only = true;
        else if (!bb_sql_is_word(token, " transaction tran work isolation level read write ") &&
                 !bb_sql_is_symbol(token, ';') && !bb_sql_is_symbol(token, ','))
            return (control){.verb = ORDINARY};
    }
    return found;
}

static bool copy_parameters(bb_odbc_connection *self, const bb_request *request, bb_error *error) {
    self->parameters.length = self->parameter_texts.length = 0;
    for (int i = 0; i < request->parameter_count; i++) {
        bb_odbc_cell cell = {.value = request->parameters[i], .offset = self->parameter_texts.length};
        bool is_string = cell.value.kind == BB_TEXT || cell.value.kind == BB_BYTES;
        bb_buffer_add(&self->parameter_texts, is_string ? cell.value.text : "", cell.value.length + 1);
        bb_buffer_add(&self->parameters, (const char *)&cell, sizeof cell);
    }
    return !(self->parameters.failed || self->parameter_texts.failed) || bb_fail(error, "resource", "out of memory");
}

static bool prepare(bb_odbc_connection *self, SQLHSTMT *prepared, bb_error *error) {
    if (!SQL_SUCCEEDED(bb_odbc.SQLAllocHandle(SQL_HANDLE_STMT, self->handle, &self->current)))
        return bb_odbc_fail(SQL_HANDLE_DBC, self->handle, error);
    if (bb_odbc_call(self, bb_odbc_prepare, error)) return *prepared = self->current, true;
    if (!self->lost) bb_odbc.SQLFreeHandle(SQL_HANDLE_STMT, self->current);
    return false;
}

static bool deliver(bb_odbc_connection *self, bb_sink *sink) {
    const SQLSMALLINT *types = (const SQLSMALLINT *)self->column_types.data;
    const bb_odbc_cell *cells = (const bb_odbc_cell *)self->cells.data;
    size_t columns = self->column_types.length / sizeof *types, count = self->cells.length / sizeof *cells;
    const char *name = self->column_names.data;
    for (size_t i = 0; self->is_new_result && i < columns; i++, name += strlen(name) + 1)
        if (!sink->column(sink, (int)i, name, bb_odbc_type_name(types[i]))) return false;
    self->is_new_result = false;
    if (!count || !columns) return true;
    bb_value *row = calloc(columns, sizeof *row);
    bool taken = row != NULL;
    for (size_t at = 0; taken && at < count; at++) {
        bb_value *value = &row[at % columns];
        *value = cells[at].value;
        if (value->kind == BB_TEXT) value->text = self->cell_texts.data + cells[at].offset;
        if ((at + 1) % columns == 0) taken = sink->row(sink, row, (int)columns);
    }
    free(row);
    return taken;
}

static bool run(bb_odbc_connection *self, const bb_request *request, bb_error *error) {
    if (!copy_parameters(self, request, error)) return false;
    if (request->prepare && !request->memo->prepared && !prepare(self, &request->memo->prepared, error)) return false;
    self->current = request->prepare ? request->memo->prepared : self->plain;
    self->keeps_rows = request->sink != NULL;
    self->is_new_result = false;
    bool ok = bb_odbc_call(self, bb_odbc_run, error);
    while (ok && request->sink && self->has_more) {
        if (!deliver(self, request->sink)) atomic_store(&self->cancelled, true);
        ok = bb_odbc_call(self, bb_odbc_read_on, error);
    }
    return ok;
}

static bool odbc_execute(void *opaque, bb_request *request, bb_error *error) {
    bb_odbc_connection *self = opaque;
    if (!may_send(self, request->sql, error)) return false;
    control asked = read_control(self->sql.data, self->sql.length);
    /* A failure would leave half a transaction open unseen, and MariaDB's driver can skip the COMMIT. */
    if (asked.verb == BEGIN_AND_MORE)
        return bb_fail(error, "unsupported", "over ODBC, send BEGIN as a statement of its own, or use db:transaction");
    bool ok;
    if (asked.verb == BEGIN && !self->in_transaction) {
        ok = begin(self, asked.isolation, asked.read_only, error);
    } else if ((asked.verb == COMMIT || asked.verb == ROLLBACK) && self->in_transaction) {
        ok = end(self, asked.verb == COMMIT, error);
    } else {
        ok = self->aborted ? fail_aborted(error) : run(self, request, error);
        /* ODBC does not tell whether an error has ended the transaction, so none is committed after one. */
        self->aborted = self->in_transaction && !ok;
        if (!ok)
            error->settled =
                !bb_sql_fails_whole(bb_sql_scanner_for(request->sql, strlen(request->sql), 0), self->in_transaction);
    }
    if (!ok) return false;
    request->rows = self->rows;
    request->start_ns = self->start_ns;
    request->end_ns = self->end_ns;
    return true;
}

static bool odbc_end_load(void *opaque, bool keep, int64_t *rows, bb_error *error) {
    bb_odbc_connection *self = opaque;
    if (self->lost) return bb_fail(error, "connection", "the connection is lost");
    if (self->loader) bb_odbc.SQLFreeHandle(SQL_HANDLE_STMT, self->loader);
    self->loader = NULL;
    *rows = self->rows;
    self->aborted |= !keep;
    return !self->load_owns_transaction || end(self, keep, error);
}

static bool odbc_begin_load(void *opaque, const char *sql, bb_error *error) {
    bb_odbc_connection *self = opaque;
    if (!may_send(self, sql, error)) return false;
    if (self->aborted) return fail_aborted(error);
    self->load_owns_transaction = !self->in_transaction;
    if (self->load_owns_transaction && !begin(self, 0, false, error)) return false;
    if (prepare(self, &self->loader, error)) return true;
    bb_error ignored;
    odbc_end_load(self, false, &(int64_t){0}, &ignored);
    return false;
}

static bool odbc_load_chunk(void *opaque, const char *chunk, size_t length, bb_error *error) {
    bb_odbc_connection *self = opaque;
    if (self->lost) return bb_fail(error, "connection", "the connection is lost");
    self->cell_texts.length = 0;
    bb_buffer_add(&self->cell_texts, chunk, length);
    return self->cell_texts.failed ? bb_fail(error, "resource", "out of memory")
                                   : bb_odbc_call(self, bb_odbc_insert_chunk, error);
}

static bb_connection_state odbc_state(void *opaque) {
    const bb_odbc_connection *self = opaque;
    if (self->lost) return BB_LOST;
    return self->aborted ? BB_IN_FAILED_TRANSACTION : self->in_transaction ? BB_IN_TRANSACTION : BB_IDLE;
}

static void odbc_describe(void *opaque, bb_fact_sink *fact, void *context) {
    const bb_odbc_facts *facts = &((const bb_odbc_connection *)opaque)->facts;
    fact(context, "embedded", facts->embedded ? "true" : NULL);
    fact(context, *facts->host == '/' ? "socket" : "host", facts->host);
    fact(context, "address", facts->address);
    fact(context, "port", facts->port);
    fact(context, "user", facts->user);
    fact(context, "database", facts->database);
    fact(context, "password", facts->completed);
    fact(context, "product", facts->product);
    fact(context, "version", facts->version);
    fact(context, "client_version", facts->client_version);
    fact(context, "target", facts->target);
}

static void odbc_forget(void *prepared) { (void)prepared; /* Disconnecting frees it. */ }

static void odbc_close(void *opaque) { bb_odbc_finish(opaque); }

static void *odbc_open(const char *const *names, const char *const *values, bb_error *error) {
    bb_odbc_connection *self = bb_odbc_load(error) ? bb_odbc_start(error) : NULL;
    if (!self) return NULL;
    const char *text = bb_setting(names, values, "connection_string"), *host = bb_setting(names, values, "host"),
               *port = bb_setting(names, values, "port"), *timeout = bb_setting(names, values, "connect_timeout"),
               *target = bb_setting(names, values, "target");
    snprintf(self->facts.host, sizeof self->facts.host, "%s", host ? host : "");
    snprintf(self->facts.port, sizeof self->facts.port, "%s", port ? port : "");
    snprintf(self->facts.target, sizeof self->facts.target, "%s", target ? target : "");
    self->timeout_seconds = timeout ? strtoul(timeout, NULL, 10) : 0;
    self->connected = may_send(self, text ? text : "", error) && bb_odbc_call(self, bb_odbc_connect, error);
    return self->connected ? self : (bb_odbc_finish(self), NULL);
}

const bb_driver bb_odbc_driver = {.open = odbc_open,
                                  .close = odbc_close,
                                  .execute = odbc_execute,
                                  .forget = odbc_forget,
                                  .state = odbc_state,
                                  .describe = odbc_describe,
                                  .begin_load = odbc_begin_load,
                                  .load_chunk = odbc_load_chunk,
                                  .end_load = odbc_end_load};
