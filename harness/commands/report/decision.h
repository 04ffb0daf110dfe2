/* Gathers a result's rows into jobs, each with the ways in which it was sent, and has them judged.
 */
#ifndef HARNESS_COMMANDS_REPORT_DECISION_H
#define HARNESS_COMMANDS_REPORT_DECISION_H

#include "results/format_advice.h"

static inline bool row_is_timed(const result_row *row) {
    return result_row_seconds(row) > 1e-30;
}

/* Says why nothing may be concluded from the row's time. Returns NULL if the time is sound. */
const char *row_flaw(const result_row *row);

/* The same tensors under the same conditions, sent in several ways. */
typedef struct decision {
    way *ways; /* The first is unquantized. A way's row may have a flaw. */
    size_t count;
    bool is_decode; /* else prefill */
    format_advice advice;
    const way *other_scale; /* the most accurate with the scale that an advised format lacks */
} decision;

typedef struct decision_list {
    decision *items;
    size_t count;
} decision_list;

/* Makes one for each collective of floats that the file has both quantized and not. */
decision_list decide_how_to_send(result_file *file, const accuracy_bound *bound);

void decision_list_free(decision_list *list);

#endif
