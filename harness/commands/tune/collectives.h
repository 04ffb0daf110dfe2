/* The knobs, which are the fields of a qc_tuning, and the values worth trying for a case. */
#ifndef HARNESS_COMMANDS_TUNE_COLLECTIVES_H
#define HARNESS_COMMANDS_TUNE_COLLECTIVES_H

#include "base/units.h"
#include "cases/case.h"

typedef enum knob { KNOB_CHUNK, KNOB_WORKERS, KNOB_ALGORITHM, KNOB_STORE, KNOB_COUNT } knob;

enum { MAX_KNOB_VALUES = 64 };

/* Without repeats. 0 stands for `auto`. */
typedef struct knob_values {
    size_t values[MAX_KNOB_VALUES];
    size_t count;
} knob_values;

/* False if the list is full. */
bool knob_values_add(knob_values *list, size_t value);

size_t knob_get(qc_tuning tuning, knob which);
qc_tuning knob_set(qc_tuning tuning, knob which, size_t value);

static inline short_text show_count_or_auto(size_t count) {
    return count ? show_count(count) : (short_text){"auto"};
}

/* The key of the case's entries in a profile. */
qc_job job_of(const bench_case *c);

/* What the case asks for; a chunk rule counts as `auto`. */
qc_tuning tuning_of(const bench_case *c);

/* The longest chunk that fits the default window with any group and output type. */
size_t longest_fitting_chunk(const bench_case *c, qc_algorithm algorithm);

/* The case that runs as it would under a profile with this tuning. */
bench_case case_with_tuning(const bench_case *c, qc_tuning tuning);

/* Values across the knob's whole range, ascending, with the rest of `tuning` held. */
knob_values knob_range(const bench_case *c, qc_tuning tuning, knob which);

/* Worker counts that the range leaves out around this one, and a few below it. */
knob_values workers_around(const bench_case *c, int workers);

#endif
