/* A request is one execution of one query, with its hooks, values, retries and row count. This is the only path that
 * runs one, in serial, load and interleaved runs alike. It is the C half of lua/benchbox/run/executor.lua. */
#ifndef BB_REQUEST_H
#define BB_REQUEST_H

#include "connection/sender.h"

#define BB_REQUESTS "benchbox.requests"

/* What a query keeps in Lua. */
enum { BB_BEFORE, BB_PARAMS, BB_RUN, BB_AFTER, BB_SQL, BB_KEPT_STATEMENT, BB_QUERY_PARTS };

typedef struct {
    bool has[BB_QUERY_PARTS];
    bool has_hooks, must_end_idle;
    double weight;
    int64_t expected_rows; /* -1 for any number. */
    const bb_statement *statement;
    int attachment; /* The one that `statement` is for. */
} bb_query;

/* One connection's queries. */
typedef struct {
    int count;
    bool surely_idle; /* The connection was seen to be, and has only read since. It saves asking. */
    bb_query queries[];
} bb_requests;

/* The userdata's user values, which bb_requests_enter spreads on the stack after the userdata itself. */
enum { BB_EXECUTOR = 1, BB_ITS_SENDER, BB_CTX, BB_HANDLER, BB_PARTS, BB_ITERATION_KEY, BB_SLOTS = BB_ITERATION_KEY };

typedef struct {
    bb_call call;
    bb_requests *requests;
    int base;
} bb_frame;

/* Makes the requests at `index` ready to run. What it pushes must stay on the stack. */
bb_frame bb_requests_enter(lua_State *L, int index);

static inline void bb_push_part(const bb_frame *frame, int index, int part) {
    lua_rawgeti(frame->call.L, frame->base + BB_PARTS, index * BB_QUERY_PARTS + part + 1);
}

/* These leave a failure on top of the stack, and give an outcome that is not `ok`. */
bb_outcome bb_run_with_hooks(const bb_frame *frame, int index, int64_t iteration);
__attribute__((cold)) bb_outcome bb_retry_statement(const bb_frame *frame, int index, int count, int64_t started_ns);
bb_outcome bb_finish_request(const bb_frame *frame, int index, bb_outcome outcome);

void bb_learn_statement(const bb_frame *frame, int index);

/* Sends the query's SQL with the `count` values on top of the stack. */
__attribute__((always_inline)) static inline bb_outcome bb_time_statement(const bb_frame *frame, int index, int count,
                                                                          int64_t now_ns) {
    bb_requests *requests = frame->requests;
    const bb_query *query = &requests->queries[index];
    if (query->attachment != frame->call.sender->attachments) bb_learn_statement(frame, index);
    /* Inside a transaction, the statements before this one would be rolled back with it. */
    bool alone = true;
    if (!requests->surely_idle || !query->statement->reads) {
        alone = requests->surely_idle || bb_sender_is_idle(&frame->call);
        requests->surely_idle = alone && query->statement->reads;
    }
    bb_outcome outcome = bb_send(&frame->call, query->statement, frame->base + BB_SLOTS + 1, count, now_ns);
    if (outcome.ok || !alone) return outcome;
    return bb_off_fast_path(bb_retry_statement(frame, index, count, now_ns));
}

/* `now_ns` is a recent reading of the clock. The stack must end with the frame, and may be left longer. A failure is
 * left on top of it, as a benchbox.Error. */
__attribute__((always_inline)) static inline bb_outcome bb_run_request(const bb_frame *frame, int index,
                                                                       int64_t iteration, int64_t now_ns) {
    const bb_query *query = &frame->requests->queries[index];
    if (query->has_hooks) return bb_off_fast_path(bb_run_with_hooks(frame, index, iteration));
    bb_outcome outcome = bb_time_statement(frame, index, 0, now_ns);
    bool is_done = outcome.fast && (query->expected_rows < 0 || outcome.rows == query->expected_rows);
    return is_done ? outcome : bb_off_fast_path(bb_finish_request(frame, index, outcome));
}

#endif
