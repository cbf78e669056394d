/* The statements that a connection has prepared on its server. */
#ifndef BB_POSTGRES_PREPARED_H
#define BB_POSTGRES_PREPARED_H

#include "connection/postgres/exchange.h"

typedef struct {
    char name[32];
    unsigned generation;
    int preparations;
    int count;                    /* Of the types; -1 if the server never made it. */
    const bb_request *awaited_by; /* In a pipeline: the one that it was sent with, until the server has answered. */
    Oid types[];
} prepared_statement;

/* The request's statement, if that fits the parameters that were last formatted. */
static inline const prepared_statement *fitting_statement(const postgres *self, const bb_request *request) {
    const prepared_statement *old = request->memo->prepared;
    bool fits = old && old->generation == self->generation && old->count == request->parameter_count &&
                bb_postgres_types_fit(old->types, &self->parameters, old->count);
    return fits ? old : NULL;
}

/* One to take the place of the request's, for the caller to send and free; or NULL, to run the request unprepared. */
prepared_statement *bb_postgres_draft(const postgres *self, const bb_request *request);

/* Drafts and sends. It may leave `*found` NULL. */
__attribute__((cold)) bool bb_postgres_prepare(postgres *self, const bb_request *request,
                                               const prepared_statement **found, bb_error *error);

/* Fails if a statement has vanished, and a pooler is the cause. */
bool bb_postgres_check_for_pooler(postgres *self, bb_error *error);

/* Puts the failure of a preparation in other words if a pooler is the cause, and gives false. */
bool bb_postgres_fail_preparing(bb_error *error);

/* Whether the statement failed because the server has dropped it, or will no longer run it. Then it did nothing, and
 * all of the connection's are prepared anew. */
bool bb_postgres_notice_stale(postgres *self, const prepared_statement *statement, const bb_error *error);

/* Sends the request with the parameters that were last formatted. `prepared` may be NULL. */
static inline bool send_extended(postgres *self, const bb_request *request, const prepared_statement *prepared) {
    const bb_postgres_parameters *given = &self->parameters;
    int count = request->parameter_count;
    const int *formats = count && given->has_binary ? given->formats : NULL;
    return prepared ? PQsendQueryPrepared(self->pg, prepared->name, count, given->values, given->lengths, formats, 0)
                    : PQsendQueryParams(self->pg, request->sql, count, given->types, given->values, given->lengths,
                                        formats, 0);
}

#endif
