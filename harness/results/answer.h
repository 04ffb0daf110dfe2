/* The answer of a sweep: which settings to use for each job and size, and how sure that is. */
#ifndef HARNESS_RESULTS_ANSWER_H
#define HARNESS_RESULTS_ANSWER_H

#include "base/units.h"
#include "results/best.h"

/* The answer for one job of one size, whose rows differ only on settings_axes(). */
typedef struct sweep_answer {
    const result_row **rows; /* those whose times can be trusted */
    size_t count;
    axis_set varied; /* The rows differ on these axes. No other axis was a choice. */

    /* A sweep varies a few axes at a time, so these settings combine the winners of its grids. If
     * a row has that combination, they are the settings of `best`. They are normalized. */
    bench_case settings;
    bool untried; /* No row has these settings. */

    const result_row *best;     /* the best row that was measured */
    const result_row *defaults; /* It has the fewest workers and no other choice; NULL if none. */
    row_pair gain;              /* `best` against `defaults`; its ratio is NaN without those */

    /* How many other rows may beat `best` by more than a tie, as far as the noise tells. */
    size_t rivals;
} sweep_answer;

typedef struct answer_list {
    sweep_answer *items;
    size_t count;
} answer_list;

/* Answers for each job and size of the library and of users' kernels, in the order of the rows. */
answer_list find_answers(result_file *file);
void answer_list_free(answer_list *list);

static inline bool answer_has_choice(const sweep_answer *answer) {
    return answer->count > 1;
}

/* Says in a word or two how sure the answer is: "sure", "2 rivals" or "untried". */
short_text answer_certainty(const sweep_answer *answer);

#endif
