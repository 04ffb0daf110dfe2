/* How the case of a collective relates to the entries of a profile. */
#ifndef HARNESS_COMMANDS_TUNE_COLLECTIVES_H
#define HARNESS_COMMANDS_TUNE_COLLECTIVES_H

#include "cases/case.h"

/* Returns the key of the case's entries in a profile. */
qc_job job_of(const bench_case *c);

/* Returns the tuning that the case asks for. A chunk rule such as `dynamic` counts as `auto`. */
qc_tuning tuning_of(const bench_case *c);

/* Returns the case as it would run under a profile with this tuning. */
bench_case case_with_tuning(const bench_case *c, qc_tuning tuning);

/* Returns the case that sends the same input as floats. */
bench_case unquantized_case(const bench_case *c);

/* Returns the longest chunk that fits the default window with any group and output type. */
size_t longest_fitting_chunk(const bench_case *c, qc_algorithm algorithm);

#endif
