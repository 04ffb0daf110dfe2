/* A noisy machine with many cores and a known best tuning, on its own clock. */
#ifndef HARNESS_TUNE_SIMULATED_HOST_H
#define HARNESS_TUNE_SIMULATED_HOST_H

#include "commands/tune/timing.h"

typedef struct simulated_host {
    uint64_t random;
    double noise;             /* the spread of one sample, in log time; also scales the bursts */
    bool flat;                /* no tuning changes the time */
    size_t flat_until;        /* or it does not for so many samples */
    double quantizing_factor; /* the cost of quantized cases, over what their bytes alone cost */
    bool shares_cpus;
    size_t stop_after; /* samples, as if by Ctrl-C; 0 for never */

    double clock_seconds, drift;
    size_t samples;
} simulated_host;

test_bench simulated_bench(simulated_host *host);

/* Without noise. */
double true_seconds(const simulated_host *host, const bench_case *c);

/* By trying everything. */
double best_seconds(const simulated_host *host, const bench_case *c);

#endif
