/* A survey measures the time and the error of several formats or group sizes. Unlike tuning, these
 * change a collective's result. So `qcoll tune` chooses among them only if the user gives a bound
 * on the error, and otherwise just shows the figures. */
#ifndef HARNESS_COMMANDS_TUNE_FORMAT_SURVEY_H
#define HARNESS_COMMANDS_TUNE_FORMAT_SURVEY_H

#include "base/units.h"
#include "commands/tune/timing.h"
#include "results/accuracy_bound.h"

enum { GROUP_SIZES = 6, MAX_FORMATS = 2 * GROUP_SIZES * (QC_ENCODING_COUNT - QC_FIRST_QUANTIZED) };

typedef struct format_list {
    qc_format formats[MAX_FORMATS];
    size_t count;
} format_list;

typedef struct surveyed_format {
    format_loss loss; /* Its SNR is NaN if the input is codes already. */
    double seconds;   /* the median time per call */
    size_t samples;
} surveyed_format;

typedef struct format_survey {
    surveyed_format rows[MAX_FORMATS];
    size_t count;
    size_t untried;          /* how many formats there was no time for */
    surveyed_format *chosen; /* the format to tune, or NULL if none meets the bound */
} format_survey;

/* Returns a name such as "int8/pt" or "e4m3/mx floor". */
short_text show_format(qc_format format);

/* Returns the time and error of the format of `one`, which has been timed. `model` is the
 * --accuracy file, which says how much each format changes a model's output. It may be NULL. */
surveyed_format surveyed(const candidate *one, const accuracy_file *model);

/* Adds the format unless the list has it. */
void format_list_add(format_list *list, qc_format format);

/* Times the case with each group size that it can run with. */
void survey_groups(test_bench *bench, const bench_case *c, qc_tuning tuning, time_limit limit,
                   format_survey *survey);

/* Times the formats that are accurate enough and chooses the fastest. Accuracy breaks a tie. */
void survey_formats(test_bench *bench, const bench_case *c, const format_list *list,
                    const accuracy_bound *bound, time_limit limit, format_survey *survey);

#endif
