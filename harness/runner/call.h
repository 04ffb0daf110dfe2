/* Makes one call of a rank's case, which is a kernel, a collective of qcoll's, or one of MPI's. */
#ifndef HARNESS_RUNNER_CALL_H
#define HARNESS_RUNNER_CALL_H

#include "runner/rank.h"

/* Makes one call. If it returns false, qc_last_error() says why. */
typedef bool call_fn(rank *self);

/* Does the set-up that need not be timed, and returns the function to time. `stores` overrides how
 * the call prefetches and whether its stores bypass the cache. It holds QC_HINT_* bits for a
 * kernel, a qc_store for a collective, or USUAL_STORES to keep the case's own settings. */
call_fn *call_prepare(rank *self, int stores, bool time_phases);

/* Runs the rank's kernel on one chunk of the buffers `at`. */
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

/* A kernel is called once for each chunk. All chunks have `usual` elements, except that the last
 * may be shorter. */
typedef struct call_lengths {
    size_t usual, last;
} call_lengths;

call_lengths kernel_call_lengths(const bench_case *c);

/* Says whether the case's kernel accepts the lengths of its chunks, the last one included. */
bool kernel_accepts_case(const bench_case *c);

/* Finds the settings that the prepared call really runs with, including those chosen by `auto`. */
bool call_resolve(rank *self, qc_resolved *resolved, problem *why);

#endif
