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
    axis_values values; /* These are tried, unless the knob has rules for its values. */
    int step;           /* Steps run from 0 up, and the knobs of one step are varied together. */
    value_rule *range;  /* This rule spans the knob's whole range. It may be NULL. */
    value_rule *nearby; /* This rule stays near the best value. It is NULL if `range` is. */
    bool moves_chunk;   /* Each value has a best chunk of its own, so it is retried with several. */
} knob;

/* The table shows the gain over each rival. A rival is the untuned case with one axis set. */
typedef struct rival {
    const char *title;
    axis which; /* AXIS_COUNT stands for the settings that the search starts from. */
    int64_t value;
} rival;

typedef struct tune_kind {
    /* Returns false if the case is not of this kind. Otherwise it turns the case into the one to
     * tune, by resetting what the profile or config cannot hold. */
    bool (*takes)(bench_case *c);

    /* Orders two cases. It gives 0 if they have the same key in a profile or config, size aside. */
    int (*compare_jobs)(const bench_case *a, const bench_case *b);
    void (*write_job)(FILE *profile, const bench_case *c); /* NULL if no profile holds the kind */

    /* Returns the heading of the case's table, which the caller frees. */
    char *(*heading)(const bench_case *c, bool chooses_format);

    /* The knobs are in the order of a profile's fields, and a kernel's parameters follow them. A
     * knob with neither values nor rules is searched only if the user lists values for it. */
    const knob *knobs;
    size_t knob_count;

    /* Makes a candidate's settings legal, and sets the case that runs under them. `resolved` is
     * what `auto` came to so far. `fit` is NULL if all settings can run as they are. */
    void (*fit)(candidate *one, qc_tuning resolved);

    rival rivals[MAX_RIVALS];
} tune_kind;

extern const tune_kind collective_kind, kernel_kind, user_kernel_kind;

/* Adds the value unless the list has it. Returns false if the list is full. */
bool axis_values_add(axis_values *list, int64_t value);

/* Returns the case with every tuning axis at its default. */
bench_case untuned_case(const bench_case *c);

/* ---- How a collective's case relates to the entries of a profile ---- */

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
