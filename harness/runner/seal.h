/* Catches a kernel that writes anywhere but its output. Guard pages would miss a write that stays
 * within an array's first or last page, and would slow the timed calls. So the bytes around each
 * array are filled with a marker before the calls. Afterwards, the markers and the inputs must be
 * unchanged. */
#ifndef HARNESS_RUNNER_SEAL_H
#define HARNESS_RUNNER_SEAL_H

#include "cases/operands.h"

/* The array lies in [start, end). The rest of [room, room_end) is filled with a marker byte. */
typedef struct sealed_array {
    uint8_t *room, *start, *end, *room_end;
    uint64_t digest; /* a hash of the contents; set only for inputs */
} sealed_array;

/* The arrays are each input's data and scales, and then the output's. */
typedef struct seal {
    sealed_array arrays[2 * (QC_MAX_RANKS + 1)];
    size_t inputs, count;
} seal;

/* Hashes a kernel's inputs, which must have been written, and puts marker bytes around its arrays.
 * If the arrays lie in one allocation, `arena`, all the gaps between them are marked. If `arena` is
 * NULL, the rest of each array's first and last page is marked. */
void seal_make(seal *s, const buffers *at, const operands *o, uint8_t *arena);

/* Fails if an input, or a marker byte around an array, has changed since seal_make(). */
bool seal_holds(const seal *s, problem *why);

/* Returns false, with a message about a kernel's stray access at `address`. That address is either
 * outside `s->arrays[index]`, or inside it if that array is an input. */
bool explain_access(const seal *s, size_t index, const uint8_t *address, problem *why);

#endif
