/* A metric is a figure that a repetition measures beside its time. Its row in metrics.def decides
 * how it appears in result files, tables, the CSV and the report. */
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

/* A metric is stored in its unit. Tables scale it for reading: 1500 ns is shown as "1.50 us". */
typedef enum metric_unit { UNIT_NUMBER, UNIT_NS, UNIT_DB, UNIT_BYTES_PER_SECOND } metric_unit;

extern const char *const metric_unit_names[];

/* How the values of a case's repetitions become one. */
typedef enum metric_combining {
    MEDIAN,
    LIKE_TIMES,      /* for a figure that follows from the time, so that the two agree */
    MOST_NAMED_RANK, /* for a figure that is the number of a rank */
} metric_combining;

/* A case with its repetitions combined. */
typedef struct figures {
    const bench_case *of;
    double values[METRIC_COUNT]; /* NaN for a metric that was not measured */
} figures;

typedef struct metric_info {
    const char *field;
    metric_unit unit;
    metric_combining combine;
    bool per_element; /* tables and the report divide it by the elements of a rank's input */
    bool on_request;  /* it takes a flag, so a baseline that has it keeps its own line in a table */

    const char *title;        /* of its column in the terminal; NULL for no column */
    const char *report_title; /* of its column in the report's table of cases; NULL for no column */
    const char *legend;       /* a line below the tables that have the metric, or NULL */
    column_role role;         /* COLUMN_NUMBER if not given */

    /* Makes the cell of a metric for which the unit's usual form will not do. May be NULL. */
    char *(*cell)(const figures *all);
} metric_info;

extern const metric_info metrics[METRIC_COUNT];

/* Returns the text for the metric's column, or NULL for a blank. The caller frees it. */
char *metric_cell(metric which, const figures *all);

/* Files cannot hold an infinite SNR, so an exact result is known by its largest error of 0. */
double snr_db_or_exact(double snr_db, double max_error);

#endif
