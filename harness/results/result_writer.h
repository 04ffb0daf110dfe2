/* Result files: Google Benchmark's JSON, strictly valid, with one row per repetition. */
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
    char *failure; /* why the next one did not, or NULL; from the heap */
} timed_case;

/* Any text that comes from the user, as a result may hold it: UTF-8, without home folders. */
json_object *result_text(const char *text);

/* `outline` has the members that come before "benchmarks". A case's position is its family_index.
 */
void result_print(FILE *out, json_object *outline, const timed_case *cases, size_t count);

/* The same as it would be read back. Free it with result_file_free(). */
result_file result_as_file(json_object *outline, const timed_case *cases, size_t count);

#endif
