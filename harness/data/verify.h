/* Checks a rank's output against the scalar oracle, block by block so as to need little memory. */
#ifndef HARNESS_DATA_VERIFY_H
#define HARNESS_DATA_VERIFY_H

#include "data/inputs.h"

/* Fills the output's buffer, and `guard_bytes` after it, with bytes that read as NaN in every float
 * type. verify_output() expects a guard of GUARD_BYTES. */
void poison_output(const operands *o, tensor buffer, size_t guard_bytes);

/* How far an output may be from the oracle's. All zero demands the same bits, except that any NaN
 * equals any other. */
typedef struct tolerance {
    bool any_order; /* allows the error that adding in another order can cause in a float sum */
    /* The error allowed, in ulps at the size of a sum's largest term, or in steps between codes. */
    uint32_t ulps;
} tolerance;

typedef struct wrong_elements {
    uint64_t count;
    problem first; /* describes the first wrong element: its index, value, due value and inputs */
} wrong_elements;

/* Writes the oracle's output for one block. An op that does not sum reads only input `source`. */
block_fn expected_block;

/* Computes up to a block of a per-host sum, which must start at a group boundary. `in` has one
 * entry for each rank. */
void sum_per_host(const operands *o, const qc_source *in, size_t elements, void *output);

/* Computes each host's fp32 sum, in the order of their lowest ranks, and returns their number. */
int sum_each_host(const operands *o, const qc_source *in, size_t elements,
                  float (*sums)[BLOCK_ELEMENTS]);

wrong_elements find_wrong(const inputs *from, const operands *o, int rank, tensor output,
                          tolerance allowed);

/* Counts the output's elements that differ from the oracle's by more than `allowed`, and the guard
 * bytes after the output that were overwritten. */
wrong_elements verify_output(const inputs *from, const operands *o, int rank, tensor output,
                             tolerance allowed);

#endif
