/* The search for the fastest values of any axes of one case, such as a kernel's parameters. */
#ifndef HARNESS_COMMANDS_TUNE_AXIS_SEARCH_H
#define HARNESS_COMMANDS_TUNE_AXIS_SEARCH_H

#include "cases/user_kernels.h"
#include "commands/tune/timing.h"

/* Up to this many combinations are all timed. More are searched one axis at a time. */
enum { MOST_EXHAUSTIVE = 64 };

/* The fastest that it found and the bench can run, or `start` if that is level with it. The
 * samples favour the winner, so confirm it on fresh ones. */
bench_case search_axes(test_bench *bench, const bench_case *start, const axis_values *space,
                       size_t count, time_limit limit);

/* The cases in which a user's kernel was wrong, crashed, hung or left its buffers. */
typedef struct kernel_faults {
    const test_bench *real;
    bench_case *cases;
    size_t count;
    double lost_seconds; /* in waiting for those */
} kernel_faults;

/* Measures on `faults->real`, and does not stop at a fault: it says so on stderr, and the case
 * loses every race without running again. The caller frees `faults->cases`. */
test_bench bench_past_faults(kernel_faults *faults);

/* Whether the case has had a fault, at its own size or at any other. */
bool is_faulty(const kernel_faults *faults, const bench_case *c);

#endif
