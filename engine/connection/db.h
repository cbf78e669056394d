/* The methods of `db` that requests use most. Each is a closure whose first upvalue is the sender. */
#ifndef BB_DB_H
#define BB_DB_H

#include "connection/sender.h"

#include <lauxlib.h>

#define BB_USE_COLON "call db's methods with a colon: db:query(...)"
#define BB_ONLY_EXECUTE "inside db:pipeline nothing has been sent yet, so only db:execute can be used"

/* Its address is benchbox.rollback. */
extern char bb_rollback;

int bb_db_execute(lua_State *L);
int bb_db_query(lua_State *L);
int bb_db_value(lua_State *L);
int bb_db_pipeline(lua_State *L);

/* To the table on top of the stack, which has the other methods. */
void bb_add_db_transaction(lua_State *L, int sender_index, int handler_index);

/* Moves all but the first of the call's arguments into the pipeline that is being gathered. */
void bb_enqueue(const bb_call *call);

/* The sender's __close, which ends a pipeline's body however that is left. */
int bb_end_gathering(lua_State *L);

/* Raises for a misuse by the script. */
__attribute__((cold)) int bb_refuse(const bb_call *call, const char *complaint);

static inline bb_call bb_db_call(lua_State *L) {
    return (bb_call){L, lua_touserdata(L, lua_upvalueindex(1)), bb_current_limits(),
                     .sender_index = lua_upvalueindex(1)};
}

/* For the arguments (db, sql, ...). */
static inline void bb_check_statement_call(const bb_call *call, const char *colon_advice) {
    if (lua_type(call->L, 1) != LUA_TTABLE) bb_refuse(call, colon_advice);
    if (lua_type(call->L, 2) != LUA_TSTRING) bb_refuse(call, "SQL must be a string");
}

/* Adds a statement that has succeeded to the request under way. */
static inline void bb_note_statement(const bb_call *call, bool reads, int64_t rows) {
    bb_sender *sender = call->sender;
    sender->rows += rows;
    if (!(reads || sender->inside_transaction || sender->committed)) sender->committed = bb_sender_is_idle(call);
}

#endif
