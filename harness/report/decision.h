/* What to send an all-reduce as, and with which settings: the choice on a report's first screen. */
#ifndef HARNESS_REPORT_DECISION_H
#define HARNESS_REPORT_DECISION_H

#include "results/accuracy_bound.h"
#include "results/comparison.h"

/* One way to send a tensor, in a format or unquantized, at its best tuning and core count. */
typedef struct way {
    const result_row *row;
    format_loss loss;
    bool is_allowed; /* it is quantized, and meets the bound */
    double bits_per_element;
    row_pair against_floats; /* with no rows for the unquantized way itself */
    bool is_outrun;          /* clearly slower than the fastest allowed format */
} way;

/* The same tensors under the same conditions, sent in several ways. */
typedef struct decision {
    way *ways; /* the first is unquantized */
    size_t count;
    bool is_decode; /* else prefill */

    /* The most accurate of the fastest allowed formats, if that is clearly faster than floats. */
    const way *chosen;
    /* These may be NULL. */
    const way *fastest;     /* of the allowed formats */
    const way *other_scale; /* the most accurate with the scale that the chosen format lacks */
} decision;

typedef struct decision_list {
    decision *items;
    size_t count;
} decision_list;

/* One for each job that the rows, which must be timed and right, do both quantized and not. */
decision_list decide_how_to_send(const result_row **rows, size_t count, result_file *file,
                                 const accuracy_bound *bound);

void decision_list_free(decision_list *list);

#endif
