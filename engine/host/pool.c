#include "host/pool.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GRAIN = 16, SIZES = 16, SLAB_BYTES = 1 << 15 };

#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
static const bool POOLS = false; /* The sanitizer must see each object. */
#else
static const bool POOLS = true;
#endif

typedef struct link {
    struct link *next;
} link;

typedef struct {
    link *unused[SIZES], *slabs;
    char *fresh; /* What is left of the last slab. */
    size_t fresh_bytes;
    bool shows_warnings, is_mid_warning;
} pool;

static bool is_pooled(size_t bytes) { return POOLS && bytes > 0 && bytes <= (size_t)GRAIN * SIZES; }

static size_t size_of(size_t bytes) { return (bytes - 1) / GRAIN; }

static void push(link **list, void *block) {
    ((link *)block)->next = *list;
    *list = block;
}

__attribute__((noinline)) static void *cut_from_slab(pool *self, size_t bytes) {
    if (self->fresh_bytes < bytes) {
        char *slab = malloc(SLAB_BYTES);
        if (!slab) return NULL;
        push(&self->slabs, slab);
        self->fresh = slab + GRAIN;
        self->fresh_bytes = SLAB_BYTES - GRAIN;
    }
    self->fresh_bytes -= bytes;
    return (self->fresh += bytes) - bytes;
}

static inline void *take(pool *self, size_t bytes) {
    if (!is_pooled(bytes)) return bytes ? malloc(bytes) : NULL;
    link *block = self->unused[size_of(bytes)];
    if (!block) return cut_from_slab(self, (size_of(bytes) + 1) * GRAIN);
    self->unused[size_of(bytes)] = block->next;
    return block;
}

static inline void give_back(pool *self, void *block, size_t bytes) {
    if (is_pooled(bytes))
        push(&self->unused[size_of(bytes)], block);
    else
        free(block);
}

__attribute__((noinline)) static void *resize(pool *self, void *block, size_t old_bytes, size_t bytes) {
    if (!is_pooled(old_bytes) && !is_pooled(bytes)) return realloc(block, bytes);
    if (size_of(old_bytes) == size_of(bytes)) return block;
    void *moved = take(self, bytes);
    if (!moved) return NULL;
    memcpy(moved, block, old_bytes < bytes ? old_bytes : bytes);
    return give_back(self, block, old_bytes), moved;
}

static void *allocate(void *self, void *block, size_t old_bytes, size_t bytes) {
    if (!block) return take(self, bytes);
    if (bytes) return resize(self, block, old_bytes, bytes);
    return give_back(self, block, old_bytes), NULL;
}

/* A state with its own allocator starts without Lua's usual `warn`. */
static void show_warning(void *opaque, const char *text, int goes_on) {
    pool *self = opaque;
    if (!self->is_mid_warning && !goes_on && *text == '@') {
        self->shows_warnings = strcmp(text, "@on") == 0 || (self->shows_warnings && strcmp(text, "@off") != 0);
        return;
    }
    if (self->shows_warnings)
        fprintf(stderr, "%s%s%s", self->is_mid_warning ? "" : "Lua warning: ", text, goes_on ? "" : "\n");
    self->is_mid_warning = goes_on;
}

static void destroy(pool *self) {
    for (link *slab = self->slabs, *next; slab; slab = next) next = slab->next, free(slab);
    free(self);
}

lua_State *bb_pooled_state(void) {
    pool *self = calloc(1, sizeof *self);
    if (!self) return NULL;
    lua_State *L = lua_newstate(allocate, self);
    if (!L) return destroy(self), NULL;
    return lua_setwarnf(L, show_warning, self), L;
}

void bb_close_pooled_state(lua_State *L) {
    void *self;
    lua_getallocf(L, &self);
    lua_close(L);
    destroy(self);
}
