/* Checks a rank's output against the scalar oracle, in a few blocks of memory. */
#ifndef HARNESS_DATA_VERIFY_H
#define HARNESS_DATA_VERIFY_H

#include "data/inputs.h"
#include "data/per_host.h"

static inline per_host_sum per_host_sum_of(const operands *o) {
    return (per_host_sum){o->ranks,    o->host_of, scatters(o), o->input,
                          o->crossing, o->output,  o->group,    o->mx_rule};
}

/* Fills the output's buffer and its guards with bytes that read as NaN in every float type. */
void poison_output(const operands *o, tensor buffer);

/* The same with this many bytes of guard. */
void poison_tensor(const operands *o, tensor buffer, size_t guard_bytes);

/* All zero asks for the oracle's bits, except that any NaN equals any other. */
typedef struct tolerance {
    bool any_order; /* an fp32 sum may be off by what another order of adding explains */
    uint32_t ulps;  /* for a sum, at the size of its largest term; for codes, steps between them */
} tolerance;

typedef struct wrong_elements {
    uint64_t count;
    problem first; /* its index, its inputs, what came and what was due */
} wrong_elements;

wrong_elements find_wrong(const inputs *from, const operands *o, int rank, tensor output,
                          tolerance allowed);

/* The same, and guard bytes that changed count too. */
wrong_elements verify_output(const inputs *from, const operands *o, int rank, tensor output,
                             tolerance allowed);

#endif
