/* LOAD DATA LOCAL from memory. The library pulls a file's bytes, so each chunk is a statement of its own. */
#include "connection/mysql/mysql.h"

#include <errmsg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int open_upload(void **state, const char *name, void *uploader) {
    (void)name;
    const bb_mysql *self = *state = uploader;
    return !(self && self->uploading);
}

static int read_upload(void *state, char *out, unsigned room) {
    bb_mysql *self = state;
    size_t left = self->text.length - self->uploaded, size = left < room ? left : room;
    if (size) memcpy(out, self->text.data + self->uploaded, size);
    self->uploaded += size;
    return (int)size;
}

static void close_upload(void *state) { (void)state; }

static int explain_refusal(void *state, char *message, unsigned room) {
    (void)state;
    snprintf(message, room, "benchbox sends no file that a server asks for; use db:load");
    return CR_UNKNOWN_ERROR;
}

void bb_mysql_guard_files(MYSQL *handle, bb_mysql *uploader) {
    mysql_set_local_infile_handler(handle, open_upload, read_upload, close_upload, explain_refusal, uploader);
}

/* MySQL reads load CSV as it is, but for NULL, true and false. */
static void translate(bb_buffer *out, const char *at, const char *end) {
    const char *copied = at;
    while (at < end) {
        const char *field = at;
        while (at < end && *at == '"') {
            const char *close = memchr(at + 1, '"', (size_t)(end - at - 1));
            at = close ? close + 1 : end;
        }
        while (at < end && *at != ',' && *at != '\n') at++;
        const char *word = at == field ? "NULL" : *field == 't' ? "1" : *field == 'f' ? "0" : NULL;
        if (word) {
            bb_buffer_add(out, copied, (size_t)(field - copied));
            bb_buffer_add_text(out, word);
            copied = at;
        }
        if (at < end) at++;
    }
    bb_buffer_add(out, copied, (size_t)(end - copied));
}

typedef struct {
    bb_sink sink;
    bb_error *error;
} warning_sink;

static bool skip_column(bb_sink *sink, int index, const char *name, const char *type) {
    return (void)sink, (void)index, (void)name, (void)type, true;
}

static bool take_warning(bb_sink *sink, const bb_value *values, int count) {
    const bb_value *message = &values[count - 1];
    if (message->kind == BB_TEXT) bb_fail(((warning_sink *)sink)->error, "data", "%s", message->text);
    return true;
}

/* With LOCAL, the server makes a bad value fit or skips its row, and only warns. */
static bool fail_from_warning(bb_mysql *self, bb_error *error) {
    bb_fail(error, "data", "the server changed or skipped some of the rows");
    warning_sink first = {{.column = skip_column, .row = take_warning}, error};
    bb_error ignored;
    bb_mysql_execute(self, &(bb_request){.sql = "SHOW WARNINGS LIMIT 1", .sink = &first.sink}, &ignored);
    return false;
}

bool bb_mysql_load_chunk(void *opaque, const char *chunk, size_t length, bb_error *error) {
    bb_mysql *self = opaque;
    self->text.length = self->uploaded = 0;
    translate(&self->text, chunk, chunk + length);
    if (self->text.failed) return bb_buffer_free(&self->text), bb_fail(error, "resource", "out of memory");
    bb_request request = {.sql = self->load_sql};
    self->uploading = true;
    bool ok = bb_mysql_execute(self, &request, error);
    self->uploading = false;
    self->loaded_rows += request.rows;
    return ok && (mysql_warning_count(self->handle) == 0 || fail_from_warning(self, error));
}

/* An empty chunk learns whether the server allows the statement, before any row is taken from the source. */
bool bb_mysql_begin_load(void *opaque, const char *sql, bb_error *error) {
    bb_mysql *self = opaque;
    free(self->load_sql);
    self->load_sql = strdup(sql);
    self->loaded_rows = 0;
    return self->load_sql ? bb_mysql_load_chunk(self, "", 0, error) : bb_fail(error, "resource", "out of memory");
}

/* Whether the rows are kept is up to the transaction that the adapter puts round the load. */
bool bb_mysql_end_load(void *opaque, bool keep, int64_t *rows, bb_error *error) {
    (void)keep, (void)error;
    bb_mysql *self = opaque;
    bb_buffer_free(&self->text);
    *rows = self->loaded_rows;
    return true;
}
