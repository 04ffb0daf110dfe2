#include "tune/timing.h"

#include <math.h>
#include <stdlib.h>

#include "platform/random.h"

/* Many short samples beat few long ones: neighbours in a round then meet the same machine. */
enum { SAMPLES_PER_SLOT = 600 };
#define SHORTEST_SAMPLE_SECONDS 1e-3

static double bench_now(const test_bench *bench) {
    return bench->now_seconds(bench->context);
}

time_slot slot_of(const test_bench *bench, double seconds) {
    const double sample_seconds = fmax(seconds / SAMPLES_PER_SLOT, SHORTEST_SAMPLE_SECONDS);
    return (time_slot){bench_now(bench) + seconds,
                       fmin(sample_seconds, bench->longest_sample_seconds)};
}

time_slot part_of(const test_bench *bench, time_slot slot, double share) {
    slot.end_seconds -= (1 - share) * fmax(slot.end_seconds - bench_now(bench), 0);
    return slot;
}

bool slot_is_over(const test_bench *bench, time_slot slot) {
    return bench->stopped || bench_now(bench) >= slot.end_seconds;
}

bool time_entrant(test_bench *bench, entrant *one, time_slot slot) {
    const double start = bench_now(bench);
    sample found = {0};
    bench->stopped =
        bench->stopped || !bench->measure(bench->context, &one->c, slot.sample_seconds, &found);
    if (bench->stopped) return false;
    if (!one->count) one->first = found;
    one->log_seconds[one->count++] = log(fmax(found.seconds, 1e-12));
    one->cost_seconds = bench_now(bench) - start;
    return true;
}

/* A round is begun if at least half of it fits. Only the first is ever cut short. */
static bool run_round(test_bench *bench, entrant *entrants, size_t count, size_t round,
                      time_slot slot) {
    time_slot latest_start = slot;
    for (size_t i = 0; i < count; i++)
        if (!entrants[i].out) latest_start.end_seconds -= entrants[i].cost_seconds / 2;
    if (round && slot_is_over(bench, latest_start)) return false;

    size_t *order = allocate(count, sizeof *order);
    qc_random_order(&bench->random, order, count);
    if (!entrants[0].count) time_entrant(bench, &entrants[0], slot);
    for (size_t i = 0; i < count; i++) {
        entrant *one = &entrants[order[i]];
        if (one->out || one->count > round) continue;
        if (!round && slot_is_over(bench, slot))
            one->out = true;
        else
            time_entrant(bench, one, slot);
    }
    free(order);
    return !bench->stopped;
}

/* The mean of the faster half: with few samples, a burst must not decide. */
static double score_of(const entrant *one) {
    const double median = median_of(one->log_seconds, one->count);
    double sum = 0, count = 0;
    for (size_t i = 0; i < one->count; i++) {
        if (one->log_seconds[i] > median) continue;
        sum += one->log_seconds[i];
        count++;
    }
    return sum / count;
}

/* How far behind an entrant must be for noise not to explain it. */
static double losing_margin(const entrant *entrants, size_t count, const entrant *leader) {
    if (leader->count < 3) return log(leader->count == 1 ? 2 : 1.3);
    double *variances = allocate(count, sizeof *variances);
    size_t rivals = 0;
    for (const entrant *one = entrants; one < entrants + count; one++)
        if (!one->out && one != leader) variances[rivals++] = entrant_gain(leader, one).variance;
    const double noise = rivals ? sqrt(median_of(variances, rivals)) : 0;
    free(variances);
    return TIE_MARGIN + 2 * noise;
}

/* Returns how many are still in. */
static size_t drop_losers(entrant *entrants, size_t count, entrant **leader) {
    for (entrant *one = entrants; one < entrants + count; one++)
        if (!one->out && score_of(one) < score_of(*leader)) *leader = one;
    const double margin = losing_margin(entrants, count, *leader), best = score_of(*leader);
    size_t left = 0;
    for (entrant *one = entrants; one < entrants + count; one++) {
        if (one->out) continue;
        one->loss = score_of(one) - best;
        one->out = one->loss > margin;
        left += !one->out;
    }
    return left;
}

static size_t most_rounds(const test_bench *bench, size_t factor) {
    const size_t rounds = factor * bench->rounds;
    return rounds < MAX_ROUNDS ? rounds : MAX_ROUNDS;
}

entrant *run_race(test_bench *bench, entrant *entrants, size_t count, time_slot slot) {
    for (size_t i = 0; i < count; i++)
        entrants[i].loss = INFINITY;
    entrant *leader = entrants;
    for (size_t round = 0; round < most_rounds(bench, 1); round++)
        if (!run_round(bench, entrants, count, round, slot) ||
            drop_losers(entrants, count, &leader) == 1)
            break;
    return leader;
}

void run_confirmation(test_bench *bench, entrant *entrants, size_t count, time_slot slot) {
    for (size_t i = 0; i < count; i++)
        entrants[i] = (entrant){.c = entrants[i].c};
    extend_confirmation(bench, entrants, count, slot);
}

void extend_confirmation(test_bench *bench, entrant *entrants, size_t count, time_slot slot) {
    for (size_t round = entrants[0].count; round < most_rounds(bench, 3); round++)
        if (!run_round(bench, entrants, count, round, slot)) break;
}

double entrant_seconds(const entrant *one) {
    return exp(trimmed_mean(one->log_seconds, one->count).value);
}

estimate entrant_gain(const entrant *one, const entrant *other) {
    const size_t rounds = one->count < other->count ? one->count : other->count;
    return paired_difference(other->log_seconds, one->log_seconds, rounds);
}

bool gain_is_real(estimate gain) {
    /* One-sided at 10%: this is the one test of a case that has already won a race. */
    return gain.freedom >= LEAST_CONFIRMING_ROUNDS - 1 && gain.value > TIE_MARGIN &&
           p_value(gain) < 0.2;
}
