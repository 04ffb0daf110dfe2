/* The search for the best tuning of one case. */
#ifndef HARNESS_COMMANDS_TUNE_TUNER_H
#define HARNESS_COMMANDS_TUNE_TUNER_H

#include "commands/tune/collectives.h"
#include "commands/tune/timing.h"

typedef struct tune_target {
    bench_case c;
    /* The values that the user allows. A list that is empty or has `auto` leaves the knob free. */
    knob_values allowed[KNOB_COUNT];
} tune_target;

typedef enum tune_outcome {
    TUNE_NOT_REACHED,
    TUNE_UNCONFIRMED, /* time ran out, so the default stays */
    TUNE_DEFAULT,     /* nothing beat it */
    TUNE_FASTER,
    TUNE_FEWER_CORES, /* and as fast */
} tune_outcome;

/* What the gains are over. */
typedef enum untuned_chunk { OVER_AUTO, OVER_DYNAMIC, OVER_1024, UNTUNED_COUNT } untuned_chunk;

typedef struct tune_result {
    tune_outcome outcome;
    qc_tuning tuning;   /* for the profile */
    qc_tuning resolved; /* at this size */
    qc_isa isa;

    /* From samples that had no part in the search. A gain is a ratio of times, or NaN. */
    double seconds;
    double gain; /* over the default */
    double gains[UNTUNED_COUNT];
    verdict verdicts[UNTUNED_COUNT]; /* on the untuned cases */
    bool shared_cpus;                /* The workers took turns, so every verdict is inconclusive. */

    size_t ties;               /* other finalists within TIE_MARGIN */
    size_t good_from, good_to; /* chunks not clearly GOOD_MARGIN behind the best; 0 if unknown */
} tune_result;

/* `hint` is a tuning to try besides, such as that of the size before; it may be all zero. */
tune_result tune_case(test_bench *bench, const tune_target *target, qc_tuning hint,
                      time_limit limit);

#endif
