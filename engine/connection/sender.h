/* The C half of a session (lua/benchbox/db/session.lua). Every statement and every retry goes through here. A native
 * connection is reached without entering Lua; whatever needs a decision is put to the session's methods. */
#ifndef BB_SENDER_H
#define BB_SENDER_H

#include "connection/connection.h"
#include "timing/random.h"

#define BB_SENDER "benchbox.sender"

/* A statement, as one attachment of one sender knows it. */
typedef struct {
    const char *text;
    size_t length;
    const char *native_sql; /* NULL if only the session can send it. */
    bb_memo *memo;
    int placeholders; /* -1 when it is sent as written. */
    bool reads, is_remembered;
} bb_statement;

/* Where a hook or a transaction began. */
typedef struct {
    bb_random random;
    int64_t rows;
    int noted, attempts;
} bb_mark;

enum { BB_RECENT_BITS = 6 };

typedef struct {
    bb_connection *native; /* NULL for an adapter's own kind of connection. */
    bb_random *random;     /* The scenario's, which a retry winds back. */
    int64_t timeout_ns, rows, retries;
    int64_t overdue_ns; /* With a rate: how late the request under way began. */
    int64_t end_ns;     /* Of the load test under way. */
    int attachments, remembered;
    int *noted, own_noted; /* The length of the request's journal, which a connection shares with its targets'. */
    bool committed;        /* A write has lasted since the request began. */
    bool inside_transaction;
    bool inside_pipeline; /* Statements go to the queue. */
    bool is_gathering;    /* The same, but it lasts while the request is set aside. */
    bool has_handed_over; /* The session has the pipeline under way. */
    bool has_pipelined;   /* The session knows that this connection sends them together. */
    bb_mark transaction_mark;
    lua_State *queue;
    int queued_statements, queued_values;
    const bb_statement *recent[1 << BB_RECENT_BITS]; /* Remembered ones, by the address of their text. */
} bb_sender;

/* Where a call's values are on the Lua stack. `handler` and `on_row` may be 0, for none. */
typedef struct {
    lua_State *L;
    bb_sender *sender;
    bb_limits *limits;
    int sender_index, handler, on_row;
} bb_call;

typedef struct {
    bool ok;
    bool fast;   /* It succeeded at once, and without entering Lua. */
    int details; /* Their place on the stack, or 0. */
    int64_t rows, elapsed_ns, end_ns;
} bb_outcome;

static inline bb_outcome bb_off_fast_path(bb_outcome outcome) { return outcome.fast = false, outcome; }

/* Puts the method `name` of the userdata's Lua half, and that half, under the top `arguments` values. */
void bb_insert_method(lua_State *L, int userdata, const char *name, int arguments);

/* Pushes the statement for the text at `text`. It lives as long as that value, or until the next attachment. */
const bb_statement *bb_push_statement(const bb_call *call, int text, bool has_values);

static inline const bb_statement **bb_recent_place(bb_sender *sender, const char *text) {
    return &sender->recent[(uintptr_t)text * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BB_RECENT_BITS)];
}

/* A remembered statement keeps its text alive, so no other text can have that address. */
static inline const bb_statement *bb_recall_statement(bb_sender *sender, const char *text, bool has_values) {
    const bb_statement *recent = *bb_recent_place(sender, text);
    return recent && recent->text == text && (recent->placeholders >= 0) == has_values ? recent : NULL;
}

/* Like bb_push_statement, but it may push nothing, and then a send that connects anew may free the statement. */
static inline const bb_statement *bb_find_statement(const bb_call *call, int text, bool has_values) {
    const bb_statement *recent = bb_recall_statement(call->sender, lua_tostring(call->L, text), has_values);
    return recent ? recent : bb_push_statement(call, text, has_values);
}

bool bb_sender_is_idle(const bb_call *call);

bb_outcome bb_send_through_session(const bb_call *call, const bb_statement *statement, int first, int count);
/* The session is told of the `count` requests that were sent, as the message may quote their values. */
__attribute__((cold)) void bb_push_native_failure(const bb_call *call, const bb_error *error, const bb_request *sent,
                                                  int count);

/* Gives the request the `count` values from `first`. False if only the session can send the statement. */
static inline bool bb_bind_statement(const bb_call *call, const bb_statement *statement, bb_request *request, int first,
                                     int count) {
    bb_connection *connection = call->sender->native;
    return statement->native_sql && bb_connection_is_free(connection) &&
           (statement->placeholders < 0 ||
            (statement->placeholders == count && bb_connection_bind(call->L, connection, request, first, count)));
}

/* Sends once, with the `count` values from `first`. A failure is pushed. A call without a handler is a part of a hook:
 * its failure may be raised, and its times mean nothing. */
__attribute__((always_inline)) static inline bb_outcome bb_send(const bb_call *call, const bb_statement *statement,
                                                                int first, int count, int64_t now_ns) {
    bb_connection *connection = call->sender->native;
    bb_request request = {
        .sql = statement->native_sql, .memo = statement->memo, .untimed = !call->handler, .start_ns = now_ns};
    if (call->on_row || !bb_bind_statement(call, statement, &request, first, count))
        return bb_off_fast_path(bb_send_through_session(call, statement, first, count));
    bb_error error;
    if (!bb_connection_execute(connection, call->limits, now_ns + call->sender->timeout_ns, &request, &error))
        return bb_push_native_failure(call, &error, &request, 1), (bb_outcome){0};
    return (bb_outcome){true, true, 0, request.rows, request.end_ns - request.start_ns, request.end_ns};
}

/* What is tried again after a conflict. */
typedef enum { BB_STATEMENT, BB_HOOK, BB_TRANSACTION } bb_unit;

/* Asks the session about the failure on top of the stack, and pops it if there is to be another attempt. */
bool bb_may_retry(const bb_call *call, bb_unit unit, int attempt);

static inline bb_mark bb_mark_of(const bb_sender *sender) {
    return (bb_mark){*sender->random, sender->rows, *sender->noted, 0};
}

/* The same question. Another attempt starts from the mark, and so draws the same random values. */
__attribute__((cold)) bool bb_wind_back(const bb_call *call, bb_unit unit, bb_mark *mark);

#endif
