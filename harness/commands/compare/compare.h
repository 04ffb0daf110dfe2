/* `qcoll compare`: gets two sets of rows, and prints the verdicts on their pairs. */
#ifndef HARNESS_COMMANDS_COMPARE_COMPARE_H
#define HARNESS_COMMANDS_COMPARE_COMPARE_H

#include "cases/options/request.h"
#include "results/comparison.h"

/* The command's flags. */
typedef struct compare_request {
    text_list operands; /* result files; with `paired`, two builds and a sweep's arguments */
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

/* Runs two builds' sweeps in alternation, each round as one repetition in `files`. After an
 * interrupt, those hold the finished rounds. */
bool run_paired_sweeps(const compare_request *asked, result_file files[2], problem *why);

/* What keeps matched rows from passing, whatever their times: an object from the name of a row, or
 * the path of a file, to the reason. Warns of faults that only the old run has. */
json_object *find_faults(comparison *result, const result_file *files, size_t file_count);

/* On stderr. */
void say_faults(json_object *faults);

/* These print to stdout. `baseline` is the value of --against, or NULL. */
void print_comparison_table(const comparison *result, json_object *faults, const char *baseline,
                            bool markdown);
void print_comparison_csv(const comparison *result, json_object *faults);
void print_comparison_json(const comparison *result, json_object *faults);

#endif
