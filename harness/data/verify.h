/* Checks a rank's output against the scalar oracle, block by block so as to need little memory. */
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

/* Does the work of poison_output() for a guard of `guard_bytes`. */
void poison_tensor(const operands *o, tensor buffer, size_t guard_bytes);

/* How far an output may be from the oracle's. All zero demands the same bits, except that any NaN
 * equals any other. */
typedef struct tolerance {
    bool any_order; /* allows the error that adding in another order can cause in an fp32 sum */
    /* The error allowed, in ulps at the size of a sum's largest term, or in steps between codes. */
    uint32_t ulps;
} tolerance;

typedef struct wrong_elements {
    uint64_t count;
    problem first; /* describes the first wrong element: its index, value, due value and inputs */
} wrong_elements;

/* Writes the oracle's result for one block: the sum of all inputs, or else input `source`'s. */
block_fn expected_block;

wrong_elements find_wrong(const inputs *from, const operands *o, int rank, tensor output,
                          tolerance allowed);

/* Runs find_wrong(), and also counts the guard bytes that were overwritten. */
wrong_elements verify_output(const inputs *from, const operands *o, int rank, tensor output,
                             tolerance allowed);

#endif
