/* Values on their way to and from MySQL. */
#include "base/bytes.h"
#include "codec/load_csv.h"
#include "connection/mysql/mysql.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bb_mysql_statement *bb_mysql_parse(const char *sql) {
    size_t length = strlen(sql), most_marks = 0;
    for (const char *at = sql; (at = strchr(at, '?')); at++) most_marks++;
    bb_mysql_statement *statement = calloc(1, sizeof *statement + most_marks * sizeof *statement->marks);
    if (!statement) return NULL;
    statement->length = length;
    bb_sql_scanner scanner = bb_sql_scanner_for(sql, length, BB_MYSQL_SYNTAX);
    bool ended = false;
    for (bb_sql_token token; (token = bb_sql_scan_code(&scanner)).kind != BB_SQL_END;) {
        if (bb_sql_is_symbol(token, '?')) statement->marks[statement->mark_count++] = (size_t)(token.start - sql);
        statement->only_as_text |= ended; /* The server prepares one statement at a time. */
        ended = bb_sql_is_symbol(token, ';');
    }
    return statement;
}

static bool check_values(const bb_request *request, int wanted, bb_error *error) {
    if (request->parameter_count != wanted)
        return bb_fail(error, "syntax", "the statement has %d '?' but was given %d values", wanted,
                       request->parameter_count);
    for (int i = 0; i < wanted; i++)
        if (request->parameters[i].kind == BB_FLOAT && !isfinite(request->parameters[i].real))
            return bb_fail(error, "data", "parameter %d is not a finite number", i + 1);
    return true;
}

static char *write_literal(MYSQL *handle, char *out, const bb_value *value) {
    char *end = out;
    switch (value->kind) {
    case BB_NULL: return stpcpy(out, "NULL");
    case BB_BOOLEAN:
    case BB_INTEGER: return bb_load_csv_write_integer(out, value->integer);
    case BB_FLOAT:
        end = bb_load_csv_write_float(out, value->real);
        return memchr(out, 'e', (size_t)(end - out)) ? end : stpcpy(end, "e0"); /* Or it would be a decimal. */
    case BB_BYTES: return stpcpy(bb_write_hex(stpcpy(out, "_binary X'"), value->text, value->length), "'");
    case BB_TEXT:
        *end++ = '\'';
        end += mysql_real_escape_string(handle, end, value->text, value->length);
        *end++ = '\'';
    }
    return end;
}

bool bb_mysql_interpolate(bb_mysql *self, const bb_mysql_statement *statement, const bb_request *request,
                          bb_error *error) {
    if (!check_values(request, statement->mark_count, error)) return false;
    size_t room = statement->length, from = 0;
    for (int i = 0; i < request->parameter_count; i++)
        room += 2 * request->parameters[i].length + BB_LOAD_CSV_NUMBER_BYTES + 2;
    self->text.length = 0;
    char *out = bb_buffer_reserve(&self->text, room);
    if (!out) return bb_buffer_free(&self->text), bb_fail(error, "resource", "out of memory");
    for (int i = 0; i < request->parameter_count; i++) {
        out = mempcpy(out, request->sql + from, statement->marks[i] - from);
        out = write_literal(self->handle, out, &request->parameters[i]);
        from = statement->marks[i] + 1;
    }
    out = mempcpy(out, request->sql + from, statement->length - from);
    self->text.length = (size_t)(out - self->text.data);
    return true;
}

bool bb_mysql_bind(bb_mysql *self, MYSQL_STMT *prepared, const bb_request *request, bb_error *error) {
    static const enum enum_field_types TYPES[] = {
        [BB_NULL] = MYSQL_TYPE_NULL,    [BB_BOOLEAN] = MYSQL_TYPE_LONGLONG, [BB_INTEGER] = MYSQL_TYPE_LONGLONG,
        [BB_FLOAT] = MYSQL_TYPE_DOUBLE, [BB_TEXT] = MYSQL_TYPE_STRING,      [BB_BYTES] = MYSQL_TYPE_BLOB};
    int count = request->parameter_count;
    if (!check_values(request, (int)mysql_stmt_param_count(prepared), error)) return false;
    if (count > self->bind_room) {
        MYSQL_BIND *room = realloc(self->binds, (size_t)count * sizeof *room);
        if (!room) return bb_fail(error, "resource", "out of memory");
        self->binds = room;
        self->bind_room = count;
    }
    for (int i = 0; i < count; i++) {
        const bb_value *value = &request->parameters[i];
        bool is_string = value->kind == BB_TEXT || value->kind == BB_BYTES;
        self->binds[i] = (MYSQL_BIND){.buffer_type = TYPES[value->kind],
                                      .buffer = is_string ? (void *)value->text : (void *)&value->integer,
                                      .buffer_length = value->length,
                                      .length = &self->binds[i].buffer_length};
    }
    return count == 0 || !mysql_stmt_bind_param(prepared, self->binds) || bb_mysql_fail(self->handle, prepared, error);
}

static const char *type_name(enum enum_field_types type) {
    switch (type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
    case MYSQL_TYPE_YEAR: return "integer";
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE: return "double";
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL: return "numeric";
    case MYSQL_TYPE_DATE: return "date";
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP: return "timestamp";
    default: return "text";
    }
}

/* `text` ends in a NUL. An unsigned integer that 63 bits cannot hold stays text. */
static bb_value read_value(const MYSQL_FIELD *field, const char *text, size_t length) {
    if (!text) return (bb_value){.kind = BB_NULL};
    const char *type = type_name(field->type);
    if (strcmp(type, "double") == 0) return (bb_value){.kind = BB_FLOAT, .real = strtod(text, NULL)};
    if (strcmp(type, "integer") == 0) {
        errno = 0;
        int64_t integer = strtoll(text, NULL, 10);
        if (!errno) return (bb_value){.kind = BB_INTEGER, .integer = integer};
    }
    return (bb_value){.kind = BB_TEXT, .text = text, .length = length};
}

static const char *column_type_name(const MYSQL_FIELD *field) {
    enum { BINARY_CHARACTER_SET = 63 };
    if (field->type == MYSQL_TYPE_TINY && field->length == 1) return "tinyint(1)"; /* What BOOLEAN makes. */
    bool is_string = field->type >= MYSQL_TYPE_TINY_BLOB && field->type <= MYSQL_TYPE_STRING;
    return is_string && field->charsetnr == BINARY_CHARACTER_SET ? "varbinary" : type_name(field->type);
}

bool bb_mysql_deliver_columns(MYSQL_RES *result, bb_sink *sink) {
    const MYSQL_FIELD *fields = mysql_fetch_fields(result);
    for (int i = 0; i < (int)mysql_num_fields(result); i++)
        if (!sink->column(sink, i, fields[i].name, column_type_name(&fields[i]))) return false;
    return true;
}

bool bb_mysql_deliver_row(MYSQL_RES *result, MYSQL_ROW row, bb_sink *sink) {
    int count = (int)mysql_num_fields(result);
    const unsigned long *lengths = mysql_fetch_lengths(result);
    bb_value *values = calloc((size_t)count, sizeof *values);
    for (int i = 0; values && i < count; i++)
        values[i] = read_value(&mysql_fetch_fields(result)[i], row[i], lengths[i]);
    bool taken = values && sink->row(sink, values, count);
    free(values);
    return taken;
}

/* Adds a cell to `cells` as the text that an unprepared statement gives, with a NUL. */
static bool add_cell(bb_buffer *cells, MYSQL_STMT *prepared, int column, bb_value *value) {
    enum { LONGEST_NUMBER = 400 }; /* The library drops digits to fit a number into its room. */
    unsigned long length = LONGEST_NUMBER;
    my_bool is_null = false;
    MYSQL_BIND bind = {.buffer_type = MYSQL_TYPE_STRING, .length = &length, .is_null = &is_null};
    while (!is_null && bind.buffer_length <= length) {
        bind.buffer_length = length + 1;
        bind.buffer = bb_buffer_reserve(cells, bind.buffer_length);
        if (!bind.buffer || mysql_stmt_fetch_column(prepared, &bind, (unsigned)column, 0)) return false;
    }
    *value = (bb_value){.kind = is_null ? BB_NULL : BB_TEXT, .length = is_null ? 0 : length};
    cells->data[cells->length + value->length] = '\0';
    cells->length += value->length + 1;
    return true;
}

bool bb_mysql_deliver_prepared_row(bb_mysql *self, MYSQL_STMT *prepared, MYSQL_RES *columns, bb_sink *sink) {
    int count = (int)mysql_num_fields(columns);
    bb_value *values = calloc((size_t)count, sizeof *values);
    bool ok = values != NULL;
    self->text.length = 0;
    for (int i = 0; ok && i < count; i++) ok = add_cell(&self->text, prepared, i, &values[i]);
    const char *cell = self->text.data;
    for (int i = 0; ok && i < count; i++) {
        size_t length = values[i].length;
        values[i] = read_value(&mysql_fetch_fields(columns)[i], values[i].kind == BB_NULL ? NULL : cell, length);
        cell += length + 1;
    }
    ok = ok && sink->row(sink, values, count);
    free(values);
    return ok;
}
