/* The report is made in three steps. decision.c decides whether each sum should be quantized.
 * feed.c writes the rows, comparisons and advice as JSON. report.c runs Python to draw that
 * JSON. */
#ifndef HARNESS_COMMANDS_REPORT_REPORT_H
#define HARNESS_COMMANDS_REPORT_REPORT_H

#include "results/format_advice.h"

/* Whether to quantize one job, that is, one collective on one input. The job was timed in several
 * ways: unquantized, and in each format. */
typedef struct decision {
    way *ways; /* ways[0] is unquantized. A way's row may be untimed or wrong; see row_flaw(). */
    size_t count;
    bool is_decode; /* true for a small batch, as in an LLM's decode phase; false for prefill */
    format_advice advice;
    /* For comparison, the most accurate format with the other type of scale: `mx` if the advised
     * format has `pt` scales, and the reverse. NULL if no format is advised or no such format was
     * timed. */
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
