/* `qcoll compare`: gets two sets of rows, and prints the verdicts on their pairs. */
#ifndef HARNESS_COMPARE_COMPARE_H
#define HARNESS_COMPARE_COMPARE_H

#include "options/request.h"
#include "results/comparison.h"

/* The command's flags. */
typedef struct compare_request {
    text_list operands; /* result files; with `paired`, two programs and a sweep's arguments */
    const char *against, *threshold_text;
    double threshold; /* 0.05 is 5% */
    bool previous, paired, strict, json, csv, markdown;
    int64_t rounds; /* or 0 for as many as fit */
} compare_request;

/* Returns the exit status. */
int compare_results(const compare_request *asked);

/* ---- Its parts ---- */

/* Reads the last two results that this host saved, the older one first. */
bool read_previous_results(result_file files[2], problem *why);

/* Runs two programs' sweeps in alternation, each round as one repetition in `files`. After an
 * interrupt, those hold the finished rounds. */
bool run_paired_sweeps(const compare_request *asked, result_file files[2], problem *why);

/* These print to stdout. `baseline` is the value of --against, or NULL. */
void print_comparison_table(const comparison *result, const char *baseline, bool markdown);
void print_comparison_csv(const comparison *result);
void print_comparison_json(const comparison *result);

#endif
