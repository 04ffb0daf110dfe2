/* Finds steps, which are lasting changes in a row's time, over many runs. It uses binary
 * segmentation: cut the series where two constant levels fit it best, and repeat on each part while
 * the levels differ significantly. */
#include "results/history.h"

#include <stdlib.h>

#include "results/best.h"

typedef struct series {
    double *values; /* log times */
    size_t count;
    estimate noise; /* the variance of a single value */
    double alpha;
    size_t *cuts;
    size_t cut_count;
} series;

/* Estimates the variance of one run's log time, as the sum of two parts. `within` comes from the
 * repetitions within each run. `between` comes from the differences between consecutive runs, since
 * runs differ more than repetitions do. It uses a robust variance, which ignores the few
 * differences that are real steps. */
static estimate noise_of(const double *values, const estimate *times, size_t count) {
    AUTO_FREE double *scratch = allocate(count, sizeof *scratch);
    for (size_t i = 0; i + 1 < count; i++)
        scratch[i] = values[i + 1] - values[i];
    const estimate between = {0, robust_variance(scratch, count - 1) / 2, (double)count - 2};
    double freedom = 0;
    for (size_t i = 0; i < count; i++) {
        scratch[i] = times[i].variance;
        freedom += times[i].freedom;
    }
    const estimate within = {0, median_of(scratch, count), freedom};
    return within.freedom > 0 ? difference(between, within) : between;
}

/* Replaces each value with the median of it and its two neighbours, so that one slow run does not
 * look like a step. The last value is kept, since a step that has just begun matters most. */
static void drop_spikes(double *values, size_t count) {
    double before = values[0];
    for (size_t i = 1; i + 1 < count; i++) {
        const double around[] = {before, values[i], values[i + 1]};
        before = values[i];
        values[i] = median_of(around, COUNT_OF(around));
    }
}

static size_t best_cut(const double *values, size_t count) {
    double total = 0, before = 0, most = -1;
    FOR_EACH (value, values, count)
        total += *value;
    size_t best = 1;
    for (size_t cut = 1; cut < count; cut++) {
        before += values[cut - 1];
        const double excess = before - total * (double)cut / (double)count;
        const double explained = excess * excess / (double)(cut * (count - cut));
        if (explained > most) most = explained, best = cut;
    }
    return best;
}

static estimate change_at(const series *s, size_t first, size_t cut, size_t end) {
    const double before = (double)(cut - first), after = (double)(end - cut);
    return (estimate){median_of(s->values + cut, end - cut) -
                          median_of(s->values + first, cut - first),
                      s->noise.variance * (1 / before + 1 / after), s->noise.freedom};
}

static void cut_up(series *s, size_t first, size_t end) {
    if (end - first < 2) return;
    const size_t cut = first + best_cut(s->values + first, end - first);
    estimate change = change_at(s, first, cut, end);
    /* Test the difference between the two parts' means. Their medians would miss a short slow spell
     * that has since ended. */
    change.value = 0;
    for (size_t i = first; i < end; i++)
        change.value += s->values[i] / (i < cut ? -(double)(cut - first) : (double)(end - cut));
    if (!(p_value(change) < s->alpha)) return;
    cut_up(s, first, cut);
    APPEND(s->cuts, s->cut_count) = cut;
    cut_up(s, cut, end);
}

step *history_steps(run_list history, size_t row, size_t rows, size_t *count) {
    AUTO_FREE double *values = allocate(history.count, sizeof *values);
    AUTO_FREE size_t *runs = allocate(history.count, sizeof *runs);
    AUTO_FREE estimate *times = allocate(history.count, sizeof *times);
    series s = {.values = values};
    for (size_t run = 0; run < history.count; run++) {
        times[s.count] = run_time(history.runs[run], row);
        values[s.count] = times[s.count].value;
        if (!isnan(values[s.count])) runs[s.count++] = run;
    }
    *count = 0;
    if (s.count < 3) return NULL;
    s.noise = noise_of(values, times, s.count);
    s.alpha = COMPARISON_ALPHA / (double)(rows * s.count);
    drop_spikes(values, s.count);
    cut_up(&s, 0, s.count);

    step *steps = NULL;
    for (size_t i = 0; i < s.cut_count; i++) {
        const estimate change = change_at(&s, i ? s.cuts[i - 1] : 0, s.cuts[i],
                                          i + 1 < s.cut_count ? s.cuts[i + 1] : s.count);
        if (fabs(change.value) > TIE_MARGIN && p_value(change) < s.alpha)
            APPEND(steps, *count) = (step){runs[s.cuts[i]], change.value};
    }
    free(s.cuts);
    return steps;
}
