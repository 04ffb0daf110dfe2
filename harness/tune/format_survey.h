/* What formats and groups cost and what they lose. These change the answer, so they are shown, and
 * chosen only under a bound that the user gives. */
#ifndef HARNESS_TUNE_FORMAT_SURVEY_H
#define HARNESS_TUNE_FORMAT_SURVEY_H

#include "results/accuracy_bound.h"
#include "tune/timing.h"

enum { GROUP_SIZES = 6, MAX_FORMATS = 2 * GROUP_SIZES * (QC_ENCODING_COUNT - QC_FIRST_QUANTIZED) };

typedef struct format_list {
    qc_format formats[MAX_FORMATS];
    size_t count;
    const accuracy_file *model; /* has them all, and says which is the more accurate; or NULL */
} format_list;

typedef struct surveyed_format {
    qc_format format;
    double seconds;
    double snr_db; /* NaN if the input is codes already */
} surveyed_format;

typedef struct format_survey {
    surveyed_format rows[MAX_FORMATS];
    size_t count;
    size_t untried;                /* for lack of time */
    const surveyed_format *chosen; /* the fastest that meets the bound, or NULL */
} format_survey;

/* Ignores a repeat. */
void format_list_add(format_list *list, qc_format format);

/* Times the case with each group that it can have. */
void survey_groups(test_bench *bench, const bench_case *c, qc_tuning tuning, time_limit limit,
                   format_survey *survey);

/* Times the formats that meet the bound. A tie goes to the more accurate one. */
void survey_formats(test_bench *bench, const bench_case *c, const format_list *list,
                    double min_snr_db, time_limit limit, format_survey *survey);

#endif
