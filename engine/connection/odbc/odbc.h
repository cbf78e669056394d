/* Shared by the files of the ODBC driver. ODBC's calls can only block, so each connection has a thread that makes
 * them, and that can be abandoned. It works only on what is in here, never on the caller's memory. */
#ifndef BB_ODBC_H
#define BB_ODBC_H

#include "base/buffer.h"
#include "connection/driver.h"
#include "connection/odbc/library.h"

#include <netdb.h>
#include <semaphore.h>

typedef struct bb_odbc_connection bb_odbc_connection;

/* Runs on the connection's thread. A failure goes to `self->error`. */
typedef bool bb_odbc_work(bb_odbc_connection *self);

typedef struct {
    bb_value value; /* Its text is at `offset` in the buffer that goes with it. */
    size_t offset;
    SQLLEN indicator;
} bb_odbc_cell;

typedef struct {
    bool embedded;
    char product[128], version[128], client_version[256], user[256], database[1024];
    char host[256], port[16], target[128], address[NI_MAXHOST];
    char completed[4096]; /* The connection string, with what a data source added to it. */
} bb_odbc_facts;

struct bb_odbc_connection {
    /* Between the fiber and the thread. */
    pthread_t thread;
    sem_t wanted;
    int done_fd;
    uint64_t wait_token;
    bb_odbc_work *work;
    atomic_uint_fast64_t calls; /* Waking the thread without a new one ends it. */
    atomic_bool done, cancelled;
    pthread_mutex_t in_use; /* The thread has it, except while it may be waiting for the server. */
    atomic_int holders;     /* The thread, and each cancel under way. The last frees all this. */
    bool ok, is_dead;
    bb_error error;

    /* The fiber's. */
    bool connected, abandoned, lost, in_transaction, aborted, load_owns_transaction;

    SQLHDBC handle;
    SQLHSTMT plain, loader, current;
    bb_odbc_facts facts;
    SQLULEN timeout_seconds, isolation, usual_isolation;
    bool read_only, commits, is_manual;

    /* The statement under way. */
    bb_buffer sql, parameters, parameter_texts; /* Cells, and their text. */
    bool keeps_rows, has_rows, has_more, is_new_result;
    bb_buffer column_names, column_types; /* Each with its NUL; SQLSMALLINTs. */
    bb_buffer cells, cell_texts;          /* Some rows, or a chunk of a load. */
    int64_t rows, start_ns, end_ns;
};

bb_odbc_connection *bb_odbc_start(bb_error *error);
/* Has the thread do the work, within the fiber's limits. When those run out, `current` is cancelled. */
bool bb_odbc_call(bb_odbc_connection *self, bb_odbc_work *work, bb_error *error);
void bb_odbc_finish(bb_odbc_connection *self);

/* For work: makes a call that may wait for the server. Only such a call is cancelled, because some drivers take
 * SQLCancel at any other time to mean "close", and free the rows that are being read. */
#define BB_ODBC_CANCELLABLE(self, call) (pthread_mutex_unlock(&(self)->in_use), bb_odbc_after_waiting(self, call))

static inline SQLRETURN bb_odbc_after_waiting(bb_odbc_connection *self, SQLRETURN status) {
    pthread_mutex_lock(&self->in_use);
    return status;
}

bb_odbc_work bb_odbc_connect, bb_odbc_disconnect, bb_odbc_begin, bb_odbc_end;
bb_odbc_work bb_odbc_prepare, bb_odbc_run, bb_odbc_read_on, bb_odbc_insert_chunk;

const char *bb_odbc_type_name(SQLSMALLINT type);

/* For work: binds one value of text to `current`, or an array of them that are `width` apart. */
bool bb_odbc_bind_text(bb_odbc_connection *self, size_t index, char *text, size_t width, SQLLEN *lengths, bool binary);

/* For work: fails with the diagnostics of `current`, or for want of memory. */
bool bb_odbc_fail_statement(bb_odbc_connection *self);
static inline bool bb_odbc_no_memory(bb_odbc_connection *self) {
    return bb_fail(&self->error, "resource", "out of memory");
}

#endif
