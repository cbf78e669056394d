/* Shared by the files of the libmariadb driver, which reaches MySQL and MariaDB. */
#ifndef BB_MYSQL_H
#define BB_MYSQL_H

#include "base/buffer.h"
#include "codec/sql.h"
#include "connection/driver.h"

#include <mysql.h>
#include <netdb.h>

enum {
    BB_MYSQL_SYNTAX = BB_SQL_BACKSLASH_ESCAPES | BB_SQL_PLAIN_BACKTICKS | BB_SQL_HASH_COMMENTS | BB_SQL_MYSQL_COMMENTS
};

typedef struct {
    MYSQL *handle;
    bb_buffer settings;       /* Each name and value, with its NUL. Cancelling connects with them again. */
    char address[NI_MAXHOST]; /* Empty on a Unix socket. */
    uint64_t wait_token;
    bool lost;
    bool aborted; /* The server rolled back a transaction that the script has yet to end. */

    bb_wake cut_short; /* Why the running statement is being cancelled, or BB_READY. */
    bb_limits limits_before;
    int64_t give_up_ns;

    bb_buffer text; /* A statement with its values, the cells of a row, or the rows of a load. */
    MYSQL_BIND *binds;
    int bind_room;

    char *load_sql;
    bool uploading; /* Only then is the server's request for a file answered, and with `text`. */
    size_t uploaded;
    int64_t loaded_rows;
} bb_mysql;

/* Connects with `self->settings`, or kills the running statement, within the fiber's limits. */
bool bb_mysql_connect(bb_mysql *self, bb_error *error);
bool bb_mysql_kill(const bb_mysql *self);

/* Makes the library's calls wait as a fiber. A call that outlives the fiber's limits is cancelled, and goes on
 * until the server has answered. */
void bb_mysql_wait_as_fiber(bb_mysql *self);
/* Whose calls come next. Set it again after anything that may have run another connection. */
extern _Thread_local bb_mysql *bb_mysql_caller;
void bb_mysql_await_answer(bb_mysql *self);
/* Starts to cancel the statement, if nothing has yet. */
void bb_mysql_cancel(bb_mysql *self, bb_wake reason);
/* For a result that never pauses: cancels when the limits have run out. */
void bb_mysql_check_limits(bb_mysql *self);
/* Ends a statement. Gives why it was cancelled, or BB_READY. */
bb_wake bb_mysql_settle(bb_mysql *self);

/* Fails with the last error of the connection, or else of `statement`, which may be NULL. */
bool bb_mysql_fail(MYSQL *handle, MYSQL_STMT *statement, bb_error *error);

/* What is kept about a statement's text. */
typedef struct {
    MYSQL_STMT *prepared;
    bool only_as_text;
    size_t length;
    int mark_count;
    size_t marks[]; /* Where each ? is. */
} bb_mysql_statement;

bb_mysql_statement *bb_mysql_parse(const char *sql);
/* Writes the statement into `self->text`, with its values as literals. */
bool bb_mysql_interpolate(bb_mysql *self, const bb_mysql_statement *statement, const bb_request *request,
                          bb_error *error);
bool bb_mysql_bind(bb_mysql *self, MYSQL_STMT *prepared, const bb_request *request, bb_error *error);

/* Give a result's columns, or its current row, to the sink. */
bool bb_mysql_deliver_columns(MYSQL_RES *result, bb_sink *sink);
bool bb_mysql_deliver_row(MYSQL_RES *result, MYSQL_ROW row, bb_sink *sink);
bool bb_mysql_deliver_prepared_row(bb_mysql *self, MYSQL_STMT *prepared, MYSQL_RES *columns, bb_sink *sink);

bool bb_mysql_execute(void *opaque, bb_request *request, bb_error *error);

/* Replaces the library's handler of LOAD DATA LOCAL, which would send any file that the server names. */
void bb_mysql_guard_files(MYSQL *handle, bb_mysql *uploader);
bool bb_mysql_begin_load(void *opaque, const char *sql, bb_error *error);
bool bb_mysql_load_chunk(void *opaque, const char *chunk, size_t length, bb_error *error);
bool bb_mysql_end_load(void *opaque, bool keep, int64_t *rows, bb_error *error);

#endif
