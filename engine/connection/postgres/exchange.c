#include "connection/postgres/exchange.h"

#include <stdio.h>

#define CANCEL_GRACE_NS (2 * BB_SECOND)
#define CANCEL_REPEAT_NS (250 * BB_MILLISECOND)

bool bb_postgres_fail(postgres *self, bb_error *error) {
    return bb_fail(error, PQstatus(self->pg) == CONNECTION_OK ? "other" : "connection", "%s", PQerrorMessage(self->pg));
}

bool bb_postgres_fail_result(postgres *self, const PGresult *result, bb_error *error) {
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (!sqlstate || !message) return bb_postgres_fail(self, error);
    bb_fail(error, bb_class_of_sqlstate(sqlstate), "%s", message);
    snprintf(error->code, sizeof error->code, "%s", sqlstate);
    const char *source = PQresultErrorField(result, PG_DIAG_SOURCE_FUNCTION);
    self->result_changed = source && strcmp(source, "RevalidateCachedQuery") == 0;
    return false;
}

bb_wake bb_postgres_count_copied_rows(postgres *self) {
    for (;;) {
        char *row = NULL;
        int length = PQgetCopyData(self->pg, &row, 1);
        PQfreemem(row);
        if (length < 0 || PQsocket(self->pg) < 0) return BB_READY;
        bb_wake wake = length == 0 ? receive(self, POLLIN) : BB_READY;
        if (wake != BB_READY) return wake;
    }
}

/* The server answers the COMMIT of a failed transaction with a successful ROLLBACK. */
void bb_postgres_check_commit(PGresult *result, reading *state) {
    const char *verb = state->sql + strspn(state->sql, " \t\n");
    if (strncasecmp(verb, "commit", 6) != 0 || strcmp(PQcmdStatus(result), "ROLLBACK") != 0) return;
    state->failed = !bb_fail(state->error, "other", "the transaction was aborted by an earlier error");
}

/* The cancel is repeated, as one that overtakes its statement is ignored by the server. */
void bb_postgres_cancel_until(postgres *self, bb_wake (*drain)(postgres *, void *), void *context) {
    bb_limits *limits = bb_current_limits(), before = *limits;
    int64_t give_up_ns = bb_clock_ns() + CANCEL_GRACE_NS;
    self->abandoned = true;
    while (self->abandoned && bb_clock_ns() < give_up_ns) {
        *limits = (bb_limits){.deadline_ns = give_up_ns, .shielded = true};
        if (!bb_postgres_cancel(self->pg)) break;
        limits->deadline_ns = bb_clock_ns() + CANCEL_REPEAT_NS;
        self->abandoned = drain(self, context) != BB_READY;
    }
    *limits = before;
}

static bb_wake drop_results(postgres *self, void *ignored) { return read_results(self, &(reading){.error = ignored}); }

void bb_postgres_cancel_and_drain(postgres *self) {
    bb_error ignored;
    bb_postgres_cancel_until(self, drop_results, &ignored);
}
