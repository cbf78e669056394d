/* Work on a statement: binding, running and reading it. */
#include "connection/odbc/odbc.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_BYTES = 1 << 18, PIECE_BYTES = 4096, LONGEST_VARCHAR = 4000 };

bool bb_odbc_fail_statement(bb_odbc_connection *self) {
    bb_odbc_fail(SQL_HANDLE_STMT, self->current, &self->error);
    bb_odbc.SQLFreeStmt(self->current, SQL_CLOSE);
    SQLUINTEGER dead[2] = {0}; /* Drivers disagree on its size. */
    bb_odbc.SQLGetConnectAttr(self->handle, SQL_ATTR_CONNECTION_DEAD, dead, sizeof *dead, NULL);
    if (*dead == SQL_CD_TRUE) self->error.class = "connection";
    self->is_dead = strcmp(self->error.class, "connection") == 0;
    return false;
}

bool bb_odbc_prepare(bb_odbc_connection *self) {
    SQLRETURN status = BB_ODBC_CANCELLABLE(self, bb_odbc.SQLPrepare(self->current, (SQLCHAR *)self->sql.data, SQL_NTS));
    return SQL_SUCCEEDED(status) || bb_odbc_fail_statement(self);
}

bool bb_odbc_bind_text(bb_odbc_connection *self, size_t index, char *text, size_t width, SQLLEN *lengths, bool binary) {
    SQLSMALLINT type = width > LONGEST_VARCHAR ? SQL_LONGVARCHAR : SQL_VARCHAR;
    if (binary) type = width > LONGEST_VARCHAR ? SQL_LONGVARBINARY : SQL_VARBINARY;
    return SQL_SUCCEEDED(bb_odbc.SQLBindParameter(
        self->current, (SQLUSMALLINT)(index + 1), SQL_PARAM_INPUT, binary ? SQL_C_BINARY : SQL_C_CHAR, type,
        width > LONGEST_VARCHAR ? width : LONGEST_VARCHAR, 0, text, (SQLLEN)width, lengths));
}

static bool bind_parameter(bb_odbc_connection *self, size_t index, bb_odbc_cell *cell) {
    bb_value *value = &cell->value;
    cell->indicator = value->kind == BB_NULL ? SQL_NULL_DATA : (SQLLEN)value->length;
    if (value->kind == BB_NULL || value->kind == BB_TEXT || value->kind == BB_BYTES)
        return bb_odbc_bind_text(self, index, self->parameter_texts.data + cell->offset, value->length + 1,
                                 &cell->indicator, value->kind == BB_BYTES);
    SQLSMALLINT ours = SQL_C_SBIGINT, theirs = SQL_BIGINT;
    void *buffer = &value->integer;
    if (value->kind == BB_FLOAT) ours = SQL_C_DOUBLE, theirs = SQL_DOUBLE;
    if (value->kind == BB_INTEGER && value->integer == (int32_t)value->integer) theirs = SQL_INTEGER;
    if (value->kind == BB_BOOLEAN) {
        unsigned char bit = value->integer != 0;
        memcpy(&value->integer, &bit, 1);
        ours = SQL_C_BIT, theirs = SQL_BIT;
    }
    return SQL_SUCCEEDED(bb_odbc.SQLBindParameter(self->current, (SQLUSMALLINT)(index + 1), SQL_PARAM_INPUT, ours,
                                                  theirs, value->length, 0, buffer, (SQLLEN)value->length,
                                                  &cell->indicator));
}

const char *bb_odbc_type_name(SQLSMALLINT type) {
    switch (type) {
    case SQL_BIT: return "boolean";
    case SQL_TINYINT:
    case SQL_SMALLINT:
    case SQL_INTEGER:
    case SQL_BIGINT: return "integer";
    case SQL_REAL:
    case SQL_FLOAT:
    case SQL_DOUBLE: return "double";
    case SQL_DECIMAL:
    case SQL_NUMERIC: return "numeric";
    case SQL_TYPE_DATE: return "date";
    case SQL_TYPE_TIMESTAMP: return "timestamp";
    case SQL_BINARY:
    case SQL_VARBINARY:
    case SQL_LONGVARBINARY: return "binary";
    default: return "text";
    }
}

static bool describe_columns(bb_odbc_connection *self, SQLSMALLINT count) {
    self->column_names.length = self->column_types.length = 0;
    for (SQLSMALLINT i = 1; i <= count; i++) {
        char name[512] = "";
        SQLSMALLINT length, type, digits, nullable;
        SQLULEN size;
        if (!SQL_SUCCEEDED(bb_odbc.SQLDescribeCol(self->current, (SQLUSMALLINT)i, (SQLCHAR *)name, sizeof name, &length,
                                                  &type, &size, &digits, &nullable)))
            return bb_odbc_fail_statement(self);
        bb_buffer_add(&self->column_names, name, strlen(name) + 1);
        bb_buffer_add(&self->column_types, (const char *)&type, sizeof type);
    }
    self->is_new_result = true;
    return !(self->column_names.failed || self->column_types.failed) || bb_odbc_no_memory(self);
}

/* A driver may end a piece of text early, rather than split a character. Any earlier NUL is part of the value. */
static size_t length_of_piece(const char *room) {
    enum { LONGEST_CHARACTER = 4, FULL = PIECE_BYTES - 1 };
    size_t length = strlen(room);
    return length + LONGEST_CHARACTER <= FULL && !room[FULL] ? FULL : length;
}

/* A long value comes in pieces, each of which but the last fills its room. */
static bool read_text(bb_odbc_connection *self, SQLUSMALLINT column, bool is_binary, bb_odbc_cell *cell) {
    bb_buffer *texts = &self->cell_texts;
    SQLLEN full = is_binary ? PIECE_BYTES : PIECE_BYTES - 1;
    *cell = (bb_odbc_cell){.value.kind = BB_TEXT, .offset = texts->length};
    for (bool more = true; more;) {
        char *room = bb_buffer_reserve(texts, PIECE_BYTES);
        if (!room) return bb_odbc_no_memory(self);
        SQLLEN left = 0;
        room[PIECE_BYTES - 1] = 1;
        SQLRETURN status =
            bb_odbc.SQLGetData(self->current, column, is_binary ? SQL_C_BINARY : SQL_C_CHAR, room, PIECE_BYTES, &left);
        if (status == SQL_NO_DATA) break;
        if (!SQL_SUCCEEDED(status)) return bb_odbc_fail_statement(self);
        if (left == SQL_NULL_DATA) return cell->value.kind = BB_NULL, true;
        more = left == SQL_NO_TOTAL || left > full;
        texts->length += !more ? (size_t)left : is_binary ? PIECE_BYTES : length_of_piece(room);
    }
    cell->value.length = texts->length - cell->offset;
    bb_buffer_add(texts, "", 1);
    return true;
}

/* What is not the number that its column promised stays text: SQLite's columns promise nothing. */
static void convert(bb_value *value, const char *text, const char *type) {
    char *end = NULL;
    bb_value number = {.kind = strcmp(type, "boolean") == 0 ? BB_BOOLEAN : BB_INTEGER};
    errno = 0;
    if (strcmp(type, "double") == 0)
        number = (bb_value){.kind = BB_FLOAT, .real = strtod(text, &end)};
    else if (number.kind == BB_BOOLEAN || strcmp(type, "integer") == 0)
        number.integer = strtoll(text, &end, 10);
    if (end && end != text && !*end && !errno) *value = number;
}

static bool keep_row(bb_odbc_connection *self) {
    const SQLSMALLINT *types = (const SQLSMALLINT *)self->column_types.data;
    for (size_t i = 0; i < self->column_types.length / sizeof *types; i++) {
        const char *type = bb_odbc_type_name(types[i]);
        bb_odbc_cell cell;
        if (!read_text(self, (SQLUSMALLINT)(i + 1), strcmp(type, "binary") == 0, &cell)) return false;
        if (cell.value.kind == BB_TEXT) convert(&cell.value, self->cell_texts.data + cell.offset, type);
        bb_buffer_add(&self->cells, (const char *)&cell, sizeof cell);
    }
    return !(self->cells.failed || self->cell_texts.failed) || bb_odbc_no_memory(self);
}

static bool take_result(bb_odbc_connection *self) {
    SQLSMALLINT columns = 0;
    SQLLEN changed = 0;
    if (!SQL_SUCCEEDED(bb_odbc.SQLNumResultCols(self->current, &columns))) return bb_odbc_fail_statement(self);
    self->has_rows = columns > 0;
    if (self->has_rows) return !self->keeps_rows || describe_columns(self, columns);
    if (SQL_SUCCEEDED(bb_odbc.SQLRowCount(self->current, &changed)) && changed > 0) self->rows += changed;
    return true;
}

/* Reads to the end; or, with `has_more`, until there are rows that the fiber should take. */
static bool read_results(bb_odbc_connection *self) {
    while (!atomic_load(&self->cancelled)) {
        SQLRETURN status = self->has_rows ? BB_ODBC_CANCELLABLE(self, bb_odbc.SQLFetch(self->current)) : SQL_NO_DATA;
        if (SQL_SUCCEEDED(status)) {
            self->rows++;
            if (self->keeps_rows && !keep_row(self)) return false;
            self->has_more = self->cells.length + self->cell_texts.length > BATCH_BYTES;
        } else if (status == SQL_NO_DATA && self->has_rows) {
            self->has_rows = false;
            self->has_more = self->keeps_rows; /* The next result has other columns. */
        } else if (status == SQL_NO_DATA &&
                   SQL_SUCCEEDED(status = BB_ODBC_CANCELLABLE(self, bb_odbc.SQLMoreResults(self->current)))) {
            if (!take_result(self)) return false;
        } else {
            return status == SQL_NO_DATA || bb_odbc_fail_statement(self);
        }
        if (self->has_more) return true;
    }
    return bb_fail(&self->error, "other", "the rows were refused");
}

bool bb_odbc_read_on(bb_odbc_connection *self) {
    self->cells.length = self->cell_texts.length = 0;
    self->has_more = false;
    bool ok = read_results(self);
    self->end_ns = bb_clock_ns();
    if (!self->has_more) bb_odbc.SQLFreeStmt(self->current, SQL_CLOSE);
    return ok;
}

bool bb_odbc_run(bb_odbc_connection *self) {
    bb_odbc_cell *parameters = (bb_odbc_cell *)self->parameters.data;
    bb_odbc.SQLFreeStmt(self->current, SQL_CLOSE);
    bb_odbc.SQLFreeStmt(self->current, SQL_RESET_PARAMS);
    for (size_t i = 0; i < self->parameters.length / sizeof *parameters; i++)
        if (!bind_parameter(self, i, &parameters[i])) return bb_odbc_fail_statement(self);
    self->start_ns = bb_clock_ns();
    SQLCHAR *text = self->current == self->plain ? (SQLCHAR *)self->sql.data : NULL;
    SQLRETURN status = BB_ODBC_CANCELLABLE(self, text ? bb_odbc.SQLExecDirect(self->current, text, SQL_NTS)
                                                      : bb_odbc.SQLExecute(self->current));
    self->has_rows = false;
    if (status == SQL_NO_DATA) return bb_odbc_read_on(self); /* A write that matched no row. */
    return SQL_SUCCEEDED(status) ? take_result(self) && bb_odbc_read_on(self) : bb_odbc_fail_statement(self);
}
