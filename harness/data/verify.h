/* Checks a rank's output against the scalar oracle. To save memory, it works on one block of
 * BLOCK_ELEMENTS at a time. */
#ifndef HARNESS_DATA_VERIFY_H
#define HARNESS_DATA_VERIFY_H

#include "data/inputs.h"

/* Fills the output's buffer, and `guard_bytes` after it, with bytes that read as NaN in every float
 * type. verify_output() expects a guard of GUARD_BYTES. */
void poison_output(const operands *o, tensor buffer, size_t guard_bytes);

/* How far an output may be from the oracle's. If both fields are zero, the bits must be the same,
 * except that any NaN equals any other. */
typedef struct tolerance {
    bool any_order; /* allows the error that adding in another order can cause in a float sum */
    /* The error allowed. For floats it is in ulps of the sum's largest term. For codes it is how
     * many representable values apart they may be. */
    uint32_t ulps;
} tolerance;

typedef struct wrong_elements {
    uint64_t count;
    problem first; /* the first wrong element's index, value, expected value and inputs */
} wrong_elements;

/* Writes the oracle's output for one block. An op that does not sum reads only input `source`. */
block_fn expected_block;

/* The oracle for QC_SUM_PER_HOST, which sums within each host and then across hosts. `elements` is
 * at most BLOCK_ELEMENTS. `in` has each rank's input, starting at a group boundary. */
void sum_per_host(const operands *o, const qc_source *in, size_t elements, void *output);

/* Sums the inputs of each host's ranks in fp32, and returns the number of hosts. The hosts in
 * `sums` are ordered by their lowest rank. */
int sum_each_host(const operands *o, const qc_source *in, size_t elements,
                  float (*sums)[BLOCK_ELEMENTS]);

wrong_elements find_wrong(const inputs *from, const operands *o, int rank, tensor output,
                          tolerance allowed);

/* Counts the output's elements that differ from the oracle's by more than `allowed`, and the guard
 * bytes after the output that were overwritten. */
wrong_elements verify_output(const inputs *from, const operands *o, int rank, tensor output,
                             tolerance allowed);

#endif
