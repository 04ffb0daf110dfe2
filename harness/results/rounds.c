#include "results/rounds.h"

#include <math.h>
#include <stdlib.h>

enum { LEAST_ROUNDS = 5, LEAST_ROWS = 4 };

/* The rows are split into two halves, and each half is corrected by the other's estimate, so that
 * no row's own noise is taken for the machine's. */
typedef struct round_effects {
    size_t rounds;
    double *by_half[2];
    double shared_variance;
} round_effects;

/* -1 for a row that missed a round. The split is irregular, as a sweep's rows come in patterns. */
static int half_of(const result_file *file, size_t row, size_t rounds) {
    return file->rows[row].count == rounds ? __builtin_parityll(row) : -1;
}

double *rounds_effects(const round_times *rows, size_t count, size_t rounds) {
    double *offsets = allocate(count, sizeof *offsets);
    double *effects = allocate(rounds, sizeof *effects);
    for (size_t round = 0; count && round < rounds; round++) {
        for (size_t i = 0; i < count; i++)
            offsets[i] = rows[i].log_seconds[round] - rows[i].usual;
        effects[round] = median_of(offsets, count);
    }
    free(offsets);
    return effects;
}

static double *half_effects(const result_file *file, int half, size_t rounds) {
    round_times *rows = allocate(file->count, sizeof *rows);
    size_t count = 0;
    for (size_t i = 0; i < file->count; i++) {
        const result_row *row = &file->rows[i];
        if (half_of(file, i, rounds) == half)
            rows[count++] = (round_times){row->log_seconds, result_row_time(row).value};
    }
    double *effects = rounds_effects(rows, count, rounds);
    free(rows);
    return effects;
}

size_t rounds_in(const result_file *file) {
    size_t rounds = 0;
    for (size_t i = 0; i < file->count; i++)
        if (file->rows[i].count > rounds) rounds = file->rows[i].count;
    return rounds >= LEAST_ROUNDS && result_file_context(file, "qcoll_format_version") ? rounds : 0;
}

static round_effects find_effects(const result_file *file) {
    round_effects found = {.rounds = rounds_in(file)};
    if (file->count < LEAST_ROWS || !found.rounds) return found;
    for (int half = 0; half < 2; half++)
        found.by_half[half] = half_effects(file, half, found.rounds);
    found.shared_variance =
        fmax(0, robust_covariance(found.by_half[0], found.by_half[1], found.rounds));
    return found;
}

double rounds_wander(const result_file *file) {
    const round_effects found = find_effects(file);
    free(found.by_half[0]);
    free(found.by_half[1]);
    return found.shared_variance;
}

static void level_row(result_row *row, const double *effects, double weight) {
    double *levelled = allocate(row->count, sizeof *levelled);
    for (size_t round = 0; round < row->count; round++)
        levelled[round] = row->log_seconds[round] - weight * effects[round];
    row->levelled_time.variance = trimmed_mean(levelled, row->count).variance;
    free(levelled);
}

void rounds_level(result_file *file) {
    for (size_t i = 0; i < file->count; i++)
        file->rows[i].levelled_time = result_row_time(&file->rows[i]);
    const round_effects found = find_effects(file);
    if (!found.by_half[0] || !found.by_half[1]) return;
    for (int half = 0; half < 2 && found.shared_variance > 0; half++) {
        /* Trust the other half's effects as far as they are shared and not noise. */
        const double *effects = found.by_half[!half];
        const double weight =
            fmin(1, found.shared_variance / robust_covariance(effects, effects, found.rounds));
        for (size_t i = 0; i < file->count; i++)
            if (half_of(file, i, found.rounds) == half) level_row(&file->rows[i], effects, weight);
    }
    free(found.by_half[0]);
    free(found.by_half[1]);
}
