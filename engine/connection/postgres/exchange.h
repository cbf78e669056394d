/* Waiting for libpq and reading its results, without ever blocking the thread. What every statement needs is inline. */
#ifndef BB_POSTGRES_EXCHANGE_H
#define BB_POSTGRES_EXCHANGE_H

#include "connection/postgres/parameters.h"

#include <openssl/ssl.h>
#include <string.h>

/* Row-at-a-time mode costs more, so a statement that has always given little may have its result buffered. */
enum { SIZE_UNKNOWN, ALWAYS_SMALL, ONCE_LARGE };
enum { SMALL_ROWS = 256, SMALL_BYTES = 1 << 20 };

typedef struct {
    PGconn *pg;
    SSL *tls;
    uint64_t wait_token;
    bool abandoned; /* It did not answer a cancel, so whatever it says next belongs to an old statement. */
    bool blocking;
    unsigned generation; /* Of the prepared statements: the next begins when the server may have dropped them. */
    bool lost_statement; /* One has vanished without our asking. */
    bool result_changed; /* The last error was that a prepared statement would now give other columns. */
    bb_postgres_parameters parameters;
} postgres;

/* A command's tag ends in that number, if it has one. */
static inline int64_t changed_rows(const char *tag) {
    uint64_t count = 0, unit = 1;
    for (const char *end = tag + strlen(tag); end > tag && end[-1] >= '0' && end[-1] <= '9'; end--, unit *= 10)
        count += unit * (uint64_t)(end[-1] - '0');
    return (int64_t)count;
}

typedef struct {
    const char *sql;
    bb_sink *sink;
    bb_error *error;
    int64_t rows;
    size_t bytes;
    bool just_sent, may_be_over, failed, mid_result, sink_refused;
} reading;

/* These two give false. */
bool bb_postgres_fail(postgres *self, bb_error *error);
bool bb_postgres_fail_result(postgres *self, const PGresult *result, bb_error *error);

void bb_postgres_check_commit(PGresult *result, reading *state);
__attribute__((cold)) bb_wake bb_postgres_count_copied_rows(postgres *self);

/* Cancels until `drain` has read all that was due, or else abandons the connection. */
__attribute__((cold)) void bb_postgres_cancel_until(postgres *self, bb_wake (*drain)(postgres *, void *),
                                                    void *context);
__attribute__((cold)) void bb_postgres_cancel_and_drain(postgres *self);

static inline void set_blocking(postgres *self, bool blocking) {
    if (self->blocking != blocking && PQsetnonblocking(self->pg, !blocking) == 0) self->blocking = blocking;
}

/* libpq may leave part of a TLS record undelivered, and the socket would not tell of it. */
static inline void consume_input(postgres *self) {
    while (PQconsumeInput(self->pg) && self->tls && SSL_pending(self->tls) > 0) continue;
}

/* A broken socket counts as ready, here and below: the next libpq call reports it. */
static inline bb_wake receive(postgres *self, int events) {
    int fd = PQsocket(self->pg);
    bb_wake wake = fd < 0 ? BB_READY : bb_wait_again(fd, events, self->wait_token);
    if (wake == BB_READY) consume_input(self);
    return wake;
}

static inline bb_wake flush(postgres *self) {
    bb_wake wake = BB_READY;
    while (wake == BB_READY && PQflush(self->pg) == 1) wake = receive(self, POLLIN | POLLOUT);
    return wake;
}

static inline bb_wake await_result(postgres *self) {
    bb_wake wake = BB_READY;
    while (wake == BB_READY && PQisBusy(self->pg) && PQsocket(self->pg) >= 0) wake = receive(self, POLLIN);
    return wake;
}

static inline bool drops_statements(const char *tag) {
    return strcmp(tag, "DISCARD ALL") == 0 || strcmp(tag, "DEALLOCATE ALL") == 0;
}

static inline bb_wake take_result(postgres *self, PGresult *result, reading *state) {
    ExecStatusType status = PQresultStatus(result);
    switch (status) {
    case PGRES_SINGLE_TUPLE:
    case PGRES_TUPLES_OK:
        state->rows += PQntuples(result);
        state->bytes += PQresultMemorySize(result);
        if (state->sink && !bb_postgres_deliver(result, state->sink, !state->mid_result)) {
            state->sink_refused = true;
            return BB_STOPPED;
        }
        state->mid_result = status == PGRES_SINGLE_TUPLE;
        return BB_READY;
    case PGRES_COMMAND_OK: {
        const char *tag = PQcmdStatus(result);
        state->rows += changed_rows(tag);
        if (*tag == 'R' && state->sql) bb_postgres_check_commit(result, state);
        if (*tag == 'D' && drops_statements(tag)) self->generation++;
        if (!state->sink || !state->sink->result || state->sink->result(state->sink)) return BB_READY;
        return state->sink_refused = true, BB_STOPPED;
    }
    case PGRES_EMPTY_QUERY: return BB_READY;
    case PGRES_COPY_OUT: return bb_postgres_count_copied_rows(self); /* The result that follows has their number. */
    case PGRES_COPY_IN:
    case PGRES_COPY_BOTH: PQputCopyEnd(self->pg, "benchbox sends no data here; use db:load"); return flush(self);
    default:
        if (!state->failed) bb_postgres_fail_result(self, result, state->error);
        state->failed = true;
        return BB_READY;
    }
}

__attribute__((always_inline)) static inline bb_wake read_results(postgres *self, reading *state) {
    /* Straight after sending, there is no use in asking whether the answer has come. */
    bool sent = state->just_sent && (self->blocking || PQflush(self->pg) == 0);
    bb_wake wake = sent ? receive(self, POLLIN) : flush(self);
    while (wake == BB_READY && (wake = await_result(self)) == BB_READY) {
        /* Asking for the transaction's state is the cheapest way to learn that no result is left. */
        PGTransactionStatusType status = state->may_be_over ? PQtransactionStatus(self->pg) : PQTRANS_ACTIVE;
        if (status != PQTRANS_ACTIVE && status != PQTRANS_UNKNOWN) break;
        PGresult *result = PQgetResult(self->pg);
        if (!result) break;
        state->may_be_over = true;
        wake = take_result(self, result, state);
        PQclear(result);
        if (state->failed && PQstatus(self->pg) != CONNECTION_OK) break;
    }
    return wake;
}

__attribute__((always_inline)) static inline bool finish(postgres *self, reading *state) {
    bb_wake wake = read_results(self, state);
    if (wake == BB_READY) {
        if (state->failed && PQstatus(self->pg) != CONNECTION_OK) state->error->class = "connection";
        return !state->failed;
    }
    bb_postgres_cancel_and_drain(self);
    return state->sink_refused ? bb_fail(state->error, "other", "the rows were refused")
                               : bb_fail_wake(state->error, wake);
}

static inline bool may_send(postgres *self, bb_error *error) {
    if (self->abandoned) return bb_fail(error, "connection", "the server has stopped answering");
    return !bb_stop_requested() || bb_current_limits()->shielded || bb_fail_wake(error, BB_STOPPED);
}

static inline bool is_small(const bb_memo *memo) { return memo && memo->result_size == ALWAYS_SMALL; }

static inline void note_result_size(const bb_request *request, const reading *state, bool was_small, bool ok) {
    bb_memo *memo = request->memo;
    if (state->rows > SMALL_ROWS || state->bytes > SMALL_BYTES) {
        if (memo) memo->result_size = ONCE_LARGE;
    } else if (!was_small && memo && ok && memo->result_size == SIZE_UNKNOWN) {
        memo->result_size = ALWAYS_SMALL;
        memo->sql_length = strlen(request->sql);
    }
}

#endif
