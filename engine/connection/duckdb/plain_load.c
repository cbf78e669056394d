#include "connection/duckdb/plain_load.h"

#include "connection/duckdb/plain_batch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCHES = 8 };

/* Batch n is in slot n % BATCHES. DuckDB reads one's texts until it asks for rows after its last. */
struct bb_plain_load {
    bb_duckdb_watch *watch;
    bb_plain_layout layout;
    bb_plain_batch batches[BATCHES];
    size_t next_row; /* Of the batch being read. */
    char *sql;
    duck_result result;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t filled, freed;
    bool is_bound, is_complete, is_abandoned, has_ended;
};

/* Binding happens on the statement's own thread, whereas any of DuckDB's may scan. */
static _Thread_local bb_plain_load *binding;

static void announce(bb_plain_load *load, bool *fact) {
    pthread_mutex_lock(&load->lock);
    *fact = true;
    pthread_cond_broadcast(&load->changed);
    pthread_mutex_unlock(&load->lock);
}

static void bind_rows(const bb_duckdb *duck, duck_call call) {
    bb_plain_load *load = binding;
    if (!load) return duck->bind_set_error(call, "benchbox_rows serves only benchbox's own loads");
    if (!load->is_bound) {
        duck_value parameter = duck->bind_get_parameter(call, 0);
        char *types = duck->get_varchar(parameter);
        bool is_known = types && bb_plain_layout_read(&load->layout, types);
        duck->free(types);
        duck->destroy_value(&parameter);
        if (!is_known) return duck->bind_set_error(call, "benchbox_rows does not know one of these types");
    }
    for (int i = 0; i < load->layout.count; i++) {
        const bb_plain_column *column = &load->layout.columns[i];
        duck_type type = column->type == BB_PLAIN_DECIMAL
                             ? duck->create_decimal_type((uint8_t)column->width, (uint8_t)column->scale)
                             : duck->create_logical_type((int)column->type);
        char name[16];
        (void)snprintf(name, sizeof name, "c%d", i);
        duck->bind_add_result_column(call, name, type);
        duck->destroy_logical_type(&type);
    }
    duck->bind_set_bind_data(call, load, NULL);
    announce(load, &load->is_bound);
}

/* DuckDB requires it. Its default, one scanning thread, keeps the rows in order. */
static void start_scan(duck_call call) { (void)call; }

/* NULL after the last. */
static const bb_plain_batch *await_rows(bb_plain_load *load, bool *is_abandoned) {
    pthread_mutex_lock(&load->lock);
    if (load->next_row > 0 && load->next_row == load->batches[load->freed % BATCHES].rows) {
        load->freed++, load->next_row = 0;
        pthread_cond_broadcast(&load->changed);
    }
    while (load->freed == load->filled && !load->is_complete && !load->is_abandoned)
        pthread_cond_wait(&load->changed, &load->lock);
    const bb_plain_batch *batch = load->freed < load->filled ? &load->batches[load->freed % BATCHES] : NULL;
    *is_abandoned = load->is_abandoned;
    pthread_mutex_unlock(&load->lock);
    return batch;
}

static void scan_rows(const bb_duckdb *duck, duck_call call, duck_chunk output) {
    bb_plain_load *load = duck->function_get_bind_data(call);
    bool is_abandoned;
    const bb_plain_batch *batch = await_rows(load, &is_abandoned);
    if (is_abandoned) return duck->function_set_error(call, "the load was abandoned");
    size_t left = batch ? batch->rows - load->next_row : 0, most = duck->vector_size();
    size_t rows = left < most ? left : most;
    for (int i = 0; batch && i < load->layout.count; i++) {
        size_t bytes = load->layout.columns[i].value_bytes;
        void *values = duck->vector_get_data(duck->data_chunk_get_vector(output, (uint64_t)i));
        memcpy(values, batch->values[i] + load->next_row * bytes, rows * bytes);
    }
    load->next_row += rows;
    duck->data_chunk_set_size(output, rows);
}

/* A callback cannot tell which of the loaded libraries calls it, so each has its own. */
#define EACH_LIBRARY(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7)
_Static_assert(BB_DUCKDB_MOST_LIBRARIES == 8, "EACH_LIBRARY lists them");

#define DEFINE_CALLBACKS(n)                                                                                            \
    static void bind_##n(duck_call call) { bind_rows(bb_duckdb_numbered(n), call); }                                   \
    static void scan_##n(duck_call call, duck_chunk output) { scan_rows(bb_duckdb_numbered(n), call, output); }
EACH_LIBRARY(DEFINE_CALLBACKS)

#define LIST_CALLBACKS(n) {bind_##n, scan_##n},
static const struct {
    void (*bind)(duck_call);
    void (*scan)(duck_call, duck_chunk);
} CALLBACKS[] = {EACH_LIBRARY(LIST_CALLBACKS)};

/* A failure is left for the statement to report, as it is none if the database has the function already. */
static void offer_function(const bb_duckdb *duck, duck_connection connection) {
    duck_function function = duck->create_table_function();
    duck_type text = duck->create_logical_type(BB_PLAIN_VARCHAR);
    duck->table_function_set_name(function, "benchbox_rows");
    duck->table_function_add_parameter(function, text);
    duck->table_function_set_bind(function, CALLBACKS[duck->number].bind);
    duck->table_function_set_init(function, start_scan);
    duck->table_function_set_function(function, CALLBACKS[duck->number].scan);
    (void)duck->register_table_function(connection, function);
    duck->destroy_logical_type(&text);
    duck->destroy_table_function(&function);
}

static void *insert(void *opaque) {
    bb_plain_load *load = binding = opaque;
    (void)load->watch->duck->query(load->watch->connection, load->sql, &load->result);
    announce(load, &load->has_ended);
    return NULL;
}

static void free_load(bb_plain_load *load) {
    for (int i = 0; i < BATCHES; i++) free(load->batches[i].memory);
    pthread_cond_destroy(&load->changed);
    pthread_mutex_destroy(&load->lock);
    free(load->sql);
    free(load);
}

bb_plain_load *bb_plain_load_begin(bb_duckdb_watch *watch, const char *sql, bb_error *error) {
    bb_plain_load *load = calloc(1, sizeof *load);
    if (!load) return bb_fail(error, "resource", "out of memory"), NULL;
    pthread_mutex_init(&load->lock, NULL);
    pthread_cond_init(&load->changed, NULL);
    load->watch = watch;
    load->sql = strdup(sql);
    offer_function(watch->duck, watch->connection);
    if (load->sql && bb_thread_start(&load->thread, insert, load) == 0) return load;
    free_load(load);
    return bb_fail(error, "resource", "cannot start a thread"), NULL;
}

/* The watch ends this wait when the limits run out, by interrupting the statement. */
bool bb_plain_load_chunk(bb_plain_load *load, const char *chunk, size_t length, bb_error *error) {
    bb_duckdb_watch_begin(load->watch);
    pthread_mutex_lock(&load->lock);
    while (!load->has_ended && (!load->is_bound || load->filled - load->freed == BATCHES))
        pthread_cond_wait(&load->changed, &load->lock);
    bool has_ended = load->has_ended;
    pthread_mutex_unlock(&load->lock);
    bb_duckdb_watch_end(load->watch);
    if (load->watch->gave_up != BB_READY) return bb_fail_wake(error, load->watch->gave_up);
    if (has_ended) {
        const char *message = load->watch->duck->result_error(&load->result);
        return bb_fail(error, "other", "%s", message ? message : "the statement ended before its rows did");
    }
    bb_plain_batch *batch = &load->batches[load->filled % BATCHES];
    if (!bb_plain_batch_fill(batch, &load->layout, chunk, length, error)) return false;
    pthread_mutex_lock(&load->lock);
    load->filled += batch->rows > 0;
    pthread_cond_broadcast(&load->changed);
    pthread_mutex_unlock(&load->lock);
    return true;
}

duck_result bb_plain_load_end(bb_plain_load *load, bool keep) {
    bb_duckdb_watch_begin(load->watch);
    announce(load, keep ? &load->is_complete : &load->is_abandoned);
    pthread_join(load->thread, NULL);
    bb_duckdb_watch_end(load->watch);
    duck_result result = load->result;
    free_load(load);
    return result;
}
