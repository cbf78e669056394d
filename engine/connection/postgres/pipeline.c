/* Many statements and a Sync, in libpq's pipeline mode. Sending and reading take turns, so neither side ever waits
 * for the other to empty a buffer, and libpq's own stay small. */
#include "connection/postgres/prepared.h"

#include <stdlib.h>

enum { BATCH_BYTES = 1 << 16, MESSAGE_BYTES = 64 };

typedef struct {
    bb_pipeline *pipeline;
    int sent, answered;
    reading current; /* Of the request `answered`. Its failure is the pipeline's, and stays. */
    const bb_request *failed;
    bool has_begun_answer, is_at_preparation, is_at_inner_sync, giving_up, synced, over;
} progress;

static prepared_statement *awaited_statement(const bb_request *request) {
    prepared_statement *statement = request->memo ? request->memo->prepared : NULL;
    return statement && statement->awaited_by == request ? statement : NULL;
}

/* A statement is prepared in its place, as it may depend on those before it. */
static bool send_request(postgres *self, const bb_request *request, bb_error *error) {
    if (!bb_postgres_format(&self->parameters, request, error)) return false;
    const prepared_statement *prepared = request->prepare ? fitting_statement(self, request) : NULL;
    prepared_statement *draft = request->prepare && !prepared ? bb_postgres_draft(self, request) : NULL;
    if (draft) {
        free(request->memo->prepared);
        prepared = request->memo->prepared = draft;
        draft->awaited_by = request;
        if (!PQsendPrepare(self->pg, draft->name, request->sql, draft->count, draft->types))
            return bb_postgres_fail(self, error);
    }
    return (send_extended(self, request, prepared) && (!request->then_sync || PQpipelineSync(self->pg))) ||
           bb_postgres_fail(self, error);
}

/* For a connection whose answers can no longer be matched with its statements. */
static void break_off(progress *state) { state->current.failed = state->over = true; }

static void send_batch(postgres *self, progress *state) {
    bb_pipeline *pipeline = state->pipeline;
    bb_error *error = state->current.error;
    bool goes_on = !state->giving_up && !state->current.failed;
    for (size_t bytes = 0; goes_on && state->sent < pipeline->count; state->sent++) {
        if (bytes >= BATCH_BYTES) return;
        const bb_request *request = &pipeline->requests[state->sent];
        if (!send_request(self, request, error)) return break_off(state);
        pipeline->may_have_committed |= request->then_sync;
        bytes += MESSAGE_BYTES + strlen(request->sql) + self->parameters.bytes;
    }
    /* The Sync would commit the part that was sent, unless something in it fails. */
    bool is_partial = state->sent < pipeline->count && (!state->current.failed || pipeline->may_have_committed);
    state->synced =
        (!is_partial || PQsendQueryParams(self->pg, "benchbox abandons this pipeline", 0, NULL, NULL, NULL, NULL, 0)) &&
        PQpipelineSync(self->pg);
    if (state->synced) return;
    if (!state->current.failed) bb_postgres_fail(self, error);
    break_off(state);
}

static bool may_commit(const char *tag) {
    static const char *const WITHIN_TRANSACTION[] = {"SELECT",    "INSERT",  "UPDATE",  "DELETE", "MERGE",
                                                     "BEGIN",     "START",   "SET",     "SHOW",   "LOCK",
                                                     "SAVEPOINT", "RELEASE", "ROLLBACK"};
    for (size_t i = 0; i < sizeof WITHIN_TRANSACTION / sizeof *WITHIN_TRANSACTION; i++)
        if (*tag == *WITHIN_TRANSACTION[i] && strncmp(tag, WITHIN_TRANSACTION[i], strlen(WITHIN_TRANSACTION[i])) == 0)
            return false;
    return *tag;
}

static void begin_answer(postgres *self, progress *state, const bb_request *request) {
    state->has_begun_answer = true;
    state->is_at_preparation = !state->is_at_preparation && awaited_statement(request);
    state->current = (reading){.sql = request->sql, .error = state->current.error, .failed = state->current.failed};
    if (!state->is_at_preparation && !is_small(request->memo)) PQsetSingleRowMode(self->pg);
}

static void end_answer(progress *state, bb_request *request) {
    state->has_begun_answer = false;
    if (state->is_at_preparation) return;
    request->rows = state->current.rows;
    note_result_size(request, &state->current, false, !state->current.failed);
    state->is_at_inner_sync = request->then_sync;
    state->answered++;
}

/* `request` is NULL before a Sync, where the commit may still fail. */
static void take_answer(postgres *self, progress *state, const bb_request *request, PGresult *result) {
    bool had_failed = state->current.failed;
    ExecStatusType status = PQresultStatus(result);
    switch (status) {
    case PGRES_PIPELINE_SYNC:
        state->over = !state->is_at_inner_sync;
        state->is_at_inner_sync = false;
        return;
    case PGRES_PIPELINE_ABORTED: return;
    case PGRES_COPY_IN:
    case PGRES_COPY_OUT:
    case PGRES_COPY_BOTH:
        bb_fail(state->current.error, "unsupported", "COPY cannot be part of a pipeline");
        return break_off(state);
    default: take_result(self, result, &state->current);
    }
    if (had_failed ? status == PGRES_FATAL_ERROR : state->current.failed) {
        if (!had_failed) state->failed = request;
    } else if (request && state->is_at_preparation) {
        awaited_statement(request)->awaited_by = NULL;
    } else {
        state->pipeline->may_have_committed |= may_commit(PQcmdStatus(result));
    }
}

static void take_answers(postgres *self, progress *state) {
    while (!state->over && (state->answered < state->sent || state->synced || state->is_at_inner_sync)) {
        bool is_at_request = state->answered < state->sent && !state->is_at_inner_sync;
        bb_request *request = is_at_request ? &state->pipeline->requests[state->answered] : NULL;
        if (request && !state->has_begun_answer) begin_answer(self, state, request);
        if (PQisBusy(self->pg)) return;
        PGresult *result = PQgetResult(self->pg);
        if (result)
            take_answer(self, state, request, result);
        else if (request)
            end_answer(state, request);
        PQclear(result);
        if (PQstatus(self->pg) != CONNECTION_OK && (!result || state->current.failed)) return;
    }
}

/* Goes on from where it was last stopped. */
static bb_wake converse(postgres *self, void *context) {
    progress *state = context;
    for (;;) {
        if (!state->synced && PQflush(self->pg) != 1) send_batch(self, state);
        bool is_clogged = PQflush(self->pg) == 1;
        take_answers(self, state);
        if (state->over) return BB_READY;
        if (PQstatus(self->pg) != CONNECTION_OK) {
            if (!state->current.failed) bb_postgres_fail(self, state->current.error);
            return break_off(state), BB_READY;
        }
        /* The server holds its answers back until the Sync, so before that only room to send is worth waiting for. */
        bb_wake wake = receive(self, is_clogged || !state->synced ? POLLIN | POLLOUT : POLLIN);
        if (wake != BB_READY) return wake;
    }
}

static void forget_unmade_statements(const bb_pipeline *pipeline) {
    for (int i = 0; i < pipeline->count; i++) {
        prepared_statement *statement = awaited_statement(&pipeline->requests[i]);
        if (!statement) continue;
        statement->awaited_by = NULL;
        statement->count = -1;
        statement->preparations--;
    }
}

/* As for a single statement: the pipeline is sent again if nothing of it has lasted, or else its transaction is. */
static bool recover(postgres *self, bb_pipeline *pipeline, const bb_request *failed, bool was_idle, bb_error *error) {
    if (!failed || !failed->prepare || !failed->memo->prepared) return false;
    const prepared_statement *statement = failed->memo->prepared;
    if (statement->count < 0) return bb_postgres_fail_preparing(error);
    if (!bb_postgres_notice_stale(self, statement, error)) return false;
    if (!was_idle || pipeline->may_have_committed || PQtransactionStatus(self->pg) != PQTRANS_IDLE)
        return error->class = "serialization", false;
    for (int i = 0; i < pipeline->count; i++) pipeline->requests[i].prepare = false;
    return bb_postgres_pipeline(self, pipeline, error);
}

bool bb_postgres_pipeline(void *opaque, bb_pipeline *pipeline, bb_error *error) {
    postgres *self = opaque;
    if (!may_send(self, error)) return false;
    /* A value that cannot be sent must be found before any statement is. */
    for (int i = 0; i < pipeline->count; i++)
        if (!bb_postgres_check_values(&pipeline->requests[i], error)) return false;
    set_blocking(self, false);
    bool was_idle = PQtransactionStatus(self->pg) == PQTRANS_IDLE;
    if (PQtransactionStatus(self->pg) != PQTRANS_INERROR && !bb_postgres_check_for_pooler(self, error)) return false;
    if (!PQenterPipelineMode(self->pg)) return bb_postgres_fail(self, error);

    progress state = {.pipeline = pipeline, .current = {.error = error}};
    bb_wake wake = converse(self, &state);
    state.giving_up = wake != BB_READY;
    if (state.giving_up) bb_postgres_cancel_until(self, converse, &state);
    bool is_broken = PQstatus(self->pg) != CONNECTION_OK;
    self->abandoned |= is_broken || !state.synced || !PQexitPipelineMode(self->pg);
    if (!state.giving_up && !state.current.failed) return true;

    forget_unmade_statements(pipeline);
    if (state.giving_up) return bb_fail_wake(error, wake);
    if (is_broken) return error->class = "connection", false;
    return recover(self, pipeline, state.failed, was_idle, error);
}
