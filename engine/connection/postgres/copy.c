/* Bulk loading, by COPY FROM STDIN. */
#include "connection/postgres/exchange.h"

bool bb_postgres_begin_load(void *opaque, const char *sql, bb_error *error) {
    postgres *self = opaque;
    if (!may_send(self, error)) return false;
    set_blocking(self, false);
    if (!PQsendQuery(self->pg, sql)) return bb_postgres_fail(self, error);
    bb_wake wake = flush(self);
    if (wake == BB_READY) wake = await_result(self);
    if (wake != BB_READY) return bb_postgres_cancel_and_drain(self), bb_fail_wake(error, wake);
    PGresult *result = PQgetResult(self->pg);
    bool begun = PQresultStatus(result) == PGRES_COPY_IN;
    if (!begun) bb_postgres_fail_result(self, result, error);
    PQclear(result);
    if (!begun) finish(self, &(reading){.error = error, .failed = true});
    return begun;
}

bool bb_postgres_load_chunk(void *opaque, const char *chunk, size_t length, bb_error *error) {
    postgres *self = opaque;
    enum { PIECE = 1 << 16 }; /* libpq moves its whole buffer after each partial send. */
    for (size_t at = 0; at < length; at += PIECE) {
        int size = (int)(length - at < PIECE ? length - at : PIECE);
        if (PQputCopyData(self->pg, chunk + at, size) != 1) return bb_postgres_fail(self, error);
        bb_wake wake = flush(self);
        if (wake == BB_READY) wake = bb_limits_check(bb_current_limits());
        if (wake != BB_READY) return bb_fail_wake(error, wake);
    }
    return true;
}

bool bb_postgres_end_load(void *opaque, bool keep, int64_t *rows, bb_error *error) {
    postgres *self = opaque;
    PQputCopyEnd(self->pg, keep ? NULL : "the load was abandoned");
    reading state = {.error = error};
    bool ok = finish(self, &state);
    *rows = state.rows;
    return ok;
}
