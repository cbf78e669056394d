#include "datagen/source.h"

#include "datagen/text_pool.h"
#include "sched/stop.h"

#include <stdlib.h>

typedef struct {
    bb_datagen_chunk chunk;
    bool ready;
} slot;

/* Chunk n is made in slot n % slot_count, once the reader is done with that slot's last chunk. */
struct bb_datagen_source {
    pthread_mutex_t lock;
    pthread_cond_t slot_freed, chunk_ready;
    bb_tpch_slice rest;
    int64_t chunks, begun, given, freed;
    bool closing;
    bb_text_pool pool;
    char *buffers;
    int thread_count, slot_count;
    pthread_t threads[BB_DATAGEN_MAX_THREADS];
    slot slots[];
};

static void *make_chunks(void *argument) {
    bb_datagen_source *source = argument;
    pthread_mutex_lock(&source->lock);
    while (!source->closing && source->begun < source->chunks) {
        if (source->begun - source->freed == source->slot_count) {
            pthread_cond_wait(&source->slot_freed, &source->lock);
            continue;
        }
        slot *mine = &source->slots[source->begun++ % source->slot_count];
        bb_tpch_slice slice = bb_tpch_take_slice(&source->rest);
        pthread_mutex_unlock(&source->lock);
        mine->chunk = bb_tpch_write_slice(&slice, source->pool, mine->chunk.bytes);
        pthread_mutex_lock(&source->lock);
        mine->ready = true;
        pthread_cond_signal(&source->chunk_ready);
    }
    pthread_mutex_unlock(&source->lock);
    return NULL;
}

static bb_datagen_source *fail(bb_datagen_source *source, const char **problem, const char *message) {
    bb_datagen_close(source);
    *problem = message;
    return NULL;
}

bb_datagen_source *bb_datagen_open(bb_tpch_slice table, int threads, const char **problem) {
    int64_t chunks = bb_tpch_slice_count(&table);
    int makers = threads < chunks ? threads : (int)chunks;
    int slot_count = 2 * makers + 1;
    bb_datagen_source *source = calloc(1, sizeof *source + (size_t)slot_count * sizeof(slot));
    if (!source) return fail(NULL, problem, "not enough memory");
    pthread_mutex_init(&source->lock, NULL);
    pthread_cond_init(&source->slot_freed, NULL);
    pthread_cond_init(&source->chunk_ready, NULL);
    source->rest = table;
    source->chunks = chunks;
    source->slot_count = slot_count;

    size_t capacity = bb_tpch_slice_capacity(&table);
    source->buffers = malloc((size_t)slot_count * capacity);
    if (!source->buffers) return fail(source, problem, "not enough memory");
    for (int i = 0; i < slot_count; i++) source->slots[i].chunk.bytes = source->buffers + (size_t)i * capacity;
    const char *pool_problem = bb_text_pool_borrow(&source->pool, table.wants_whole_text, threads);
    if (pool_problem) return fail(source, problem, pool_problem);
    while (source->thread_count < makers &&
           bb_thread_start(&source->threads[source->thread_count], make_chunks, source) == 0)
        source->thread_count++;
    return source->thread_count > 0 ? source : fail(source, problem, "cannot start a thread");
}

const bb_datagen_chunk *bb_datagen_next(bb_datagen_source *source) {
    pthread_mutex_lock(&source->lock);
    source->freed = source->given;
    pthread_cond_signal(&source->slot_freed);
    slot *next = source->given < source->chunks ? &source->slots[source->given++ % source->slot_count] : NULL;
    if (next) {
        while (!next->ready) pthread_cond_wait(&source->chunk_ready, &source->lock);
        next->ready = false;
    }
    pthread_mutex_unlock(&source->lock);
    return next ? &next->chunk : NULL;
}

void bb_datagen_close(bb_datagen_source *source) {
    if (!source) return;
    pthread_mutex_lock(&source->lock);
    source->closing = true;
    pthread_cond_broadcast(&source->slot_freed);
    pthread_mutex_unlock(&source->lock);
    for (int i = 0; i < source->thread_count; i++) pthread_join(source->threads[i], NULL);
    if (source->pool.text || source->pool.marks) bb_text_pool_return();
    pthread_cond_destroy(&source->chunk_ready);
    pthread_cond_destroy(&source->slot_freed);
    pthread_mutex_destroy(&source->lock);
    free(source->buffers);
    free(source);
}
