/* `qcoll compare` gets two sets of rows, pairs them, and prints a verdict on each pair. */
#ifndef HARNESS_COMMANDS_COMPARE_COMPARE_H
#define HARNESS_COMMANDS_COMPARE_COMPARE_H

#include "cases/options/request.h"
#include "results/comparison.h"

typedef struct compare_request {
    text_list operands; /* result files; with `paired`, two builds and a sweep's arguments */
    const char *against, *threshold_text;
    double threshold; /* the smallest change in time that counts; 0.05 is 5% */
    bool previous, paired, strict, json, csv, markdown;
    int64_t rounds; /* how often --paired runs each build; 0 means 40 to 400, as fit in 15 s */
} compare_request;

/* Reads the last two results that this host saved, the older one first. */
bool read_previous_results(result_file files[2], problem *why);

/* Runs the sweeps of the old and the new build in turns. A round is one sweep by each build, and
 * adds one repetition to each of `files`. After an interrupt, the files hold the rounds that
 * finished. */
bool run_paired_sweeps(const compare_request *asked, result_file files[2], problem *why);

/* Finds the faults that fail a comparison regardless of speed, such as a row with wrong results.
 * Returns a map from a row's name, or a file's path, to the reason. A faulty row that the new run
 * has fixed is only a warning. */
json_object *find_faults(comparison *result, const result_file *files, size_t file_count);

/* Prints the faults to stderr, grouped by reason. */
void say_faults(json_object *faults);

/* Prints the comparison to stdout. `baseline` is the value of --against, or NULL. */
void print_comparison_table(const comparison *result, json_object *faults, const char *baseline,
                            bool markdown);
void print_comparison_csv(const comparison *result, json_object *faults);
void print_comparison_json(const comparison *result, json_object *faults);

#endif
