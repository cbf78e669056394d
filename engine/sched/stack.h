/* Machine stacks that one thread can switch between. */
#ifndef BB_STACK_H
#define BB_STACK_H

#include <stdbool.h>
#include <stddef.h>

#ifndef __x86_64__
#define BB_STACK_UCONTEXT
#include <ucontext.h>
#endif

/* A zeroed one stands for the thread's own stack. */
typedef struct {
#ifdef BB_STACK_UCONTEXT
    ucontext_t saved;
#else
    void *saved;
#endif
    void *memory;
    void (*entry)(void);
    const void *bottom;
    size_t size;
    void *race_context; /* For the thread sanitizer. */
} bb_stack;

/* The size for each of a thread's `count` fibers. An embedded engine's one fiber gets as much as a serial run has. */
size_t bb_stack_size(size_t count);

/* `entry` runs at the first switch to the stack, and must end with a last switch away from it. */
bool bb_stack_create(bb_stack *stack, size_t size, void (*entry)(void));
void bb_stack_switch(bb_stack *from, bb_stack *to, bool last);
void bb_stack_destroy(bb_stack *stack);

#endif
