/* Work for a load: a prepared INSERT, run with an array of text for each column. */
#include "codec/load_csv.h"
#include "connection/odbc/odbc.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 1000, MOST_ARRAY_BYTES = 16 << 20 };

typedef struct {
    const bb_csv_field *fields;
    size_t columns, rows;
} batch;

static size_t width_of(batch rows, size_t column) {
    size_t longest = 0;
    for (size_t row = 0; row < rows.rows; row++) {
        size_t length = rows.fields[row * rows.columns + column].length;
        if (length > longest) longest = length;
    }
    return longest + 1;
}

/* Each value of a column takes the room of its longest. */
static size_t array_bytes(batch rows) {
    size_t bytes = 0;
    for (size_t column = 0; column < rows.columns; column++) bytes += width_of(rows, column) * rows.rows;
    return bytes;
}

/* SQLite's driver gives every binary value of an array the length of the first, so a batch ends where one differs. */
static size_t rows_like_the_first(batch rows) {
    for (size_t at = rows.columns; at < rows.rows * rows.columns; at++) {
        const bb_csv_field *first = &rows.fields[at % rows.columns], *field = &rows.fields[at];
        if (field->binary != first->binary || (field->binary && field->length != first->length))
            return at / rows.columns;
    }
    return rows.rows;
}

/* Not every platform reads true and false, and all read 1 and 0. */
static SQLLEN copy_field(char *out, const bb_csv_field *field) {
    bool is_word = !field->quoted && !field->binary;
    if (is_word && !field->length) return SQL_NULL_DATA;
    if (is_word && (*field->text == 't' || *field->text == 'f')) return *out = *field->text == 't' ? '1' : '0', 1;
    memcpy(out, field->text, field->length);
    return (SQLLEN)field->length;
}

static bool bind_columns(bb_odbc_connection *self, batch rows, char *texts, SQLLEN *lengths) {
    for (size_t column = 0; column < rows.columns; column++, lengths += rows.rows) {
        size_t width = width_of(rows, column);
        for (size_t row = 0; row < rows.rows; row++)
            lengths[row] = copy_field(texts + row * width, &rows.fields[row * rows.columns + column]);
        if (!bb_odbc_bind_text(self, column, texts, width, lengths, rows.fields[column].binary)) return false;
        texts += width * rows.rows;
    }
    return true;
}

/* A driver may go on after a bad row, and call that a success with a warning. */
static bool execute(bb_odbc_connection *self, size_t rows) {
    SQLUSMALLINT outcomes[MOST_ROWS] = {0};
    SQLHSTMT insert = self->current;
    bb_odbc.SQLSetStmtAttr(insert, SQL_ATTR_PARAM_STATUS_PTR, outcomes, 0);
    bool ok = bb_odbc.SQLSetStmtAttr(insert, SQL_ATTR_PARAMSET_SIZE, BB_ODBC_NUMBER(rows), 0) == SQL_SUCCESS &&
              SQL_SUCCEEDED(BB_ODBC_CANCELLABLE(self, bb_odbc.SQLExecute(insert)));
    for (size_t row = 0; ok && row < rows; row++)
        ok = outcomes[row] != SQL_PARAM_ERROR && outcomes[row] != SQL_PARAM_UNUSED;
    if (!ok) bb_odbc_fail_statement(self);
    bb_odbc.SQLFreeStmt(insert, SQL_CLOSE);
    bb_odbc.SQLSetStmtAttr(insert, SQL_ATTR_PARAM_STATUS_PTR, NULL, 0);
    return ok;
}

static bool insert_batch(bb_odbc_connection *self, batch rows) {
    char *texts = calloc(array_bytes(rows), 1);
    SQLLEN *lengths = calloc(rows.rows * rows.columns, sizeof *lengths);
    bool ok = !texts || !lengths                         ? bb_odbc_no_memory(self)
              : bind_columns(self, rows, texts, lengths) ? execute(self, rows.rows)
                                                         : bb_odbc_fail_statement(self);
    bb_odbc.SQLFreeStmt(self->current, SQL_RESET_PARAMS);
    free(texts);
    free(lengths);
    return ok;
}

bool bb_odbc_insert_chunk(bb_odbc_connection *self) {
    char *cursor = self->cell_texts.data, *end = cursor + self->cell_texts.length;
    size_t columns = 0, count = 0;
    self->cells.length = 0;
    for (bb_csv_field field; bb_load_csv_next(&cursor, end, &field);) {
        bb_buffer_add(&self->cells, (const char *)&field, sizeof field);
        count++;
        if (field.ends_row && !columns) columns = count;
        if (columns && field.ends_row != (count % columns == 0))
            return bb_fail(&self->error, "data", "the rows do not all have %zu values", columns);
    }
    if (self->cells.failed) return bb_odbc_no_memory(self);
    batch rows = {(const bb_csv_field *)self->cells.data, columns, 0};
    for (size_t left = columns ? count / columns : 0; left; left -= rows.rows, rows.fields += rows.rows * columns) {
        if (atomic_load(&self->cancelled)) return bb_fail(&self->error, "other", "the load was cancelled");
        rows.rows = left < MOST_ROWS ? left : MOST_ROWS;
        rows.rows = rows_like_the_first(rows);
        while (rows.rows > 1 && array_bytes(rows) > MOST_ARRAY_BYTES) rows.rows /= 2;
        if (!insert_batch(self, rows)) return false;
        self->rows += (int64_t)rows.rows;
    }
    return true;
}
