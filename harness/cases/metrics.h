/* A metric is a figure other than the time, such as the SNR, that is measured each time a case is
 * run. Its row in metrics.def decides how it appears in result files, tables, CSV and the
 * report. */
#ifndef HARNESS_CASES_METRICS_H
#define HARNESS_CASES_METRICS_H

#include "base/table.h"
#include "cases/case.h"

typedef enum metric {
#define METRIC(name, ...) name,
#include "cases/metrics.def"
#undef METRIC
    METRIC_COUNT
} metric;

/* The unit that a metric is stored in. Tables may rescale it: 1500 ns is shown as "1.50 us". */
typedef enum metric_unit { UNIT_NUMBER, UNIT_NS, UNIT_DB, UNIT_BYTES_PER_SECOND } metric_unit;

extern const char *const metric_unit_names[];

/* How the values that a metric has in a case's repetitions are combined into one. */
typedef enum metric_combining {
    MEDIAN,
    /* A trimmed geometric mean. Times are combined in the same way, so a rate such as GB/s agrees
     * with the time shown beside it. */
    LIKE_TIMES,
    MOST_NAMED_RANK, /* the rank number that occurs most often */
} metric_combining;

/* The metrics of one case, each combined over the case's repetitions. */
typedef struct figures {
    const bench_case *of;
    double values[METRIC_COUNT]; /* NaN for a metric that was not measured */
} figures;

typedef struct metric_info {
    const char *field;
    metric_unit unit;
    metric_combining combine;
    bool per_element; /* tables and the report divide it by the elements of a rank's input */
    /* Set if the metric is measured only when a flag such as --percentiles asks for it. A baseline
     * is normally just a column in qcoll's row of a table, but gets its own row if it has such a
     * metric. */
    bool on_request;

    const char *title;        /* the column's title in the terminal; NULL for no column */
    const char *report_title; /* the column's title in the HTML report; NULL for no column */
    const char *legend;       /* explains the column in a line below the table; may be NULL */
    column_role role;         /* how the column is laid out; COLUMN_NUMBER if not given */

    /* Formats the metric for a table. If this is NULL, the value is shown in its unit. */
    char *(*cell)(const figures *all);
} metric_info;

extern const metric_info metrics[METRIC_COUNT];

/* Returns the text for the metric's column, or NULL for a blank. The caller frees it. */
char *metric_cell(metric which, const figures *all);

/* Returns `snr_db`, or infinity if `max_error` is 0. An exact result's SNR is infinite, which JSON
 * cannot store, so it has to be recovered from the error. */
double snr_db_or_exact(double snr_db, double max_error);

#endif
