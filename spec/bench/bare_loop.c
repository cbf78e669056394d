/* The least that a libpq client can do. bare-loop select1|point|tpcb COUNT prints the median time of that work, and
 * then of the five SELECT 1 that follow it, in nanoseconds. */
#include "base/clock.h"

#include <libpq-fe.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { AID, BID, TID, DELTA, VALUES };
enum { PROBES = 5, STEP_NS = 10, STEPS = 1000000 };

typedef struct {
    const char *name, *sql;
    int count, values[VALUES];
} statement;

static const statement POINT[] = {{"read", "SELECT abalance FROM accounts WHERE aid = $1", 1, {AID}}, {0}};
static const statement TPCB[] = {
    {"begin", "BEGIN", 0, {0}},
    {"account", "UPDATE accounts SET abalance = abalance + $1 WHERE aid = $2", 2, {DELTA, AID}},
    {"read", "SELECT abalance FROM accounts WHERE aid = $1", 1, {AID}},
    {"teller", "UPDATE tellers SET tbalance = tbalance + $1 WHERE tid = $2", 2, {DELTA, TID}},
    {"branch", "UPDATE branches SET bbalance = bbalance + $1 WHERE bid = $2", 2, {DELTA, BID}},
    {"log",
     "INSERT INTO history (tid, bid, aid, delta, mtime) VALUES ($1, $2, $3, $4, CURRENT_TIMESTAMP)",
     4,
     {TID, BID, AID, DELTA}},
    {"commit", "COMMIT", 0, {0}},
    {0},
};

static void check(PGconn *pg, PGresult *result) {
    ExecStatusType status = PQresultStatus(result);
    if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) {
        fputs(PQerrorMessage(pg), stderr);
        exit(1);
    }
    PQclear(result);
}

static int64_t time_select1(PGconn *pg) {
    int64_t start_ns = bb_clock_ns();
    PGresult *result = PQexec(pg, "SELECT 1");
    int64_t elapsed_ns = bb_clock_ns() - start_ns;
    check(pg, result);
    return elapsed_ns;
}

static int64_t time_prepared(PGconn *pg, const statement *work, int drawn) {
    static const long LEAST[VALUES] = {1, 1, 1, -5000}, CHOICES[VALUES] = {1000000, 10, 100, 10001};
    char texts[VALUES][24];
    for (int i = 0; i < drawn; i++) snprintf(texts[i], sizeof texts[i], "%ld", LEAST[i] + random() % CHOICES[i]);
    int64_t start_ns = bb_clock_ns();
    for (; work->name; work++) {
        const char *values[VALUES];
        for (int i = 0; i < work->count; i++) values[i] = texts[work->values[i]];
        check(pg, PQexecPrepared(pg, work->name, work->count, values, NULL, NULL, 0));
    }
    return bb_clock_ns() - start_ns;
}

/* Counting sort, so that finding the median adds next to nothing to the instructions for each request. */
static void record(int counts[], int64_t ns) { counts[ns / STEP_NS < STEPS ? ns / STEP_NS : STEPS - 1]++; }

static long median_ns(const int counts[], long count) {
    long step = 0;
    for (long seen = counts[0]; seen * 2 < count; seen += counts[step]) step++;
    return step * STEP_NS + STEP_NS / 2;
}

int main(int argc, char **argv) {
    static int times[STEPS], probe_times[STEPS];
    long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    const char *name = count > 0 ? argv[1] : "";
    const statement *work = strcmp(name, "point") == 0 ? POINT : strcmp(name, "tpcb") == 0 ? TPCB : NULL;
    if (!work && strcmp(name, "select1") != 0) return fputs("usage: bare-loop select1|point|tpcb COUNT\n", stderr), 2;
    PGconn *pg = PQconnectdb("");
    for (const statement *each = work; each && each->name; each++) {
        check(pg, PQprepare(pg, each->name, each->sql, 0, NULL));
    }
    for (long i = 0; i < count; i++) {
        record(times, work ? time_prepared(pg, work, work == POINT ? 1 : VALUES) : time_select1(pg));
    }
    int64_t probes[PROBES];
    for (int i = 0; i < PROBES; i++) probes[i] = time_select1(pg);
    PQfinish(pg);
    for (int i = 0; i < PROBES; i++) record(probe_times, probes[i]);
    printf("%ld %ld\n", median_ns(times, count), median_ns(probe_times, PROBES));
    return 0;
}
