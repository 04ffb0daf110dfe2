/* Catches a kernel that writes anywhere but its output. Guard pages cannot come closer to an array
 * than a page boundary, and would slow the timed calls. So the bytes around each array are marked
 * before the calls, and the marks and the inputs are checked afterwards. */
#ifndef HARNESS_RUNNER_SEAL_H
#define HARNESS_RUNNER_SEAL_H

#include "cases/operands.h"

/* The array lies in [start, end). The rest of [room, room_end) is filled with a marker byte. */
typedef struct sealed_array {
    uint8_t *room, *start, *end, *room_end;
    uint64_t digest; /* Only an input has a digest. */
} sealed_array;

/* The arrays are each input's data and scales, and then the output's. */
typedef struct seal {
    sealed_array arrays[2 * (QC_MAX_RANKS + 1)];
    size_t inputs, count;
} seal;

/* Hashes a kernel's inputs, which must have been written, and puts marker bytes around its arrays:
 * in all the gaps of the rank's memory `arena` or, if that is NULL, in the rest of their pages. */
void seal_make(seal *s, const buffers *at, const operands *o, uint8_t *arena);

/* Fails if an input, or a marker byte around an array, has changed since seal_make(). */
bool seal_holds(const seal *s, problem *why);

/* Fails with the message for a kernel that touched `address`, which is outside the array of that
 * index, or inside an input. */
bool explain_access(const seal *s, size_t index, const uint8_t *address, problem *why);

#endif
