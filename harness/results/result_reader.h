/* Reads any Google Benchmark JSON file, and gathers each name's repetitions into one row. */
#ifndef HARNESS_RESULTS_RESULT_READER_H
#define HARNESS_RESULTS_RESULT_READER_H

#include <json.h>

#include "cases/metrics.h"
#include "results/row_axes.h"
#include "results/statistics.h"

enum { QCOLL_FORMAT_VERSION = 1, MAX_NAME_BYTES = 1 << 16 };

typedef struct metric_values {
    double *values; /* one for each repetition that reports the metric */
    size_t count;
} metric_values;

typedef struct result_row {
    char *name;         /* valid UTF-8; no other row of the file has it */
    text_list parts;    /* the name split at slashes; empty if the name was never parsed */
    char *key;          /* the same for all names that describe the same work */
    row_axes *axes;     /* NULL unless the name has the form OP/AXIS:VALUE/... */
    row_axes *resolved; /* the axes with what really ran in place of `auto`, or NULL */
    /* A JSON object with the parts of the name that `axes` cannot hold, such as {"threads": 4}. May
     * be NULL. */
    json_object *other_axes;
    char *error;       /* why the row failed or was skipped, or NULL */
    char *first_wrong; /* a description of the first wrong element, or NULL */
    char *cpus;        /* each rank's CPUs, as in "0-3|4-7", or NULL */
    bool failed;
    bool verified, unbound;
    /* The sweep added this row at its end, to try its best settings in combination. Another run of
     * the same sweep may lack the row. */
    bool is_last_round;

    /* `shared_cpus` means that workers took turns on a CPU, and `own_cpus` that they did not.
     * `from_profile` means that the tuning came from a profile, and `not_from_profile` that it did
     * not. Both flags of a pair are false if the file does not say. */
    bool shared_cpus, own_cpus;
    bool from_profile, not_from_profile;

    uint64_t wrong;       /* wrong elements in the worst repetition */
    char cache_level[16]; /* where the data fits, such as "L2" or "memory"; may be empty */
    metric_values metrics[METRIC_COUNT];

    double *log_seconds; /* by repetition, in the file's order */
    size_t count;
    size_t left_out; /* repetitions dropped since the machine's speed was unusual */
    /* The logarithm of the row's typical time in seconds, set by rounds_level(). Its standard error
     * leaves out slowdowns of the machine that hit all of the file's rows alike. */
    estimate levelled_time;

    /* A file may hold statistics in place of repetitions. Each field is 0 if the file lacks it. */
    double mean_seconds, median_seconds, deviation_seconds;
    size_t aggregated_count;
} result_row;

/* The rows that one section of the sweep's config file asked for. One row may belong to several
 * sections. */
typedef struct result_section {
    char *title;
    size_t *rows; /* positions in the file's `rows` */
    size_t count;
} result_section;

typedef struct result_file {
    char *path;
    char *commit;         /* of the program that was timed; NULL if the file does not say */
    json_object *context; /* may be NULL */
    json_object *skipped; /* the list of skipped cases; may be NULL */
    result_row *rows;
    size_t count;
    result_section *sections;
    size_t section_count;
    /* qcoll wrote the file. This is set on reading the first entry of "benchmarks", so it stays
     * false if the file's "context" comes after that list. */
    bool is_sweep;
    bool times_only;               /* See result_file_read_times(). */
    size_t untimed;                /* repetitions left out, as they have no usable time */
    size_t entries;                /* items read from the "benchmarks" list */
    json_object *by_name, *by_key; /* map a row's name or key to its position */
    json_object *by_family;        /* maps an entry's "family_index" to its row's position */
} result_file;

/* The caller must free `file` even if reading fails. */
bool result_file_read(const char *path, result_file *file, problem *why);

/* Reads only the context, and each row's name, times and errors. It is quicker than
 * result_file_read(), and several threads may call it at once. */
bool result_file_read_times(const char *path, result_file *file, problem *why);

void result_file_free(result_file *file);

/* Adds an empty row for a case that this process timed. The axes come from `c`, so the name need
 * not be parsed. `family` is the "family_index" of the row's entries in the JSON. */
void result_file_add_case(result_file *file, const bench_case *c, size_t family);

/* Adds one entry of the "benchmarks" list. */
bool result_file_add_entry(result_file *file, json_object *entry, problem *why);

/* Takes the context, sections and skipped cases from a file's root. Call it after the entries. */
void result_file_add_outline(result_file *file, json_object *root);

/* Adds the cases that the sweep skipped, as rows that have a reason and no time. */
bool result_file_add_skipped(result_file *file, problem *why);

result_row *result_file_named(const result_file *file, const char *name);

/* Returns the row with that key, or NULL if there is none or more than one. */
result_row *result_file_find(const result_file *file, const char *key);

/* Adds each row of `run` to the row of the same name in `file`, as one more repetition. That
 * repetition has the row's typical time and metrics in `run`. `file` may start zeroed. */
void result_file_add_run(result_file *file, const result_file *run);

/* Returns a member of the file's context as text, or NULL if it is missing. */
const char *result_file_context(const result_file *file, const char *key);

/* Counts the CPUs that the sweep was allowed to use. Returns 0 if the file does not say. */
int result_file_cpu_count(const result_file *file);

/* Returns true if the file says that other programs kept the sweep's CPUs busy. */
bool result_file_host_was_busy(const result_file *file);

/* Returns whether the row's op, such as all-reduce, is one of qcoll's. If not, another program
 * wrote the row. A field such as "wrong", or an axis value such as impl:plain, may then mean
 * something other than in qcoll. */
static inline bool result_row_has_our_op(const result_row *row) {
    return row->axes && !*row->axes->other_op;
}

/* Returns all of the row's axes as a JSON object, including any that qcoll does not know. The
 * caller owns the object. `with_defaults` adds the axes that apply but that the name leaves out. */
json_object *result_row_fields(const result_row *row, bool with_defaults);

size_t result_row_repetitions(const result_row *row);

/* Both return the row's typical time, or NaN if it has none. result_row_time() gives the logarithm
 * of the seconds, with its standard error. */
estimate result_row_time(const result_row *row);
double result_row_seconds(const result_row *row);

/* Returns a metric over all repetitions, usually as their median, or NaN if the row lacks it. */
double result_row_metric(const result_row *row, metric which);

static inline bool result_row_spans_hosts(const result_row *row) {
    return result_row_metric(row, METRIC_HOSTS) > 1;
}

/* Returns true if the row names a format but quantized nothing. For example, `--sum per-host`
 * quantizes only between hosts, and the row may have run on one host. */
bool result_row_left_format_unused(const result_row *row);

/* Returns the times' robust standard deviation divided by their median; NaN with fewer than 2. */
double result_row_spread(const result_row *row);

/* result_row_snr_db() is infinite if the output has no error. It is NaN if the output has NaNs, or
 * if result_row_has_accuracy() is false. */
bool result_row_has_accuracy(const result_row *row);
double result_row_snr_db(const result_row *row);

/* Returns "ok", "wrong", "failed", "skipped" or "untimed". */
const char *result_row_status(const result_row *row);

/* Returns why the row's status is not "ok", or NULL if the file does not say. */
static inline const char *result_row_reason(const result_row *row) {
    return row->error ? row->error : row->first_wrong;
}

/* Parses the row's `name` into its `parts`, `axes` and `other_axes`. `is_users_kernel` says that
 * the row timed a kernel from a user's shared object. The kernel's name is then first registered as
 * a value of the `impl` axis, and its parameters as axes. */
void row_name_parse(result_row *row, bool is_users_kernel);

#endif
