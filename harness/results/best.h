/* Chooses the best of several settings. The tables, `tune` and the report all use this rule. */
#ifndef HARNESS_RESULTS_BEST_H
#define HARNESS_RESULTS_BEST_H

#include <math.h>

#include "results/comparison.h"

/* Two times tie if their logarithms differ by no more than this. `qcoll compare` ignores the same
 * change, about 5%, by default. */
#define TIE_MARGIN log1p(COMPARISON_THRESHOLD)

/* One choice of settings for a piece of work. */
typedef struct contender {
    /* The logarithm of the time, in any unit that all contenders share. It is NaN or infinite if
     * the settings were never timed. */
    double log_time;
    int cores;
    double departure; /* breaks ties, lowest first; usually counts non-default settings */
    bool ties;        /* set by choose_best() if the time is within TIE_MARGIN of the fastest */
} contender;

/* Returns the index of the best contender, or 0 if none has a time. Among those within TIE_MARGIN
 * of the fastest, the fewest cores win, then the least `departure`, then the least time. For
 * example, 8 cores at 104 us beat 16 cores at 100 us, but 4 cores at 106 us do not. */
size_t choose_best(contender *contenders, size_t count);

/* ---- The rule, applied to the rows of a result ---- */

static inline bool row_is_timed(const result_row *row) {
    return result_row_seconds(row) > 1e-30;
}

/* Says why nothing may be concluded from the row's time. Returns NULL if the time is sound. */
const char *row_flaw(const result_row *row);

/* How a row ranks in its family: the rows that differ from it only on the `varying` axes of
 * rank_rows(). The struct is all zero if the row has a row_flaw(), or if the row's name could not
 * be parsed into axes. */
typedef struct standing {
    const result_row *best;
    size_t family_size;
    /* Compares this row (`new`) with the family's fastest row (`old`). For the fastest row itself,
     * the verdict is SAME. */
    row_pair against_fastest;
    /* The row is not clearly slower than the fastest, and takes no more cores than the best. */
    bool may_be_best;
    /* More cores would not help. Set only on the best row, if the family has a row with more cores.
     * The row with the most cores must also have a clear verdict in `against_fastest`, that is, not
     * INCONCLUSIVE. */
    bool has_enough_cores;
} standing;

/* Ranks each row among those that differ from it only on `varying`. Returns an array with an item
 * for each row of the file, which the caller frees. A tie goes to the row with fewer cores. Among
 * rows with equal cores, a default setting wins unless it is significantly slower, or slower by
 * more than 3 * TIE_MARGIN. */
standing *rank_rows(result_file *file, axis_set varying);

/* Like rank_rows(), but ranks only `rows`. The array still has an item for each row of the file. */
standing *rank_some_rows(result_file *file, const result_row *const *rows, size_t count,
                         axis_set varying);

/* A setting is an axis that a user may choose freely for a piece of work: the tuning, the number of
 * workers, and the placement of workers and memory. */
bool axis_is_setting(axis which);
axis_set settings_axes(void);

static inline row_pair pair_with_itself(const result_row *row) {
    return (row_pair){row, row, .ratio = 1, .ratio_low = 1, .ratio_high = 1, .verdict = SAME};
}

#endif
