/* The search for the best settings of one case. */
#ifndef HARNESS_COMMANDS_TUNE_TUNER_H
#define HARNESS_COMMANDS_TUNE_TUNER_H

#include "commands/tune/kind.h"

typedef struct tune_target {
    const tune_kind *kind;
    bench_case c; /* the case with its default settings: `auto`, or the first value listed */
    knob *knobs;
    size_t knob_count;
} tune_target;

typedef enum tune_outcome {
    TUNE_NOT_REACHED,
    TUNE_BROKEN,      /* Every setting that was tried failed or gave wrong results. */
    TUNE_UNCONFIRMED, /* Time ran out, so the default stays. */
    TUNE_DEFAULT,     /* Nothing beat the default. */
    TUNE_FASTER,
    TUNE_FEWER_CORES, /* The chosen settings are as fast as the default, on fewer cores. */
} tune_outcome;

/* A gain is another case's time divided by the time with the chosen settings, or NaN if unknown. */
typedef struct tune_gain {
    double ratio;
    verdict verdict; /* SLOWER means that the other case is slower. */
} tune_gain;

/* The time and the gains are measured again after the search, so that picking the fastest does not
 * bias them. */
typedef struct tune_result {
    tune_outcome outcome;
    bench_case settings; /* as the profile or config will hold them */
    qc_tuning resolved;  /* the tuning that ran at this size, with `auto` resolved */
    qc_isa isa;

    double seconds;
    tune_gain over_default, over_rivals[MAX_RIVALS];
    bool shared_cpus; /* Workers had to share CPUs, so every verdict is inconclusive. */

    size_t ties;               /* how many other settings tied with the search's winner */
    size_t good_from, good_to; /* the range of chunks about as fast as the best; 0 if unknown */
} tune_result;

static inline bool has_choice(const tune_result *result) {
    return result->outcome >= TUNE_UNCONFIRMED;
}

/* Searches for the best settings. `hint`, which may be NULL, has settings to try as well. */
tune_result tune_case(test_bench *bench, const tune_target *target, const bench_case *hint,
                      time_limit limit);

#endif
