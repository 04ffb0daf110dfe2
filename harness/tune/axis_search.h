/* The search for the fastest values of any axes of one case, such as a kernel's parameters. */
#ifndef HARNESS_TUNE_AXIS_SEARCH_H
#define HARNESS_TUNE_AXIS_SEARCH_H

#include "cases/user_kernels.h"
#include "tune/timing.h"

/* Up to this many combinations are all timed. More are searched one axis at a time. */
enum { MOST_EXHAUSTIVE = 64 };

/* The fastest that it found and the bench can run, or `start` if that is level with it. The
 * samples favour the winner, so confirm it on fresh ones. */
bench_case search_axes(test_bench *bench, const bench_case *start, const axis_values *space,
                       size_t count, time_limit limit);

#endif
