/* Any Google Benchmark JSON file, with the repetitions of each row gathered. */
#ifndef HARNESS_ANALYSIS_RESULT_READER_H
#define HARNESS_ANALYSIS_RESULT_READER_H

#include <json.h>

#include "analysis/row_name.h"
#include "analysis/statistics.h"

typedef struct result_row {
    char *name;     /* valid UTF-8 */
    char *key;      /* equal for rows that do the same work */
    row_axes *axes; /* NULL for a name that is not in qcoll's form */
    char *error;    /* what the file says went wrong, or NULL */
    bool wrong;

    double *log_seconds; /* by repetition, in the file's order */
    size_t count;
    size_t left_out; /* by spells_match() */

    /* For a file with aggregates only; 0 where it has none. */
    double mean_seconds, median_seconds, deviation_seconds;
    size_t aggregated_count;
} result_row;

typedef struct result_file {
    char *path;
    json_object *context; /* may be NULL */
    result_row *rows;
    size_t count;
    size_t untimed;     /* repetitions left out, as they have no usable time */
    json_object *index; /* from key to position */
} result_file;

/* `file` must be freed either way. */
bool result_file_read(const char *path, result_file *file, problem *why);
void result_file_free(result_file *file);

result_row *result_file_find(const result_file *file, const char *key);

/* Adds each row's typical time in `run` as one more repetition in `file`, which may be all zero. */
void result_file_add_run(result_file *file, const result_file *run);

/* A value of the context as text, or NULL. */
const char *result_file_context(const result_file *file, const char *key);

size_t result_row_repetitions(const result_row *row);

/* The logarithm of the row's typical time in seconds; NaN if it has none. */
estimate result_row_time(const result_row *row);

#endif
