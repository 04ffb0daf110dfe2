#include "analysis/spells.h"

#include <math.h>
#include <stdlib.h>

#include "platform/sizes.h"

/* A calm core repeats itself within a few percent, and a shared one is slower by a third or more.
 */
#define SPELL_FACTOR 1.2

enum { LEAST_CALM = 3 };

static size_t count_calm(const double *sorted, size_t count) {
    size_t calm = qc_min(qc_max(LEAST_CALM, count / 20), count);
    for (const size_t usual = calm - 1; calm < count; calm++)
        if (sorted[calm] > sorted[usual] + log(SPELL_FACTOR)) break;
    return calm;
}

double spells_share(const result_row *row) {
    if (!row->count) return 0;
    double *sorted = sorted_copy(row->log_seconds, row->count);
    const size_t calm = count_calm(sorted, row->count);
    free(sorted);
    return 1 - (double)calm / (double)row->count;
}

void spells_leave_out(result_file *file, double most_share) {
    for (result_row *row = file->rows; row < file->rows + file->count; row++) {
        if (!row->count) continue;
        double *sorted = sorted_copy(row->log_seconds, row->count);
        free(row->log_seconds);
        row->log_seconds = sorted;
        const size_t most = (size_t)lround(fmin(most_share, 1) * (double)row->count);
        row->left_out = qc_min(row->count - count_calm(sorted, row->count), most);
        row->count -= row->left_out;
    }
}
