/* Finds the fastest of some cases on a noisy machine, by timing them in shuffled rounds. */
#ifndef HARNESS_COMMANDS_TUNE_TIMING_H
#define HARNESS_COMMANDS_TUNE_TIMING_H

#include "cases/case.h"
#include "cases/sample.h"
#include "results/comparison.h"

/* Differences of log time. */
#define TIE_MARGIN 0.02  /* too small to prefer a case for */
#define GOOD_MARGIN 0.05 /* still counts as good */

enum { MAX_ROUNDS = 192, LEAST_CONFIRMING_ROUNDS = COMPARISON_LEAST_REPETITIONS };

/* The machine, real or simulated. */
typedef struct test_bench {
    void *context;
    /* False stops all measuring, for good. */
    bool (*measure)(void *context, const bench_case *c, double min_time_seconds, sample *result);
    bool (*can_run)(void *context, const bench_case *c);
    double (*now_seconds)(void *context);

    double longest_sample_seconds;
    size_t rounds; /* the most in find_fastest(); a confirmation may take three times as many */
    uint64_t random;
    bool stopped;
} test_bench;

double bench_now(const test_bench *bench);

/* A share of the budget: when it ends, and how long its samples are. */
typedef struct time_limit {
    double end_seconds; /* on the bench's clock */
    double sample_seconds;
} time_limit;

/* From now, with samples short enough for a search to fit. */
time_limit limit_of(const test_bench *bench, double seconds);

/* This share of what is left of the limit. */
time_limit part_of(const test_bench *bench, time_limit limit, double share);

bool time_is_up(const test_bench *bench, time_limit limit);

typedef struct candidate {
    bench_case c;
    sample first; /* for what the case resolved to, where it ran, and its accuracy */
    double log_seconds[MAX_ROUNDS];
    size_t count;
    double cost_seconds; /* of the last sample, set-up included */
    bool dropped;
    double loss; /* log time over the fastest of its last round; infinite if never timed */
} candidate;

/* Adds one sample, even if the time is up. False if measuring has stopped. */
bool time_candidate(test_bench *bench, candidate *one, time_limit limit);

/* Drops those that are clearly slower as it goes. The first candidate is timed at least once; the
 * others, if the limit allows. Returns the fastest. */
candidate *find_fastest(test_bench *bench, candidate *candidates, size_t count, time_limit limit);

/* Forgets earlier samples, which favour whatever they selected, and times all equally often. */
void run_confirmation(test_bench *bench, candidate *candidates, size_t count, time_limit limit);

/* Goes on with a confirmation, for some of its candidates. */
void extend_confirmation(test_bench *bench, candidate *candidates, size_t count, time_limit limit);

/* NaN if it was never timed. */
double candidate_seconds(const candidate *one);

/* NaN if its input is codes already. */
double candidate_snr_db(const candidate *one);

/* The logarithm of how many times faster `one` is than `other`, from the rounds that both ran. */
estimate candidate_gain(const candidate *one, const candidate *other);

/* Judges a confirmation for the user to read. That takes the significance of a sweep's verdicts,
 * while a setting is worth taking on less. `margin` is the least change of log time that counts. */
row_pair candidate_against(const candidate *one, const candidate *baseline, double margin);

/* Whether a confirmation shows it to be faster by more than TIE_MARGIN. */
bool is_confirmed_faster(const candidate *one, const candidate *other);

#endif
