/* Makes one call of a rank's case, which is a kernel, a collective of qcoll's, or one of MPI's. */
#ifndef HARNESS_RUNNER_CALL_H
#define HARNESS_RUNNER_CALL_H

#include "runner/rank.h"

/* Makes one call. If it returns false, qc_last_error() says why. */
typedef bool call_fn(rank *self);

/* Works out all that need not be timed, and returns the function to time. `stores` is the field of
 * that name in a rank_task. */
call_fn *call_prepare(rank *self, int stores, bool time_phases);

/* Runs the rank's kernel on one chunk of these buffers. The timed calls and the trial both use it.
 */
static inline void call_on_chunk(const rank *self, const operands *o, const buffers *at,
                                 qc_span chunk, unsigned hints) {
    const tensor out = tensor_at(at->output, o->output, o->group, chunk.first);
    qc_source in[QC_MAX_RANKS];
    int i = 0;
    do
        in[i] = source_of(tensor_at(at->inputs[i], o->input, o->group, chunk.first));
    while (++i < o->sources);
    self->apply(self->kernels, o, out, in, chunk.count, hints);
}

/* A kernel is called once for each chunk, of which only the last may be short. */
typedef struct call_lengths {
    size_t usual, last;
} call_lengths;

call_lengths kernel_call_lengths(const bench_case *c);

/* Says whether the case's implementation takes calls of both those lengths. */
bool kernel_accepts_case(const bench_case *c);

/* Finds the settings that the prepared call runs with, where the case says `auto`. */
bool call_resolve(rank *self, qc_resolved *resolved, problem *why);

#endif
