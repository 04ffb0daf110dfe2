/* Writes result files, which are Google Benchmark's JSON with one entry for each repetition. */
#ifndef HARNESS_RESULTS_RESULT_WRITER_H
#define HARNESS_RESULTS_RESULT_WRITER_H

#include <json.h>
#include <stdio.h>

#include "cases/sample.h"
#include "results/result_reader.h"

/* A case with the repetitions that have finished. */
typedef struct timed_case {
    const bench_case *what;
    sample *samples;
    size_t count;
    char *failure; /* why the next repetition failed, or NULL; from the heap */
} timed_case;

/* Makes a user's text fit for a result file: valid UTF-8, with home folders hidden. */
json_object *result_text(const char *text);

/* Prints a result file. `outline` has the members that come before "benchmarks". A case's position
 * in `cases` becomes its family_index. */
void result_print(FILE *out, json_object *outline, const timed_case *cases, size_t count);

/* Returns the rows that reading the printed file would give. Free them with result_file_free(). */
result_file result_as_file(json_object *outline, const timed_case *cases, size_t count);

#endif
