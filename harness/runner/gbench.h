/* Lets C code use Google Benchmark, one repetition at a time. */
#ifndef HARNESS_RUNNER_GBENCH_H
#define HARNESS_RUNNER_GBENCH_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Makes `iterations` calls, and gives the time that they took together. */
typedef bool gbench_batch_fn(void *context, int64_t iterations, double *seconds);

typedef struct gbench_run {
    int64_t iterations;
    double seconds; /* per iteration */
} gbench_run;

/* Runs one batch of `iterations` calls. If `iterations` is 0, Google Benchmark runs growing batches
 * until one takes min_time_seconds, and reports that batch. Returns false if a batch fails. This
 * function is not thread-safe. */
bool gbench_repetition(gbench_batch_fn *batch, void *context, int64_t iterations,
                       double min_time_seconds, gbench_run *run);

#ifdef __cplusplus
}
#endif

#endif
