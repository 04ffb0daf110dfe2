/* Describes how tuning differs between collectives, qcoll's kernels and users' kernels. */
#ifndef HARNESS_COMMANDS_TUNE_KIND_H
#define HARNESS_COMMANDS_TUNE_KIND_H

#include "cases/axes.h"
#include "cases/params.h"
#include "commands/tune/timing.h"

enum { MAX_RIVALS = 3 };

/* Lists the values to try on one axis, given the best settings that have been timed so far. */
typedef axis_values value_rule(const candidate *best);

/* A knob is an axis that the search varies. */
typedef struct knob {
    axis_values values; /* the axis, and the values to try if `range` is NULL */
    /* When the knob is searched. All knobs whose `step` is 0 are varied together first, then those
     * whose `step` is 1, and so on. */
    int step;
    value_rule *range;  /* Lists values across the whole range. It may be NULL. */
    value_rule *nearby; /* Lists values near the best so far. It is NULL if `range` is. */
    /* True if changing this knob may change which chunk is best. The search then tries each
     * `nearby` value with several chunks. */
    bool moves_chunk;
} knob;

/* A rival is a baseline that the printed table compares the tuned case with, as in "vs auto". It is
 * the case with default tuning, and with the axis `which` set to `value`. */
typedef struct rival {
    const char *title;
    /* If `which` is AXIS_COUNT, the rival is instead the case with which the search started. */
    axis which;
    int64_t value;
} rival;

typedef struct tune_kind {
    /* Returns false if the case is not of this kind. Otherwise prepares the case for tuning, by
     * resetting the axes that the output file (a profile or a config) cannot express. */
    bool (*takes)(bench_case *c);

    /* Orders two cases, ignoring size. Returns 0 if the output file cannot tell them apart. */
    int (*compare_jobs)(const bench_case *a, const bench_case *b);
    /* Writes the line of a profile that names the case's op, ranks and so on. The tuning for each
     * size follows that line. `write_job` is NULL for users' kernels, which get no profile. */
    void (*write_job)(FILE *profile, const bench_case *c);

    /* Returns the heading of the case's table, which the caller frees. */
    char *(*heading)(const bench_case *c, bool chooses_format);

    /* The knobs, in the order in which a profile's entry lists them. A knob with no `range` and no
     * built-in values is searched only if the user lists values for it. The parameters of a user's
     * kernel are not listed here, but are added as further knobs when the search is planned. */
    const knob *knobs;
    size_t knob_count;

    /* Adjusts one->settings so that they can run, and sets one->c to the case that they produce.
     * `resolved` is the tuning of the best candidate so far, with each `auto` replaced by the value
     * that it chose. `fit` is NULL if no settings need adjusting. */
    void (*fit)(candidate *one, qc_tuning resolved);

    rival rivals[MAX_RIVALS];
} tune_kind;

extern const tune_kind collective_kind, kernel_kind, user_kernel_kind;

/* Adds the value unless the list has it. Returns false if the list is full. */
bool axis_values_add(axis_values *list, int64_t value);

/* Returns the case with every tuning axis at its default. */
bench_case untuned_case(const bench_case *c);

/* ---- How a collective's case relates to the entries of a profile ---- */

/* Returns the key under which a profile lists the case's tunings: its op, ranks, workers, format
 * and input type. */
qc_job job_of(const bench_case *c);

/* Returns the tuning that the case asks for. A chunk rule such as `dynamic` counts as `auto`. */
qc_tuning tuning_of(const bench_case *c);

/* Returns the case as it would run under a profile with this tuning. */
bench_case case_with_tuning(const bench_case *c, qc_tuning tuning);

/* Returns the same case, but with its input sent unquantized. */
bench_case unquantized_case(const bench_case *c);

/* Returns the longest chunk that fits the default window with any group and output type. */
size_t longest_fitting_chunk(const bench_case *c, qc_algorithm algorithm);

#endif
