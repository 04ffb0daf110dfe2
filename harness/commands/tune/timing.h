/* Finds the fastest of some cases on a noisy machine, by timing them in shuffled rounds. */
#ifndef HARNESS_COMMANDS_TUNE_TIMING_H
#define HARNESS_COMMANDS_TUNE_TIMING_H

#include "cases/case.h"
#include "cases/sample.h"
#include "results/best.h"

enum { MAX_ROUNDS = 192, LEAST_CONFIRMING_ROUNDS = COMPARISON_LEAST_REPETITIONS };

/* A bench is the tuner's interface for timing cases. Tests replace it with a simulated machine. */
typedef struct test_bench {
    void *context;
    /* Times a case once. Returning false stops all measuring. Returning true with `failure` set in
     * the result rules out only this case, which is not run again at any size. */
    bool (*measure)(void *context, const bench_case *c, double min_time_seconds, sample *result);
    bool (*can_run)(void *context, const bench_case *c);
    double (*now_seconds)(void *context);

    double longest_sample_seconds;
    size_t rounds; /* the most rounds in find_fastest(); run_confirmation() may run 3x as many */
    uint64_t random;
    bool stopped;

    bench_case *faulty; /* the cases that failed; the bench's owner frees the array */
    size_t fault_count;
    double lost_seconds; /* the time spent in calls that failed */
} test_bench;

/* Returns the bench's clock in seconds. It leaves out time spent in failed calls, since a single
 * hang could otherwise use up the tuning budget. */
double bench_now(const test_bench *bench);

/* Returns whether the case has failed, at its own size or at any other. */
bool is_faulty(const test_bench *bench, const bench_case *c);

bool bench_can_run(const test_bench *bench, const bench_case *c);

/* A deadline for one part of the tuning, and how long each of its timing samples runs. */
typedef struct time_limit {
    double end_seconds; /* the deadline, as a value of bench_now() */
    double sample_seconds;
} time_limit;

/* Returns a limit that starts now, with samples short enough for a search to fit in it. */
time_limit limit_of(const test_bench *bench, double seconds);

/* Returns a limit that ends when this share of the time left in `limit` has passed. */
time_limit part_of(const test_bench *bench, time_limit limit, double share);

bool time_is_up(const test_bench *bench, time_limit limit);

typedef struct candidate {
    bench_case c;        /* the case that is timed */
    bench_case settings; /* the values to write to a profile or config, so that `c` runs */
    sample first;        /* the first sample, which also has the accuracy and what `auto` chose */
    double log_seconds[MAX_ROUNDS];
    size_t count;
    double cost_seconds; /* how long the last sample took, set-up included */
    bool dropped;
    double loss; /* log(its time / the fastest's) when last compared; infinite if never timed */
} candidate;

/* Adds one sample, even if the time is up. Returns false if measuring has stopped. */
bool time_candidate(test_bench *bench, candidate *one, time_limit limit);

/* Times the candidates in rounds, dropping the clearly slower after each, and returns the fastest.
 * The first candidate is timed at least once, and the others only if the limit allows. */
candidate *find_fastest(test_bench *bench, candidate *candidates, size_t count, time_limit limit);

/* Discards the candidates' samples, and times all of them again equally often. The samples that
 * picked a winner are biased in its favour, so they cannot confirm it. */
void run_confirmation(test_bench *bench, candidate *candidates, size_t count, time_limit limit);

/* Times the first `count` candidates for more rounds, keeping the samples that they have. */
void extend_confirmation(test_bench *bench, candidate *candidates, size_t count, time_limit limit);

/* Returns the trimmed mean time per call, or NaN if the candidate was never timed. */
double candidate_seconds(const candidate *one);

/* Returns the SNR of the candidate's output, or the median SNR of its rows if that is lower.
 * Returns NaN if the candidate's input is codes already. */
double candidate_snr_db(const candidate *one);

/* Estimates log(time of `other` / time of `one`), from the rounds that both ran. */
estimate candidate_gain(const candidate *one, const candidate *other);

/* Compares two candidates that were timed together, for display. As in a sweep, a verdict of faster
 * or slower needs 95% confidence. The tuner itself accepts a setting on weaker evidence. */
row_pair candidate_against(const candidate *one, const candidate *baseline);

#endif
