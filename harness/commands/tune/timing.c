#include "commands/tune/timing.h"

#include <math.h>

#include "cases/axes.h"
#include "platform/random.h"
#include "platform/sizes.h"
#include "results/accuracy_bound.h"

/* A sample lasts 1/SAMPLES_PER_LIMIT of the time limit. Short samples make short rounds, during
 * which the machine's speed changes little. */
enum { SAMPLES_PER_LIMIT = 4000 };
#define SHORTEST_SAMPLE_SECONDS 1e-3

/* A case that fails is given this time. It is finite so that means and variances stay numbers. */
#define FAULTY_SECONDS 1e9

/* Time spent in failed calls is not charged to the tuning budget, up to this total. Without the
 * cap, a kernel that keeps hanging could make tuning take hours. */
#define MOST_LOST_SECONDS 120.0

double bench_now(const test_bench *bench) {
    return bench->now_seconds(bench->context) - fmin(bench->lost_seconds, MOST_LOST_SECONDS);
}

bool is_faulty(const test_bench *bench, const bench_case *c) {
    FOR_EACH (faulty, bench->faulty, bench->fault_count)
        if (!compare_ignoring(faulty, c, TAG_SIZE)) return true;
    return false;
}

bool bench_can_run(const test_bench *bench, const bench_case *c) {
    return !is_faulty(bench, c) && bench->can_run(bench->context, c);
}

time_limit limit_of(const test_bench *bench, double seconds) {
    const double sample_seconds = fmax(seconds / SAMPLES_PER_LIMIT, SHORTEST_SAMPLE_SECONDS);
    return (time_limit){bench_now(bench) + seconds,
                        fmin(sample_seconds, bench->longest_sample_seconds)};
}

time_limit part_of(const test_bench *bench, time_limit limit, double share) {
    limit.end_seconds -= (1 - share) * fmax(limit.end_seconds - bench_now(bench), 0);
    return limit;
}

bool time_is_up(const test_bench *bench, time_limit limit) {
    return bench->stopped || bench_now(bench) >= limit.end_seconds;
}

bool time_candidate(test_bench *bench, candidate *one, time_limit limit) {
    const double start = bench_now(bench);
    sample found = {0};
    if (!bench->stopped && !is_faulty(bench, &one->c))
        bench->stopped = !bench->measure(bench->context, &one->c, limit.sample_seconds, &found);
    if (bench->stopped) return false;
    if (found.failure) {
        APPEND(bench->faulty, bench->fault_count) = one->c;
        bench->lost_seconds += bench_now(bench) - start;
    }
    if (is_faulty(bench, &one->c)) found = (sample){.seconds = FAULTY_SECONDS};
    if (!one->count) one->first = found;
    one->log_seconds[one->count++] = log(fmax(found.seconds, 1e-12));
    one->cost_seconds = bench_now(bench) - start;
    return true;
}

/* Times each remaining candidate once, and returns false if no more rounds are to run. A round
 * after the first starts only if half of it fits in the limit, and then runs to its end. */
static bool run_round(test_bench *bench, candidate *candidates, size_t count, size_t round,
                      time_limit limit) {
    time_limit latest_start = limit;
    for (size_t i = 0; i < count; i++)
        if (!candidates[i].dropped) latest_start.end_seconds -= candidates[i].cost_seconds / 2;
    if (round && time_is_up(bench, latest_start)) return false;

    AUTO_FREE size_t *order = allocate(count, sizeof *order);
    qc_random_order(&bench->random, order, count);
    if (!candidates[0].count) time_candidate(bench, &candidates[0], limit);
    for (size_t i = 0; i < count; i++) {
        candidate *one = &candidates[order[i]];
        if (one->dropped || one->count > round) continue;
        if (!round && time_is_up(bench, limit))
            one->dropped = true;
        else
            time_candidate(bench, one, limit);
    }
    return !bench->stopped;
}

/* Returns the mean log time of the faster half of a candidate's samples, since noise only ever
 * slows a sample. An ordinary trimmed mean would keep every outlier when there are under five
 * samples. */
static double score_of(const candidate *one) {
    const double median = median_of(one->log_seconds, one->count);
    double sum = 0, count = 0;
    for (size_t i = 0; i < one->count; i++) {
        if (one->log_seconds[i] > median) continue;
        sum += one->log_seconds[i];
        count++;
    }
    return sum / count;
}

/* Returns by how much a candidate's score_of() must exceed the fastest one's for it to be dropped.
 * The margin allows for noise, and is a fixed wide one until there are three samples. */
static double losing_margin(const candidate *candidates, size_t count, const candidate *fastest) {
    if (fastest->count < 3) return log(fastest->count == 1 ? 2 : 1.3);
    AUTO_FREE double *variances = allocate(count, sizeof *variances);
    size_t others = 0;
    FOR_EACH (one, candidates, count)
        if (!one->dropped && one != fastest)
            variances[others++] = candidate_gain(fastest, one).variance;
    return TIE_MARGIN + (others ? 2 * sqrt(median_of(variances, others)) : 0);
}

/* Updates `fastest`, drops the candidates that are clearly slower, and returns how many remain. */
static size_t drop_slower(candidate *candidates, size_t count, candidate **fastest) {
    FOR_EACH (one, candidates, count)
        if (!one->dropped && score_of(one) < score_of(*fastest)) *fastest = one;
    const double margin = losing_margin(candidates, count, *fastest), best = score_of(*fastest);
    size_t left = 0;
    FOR_EACH (one, candidates, count) {
        if (one->dropped) continue;
        one->loss = score_of(one) - best;
        one->dropped = one->loss > margin;
        left += !one->dropped;
    }
    return left;
}

static size_t most_rounds(const test_bench *bench, size_t factor) {
    return qc_min(factor * bench->rounds, MAX_ROUNDS);
}

candidate *find_fastest(test_bench *bench, candidate *candidates, size_t count, time_limit limit) {
    for (size_t i = 0; i < count; i++)
        candidates[i].loss = INFINITY;
    candidate *fastest = candidates;
    for (size_t round = 0; round < most_rounds(bench, 1); round++)
        if (!run_round(bench, candidates, count, round, limit) ||
            drop_slower(candidates, count, &fastest) == 1)
            break;
    return fastest;
}

void run_confirmation(test_bench *bench, candidate *candidates, size_t count, time_limit limit) {
    for (size_t i = 0; i < count; i++)
        candidates[i] = (candidate){.c = candidates[i].c, .settings = candidates[i].settings};
    extend_confirmation(bench, candidates, count, limit);
}

void extend_confirmation(test_bench *bench, candidate *candidates, size_t count, time_limit limit) {
    for (size_t round = candidates[0].count; round < most_rounds(bench, 3); round++)
        if (!run_round(bench, candidates, count, round, limit)) break;
}

double candidate_seconds(const candidate *one) {
    return exp(trimmed_mean(one->log_seconds, one->count).value);
}

double candidate_snr_db(const candidate *one) {
    return bounded_snr_db(sample_get(&one->first, METRIC_SNR),
                          sample_get(&one->first, METRIC_MEDIAN_TOKEN_SNR));
}

estimate candidate_gain(const candidate *one, const candidate *other) {
    return paired_difference(other->log_seconds, one->log_seconds,
                             qc_min(one->count, other->count));
}

row_pair candidate_against(const candidate *one, const candidate *baseline) {
    const estimate change = candidate_gain(baseline, one);
    const verdict said = confirm_change(change, TIE_MARGIN);
    const bool has_interval = qc_min(one->count, baseline->count) >= LEAST_CONFIRMING_ROUNDS;
    const double error = has_interval ? margin_of(change, COMPARISON_ALPHA) : NAN;
    return (row_pair){
        .ratio = exp(change.value),
        .ratio_low = exp(change.value - error),
        .ratio_high = exp(change.value + error),
        .verdict = said == SAME || p_value(change) < COMPARISON_ALPHA ? said : INCONCLUSIVE,
    };
}
