/* The report is made in three steps: decision.c decides for each job whether to quantize, feed.c
 * writes all rows, answers and verdicts as JSON, and report.c has Python draw that. */
#ifndef HARNESS_COMMANDS_REPORT_REPORT_H
#define HARNESS_COMMANDS_REPORT_REPORT_H

#include "results/format_advice.h"

/* One job: the same tensors under the same conditions, sent in several ways. */
typedef struct decision {
    way *ways; /* The first is unquantized. A way's row may have a flaw. */
    size_t count;
    bool is_decode; /* The job is prefill if this is false. */
    format_advice advice;
    /* If a pt format is advised, this is the most accurate mx format, and vice versa; or NULL. */
    const way *other_scale;
} decision;

typedef struct decision_list {
    decision *items;
    size_t count;
} decision_list;

/* Makes a decision for each sum of floats that the file has timed both quantized and not. */
decision_list decide_how_to_send(result_file *file, const accuracy_bound *bound);

void decision_list_free(decision_list *list);

/* Writes all the rows, verdicts and choices of the page as one JSON object, for results.py. */
bool report_feed_write(FILE *feed, const request *asked, problem *why);

#endif
