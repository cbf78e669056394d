/* The libpq calls that can only block: they run on a thread, so that a silent server or resolver cannot hang us. */
#include "connection/postgres/postgres.h"
#include "sched/offload.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    PGconn *pg;
    size_t count;
    char *texts[]; /* The names, a NULL, the values, a NULL. Copied, as the attempt may outlive its caller. */
} attempt;

static void try_connecting(void *argument) {
    attempt *job = argument;
    const char *const *texts = (const char *const *)job->texts;
    job->pg = PQconnectdbParams(texts, texts + job->count + 1, 0);
}

static void discard_attempt(void *argument) {
    attempt *job = argument;
    PQfinish(job->pg);
    for (size_t i = 0; i < 2 * job->count + 2; i++) free(job->texts[i]);
    free(job);
}

static void ignore_notice(void *context, const char *message) { (void)context, (void)message; }

PGconn *bb_postgres_connect(const char *const *names, const char *const *values, bb_error *error) {
    size_t count = 0;
    while (names[count]) count++;
    attempt *job = calloc(1, sizeof *job + (2 * count + 2) * sizeof(char *));
    if (!job) return bb_fail(error, "resource", "out of memory"), NULL;
    job->count = count;
    for (size_t i = 0; i < count; i++) {
        job->texts[i] = strdup(names[i]);
        job->texts[count + 1 + i] = strdup(values[i]);
    }
    bb_wake wake = bb_offload(try_connecting, discard_attempt, job);
    if (wake != BB_READY) return bb_fail_wake(error, wake), NULL;

    PGconn *pg = NULL;
    if (PQstatus(job->pg) == CONNECTION_OK && PQsetnonblocking(job->pg, 1) == 0) {
        pg = job->pg;
        job->pg = NULL;
        PQsetNoticeProcessor(pg, ignore_notice, NULL);
    } else {
        const char *message = PQerrorMessage(job->pg);
        bb_fail(error, strstr(message, "password") ? "permission" : "connection", "%s", message);
    }
    discard_attempt(job);
    return pg;
}

#ifdef LIBPQ_HAS_ASYNC_CANCEL
/* From libpq 17, a cancel is encrypted as its connection is. Before, its key crosses the network as it is. */
static void *new_cancel(PGconn *pg) { return PQcancelCreate(pg); }

static void send_cancel(void *cancel) { PQcancelBlocking(cancel); }

static void discard_cancel(void *cancel) { PQcancelFinish(cancel); }
#else
static void *new_cancel(PGconn *pg) { return PQgetCancel(pg); }

static void send_cancel(void *cancel) {
    char ignored[256];
    PQcancel(cancel, ignored, sizeof ignored);
}

static void discard_cancel(void *cancel) { PQfreeCancel(cancel); }
#endif

bool bb_postgres_cancel(PGconn *pg) {
    void *cancel = new_cancel(pg);
    if (!cancel || bb_offload(send_cancel, discard_cancel, cancel) != BB_READY) return false;
    discard_cancel(cancel);
    return true;
}
