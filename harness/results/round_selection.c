#include "results/round_selection.h"

#include <math.h>
#include <stdlib.h>

#include "platform/sizes.h"
#include "results/rounds.h"

/* The width, in log time, of a band of equally fast rounds. An undisturbed core stays within it,
 * and a shared one is far outside. */
#define BAND 0.08

/* Choosing rounds by controls that mostly show their own noise would hide the drift. */
#define LEAST_SHARED 0.75

enum { LEAST_KEPT = 4 };

/* For each round of one run, the median of some rows' log times less their usual ones. */
typedef struct levels {
    size_t rounds;
    double *of_controls, *of_others;
} levels;

static double *median_levels(const comparison *result, int side, size_t rounds, bool controls) {
    round_times *rows = allocate(result->pair_count, sizeof *rows);
    size_t count = 0;
    for (const row_pair *pair = result->pairs; pair < result->pairs + result->pair_count; pair++) {
        const result_row *row = side ? pair->new : pair->old;
        if (pair->control == controls && row->count == rounds && pair->old->count)
            rows[count++] = (round_times){row->log_seconds, result_row_time(pair->old).value};
    }
    double *found = rounds_effects(rows, count, rounds);
    free(rows);
    return found;
}

/* How much of a change in the controls' level the other rows follow, from 0 to 1. */
static double shared_part(const levels runs[2]) {
    double covariance = 0, variance = 0;
    for (const levels *run = runs; run < runs + 2; run++) {
        double mean = 0;
        for (size_t i = 0; i < run->rounds; i++)
            mean += run->of_controls[i] / (double)run->rounds;
        for (size_t i = 0; i < run->rounds; i++) {
            covariance += (run->of_controls[i] - mean) * run->of_others[i];
            variance += (run->of_controls[i] - mean) * (run->of_controls[i] - mean);
        }
    }
    return variance > 0 ? fmin(fmax(covariance / variance, 0), 1) : 0;
}

/* A floor of NaN stands for all rounds. */
static bool is_in_band(double level, double floor) {
    return !(level < floor || level > floor + BAND);
}

static size_t count_in_band(const levels *run, double floor) {
    size_t count = 0;
    for (size_t i = 0; i < run->rounds; i++)
        count += is_in_band(run->of_controls[i], floor);
    return count;
}

/* The floor of the band that leaves both runs the most rounds; of equally full ones, the lowest. */
static double fullest_band(const levels runs[2]) {
    double best = NAN;
    size_t most = LEAST_KEPT;
    for (const levels *run = runs; run < runs + 2; run++) {
        const size_t step = qc_divide_up(run->rounds, 256); /* so that long runs stay quick */
        for (size_t i = 0; i < run->rounds; i += step) {
            const double floor = run->of_controls[i];
            const size_t count =
                qc_min(count_in_band(&runs[0], floor), count_in_band(&runs[1], floor));
            if (count < most || (count == most && floor > best)) continue;
            most = count;
            best = floor;
        }
    }
    return best;
}

static size_t keep_band(double *values, const levels *run, double floor) {
    size_t kept = 0;
    for (size_t i = 0; i < run->rounds; i++)
        if (is_in_band(run->of_controls[i], floor)) values[kept++] = values[i];
    return kept;
}

static size_t select_in_run(result_file *file, levels *run, double floor, double shared) {
    for (result_row *row = file->rows; row < file->rows + file->count; row++) {
        if (row->count != run->rounds) continue;
        row->count = keep_band(row->log_seconds, run, floor);
        row->left_out = run->rounds - row->count;
    }
    const size_t kept = keep_band(run->of_controls, run, floor);
    const double usual = trimmed_mean(run->of_controls, kept).value;
    for (result_row *row = file->rows; row < file->rows + file->count; row++)
        for (size_t i = 0; row->count + row->left_out == run->rounds && i < kept; i++)
            row->log_seconds[i] -= shared * (run->of_controls[i] - usual);
    return kept;
}

void select_rounds(const comparison *result, result_file files[2], kept_rounds rounds[2]) {
    for (int side = 0; side < 2; side++)
        rounds[side].kept = rounds[side].all = rounds_in(&files[side]);
    if (!rounds[0].all || !rounds[1].all) return;

    levels runs[2];
    for (int side = 0; side < 2; side++) {
        const size_t count = rounds[side].all;
        runs[side] = (levels){count, median_levels(result, side, count, true),
                              median_levels(result, side, count, false)};
    }
    const double shared = shared_part(runs);
    const double floor = shared >= LEAST_SHARED ? fullest_band(runs) : NAN;
    for (int side = 0; side < 2; side++) {
        rounds[side].kept = select_in_run(&files[side], &runs[side], floor, shared);
        free(runs[side].of_controls);
        free(runs[side].of_others);
    }
}
