#include "connection/postgres/prepared.h"

#include "timing/random.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_PREPARATIONS = 8 };

static bool fail_behind_pooler(bb_error *error) {
    bb_fail(error, "unsupported",
            "a pooler in front of the server does not keep prepared statements; use --prepared off");
    snprintf(error->code, sizeof error->code, BB_UNKEPT_STATEMENTS);
    return false;
}

/* A pooler makes up the process id that it gives at the start. */
bool bb_postgres_check_for_pooler(postgres *self, bb_error *error) {
    if (!self->lost_statement) return true;
    char sql[64];
    snprintf(sql, sizeof sql, "SELECT 1 WHERE pg_backend_pid()::bigint = %d", PQbackendPID(self->pg));
    reading state = {.error = error};
    if (!(PQsendQuery(self->pg, sql) ? finish(self, &state) : bb_postgres_fail(self, error))) return false;
    self->lost_statement = state.rows == 0;
    return state.rows > 0 || fail_behind_pooler(error);
}

/* By its content, so that where connections share a server's session, a name never stands for two statements. */
static void name_statement(prepared_statement *statement, const char *sql) {
    uint64_t hash = (uint64_t)statement->generation << 32 | (unsigned)statement->preparations;
    hash = bb_hash_bytes(hash, sql, strlen(sql));
    hash = bb_hash_bytes(hash, (const char *)statement->types, (size_t)statement->count * sizeof(Oid));
    snprintf(statement->name, sizeof statement->name, "benchbox_%016" PRIx64, hash);
}

prepared_statement *bb_postgres_draft(const postgres *self, const bb_request *request) {
    int count = request->parameter_count;
    const prepared_statement *old = request->memo->prepared;
    int preparations = old && old->generation == self->generation ? old->preparations : 0;
    if (preparations >= MOST_PREPARATIONS || (old && old->awaited_by)) return NULL;
    prepared_statement *statement = calloc(1, sizeof *statement + (size_t)count * sizeof(Oid));
    if (!statement) return NULL;
    *statement = (prepared_statement){.generation = self->generation, .preparations = preparations + 1, .count = count};
    for (int i = 0; i < count; i++)
        statement->types[i] =
            self->parameters.values[i] || !old || i >= old->count ? self->parameters.types[i] : old->types[i];
    name_statement(statement, request->sql);
    return statement;
}

bool bb_postgres_fail_preparing(bb_error *error) {
    return strcmp(error->code, "42P05") == 0 && fail_behind_pooler(error);
}

bool bb_postgres_prepare(postgres *self, const bb_request *request, const prepared_statement **found, bb_error *error) {
    prepared_statement *statement = bb_postgres_draft(self, request);
    if (!statement) return true;
    set_blocking(self, false);
    bool ok = bb_postgres_check_for_pooler(self, error) &&
              (PQsendPrepare(self->pg, statement->name, request->sql, statement->count, statement->types)
                   ? finish(self, &(reading){.error = error})
                   : bb_postgres_fail(self, error));
    free(ok ? request->memo->prepared : statement);
    if (ok) *found = request->memo->prepared = statement;
    return ok || bb_postgres_fail_preparing(error);
}

bool bb_postgres_notice_stale(postgres *self, const prepared_statement *statement, const bb_error *error) {
    bool is_lost = strcmp(error->code, "26000") == 0 && strstr(error->message, statement->name);
    if (!is_lost && !(strcmp(error->code, "0A000") == 0 && self->result_changed)) return false;
    self->generation++;
    self->lost_statement |= is_lost;
    return true;
}
