/* The libpq driver: its connections, and single statements. */
#include "connection/postgres/prepared.h"

#include <stdio.h>
#include <stdlib.h>

/* This much always fits an idle socket's buffer, so libpq's cheaper blocking mode cannot block on it. */
enum { BRIEF_REQUEST_BYTES = 2048 };

static bool postgres_execute(void *opaque, bb_request *request, bb_error *error);

/* After a prepared statement has failed. One that the server has dropped, or will no longer run, did nothing: it is
 * prepared and sent again, or its transaction is, as after a conflict. */
__attribute__((cold)) static bool recover(postgres *self, bb_request *request, const prepared_statement *statement,
                                          bb_error *error) {
    if (!bb_postgres_notice_stale(self, statement, error)) return false;
    if (PQtransactionStatus(self->pg) != PQTRANS_IDLE) return error->class = "serialization", false;
    bb_request again = *request;
    if (!bb_postgres_prepare(self, request, &statement, error)) return false;
    again.prepare = false; /* This once, so that there is no going round in circles. */
    bool ok = postgres_execute(self, &again, error);
    request->rows = again.rows;
    request->end_ns = again.end_ns;
    return ok;
}

static bool postgres_execute(void *opaque, bb_request *request, bb_error *error) {
    postgres *self = opaque;
    int count = request->parameter_count;
    const prepared_statement *prepared = NULL;
    if (!may_send(self, error) || (count && !bb_postgres_format(&self->parameters, request, error))) return false;
    if (request->prepare && !(prepared = fitting_statement(self, request)) &&
        !bb_postgres_prepare(self, request, &prepared, error))
        return false;
    bb_memo *memo = request->memo;
    bool small = is_small(memo);
    set_blocking(self, small && memo->sql_length + (count ? self->parameters.bytes : 0) <= BRIEF_REQUEST_BYTES);

    if (!request->untimed) request->start_ns = bb_clock_ns();
    bool sent = prepared || count || request->extended ? send_extended(self, request, prepared)
                                                       : PQsendQuery(self->pg, request->sql);
    if (!sent) return bb_postgres_fail(self, error);
    if (!small) PQsetSingleRowMode(self->pg);
    reading state = {.sql = request->sql, .sink = request->sink, .error = error, .just_sent = true};
    bool ok = finish(self, &state);
    if (!request->untimed) request->end_ns = bb_clock_ns();

    request->rows = state.rows;
    note_result_size(request, &state, small, ok);
    return ok || (prepared && recover(self, request, prepared, error));
}

static bb_connection_state postgres_state(void *opaque) {
    postgres *self = opaque;
    if (self->abandoned) return BB_LOST;
    switch (PQtransactionStatus(self->pg)) {
    case PQTRANS_IDLE: return BB_IDLE;
    case PQTRANS_INTRANS: return BB_IN_TRANSACTION;
    case PQTRANS_INERROR: return BB_IN_FAILED_TRANSACTION;
    default: return BB_LOST;
    }
}

static void postgres_describe(void *opaque, bb_fact_sink *fact, void *context) {
    PGconn *pg = ((postgres *)opaque)->pg;
    const char *host = PQhost(pg), *address = PQhostaddr(pg);
    fact(context, address && *address ? "host" : "socket", host);
    fact(context, "address", address);
    fact(context, "port", *PQport(pg) ? PQport(pg) : "5432");
    fact(context, "user", PQuser(pg));
    fact(context, "database", PQdb(pg));
    fact(context, "password", PQpass(pg));
    fact(context, "tls", PQsslInUse(pg) ? "true" : "false");
    fact(context, "version", PQparameterStatus(pg, "server_version"));
    char text[512];
    snprintf(text, sizeof text, "libpq %d.%d", PQlibVersion() / 10000, PQlibVersion() % 10000);
    fact(context, "client_version", text);
    snprintf(text, sizeof text, "%s:%s/%s", address && *address ? address : host, PQport(pg), PQdb(pg));
    fact(context, "target", text);
    snprintf(text, sizeof text, "%d", PQbackendPID(pg));
    fact(context, "backend_pid", text);
}

static void *postgres_open(const char *const *names, const char *const *values, bb_error *error) {
    postgres *self = calloc(1, sizeof *self);
    if (!self) return bb_fail(error, "resource", "out of memory"), NULL;
    self->wait_token = bb_new_wait_token();
    self->pg = bb_postgres_connect(names, values, error);
    if (!self->pg) return free(self), NULL;
    self->tls = PQsslStruct(self->pg, "OpenSSL");
    return self;
}

static void postgres_close(void *opaque) {
    postgres *self = opaque;
    PQfinish(self->pg);
    bb_postgres_free_parameters(&self->parameters);
    free(self);
}

const bb_driver bb_postgres_driver = {.open = postgres_open,
                                      .close = postgres_close,
                                      .execute = postgres_execute,
                                      .pipeline = bb_postgres_pipeline,
                                      .forget = free,
                                      .state = postgres_state,
                                      .describe = postgres_describe,
                                      .begin_load = bb_postgres_begin_load,
                                      .load_chunk = bb_postgres_load_chunk,
                                      .end_load = bb_postgres_end_load};
