/* Result files: Google Benchmark's JSON, strictly valid, with one row per repetition. */
#ifndef HARNESS_RESULTS_RESULT_WRITER_H
#define HARNESS_RESULTS_RESULT_WRITER_H

#include <json.h>
#include <stdio.h>

#include "cases/case.h"
#include "cases/sample.h"

/* A case with the repetitions that have finished. */
typedef struct timed_case {
    const bench_case *what;
    sample *samples;
    size_t count;
    const char *failure; /* why the next one did not, or NULL */
} timed_case;

void result_print(FILE *out, json_object *context, const timed_case *cases, size_t count);

#endif
