/* The scalar oracle of a per-host sum. It shares no code with the collective. */
#ifndef HARNESS_DATA_PER_HOST_H
#define HARNESS_DATA_PER_HOST_H

#include "simd/kernels.h"

typedef struct per_host_sum {
    int ranks;
    const int *host_of; /* by rank, any number that names its host; NULL for one host */
    bool scatters;
    qc_encoding input;
    qc_encoding crossing; /* the format, or without one the output type */
    qc_encoding output;
    uint32_t group; /* valid even where there are no codes */
    qc_mx_rule mx_rule;
} per_host_sum;

/* Up to QC_MAX_GROUP elements of the whole sum, from a group's start. There is an input for each
 * rank. */
void sum_per_host(const per_host_sum *job, const qc_source *inputs, size_t elements, void *output);

/* Its first step: the fp32 sum of each host, in order. Returns how many there are. */
int sum_each_host(const per_host_sum *job, const qc_source *inputs, size_t elements,
                  float (*sums)[QC_MAX_GROUP]);

#endif
