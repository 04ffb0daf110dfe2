/* The one rule for the best of several settings, which the tables, `tune` and the report share. */
#ifndef HARNESS_RESULTS_BEST_H
#define HARNESS_RESULTS_BEST_H

#include <math.h>

#include "results/comparison.h"

/* Two times tie if their logarithms differ by no more than this. It is the change that `compare`
 * ignores by default. */
#define TIE_MARGIN log1p(COMPARISON_THRESHOLD)

/* One choice of settings for a piece of work. */
typedef struct contender {
    /* Only differences count, so any unit of time will do. It is NaN or infinite if the settings
     * were never timed. */
    double log_time;
    int cores;
    double departure; /* how far the settings are from the defaults, which have 0 */
    bool ties;        /* set by choose_best() */
} contender;

/* Returns the index of the best contender, or 0 if none has a time. Of those within TIE_MARGIN of
 * the fastest, it has the fewest cores, then is nearest the defaults, then is fastest. For example,
 * 8 cores at 104 us beat 16 cores at 100 us, and 4 cores at 106 us do not. */
size_t choose_best(contender *contenders, size_t count);

/* ---- The rule, applied to the rows of a result ---- */

static inline bool row_is_timed(const result_row *row) {
    return result_row_seconds(row) > 1e-30;
}

/* Says why nothing may be concluded from the row's time. Returns NULL if the time is sound. */
const char *row_flaw(const result_row *row);

/* How a row ranks in its family, which is the rows that differ from it only on some given axes. It
 * is all zero if the row's time cannot be trusted or its name is not in qcoll's form. */
typedef struct standing {
    const result_row *best;
    size_t family_size;
    row_pair against_fastest; /* The fastest row is paired with itself, and is SAME. */
    /* The row is not clearly slower than the fastest, and takes no more cores than the best. */
    bool may_be_best;
    /* This row is the best, and rows with more cores clearly gain nothing by them. */
    bool has_enough_cores;
} standing;

/* Ranks each row among those that differ from it only on `varying`; the caller frees the array.
 * Near-ties go to fewer cores, and on those a default stays unless it is clearly slower. */
standing *rank_rows(result_file *file, axis_set varying);

/* Does the same for some of the rows. The array still has an item for each row of the file. */
standing *rank_some_rows(result_file *file, const result_row *const *rows, size_t count,
                         axis_set varying);

/* A setting is what a user may choose for a piece of work: its tuning, its workers, and where they
 * and their memory are. */
bool axis_is_setting(axis which);
axis_set settings_axes(void);

static inline row_pair pair_with_itself(const result_row *row) {
    return (row_pair){row, row, .ratio = 1, .ratio_low = 1, .ratio_high = 1, .verdict = SAME};
}

#endif
