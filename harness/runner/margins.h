/* The arrays of a call to a user's kernel, and the bytes around them that it must leave alone.
 * Guard pages cannot reach closer than a page, and would slow the timed calls, so these bytes are
 * marked before the calls and read after them. */
#ifndef HARNESS_RUNNER_MARGINS_H
#define HARNESS_RUNNER_MARGINS_H

#include "cases/operands.h"

/* The arrays are each input's data and scales, and then the output's. */
typedef struct array {
    uint8_t **start;
    size_t bytes;
    size_t index;
    bool is_input;
} array;

static inline size_t array_count(const operands *o) {
    return 2 * ((size_t)o->sources + 1);
}

array array_at(buffers *at, const operands *o, size_t index);

/* Says that the kernel touched this address, which is outside the array or in an input. False. */
bool explain_access(array a, const uint8_t *address, problem *why);

/* The memory that an array lies in. The rest of it is the array's margins. */
typedef struct room {
    uint8_t *start, *end;
} room;

void margins_mark(array a, room around);
bool margins_are_intact(array a, room around, problem *why);

/* What the input arrays in an arena held when it was sealed. */
typedef struct arena_seal {
    uint64_t digests[2 * QC_MAX_RANKS];
} arena_seal;

/* Marks all margins of the buffers that are timed. */
void arena_seal_make(arena_seal *seal, uint8_t *arena, buffers at, const operands *o);

/* False if anything but the output has been written since. */
bool arena_seal_holds(const arena_seal *seal, uint8_t *arena, buffers at, const operands *o,
                      problem *why);

#endif
