/* Connecting, which cancelling needs too. It runs on a thread, so that a silent server or resolver cannot hang us. */
#include "connection/mysql/mysql.h"
#include "sched/offload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    bb_buffer settings; /* A copy, as the attempt may outlive its caller. */
    MYSQL *handle;
    bool connected;
    char address[NI_MAXHOST];
    bb_error error;
    unsigned long victim;
    char victim_address[NI_MAXHOST];
} attempt;

static const char *setting(const attempt *job, const char *name) {
    const char *at = job->settings.data, *end = at + job->settings.length;
    while (at < end) {
        const char *value = at + strlen(at) + 1;
        if (strcmp(at, name) == 0) return value;
        at = value + strlen(value) + 1;
    }
    return NULL;
}

static unsigned number_setting(const attempt *job, const char *name) {
    const char *text = setting(job, name);
    return text ? (unsigned)strtoul(text, NULL, 10) : 0;
}

static void ask_for_tls(const attempt *job, const char *mode) {
    static const struct {
        const char *name;
        enum mysql_option option;
    } FILES[] = {{"ssl_ca", MYSQL_OPT_SSL_CA},
                 {"ssl_capath", MYSQL_OPT_SSL_CAPATH},
                 {"ssl_cert", MYSQL_OPT_SSL_CERT},
                 {"ssl_key", MYSQL_OPT_SSL_KEY}};
    for (size_t i = 0; i < sizeof FILES / sizeof *FILES; i++)
        if (setting(job, FILES[i].name)) mysql_options(job->handle, FILES[i].option, setting(job, FILES[i].name));
    /* Up to 3.3, naming an authority is enough to have the certificate checked against it. */
    bool checks_authority = strcmp(mode, "verify_ca") == 0 && MARIADB_PACKAGE_VERSION_ID >= 30400;
    my_bool verify = checks_authority || strcmp(mode, "verify_identity") == 0;
    mysql_options(job->handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
    mysql_options(job->handle, MYSQL_OPT_SSL_ENFORCE, &(my_bool){true});
    /* ENFORCE alone signs in to a server without TLS. With a fingerprint, even an empty one, the library stops first.
     */
    mysql_options(job->handle, MARIADB_OPT_TLS_PEER_FP, "");
}

static void set_options(const attempt *job, const char *tls_mode) {
    MYSQL *handle = job->handle;
    unsigned protocol = setting(job, "host") ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET;
    mysql_options(handle, MYSQL_OPT_PROTOCOL, &protocol);
    mysql_options(handle, MYSQL_OPT_CONNECT_TIMEOUT, &(unsigned){number_setting(job, "connect_timeout")});
    mysql_options(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_options(handle, MYSQL_OPT_LOCAL_INFILE, &(unsigned){1});
    mysql_options(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &(my_bool){false});
    mysql_optionsv(handle, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "benchbox");
    if (setting(job, "init_command") && !job->victim)
        mysql_options(handle, MYSQL_INIT_COMMAND, setting(job, "init_command"));
    bb_mysql_guard_files(handle, NULL);
    if (tls_mode) {
        ask_for_tls(job, tls_mode);
    } else if (protocol == MYSQL_PROTOCOL_TCP) {
        /* The other methods send the password as it is. */
        mysql_options(handle, MARIADB_OPT_RESTRICTED_AUTH,
                      "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519,parsec");
    }
}

static void find_address(attempt *job) {
    struct sockaddr_storage peer = {0};
    socklen_t length = sizeof peer;
    if (getpeername(mysql_get_socket(job->handle), (struct sockaddr *)&peer, &length) == 0 && peer.ss_family != AF_UNIX)
        getnameinfo((struct sockaddr *)&peer, length, job->address, sizeof job->address, NULL, 0, NI_NUMERICHOST);
}

static void try_connecting(void *argument) {
    attempt *job = argument;
    const char *tls_mode = setting(job, "ssl_mode");
    if (tls_mode && strcmp(tls_mode, "disabled") == 0) tls_mode = NULL;
    set_options(job, tls_mode);
    /* FOUND_ROWS counts a row that an UPDATE leaves as it was, as other platforms do. */
    unsigned long flags = CLIENT_FOUND_ROWS | CLIENT_MULTI_STATEMENTS | CLIENT_MULTI_RESULTS | CLIENT_PS_MULTI_RESULTS;
    if (!mysql_real_connect(job->handle, setting(job, "host"), setting(job, "user"), setting(job, "password"),
                            job->victim ? NULL : setting(job, "database"), number_setting(job, "port"),
                            setting(job, "socket"), flags)) {
        bb_mysql_fail(job->handle, NULL, &job->error);
        if (strcmp(job->error.class, "permission") != 0) job->error.class = "connection";
    } else if (tls_mode && !mysql_get_ssl_cipher(job->handle)) {
        bb_fail(&job->error, "connection", "TLS was asked for, and the server does not offer it");
    } else {
        job->connected = true;
        find_address(job);
    }
}

static void discard_attempt(void *argument) {
    attempt *job = argument;
    mysql_close(job->handle);
    bb_buffer_free(&job->settings);
    free(job);
}

static attempt *new_attempt(const bb_mysql *self) {
    attempt *job = calloc(1, sizeof *job);
    if (!job) return NULL;
    job->handle = mysql_init(NULL);
    bb_buffer_add(&job->settings, self->settings.data, self->settings.length);
    return job->handle && !job->settings.failed ? job : (discard_attempt(job), NULL);
}

bool bb_mysql_connect(bb_mysql *self, bb_error *error) {
    attempt *job = new_attempt(self);
    if (!job) return bb_fail(error, "resource", "out of memory");
    bb_wake wake = bb_offload(try_connecting, discard_attempt, job);
    if (wake != BB_READY) return bb_fail_wake(error, wake);
    if (job->connected) {
        self->handle = job->handle;
        job->handle = NULL;
        memcpy(self->address, job->address, sizeof self->address);
    } else {
        *error = job->error;
    }
    discard_attempt(job);
    return self->handle != NULL;
}

static void send_kill(void *argument) {
    attempt *job = argument;
    try_connecting(job);
    char sql[48];
    snprintf(sql, sizeof sql, "KILL QUERY %lu", job->victim);
    /* A name may have several servers, and on another the number is a stranger's. */
    job->connected =
        job->connected && strcmp(job->address, job->victim_address) == 0 && mysql_query(job->handle, sql) == 0;
}

bool bb_mysql_kill(const bb_mysql *self) {
    attempt *job = new_attempt(self);
    if (!job) return false;
    job->victim = mysql_thread_id(self->handle);
    memcpy(job->victim_address, self->address, sizeof self->address);
    if (bb_offload(send_kill, discard_attempt, job) != BB_READY) return false;
    bool killed = job->connected;
    discard_attempt(job);
    return killed;
}
