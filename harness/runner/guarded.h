/* Calls a user's kernel on buffers that lie between guard pages, and says which rule it breaks. */
#ifndef HARNESS_RUNNER_GUARDED_H
#define HARNESS_RUNNER_GUARDED_H

#include "runner/rank.h"

/* An array cannot touch a guard page at both ends, so a kernel is called both ways. */
typedef enum guarded_end { GUARD_START, GUARD_END } guarded_end;

typedef struct guarded_buffers {
    buffers at;
    uint8_t *mapping;
    size_t array_bytes; /* the room for each array, with its guard pages */
    size_t arrays;
} guarded_buffers;

/* Free it either way. */
bool guarded_create(guarded_buffers *g, const operands *o, guarded_end end, problem *why);
void guarded_free(guarded_buffers *g);

/* Makes the inputs read-only, and calls the kernel. False if it crashes, leaves its buffers or
 * changes the floating-point mode. The process is then not to be trusted. */
bool guarded_call(const guarded_buffers *g, const user_call *user, const operands *o, problem *why);

#endif
