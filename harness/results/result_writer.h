/* Writes result files, which are Google Benchmark's JSON with one entry for each repetition. */
#ifndef HARNESS_RESULTS_RESULT_WRITER_H
#define HARNESS_RESULTS_RESULT_WRITER_H

#include <json.h>
#include <stdio.h>

#include "cases/sample.h"
#include "results/result_reader.h"

/* A row of a result, with the repetitions that have finished. */
typedef struct timed_case {
    const bench_case *what; /* NULL if the row is not a case, as when it times two NUMA nodes */
    char *name;
    /* The text of a JSON object for each repetition. Text is kept, and not objects, because a long
     * sweep saves its file many times. */
    text_list repetitions;
    char *failure; /* why the last attempted repetition failed, or NULL; owned by this struct */
    /* The sweep added this row at its end, to try its best settings in combination. */
    bool is_last_round;
} timed_case;

void timed_case_add(timed_case *timed, const sample *s);

/* Adds a repetition from an entry of an earlier result file. Deletes from `entry` the fields that
 * result_print() writes itself, such as the name. */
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
