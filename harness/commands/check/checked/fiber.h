/* Fibers: stacks that one thread switches between. */
#ifndef HARNESS_COMMANDS_CHECK_CHECKED_FIBER_H
#define HARNESS_COMMANDS_CHECK_CHECKED_FIBER_H

#include <stdbool.h>
#include <stddef.h>
#include <ucontext.h>

/* A fiber that is all zero stands for the thread's own stack. */
typedef struct qc_fiber {
    ucontext_t context;
    void *mapping;
    /* The remaining fields are for the sanitizers, which must be told of each switch. */
    const void *stack;
    size_t stack_bytes;
    void *race_detector;
} qc_fiber;

/* Creates a fiber. `entry` must start by calling qc_fiber_entered(), and never return. */
bool qc_fiber_create(qc_fiber *fiber, void (*entry)(void));
void qc_fiber_destroy(qc_fiber *fiber);

void qc_fiber_switch(qc_fiber *from, qc_fiber *to);
void qc_fiber_entered(void);

#endif
