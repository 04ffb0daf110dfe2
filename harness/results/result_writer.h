/* Writes result files, which are Google Benchmark's JSON with one entry for each repetition. */
#ifndef HARNESS_RESULTS_RESULT_WRITER_H
#define HARNESS_RESULTS_RESULT_WRITER_H

#include <json.h>
#include <stdio.h>

#include "cases/sample.h"
#include "results/result_reader.h"

/* A row of a result, with the repetitions that have finished. */
typedef struct timed_case {
    const bench_case *what; /* NULL for a row that is no case, such as a pair of nodes */
    char *name;
    /* Each repetition's times and findings, as a JSON object. They are kept as text, since a long
     * sweep prints them again at every save. */
    text_list repetitions;
    char *failure;      /* why the next repetition failed, or NULL; from the heap */
    bool is_last_round; /* It combines the winners of the sweep's grids. */
} timed_case;

void timed_case_add(timed_case *timed, const sample *s);

/* Adds a repetition from an entry of a result file, which it changes. */
void timed_case_add_entry(timed_case *timed, json_object *entry);

void timed_case_free(timed_case *timed);

/* Makes a user's text fit for a result file: valid UTF-8, with home folders hidden. */
json_object *result_text(const char *text);

/* Prints a result file. `outline` has the members that come before "benchmarks". A case's position
 * in `cases` becomes its family_index. */
void result_print(FILE *out, json_object *outline, const timed_case *cases, size_t count);

/* Returns the rows that reading the printed file would give. Free them with result_file_free(). */
result_file result_as_file(json_object *outline, const timed_case *cases, size_t count);

#endif
