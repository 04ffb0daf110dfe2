/* The search for the best settings of one case. */
#ifndef HARNESS_COMMANDS_TUNE_TUNER_H
#define HARNESS_COMMANDS_TUNE_TUNER_H

#include "commands/tune/kind.h"

typedef struct tune_target {
    const tune_kind *kind;
    bench_case c; /* Its settings are the default: `auto`, or the first that the user listed. */
    knob *knobs;
    size_t knob_count;
} tune_target;

typedef enum tune_outcome {
    TUNE_NOT_REACHED,
    TUNE_BROKEN,      /* Every value that was tried had a fault. */
    TUNE_UNCONFIRMED, /* Time ran out, so the default stays. */
    TUNE_DEFAULT,     /* Nothing beat the default. */
    TUNE_FASTER,
    TUNE_FEWER_CORES, /* The choice ties with the default, on fewer cores. */
} tune_outcome;

/* A gain is another case's time over that of the choice. The ratio is NaN if it is not known. */
typedef struct tune_gain {
    double ratio;
    verdict verdict; /* SLOWER means that the other case is slower. */
} tune_gain;

/* The time and the gains are from samples that had no part in the search. */
typedef struct tune_result {
    tune_outcome outcome;
    bench_case settings; /* as the profile or config will hold them */
    qc_tuning resolved;  /* what the settings came to at this size */
    qc_isa isa;

    double seconds;
    tune_gain over_default, over_rivals[MAX_RIVALS];
    bool shared_cpus; /* The workers took turns, so every verdict is inconclusive. */

    size_t ties;               /* how many other finalists tied with the winner */
    size_t good_from, good_to; /* the range of good chunks, or 0 if it is not known */
} tune_result;

static inline bool has_choice(const tune_result *result) {
    return result->outcome >= TUNE_UNCONFIRMED;
}

/* Searches for the best settings. `hint`, which may be NULL, has settings to try as well. */
tune_result tune_case(test_bench *bench, const tune_target *target, const bench_case *hint,
                      time_limit limit);

#endif
