/* The answer of a sweep: which settings to use for each job and size, and how sure that is.
 * Settings are what a user may choose, such as the workers and the tuning. A job is what the other
 * axes describe, such as an all-reduce of bf16 on 4 ranks. */
#ifndef HARNESS_RESULTS_ANSWER_H
#define HARNESS_RESULTS_ANSWER_H

#include "base/units.h"
#include "results/best.h"

/* The answer for one job at one size. Its rows differ only in their settings. */
typedef struct sweep_answer {
    const result_row **rows; /* the job's rows that have a reliable time */
    size_t count;
    axis_set varied; /* the axes on which the rows differ */

    /* The settings to use, in the canonical form that case_normalize() gives. A sweep may explore
     * axes separately, such as the workers in some rows and the chunk in others. These settings
     * combine the best value of each axis. If a row has already tried that combination, they are
     * the settings of `best` instead. */
    bench_case settings;
    bool untried; /* No row has these settings. */

    const result_row *best; /* the best row that was measured */
    /* The row with the fewest workers and every other setting at its default, or NULL. */
    const result_row *defaults;
    /* `gain.ratio` is the time of `best` divided by the time of `defaults`. It is NaN if `defaults`
     * is NULL. */
    row_pair gain;

    /* How many other rows could, given the noise, be more than 5% faster than `best`. */
    size_t rivals;
} sweep_answer;

typedef struct answer_list {
    sweep_answer *items;
    size_t count;
} answer_list;

/* Finds an answer for each job and size, in the order of the rows. Only rows that time qcoll's
 * library, or a kernel loaded from a user's shared object, get answers. */
answer_list find_answers(result_file *file);
void answer_list_free(answer_list *list);

static inline bool answer_has_choice(const sweep_answer *answer) {
    return answer->count > 1;
}

/* Says in a word or two how sure the answer is: "sure", "2 rivals" or "untried". */
short_text answer_certainty(const sweep_answer *answer);

#endif
