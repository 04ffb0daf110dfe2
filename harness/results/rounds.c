/* Separates changes in the machine's speed from a row's own noise. A sweep runs in rounds, each of
 * which times every row once. A slowdown that hits a whole round is blamed on the machine. */
#include "results/comparison.h"

#include <math.h>
#include <stdlib.h>

#include "platform/sizes.h"

enum { LEAST_ROUNDS = 5, LEAST_ROWS = 4, LEAST_KEPT = 4 };

/* Counts a file's rounds. Returns 0 if there are fewer than LEAST_ROUNDS. Also returns 0 for
 * another program's file, whose repetitions may not have been taken in rounds. */
static size_t rounds_in(const result_file *file) {
    size_t rounds = 0;
    for (size_t i = 0; i < file->count; i++)
        if (file->rows[i].count > rounds) rounds = file->rows[i].count;
    return rounds >= LEAST_ROUNDS && result_file_context(file, "qcoll_format_version") ? rounds : 0;
}

/* One row's log times, from which slowness_by_round() estimates how slow each round was. `usual` is
 * the row's typical log time. */
typedef struct round_times {
    const double *log_seconds; /* one for each round */
    double usual;
} round_times;

/* Returns how slow each round was: the median, over `rows`, of a row's log time in that round minus
 * its usual log time. All are 0 if there are no rows. The caller frees the array. */
static double *slowness_by_round(const round_times *rows, size_t count, size_t rounds) {
    AUTO_FREE double *offsets = allocate(count, sizeof *offsets);
    double *effects = allocate(rounds, sizeof *effects);
    for (size_t round = 0; count && round < rounds; round++) {
        for (size_t i = 0; i < count; i++)
            offsets[i] = rows[i].log_seconds[round] - rows[i].usual;
        effects[round] = median_of(offsets, count);
    }
    return effects;
}

/* ---- Within one run ---- */

/* Returns which half of the file's rows `row` belongs to, 0 or 1. Returns -1 if the row missed a
 * round. The halves follow the parity of the index's bits, since taking every other row could put
 * all the baselines into one half. */
static int half_of(const result_file *file, size_t row, size_t rounds) {
    return file->rows[row].count == rounds ? __builtin_parityll(row) : -1;
}

static double *half_effects(const result_file *file, int half, size_t rounds) {
    AUTO_FREE round_times *rows = allocate(file->count, sizeof *rows);
    size_t count = 0;
    for (size_t i = 0; i < file->count; i++) {
        const result_row *row = &file->rows[i];
        if (half_of(file, i, rounds) == half)
            rows[count++] = (round_times){row->log_seconds, result_row_time(row).value};
    }
    return slowness_by_round(rows, count, rounds);
}

static void level_row(result_row *row, const double *effects, double weight) {
    AUTO_FREE double *levelled = allocate(row->count, sizeof *levelled);
    for (size_t round = 0; round < row->count; round++)
        levelled[round] = row->log_seconds[round] - weight * effects[round];
    row->levelled_time.variance = trimmed_mean(levelled, row->count).variance;
}

/* Sets each row's `levelled_time`, whose variance leaves out slowdowns of whole rounds. The rows
 * are split into two halves. Each half is corrected by the rounds' slowness as measured on the
 * other half, so that no row's own noise is mistaken for the machine's. */
double rounds_level(result_file *file) {
    for (size_t i = 0; i < file->count; i++)
        file->rows[i].levelled_time = result_row_time(&file->rows[i]);
    const size_t rounds = rounds_in(file);
    if (file->count < LEAST_ROWS || !rounds) return 0;

    AUTO_FREE double *first = half_effects(file, 0, rounds);
    AUTO_FREE double *second = half_effects(file, 1, rounds);
    const double shared_variance = fmax(0, robust_covariance(first, second, rounds));
    for (int half = 0; half < 2 && shared_variance > 0; half++) {
        /* `effects` is each round's slowness as measured on the other half, and is partly noise. So
         * scale the correction by the share of the variance of `effects` that both halves show. */
        const double *effects = half ? first : second;
        const double weight =
            fmin(1, shared_variance / robust_covariance(effects, effects, rounds));
        for (size_t i = 0; i < file->count; i++)
            if (half_of(file, i, rounds) == half) level_row(&file->rows[i], effects, weight);
    }
    return shared_variance;
}

/* ---- Between two runs ---- */

/* Rounds count as equally fast if their slowness lies in a band of this width in log time, about
 * 8%. A core that runs nothing else stays within the band. A core shared with other work is far
 * slower. */
#define BAND 0.08

/* Slow rounds are detected on the controls, rows that run none of qcoll's code. Rounds are dropped
 * only if the other rows show at least this fraction of the controls' slowdowns. Otherwise those
 * slowdowns may be just noise in the controls. */
#define LEAST_SHARED 0.75

/* How slow each round of a run was, measured once on the controls and once on the other rows. */
typedef struct levels {
    size_t rounds;
    double *of_controls, *of_others;
} levels;

static double *median_levels(const comparison *result, int side, size_t rounds, bool controls) {
    AUTO_FREE round_times *rows = allocate(result->pair_count, sizeof *rows);
    size_t count = 0;
    FOR_EACH (pair, result->pairs, result->pair_count) {
        const result_row *row = side ? pair->new : pair->old;
        if (pair->control == controls && row->count == rounds && pair->old->count)
            rows[count++] = (round_times){row->log_seconds, result_row_time(pair->old).value};
    }
    return slowness_by_round(rows, count, rounds);
}

/* Returns the share, from 0 to 1, of a slowdown in `of_controls` that shows in `of_others` too. */
static double shared_part(const levels runs[2]) {
    double covariance = 0, variance = 0;
    FOR_EACH (run, runs, 2) {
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

/* Returns whether a round's slowness, `level`, is from `floor` to `floor` + BAND. Always returns
 * true if `floor` is NaN. */
static bool is_in_band(double level, double floor) {
    return !(level < floor || level > floor + BAND);
}

static size_t count_in_band(const levels *run, double floor) {
    size_t count = 0;
    for (size_t i = 0; i < run->rounds; i++)
        count += is_in_band(run->of_controls[i], floor);
    return count;
}

/* Finds the range of machine speeds in which both runs have the most rounds, so that like is
 * compared with like. Returns its lower edge, preferring the faster of equally full bands, or NaN
 * if no band has LEAST_KEPT rounds of each run. */
static double fullest_band(const levels runs[2]) {
    double best = NAN;
    size_t most = LEAST_KEPT;
    FOR_EACH (run, runs, 2) {
        /* To save time, try at most 256 rounds of each run as the band's lower edge. */
        const size_t step = qc_divide_up(run->rounds, 256);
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
    FOR_EACH (row, file->rows, file->count) {
        if (row->count != run->rounds) continue;
        row->count = keep_band(row->log_seconds, run, floor);
        row->left_out = run->rounds - row->count;
    }
    const size_t kept = keep_band(run->of_controls, run, floor);
    const double usual = trimmed_mean(run->of_controls, kept).value;
    FOR_EACH (row, file->rows, file->count) {
        for (size_t j = 0; row->count + row->left_out == run->rounds && j < kept; j++)
            row->log_seconds[j] -= shared * (run->of_controls[j] - usual);
    }
    return kept;
}

void rounds_select(comparison *result, result_file files[2]) {
    levels runs[2] = {{.rounds = rounds_in(&files[0])}, {.rounds = rounds_in(&files[1])}};
    if (!runs[0].rounds || !runs[1].rounds) return;
    for (int side = 0; side < 2; side++) {
        runs[side].of_controls = median_levels(result, side, runs[side].rounds, true);
        runs[side].of_others = median_levels(result, side, runs[side].rounds, false);
    }
    const double shared = shared_part(runs);
    const double floor = shared >= LEAST_SHARED ? fullest_band(runs) : NAN;
    size_t kept[2];
    for (int side = 0; side < 2; side++) {
        kept[side] = select_in_run(&files[side], &runs[side], floor, shared);
        free(runs[side].of_controls);
        free(runs[side].of_others);
    }
    if (kept[0] < runs[0].rounds || kept[1] < runs[1].rounds)
        text_list_add(&result->warnings,
                      "the machine had slow spells, so only rounds in which it was as fast are "
                      "compared: %zu of %zu old and %zu of %zu new",
                      kept[0], runs[0].rounds, kept[1], runs[1].rounds);
}
