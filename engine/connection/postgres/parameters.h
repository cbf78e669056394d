/* A request's parameters as libpq takes them. Integers, which most are, need no call. */
#ifndef BB_POSTGRES_PARAMETERS_H
#define BB_POSTGRES_PARAMETERS_H

#include "base/decimal.h"
#include "connection/postgres/postgres.h"

enum { BB_NUMBER_TEXT = 32 };
enum { INT8 = 20, INT4 = 23 };

typedef struct {
    const char **values;
    Oid *types;
    int *lengths, *formats;
    char (*numbers)[BB_NUMBER_TEXT];
    int room;
    bool has_binary; /* Only then are `lengths` and `formats` filled in. */
    size_t bytes;    /* At most, on the wire. */
} bb_postgres_parameters;

bool bb_postgres_check_values(const bb_request *request, bb_error *error);
void bb_postgres_free_parameters(bb_postgres_parameters *parameters);

__attribute__((cold)) bool bb_postgres_make_room(bb_postgres_parameters *parameters, int count);
bool bb_postgres_format_rest(bb_postgres_parameters *parameters, const bb_request *request, int first, bb_error *error);

static inline void format_integer(bb_postgres_parameters *parameters, int index, int64_t value) {
    parameters->types[index] = value >= INT32_MIN && value <= INT32_MAX ? INT4 : INT8;
    parameters->values[index] = bb_decimal(parameters->numbers[index] + BB_NUMBER_TEXT, value);
}

/* Writes the request's parameters as text, but for bytes and floats, each with the type that it would have as a
 * literal. */
static inline bool bb_postgres_format(bb_postgres_parameters *parameters, const bb_request *request, bb_error *error) {
    int count = request->parameter_count;
    if (count > parameters->room && !bb_postgres_make_room(parameters, count))
        return bb_fail(error, "resource", "out of memory");
    parameters->has_binary = false;
    parameters->bytes = (size_t)count * 2 * BB_NUMBER_TEXT;
    const bb_value *value = request->parameters;
    for (int i = 0; i < count; i++, value++) {
        if (value->kind != BB_INTEGER) return bb_postgres_format_rest(parameters, request, i, error);
        format_integer(parameters, i, value->integer);
    }
    return true;
}

/* Whether a statement prepared with these types can take the parameters. */
static inline bool bb_postgres_types_fit(const Oid *prepared, const bb_postgres_parameters *parameters, int count) {
    for (int i = 0; i < count; i++) {
        Oid type = parameters->types[i];
        if (type != prepared[i] && parameters->values[i] && !(type == INT4 && prepared[i] == INT8)) return false;
    }
    return true;
}

#endif
