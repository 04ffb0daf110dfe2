/* Result files: Google Benchmark's JSON, strictly valid, with one row per repetition. */
#ifndef HARNESS_ANALYSIS_RESULT_WRITER_H
#define HARNESS_ANALYSIS_RESULT_WRITER_H

#include <json.h>
#include <stdio.h>

#include "analysis/sample.h"
#include "spec/case.h"

/* A case with the repetitions that have finished. */
typedef struct timed_case {
    const bench_case *what;
    sample *samples;
    size_t count;
} timed_case;

void result_print(FILE *out, json_object *context, const timed_case *cases, size_t count);

/* Where results go when no file is named: $QCOLL_RESULTS, or results/local in a checkout, or
 * qcoll/results in the XDG data folder. It may not exist yet. The caller frees it. */
char *results_folder(void);

/* A dated name in results_folder() that no file has, after making the folder. The caller frees it.
 */
char *new_result_path(problem *why);

#endif
