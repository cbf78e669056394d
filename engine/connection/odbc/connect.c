/* Work on the connection itself: opening it, closing it, and transactions. */
#include "connection/odbc/odbc.h"

#include <stdio.h>
#include <string.h>

static void get_text(const bb_odbc_connection *self, SQLUSMALLINT what, char *text, size_t size) {
    SQLSMALLINT length;
    if (!SQL_SUCCEEDED(bb_odbc.SQLGetInfo(self->handle, what, text, (SQLSMALLINT)size, &length))) *text = '\0';
}

/* ODBC does not tell which address it reached, so this is the first that the server's name has. */
static void find_address(bb_odbc_facts *facts) {
    struct addrinfo *found;
    if (!*facts->host || *facts->host == '/' || getaddrinfo(facts->host, NULL, NULL, &found) != 0) return;
    getnameinfo(found->ai_addr, found->ai_addrlen, facts->address, sizeof facts->address, NULL, 0, NI_NUMERICHOST);
    freeaddrinfo(found);
}

static void learn_facts(bb_odbc_connection *self) {
    bb_odbc_facts *facts = &self->facts;
    char driver[120], version[120];
    get_text(self, SQL_DBMS_NAME, facts->product, sizeof facts->product);
    get_text(self, SQL_DBMS_VER, facts->version, sizeof facts->version);
    get_text(self, SQL_USER_NAME, facts->user, sizeof facts->user);
    get_text(self, SQL_DATABASE_NAME, facts->database, sizeof facts->database);
    get_text(self, SQL_DRIVER_NAME, driver, sizeof driver);
    get_text(self, SQL_DRIVER_VER, version, sizeof version);
    snprintf(facts->client_version, sizeof facts->client_version, "%s %s", driver, version);
    facts->embedded = strcmp(facts->product, "SQLite") == 0 || strcmp(facts->product, "DuckDB") == 0;
    if (facts->embedded) return;
    if (!*facts->host) get_text(self, SQL_SERVER_NAME, facts->host, sizeof facts->host);
    find_address(facts);
}

static bool fail(bb_odbc_connection *self) {
    bb_odbc_fail(SQL_HANDLE_DBC, self->handle, &self->error);
    self->is_dead = strcmp(self->error.class, "connection") == 0;
    return false;
}

static bool set(bb_odbc_connection *self, SQLINTEGER attribute, SQLULEN value) {
    return SQL_SUCCEEDED(bb_odbc.SQLSetConnectAttr(self->handle, attribute, BB_ODBC_NUMBER(value), 0)) || fail(self);
}

/* PostgreSQL's driver calls setlocale while it connects, which two threads must not do at once. */
static SQLRETURN connect_alone(bb_odbc_connection *self) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    SQLSMALLINT length;
    SQLRETURN status = SQL_ERROR;
    pthread_mutex_lock(&turn);
    if (!atomic_load(&self->cancelled))
        status = bb_odbc.SQLDriverConnect(self->handle, NULL, (SQLCHAR *)self->sql.data, SQL_NTS,
                                          (SQLCHAR *)self->facts.completed, sizeof self->facts.completed - 1, &length,
                                          SQL_DRIVER_NOPROMPT);
    pthread_mutex_unlock(&turn);
    return status;
}

bool bb_odbc_connect(bb_odbc_connection *self) {
    if (!SQL_SUCCEEDED(bb_odbc.SQLAllocHandle(SQL_HANDLE_DBC, bb_odbc.environment, &self->handle)))
        return bb_odbc_no_memory(self);
    set(self, SQL_ATTR_LOGIN_TIMEOUT, self->timeout_seconds);
    if (!SQL_SUCCEEDED(connect_alone(self))) {
        fail(self);
        if (strcmp(self->error.class, "permission") != 0) self->error.class = "connection";
        return false;
    }
    learn_facts(self);
    return SQL_SUCCEEDED(bb_odbc.SQLAllocHandle(SQL_HANDLE_STMT, self->handle, &self->plain)) || fail(self);
}

/* Disconnecting frees the statements. Some drivers refuse it inside a transaction, and some would commit. */
bool bb_odbc_disconnect(bb_odbc_connection *self) {
    if (!self->handle) return true;
    if (self->is_manual) bb_odbc.SQLEndTran(SQL_HANDLE_DBC, self->handle, SQL_ROLLBACK);
    bb_odbc.SQLDisconnect(self->handle);
    bb_odbc.SQLFreeHandle(SQL_HANDLE_DBC, self->handle);
    self->handle = NULL;
    return true;
}

static bool restore_usual_mode(bb_odbc_connection *self) {
    bool ok = set(self, SQL_ATTR_AUTOCOMMIT, SQL_AUTOCOMMIT_ON) &&
              (!self->usual_isolation || set(self, SQL_ATTR_TXN_ISOLATION, self->usual_isolation)) &&
              (!self->read_only || set(self, SQL_ATTR_ACCESS_MODE, SQL_MODE_READ_WRITE));
    self->is_manual = !ok;
    self->usual_isolation = 0;
    return ok;
}

bool bb_odbc_begin(bb_odbc_connection *self) {
    self->start_ns = bb_clock_ns();
    SQLUINTEGER usual[2] = {0}; /* Drivers disagree on its size. */
    if (self->isolation) bb_odbc.SQLGetConnectAttr(self->handle, SQL_ATTR_TXN_ISOLATION, usual, sizeof *usual, NULL);
    bool ok = !self->isolation || set(self, SQL_ATTR_TXN_ISOLATION, self->isolation);
    if (ok) self->usual_isolation = *usual;
    ok = ok && (!self->read_only || set(self, SQL_ATTR_ACCESS_MODE, SQL_MODE_READ_ONLY)) &&
         set(self, SQL_ATTR_AUTOCOMMIT, SQL_AUTOCOMMIT_OFF);
    self->is_manual = ok;
    if (!ok) restore_usual_mode(self);
    self->end_ns = bb_clock_ns();
    return ok;
}

bool bb_odbc_end(bb_odbc_connection *self) {
    self->start_ns = bb_clock_ns();
    bool ok =
        SQL_SUCCEEDED(bb_odbc.SQLEndTran(SQL_HANDLE_DBC, self->handle, self->commits ? SQL_COMMIT : SQL_ROLLBACK)) ||
        fail(self);
    bb_error first = self->error;
    /* Going back to autocommit would commit whatever is still open. */
    bool is_over = ok || SQL_SUCCEEDED(bb_odbc.SQLEndTran(SQL_HANDLE_DBC, self->handle, SQL_ROLLBACK));
    if (!is_over || !restore_usual_mode(self)) self->is_dead = true;
    self->error = first;
    self->end_ns = bb_clock_ns();
    return ok;
}
