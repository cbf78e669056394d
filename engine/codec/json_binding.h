/* Moves values between Lua and Jansson, for the bindings in this folder. */
#ifndef BB_JSON_BINDING_H
#define BB_JSON_BINDING_H

#include "base/binding.h"
#include "codec/json.h"

/* What a binding holds while Lua may raise. All of it is released when the binding returns. */
typedef struct {
    json_t *input, *output;
    json_t *losses; /* If set, what JSON cannot hold becomes null and is listed here, instead of raising. */
    bb_buffer text, message;
} bb_json_scope;

/* Pushes a to-be-closed scope. */
bb_json_scope *bb_json_open_scope(lua_State *L);

/* Converts the value at `index` into `scope->input`. */
json_t *bb_json_from_lua(lua_State *L, int index, bb_json_scope *scope);

void bb_json_push(lua_State *L, json_t *value);

/* Leaves out the null members of objects. */
void bb_json_push_without_nulls(lua_State *L, json_t *value);

/* Raises if the buffer ran out of memory. */
void bb_push_buffer(lua_State *L, const bb_buffer *buffer);

#endif
