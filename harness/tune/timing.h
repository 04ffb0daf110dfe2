/* Finds the fastest of some cases on a noisy machine, by timing them in shuffled rounds. */
#ifndef HARNESS_TUNE_TIMING_H
#define HARNESS_TUNE_TIMING_H

#include "cases/case.h"
#include "cases/sample.h"
#include "results/statistics.h"

/* Differences of log time: what is too small to prefer a case for, and what still counts as good.
 */
#define TIE_MARGIN 0.02
#define GOOD_MARGIN 0.05

enum { MAX_ROUNDS = 96, LEAST_CONFIRMING_ROUNDS = 3 };

/* The machine, real or simulated. */
typedef struct test_bench {
    void *context;
    /* False stops all measuring, for good. */
    bool (*measure)(void *context, const bench_case *c, double min_time_seconds, sample *result);
    bool (*can_run)(void *context, const bench_case *c);
    double (*now_seconds)(void *context);

    double longest_sample_seconds;
    size_t rounds; /* the most in a race; a confirmation takes up to three times as many */
    uint64_t random;
    bool stopped;
} test_bench;

/* A share of the budget. */
typedef struct time_slot {
    double end_seconds; /* on the bench's clock */
    double sample_seconds;
} time_slot;

/* From now, with samples short enough for a search to fit. */
time_slot slot_of(const test_bench *bench, double seconds);

/* This share of what is left of the slot. */
time_slot part_of(const test_bench *bench, time_slot slot, double share);

bool slot_is_over(const test_bench *bench, time_slot slot);

typedef struct entrant {
    bench_case c;
    sample first; /* for what the case resolved to, and its accuracy */
    double log_seconds[MAX_ROUNDS];
    size_t count;
    double cost_seconds; /* of the last sample, set-up included */
    bool out;
    double loss; /* in log time, to the leader of its last round; infinite if never timed */
} entrant;

/* Adds one sample, however late it is. */
bool time_entrant(test_bench *bench, entrant *one, time_slot slot);

/* Drops clear losers as it goes. The first entrant is timed at least once; the others, if the slot
 * allows. Returns the fastest. */
entrant *run_race(test_bench *bench, entrant *entrants, size_t count, time_slot slot);

/* Times all entrants equally often, and afresh. */
void run_confirmation(test_bench *bench, entrant *entrants, size_t count, time_slot slot);

/* Goes on with a confirmation, for some of its entrants. */
void extend_confirmation(test_bench *bench, entrant *entrants, size_t count, time_slot slot);

/* NaN if it was never timed. */
double entrant_seconds(const entrant *one);

/* The logarithm of how many times faster `one` is than `other`, from the rounds that both ran. */
estimate entrant_gain(const entrant *one, const entrant *other);

/* Whether a gain from fresh samples is more than a tie, and more than luck. */
bool gain_is_real(estimate gain);

#endif
