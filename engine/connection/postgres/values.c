/* Values on their way to and from PostgreSQL. */
#include "connection/postgres/parameters.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

enum { UNKNOWN = 0, BOOL = 16, BYTEA = 17, INT2 = 21, OID = 26, FLOAT4 = 700, FLOAT8 = 701 };
enum { DATE = 1082, TIMESTAMP = 1114, TIMESTAMPTZ = 1184, NUMERIC = 1700 };

void bb_postgres_free_parameters(bb_postgres_parameters *parameters) {
    free(parameters->values);
    free(parameters->types);
    free(parameters->lengths);
    free(parameters->formats);
    free(parameters->numbers);
    *parameters = (bb_postgres_parameters){0};
}

bool bb_postgres_make_room(bb_postgres_parameters *parameters, int count) {
    bb_postgres_free_parameters(parameters);
    parameters->values = calloc((size_t)count, sizeof *parameters->values);
    parameters->types = calloc((size_t)count, sizeof *parameters->types);
    parameters->numbers = calloc((size_t)count, sizeof *parameters->numbers);
    parameters->lengths = calloc((size_t)count, sizeof *parameters->lengths);
    parameters->formats = calloc((size_t)count, sizeof *parameters->formats);
    if (!parameters->values || !parameters->types || !parameters->lengths || !parameters->formats ||
        !parameters->numbers)
        return false;
    parameters->room = count;
    return true;
}

/* The server's binary form is the double itself, which is exact, and costs a hundredth of its digits. */
static const char *encode_float(char room[BB_NUMBER_TEXT], double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = htobe64(bits);
    return memcpy(room, &bits, sizeof bits);
}

bool bb_postgres_check_values(const bb_request *request, bb_error *error) {
    for (int i = 0; i < request->parameter_count; i++) {
        const bb_value *value = &request->parameters[i];
        if (value->kind == BB_TEXT && strlen(value->text) != value->length)
            return bb_fail(error, "data", "parameter %d holds a NUL byte", i + 1);
        if (value->kind == BB_BYTES && value->length > INT32_MAX)
            return bb_fail(error, "data", "parameter %d is too long", i + 1);
    }
    return true;
}

static void mark_binary(bb_postgres_parameters *parameters, const bb_request *request) {
    for (int i = 0; i < request->parameter_count; i++) {
        const bb_value *value = &request->parameters[i];
        parameters->formats[i] = value->kind == BB_BYTES || value->kind == BB_FLOAT;
        parameters->lengths[i] = (int)(value->kind == BB_BYTES ? value->length : sizeof value->real);
    }
}

bool bb_postgres_format_rest(bb_postgres_parameters *parameters, const bb_request *request, int first,
                             bb_error *error) {
    int count = request->parameter_count;
    size_t string_bytes = 0;
    for (int i = first; i < count; i++) {
        const bb_value *value = &request->parameters[i];
        const char **text = &parameters->values[i];
        Oid *type = &parameters->types[i];
        if (value->kind == BB_INTEGER) {
            format_integer(parameters, i, value->integer);
        } else if (value->kind == BB_TEXT || value->kind == BB_BYTES) {
            *type = value->kind == BB_TEXT ? UNKNOWN : BYTEA;
            *text = value->text;
            string_bytes += value->length;
            parameters->has_binary |= value->kind == BB_BYTES;
        } else if (value->kind == BB_FLOAT) {
            *type = FLOAT8;
            *text = encode_float(parameters->numbers[i], value->real);
            parameters->has_binary = true;
        } else {
            *type = value->kind == BB_NULL ? UNKNOWN : BOOL;
            *text = value->kind == BB_NULL ? NULL : value->integer ? "t" : "f";
        }
    }
    parameters->bytes += string_bytes;
    if (parameters->has_binary) mark_binary(parameters, request);
    return !string_bytes || bb_postgres_check_values(request, error);
}

static const char *type_name(Oid type) {
    switch (type) {
    case BOOL: return "boolean";
    case INT2:
    case INT4:
    case INT8:
    case OID: return "integer";
    case FLOAT4:
    case FLOAT8: return "double";
    case NUMERIC: return "numeric";
    case DATE: return "date";
    case TIMESTAMP:
    case TIMESTAMPTZ: return "timestamp";
    case BYTEA: return "varbinary";
    default: return "text";
    }
}

/* Of text that the server wrote for an integer type. */
static int64_t parse_integer(const char *text) {
    uint64_t size = 0;
    for (const char *digit = text + (*text == '-'); *digit >= '0' && *digit <= '9'; digit++)
        size = size * 10 + (uint64_t)(*digit - '0');
    return (int64_t)(*text == '-' ? -size : size);
}

static bb_value read_value(const PGresult *result, int row, int column, bool as_text) {
    const char *text = PQgetvalue(result, row, column);
    if (!*text && PQgetisnull(result, row, column)) return (bb_value){.kind = BB_NULL};
    switch (!as_text && PQfformat(result, column) == 0 ? PQftype(result, column) : UNKNOWN) {
    case BOOL: return (bb_value){.kind = BB_BOOLEAN, .integer = *text == 't'};
    case INT2:
    case INT4:
    case INT8:
    case OID: return (bb_value){.kind = BB_INTEGER, .integer = parse_integer(text)};
    case FLOAT4:
    case FLOAT8: return (bb_value){.kind = BB_FLOAT, .real = strtod(text, NULL)};
    default: return (bb_value){.kind = BB_TEXT, .text = text, .length = (size_t)PQgetlength(result, row, column)};
    }
}

bool bb_postgres_deliver(const PGresult *result, bb_sink *sink, bool first) {
    enum { MOST_COLUMNS = 1664 }; /* The server's own limit. */
    bb_value values[MOST_COLUMNS];
    int columns = PQnfields(result);
    if (columns > MOST_COLUMNS) return false;
    if (first && sink->result && !sink->result(sink)) return false;
    for (int column = 0; first && column < columns; column++)
        if (!sink->column(sink, column, PQfname(result, column), type_name(PQftype(result, column)))) return false;
    for (int row = 0; row < PQntuples(result); row++) {
        for (int column = 0; column < columns; column++)
            values[column] = read_value(result, row, column, sink->wants_text);
        if (!sink->row(sink, values, columns)) return false;
    }
    return true;
}
