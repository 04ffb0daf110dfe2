/* build/tests/qcoll-made-up is qcoll with made-up times, for a host that HWLOC_SYNTHETIC or
 * HWLOC_XMLFILE describes. Only the ranks and the clock are pretended: planning, placement, the
 * library's `auto` rule, the rounds and the result file are the real ones. It reads these
 * variables, while --seed picks the noise:
 *
 *   MADE_UP_SEED       picks the best settings, which the result's context lists under "made_up"
 *   MADE_UP_SLOWER     a factor on every time
 *   MADE_UP_SLOW_NODE  a node whose memory takes 1.5 times as long to read
 *   MADE_UP_BUSY       a factor on how long a repetition lasts, which leaves its result alone
 *   MADE_UP_KILL_AT    the second of the made-up clock at which the program gets SIGKILL */
#ifndef HARNESS_TESTS_MADE_UP_H
#define HARNESS_TESTS_MADE_UP_H

#include "cases/case.h"

/* Declares the function that the linker calls in place of `name`, and the one that it replaces. */
#define WRAP(name)                                                                                 \
    __typeof__(name) wrapped_##name __asm__("__wrap_" #name), real_##name __asm__("__real_" #name)

/* The best settings of the made-up host. */
typedef struct planted {
    int workers; /* More than this many in one rank gain nothing. */
    size_t chunk_elements;
    const char *place, *memory;
    bool huge_pages;
} planted;

planted planted_on(const machine *host);

/* Returns the time of one call, without noise. `ran` has the settings that really ran. */
double made_up_seconds(const machine *host, const bench_case *c, const qc_tuning *ran);

/* Returns the value of one of the variables above, or `usual` if it is not set. */
double made_up_setting(const char *name, double usual);

/* Advances the clock that now_seconds() reads. */
void let_time_pass(double seconds);

#endif
