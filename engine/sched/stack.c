#include "sched/stack.h"

#include <sys/mman.h>
#include <sys/resource.h>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define CHECKS_ADDRESSES
#include <sanitizer/asan_interface.h>
#endif
#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#define CHECKS_RACES
#include <sanitizer/tsan_interface.h>
#endif

/* Only touched pages cost memory, but address space may be limited too, so a thread's fibers share a budget. */
enum { GUARD_BYTES = 1 << 16, LEAST_BYTES = 1 << 20, USUAL_BYTES = 8 << 20, BYTES_PER_THREAD = 256 << 20 };

static _Thread_local bb_stack *departed, *arrived;

static void finish_switch(void *fake_stack) {
    (void)fake_stack;
#ifdef CHECKS_ADDRESSES
    __sanitizer_finish_switch_fiber(fake_stack, &departed->bottom, &departed->size);
#endif
}

static void begin_stack(void) {
    finish_switch(NULL);
    arrived->entry();
}

#ifdef BB_STACK_UCONTEXT
static void aim_at_beginning(bb_stack *stack) {
    getcontext(&stack->saved);
    stack->saved.uc_stack = (stack_t){.ss_sp = (void *)stack->bottom, .ss_size = stack->size};
    makecontext(&stack->saved, begin_stack, 0);
}

static void swap_registers(bb_stack *from, bb_stack *to) { swapcontext(&from->saved, &to->saved); }
#else
/* swapcontext makes a system call for the signal mask on each switch, which every request would pay for. */
void bb_swap_x86_64(void **save, void *restore);
__asm__(".pushsection .text\n"
        "bb_swap_x86_64:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "ret\n"
        ".popsection");

/* Lays out six zero registers, the address to return to, and the slot that a call would have pushed. */
static void aim_at_beginning(bb_stack *stack) {
    void (**top)(void) = (void (**)(void))((char *)stack->memory + GUARD_BYTES + stack->size);
    top[-2] = begin_stack;
    stack->saved = top - 8;
}

static void swap_registers(bb_stack *from, bb_stack *to) { bb_swap_x86_64(&from->saved, to->saved); }
#endif

size_t bb_stack_size(size_t count) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    size_t wanted = limit.rlim_cur > USUAL_BYTES ? limit.rlim_cur : USUAL_BYTES;
    size_t share = BYTES_PER_THREAD / count, size = wanted < share ? wanted : share;
    return size < LEAST_BYTES ? LEAST_BYTES : size - size % GUARD_BYTES;
}

bool bb_stack_create(bb_stack *stack, size_t size, void (*entry)(void)) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE;
    char *memory = mmap(NULL, GUARD_BYTES + size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (memory == MAP_FAILED) return false;
    madvise(memory, GUARD_BYTES + size, MADV_NOHUGEPAGE);
    mprotect(memory, GUARD_BYTES, PROT_NONE);
    *stack = (bb_stack){.memory = memory, .entry = entry, .bottom = memory + GUARD_BYTES, .size = size};
#ifdef CHECKS_RACES
    stack->race_context = __tsan_create_fiber(0);
#endif
    aim_at_beginning(stack);
    return true;
}

void bb_stack_switch(bb_stack *from, bb_stack *to, bool last) {
    (void)last;
    void *fake_stack = NULL;
    departed = from;
    arrived = to;
#ifdef CHECKS_ADDRESSES
    __sanitizer_start_switch_fiber(last ? NULL : &fake_stack, to->bottom, to->size);
#endif
#ifdef CHECKS_RACES
    from->race_context = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(to->race_context, 0);
#endif
    swap_registers(from, to);
    finish_switch(fake_stack);
}

void bb_stack_destroy(bb_stack *stack) {
    if (!stack->memory) return;
#ifdef CHECKS_ADDRESSES
    __asan_unpoison_memory_region(stack->memory, GUARD_BYTES + stack->size);
#endif
#ifdef CHECKS_RACES
    __tsan_destroy_fiber(stack->race_context);
#endif
    munmap(stack->memory, GUARD_BYTES + stack->size);
    stack->memory = NULL;
}
