/* The scalar oracle for QC_SUM_PER_HOST. It shares no code with the collective. */
#ifndef HARNESS_DATA_PER_HOST_H
#define HARNESS_DATA_PER_HOST_H

#include "simd/kernels.h"

typedef struct per_host_sum {
    int ranks;
    const int *host_of; /* for each rank, a number that identifies its host; NULL for one host */
    bool scatters;
    qc_encoding input;
    qc_encoding crossing; /* how sums travel between hosts: the format, or else the output type */
    qc_encoding output;
    uint32_t group; /* elements per scale; must be valid even if nothing is quantized */
    qc_mx_rule mx_rule;
} per_host_sum;

/* Computes up to QC_MAX_GROUP elements of the sum, which must start at a group boundary. `inputs`
 * has one entry for each rank. */
void sum_per_host(const per_host_sum *job, const qc_source *inputs, size_t elements, void *output);

/* Computes each host's fp32 sum, in the order of their lowest ranks, and returns their number. */
int sum_each_host(const per_host_sum *job, const qc_source *inputs, size_t elements,
                  float (*sums)[QC_MAX_GROUP]);

#endif
