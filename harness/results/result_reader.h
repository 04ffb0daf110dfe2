/* Any Google Benchmark JSON file, with the repetitions of each row gathered. */
#ifndef HARNESS_RESULTS_RESULT_READER_H
#define HARNESS_RESULTS_RESULT_READER_H

#include <json.h>

#include "cases/metrics.h"
#include "results/row_axes.h"
#include "results/statistics.h"

enum { QCOLL_FORMAT_VERSION = 1, MAX_NAME_BYTES = 1 << 16 };

typedef struct metric_values {
    double *values; /* by repetition */
    size_t count;
} metric_values;

typedef struct result_row {
    char *name;              /* valid UTF-8; no other row of the file has it */
    text_list parts;         /* the name cut at its slashes; empty for a row that no file gave */
    char *key;               /* equal for other spellings of the same work */
    row_axes *axes;          /* NULL for a name that is not in qcoll's form */
    row_axes *resolved;      /* the axes with what really ran in place of `auto`, or NULL */
    json_object *other_axes; /* the axes and values that `axes` cannot hold, by name; may be NULL */
    char *error;             /* why the file says that it failed or was skipped, or NULL */
    char *first_wrong;       /* the first wrong element in words, or NULL */
    bool failed;
    bool verified, unbound;
    bool shared_cpus, own_cpus; /* whether its workers took turns; neither, if it does not say */
    bool from_profile, not_from_profile; /* neither, if it does not say whether an entry applied */
    uint64_t wrong;                      /* elements, in the worst repetition */
    char cache_level[16];                /* printable; empty if it gives none */
    metric_values metrics[METRIC_COUNT];

    double *log_seconds; /* by repetition, in the file's order */
    size_t count;
    size_t left_out;        /* by rounds_select() */
    estimate levelled_time; /* set by rounds_level() */

    /* For a file with aggregates only; 0 where it has none. */
    double mean_seconds, median_seconds, deviation_seconds;
    size_t aggregated_count;
} result_row;

/* The rows of one section of the sweep's config. A row may be in several. */
typedef struct result_section {
    char *title;
    size_t *rows; /* positions in the file's */
    size_t count;
} result_section;

typedef struct result_file {
    char *path;
    json_object *context; /* may be NULL */
    json_object *skipped; /* likewise */
    result_row *rows;
    size_t count;
    result_section *sections;
    size_t section_count;
    size_t untimed;                /* repetitions left out, as they have no usable time */
    size_t entries;                /* in "benchmarks" */
    json_object *by_name, *by_key; /* to positions */
    json_object *by_family;        /* likewise, from family_index */
} result_file;

/* `file` must be freed either way. */
bool result_file_read(const char *path, result_file *file, problem *why);
void result_file_free(result_file *file);

/* Adds a row for a case that this program timed, so that no name is parsed for its entries.
 * `family` is their family_index. */
void result_file_add_case(result_file *file, const bench_case *c, size_t family);

/* Adds one entry of the "benchmarks" list. */
bool result_file_add_entry(result_file *file, json_object *entry, problem *why);

/* After the entries, adds what a file has beside that list. */
void result_file_add_outline(result_file *file, json_object *root);

/* Adds the cases that the sweep skipped as rows with no time. Nothing is compared with those. */
bool result_file_add_skipped(result_file *file, problem *why);

result_row *result_file_named(const result_file *file, const char *name);

/* NULL unless just one row has the key: rows that a file names apart stay apart. */
result_row *result_file_find(const result_file *file, const char *key);

/* Adds each row's typical values in `run` as one more repetition in `file`, which may be all zero.
 */
void result_file_add_run(result_file *file, const result_file *run);

/* A value of the context as text, or NULL. */
const char *result_file_context(const result_file *file, const char *key);

/* Whether other programs kept the sweep's CPUs busy. False if the file does not say. */
bool result_file_host_was_busy(const result_file *file);

/* If not, another program wrote the row, and `wrong` or `plain` may mean something else. */
static inline bool result_row_has_our_op(const result_row *row) {
    return row->axes && !*row->axes->other_op;
}

/* Returns the row's axes as an object that the caller owns, those unknown to qcoll included.
 * `with_defaults` adds the axes that apply but that the name leaves out. */
json_object *result_row_fields(const result_row *row, bool with_defaults);

size_t result_row_repetitions(const result_row *row);

/* The row's typical time, first as its logarithm; NaN if it has none. */
estimate result_row_time(const result_row *row);
double result_row_seconds(const result_row *row);

/* Combines the repetitions as the metric's row says. Returns NaN if the row lacks the metric. */
double result_row_metric(const result_row *row, metric which);

static inline bool result_row_spans_hosts(const result_row *row) {
    return result_row_metric(row, METRIC_HOSTS) > 1;
}

/* Whether it names a format that nothing was sent in, as a per-host sum on one host does. */
bool result_row_left_format_unused(const result_row *row);

/* The repetitions' deviation over their median; NaN with fewer than two. */
double result_row_spread(const result_row *row);

/* An SNR is infinite if there is no error. It is NaN if the output is, or with no accuracy. */
bool result_row_has_accuracy(const result_row *row);
double result_row_snr_db(const result_row *row);

/* "ok", "wrong", "failed", "skipped" or "untimed". */
const char *result_row_status(const result_row *row);

/* Why that is not "ok"; NULL if the file does not say. */
static inline const char *result_row_reason(const result_row *row) {
    return row->error ? row->error : row->first_wrong;
}

#endif
