/* One call of a rank's case: a kernel on its workers, a collective, or MPI's. */
#ifndef HARNESS_RUNNER_CALL_H
#define HARNESS_RUNNER_CALL_H

#include "runner/rank.h"

/* On failure qc_last_error() says why. */
typedef bool call_fn(rank *self);

/* Settles everything that can be settled before timing. `trial` is as in a task. */
call_fn *call_prepare(rank *self, int trial, bool time_phases);

/* A kernel is called once for each chunk, of which only the last may be short. */
typedef struct call_lengths {
    size_t usual, last;
} call_lengths;

call_lengths kernel_call_lengths(const bench_case *c);

/* What the prepared call does. */
bool call_resolve(rank *self, qc_resolved *resolved, problem *why);

#endif
