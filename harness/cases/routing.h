/* How the elements of an uneven collective are shared among the ranks. */
#ifndef HARNESS_CASES_ROUTING_H
#define HARNESS_CASES_ROUTING_H

#include "cases/case.h"

/* All zeros stands for an even call. */
typedef struct routing {
    size_t unit;    /* Every slice is a multiple of this: a row, a group or one element. */
    size_t longest; /* No slice is longer. */
    /* In a case, rank 0 has the longest slice, as if it held a mixture's busiest expert, and the
     * other ranks share the rest of `total` evenly. */
    size_t total;
    uint64_t seed; /* If this is set, the slices are random instead, and many are empty. */
} routing;

routing routing_of(const bench_case *c);

/* Returns how many elements go from one rank to another. */
size_t routed_elements(const routing *r, const qc_op_info *op, int ranks, int from, int to);

#endif
