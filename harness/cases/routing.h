/* Decides how many elements each rank sends to each other rank in an uneven collective, which is
 * one whose slices differ in length. */
#ifndef HARNESS_CASES_ROUTING_H
#define HARNESS_CASES_ROUTING_H

#include "cases/case.h"

/* The lengths of a call's slices. The struct is all zeros if the slices are equally long. */
typedef struct routing {
    /* Every slice's length is a multiple of `unit`, which is the length of a row of --shape, the
     * group size, or 1. */
    size_t unit;
    size_t longest; /* The upper limit on a slice's length. */
    /* The sum of the slices' lengths, if `seed` is 0. Rank 0 then has the longest slice, like the
     * busiest expert in a mixture-of-experts model, and the other ranks share the rest evenly. */
    size_t total;
    uint64_t seed; /* If nonzero, the lengths are random, and about a third of them are 0. */
} routing;

routing routing_of(const bench_case *c);

/* Returns how many elements go from one rank to another. */
size_t routed_elements(const routing *r, const qc_op_info *op, int ranks, int from, int to);

#endif
