/* Pairs of rows, and a verdict on each. Every command that says which row is a row's baseline, or
 * whether it is faster, takes the answer from here. */
#ifndef HARNESS_RESULTS_COMPARISON_H
#define HARNESS_RESULTS_COMPARISON_H

#include "base/words.h"
#include "results/result_reader.h"

/* The chance of any false `faster` or `slower`, and that one row's interval misses. */
#define COMPARISON_ALPHA 0.05

/* The same where one candidate, chosen beforehand on other samples, is tested in one direction
 * only. That is 10% on that side. */
#define CONFIRMATION_ALPHA 0.2

/* The smallest change that counts, unless the user gives another. */
#define COMPARISON_THRESHOLD 0.05

/* The same input gives the same bits, so this need only cover the digits of a file, and sums whose
 * order is open. It is about 1% of the error's size. */
#define COMPARISON_SNR_MARGIN_DB 0.1

/* Fewer say nothing about the noise, and get no verdict. */
enum { COMPARISON_LEAST_REPETITIONS = 3 };

typedef enum verdict { FASTER, SLOWER, SAME, INCONCLUSIVE, VERDICT_COUNT } verdict;

extern const char *const verdict_names[VERDICT_COUNT];

/* What a table puts before a ratio that is not known to differ from 1. */
extern const char *const verdict_marks[VERDICT_COUNT];

/* A row's time and its interval, whose ends are NaN if there are too few repetitions. */
typedef struct time_interval {
    double seconds, low, high;
} time_interval;

time_interval time_interval_of(const result_row *row);

/* On a single change of log time, such as a tuner's winner against the default. `margin` is the
 * smallest one that counts. */
verdict confirm_change(estimate change, double margin);

typedef enum comparison_mode {
    COMPARE_RUNS,    /* two runs, between which the machine may have drifted */
    COMPARE_PAIRED,  /* repetition i of one side was taken next to that of the other */
    COMPARE_AGAINST, /* rows and their baselines */
} comparison_mode;

typedef struct row_pair {
    const result_row *old, *new;
    axis_set differing; /* where the baseline is another library's or kernel's nearest row */
    bool control;       /* it measures the machine, and is no finding */

    /* NaN where there is none. */
    double old_seconds, new_seconds;
    double ratio;          /* new over old, as measured */
    double adjusted_ratio; /* without the drift; the interval and the verdict are about this */
    double ratio_low, ratio_high;
    double p_value; /* corrected for the number of rows */

    double old_snr_db, new_snr_db;
    bool less_accurate; /* never against a baseline, which may well compute something else */

    verdict verdict;
    size_t repetitions_needed; /* to settle an inconclusive row; 0 if none would */
    char *note;                /* or NULL */
} row_pair;

typedef struct lone_row {
    const result_row *row;
    bool is_old; /* in the old file, or a baseline that no row needs */
} lone_row;

/* How the machine's speed changed between two runs, in log time. */
typedef struct drift {
    size_t controls; /* the rows that it is estimated from */
    double shift;
    double variance; /* of a single row around that shift */
} drift;

typedef struct comparison {
    comparison_mode mode;
    double threshold; /* 0.05 is 5% */
    row_pair *pairs;
    size_t pair_count;
    lone_row *lone;
    size_t lone_count;

    drift drift;
    bool levelled;         /* the rows are from one file, and their levelled_time is used */
    double geometric_mean; /* of the measured ratios, but for the controls; or NaN */
    size_t verdicts[VERDICT_COUNT]; /* counted without the controls */
    size_t less_accurate;
    text_list warnings;
} comparison;

/* These fill in the pairs and the lone rows. The files must outlive the comparison. */
void comparison_match(comparison *result, const result_file *old, const result_file *new);
bool comparison_match_against(comparison *result, const result_file *files, size_t file_count,
                              const char *axis_and_value, problem *why);

/* Warns of what differs between the files' machines and builds. */
void comparison_check_contexts(comparison *result, const result_file *old, const result_file *new);

/* Fills in the rest. For COMPARE_RUNS it changes the files' repetitions: see rounds_select(). */
void comparison_judge(comparison *result, result_file *files, size_t file_count);

/* What `compare FILES --against AXIS=VALUE` finds. It has no pairs if no row has that value. */
comparison compare_against(result_file *files, size_t file_count, axis which, const char *value);
comparison compare_against_impl(result_file *files, size_t file_count, const char *impl);

/* An empty one for COMPARE_AGAINST, with the usual threshold. */
comparison comparison_of_baselines(void);

/* False if the sweep that wrote the file was interrupted, or ended by a failure. */
bool is_finished(const result_file *file);

bool has_impl(const result_file *files, size_t file_count, const char *impl);
bool result_row_is_users(const result_row *row);
bool same_hosts(const result_row *a, const result_row *b);

/* Whether the baseline, which is another impl, does the row's job under the same conditions. Tables
 * that have no room for a note leave out the other pairs. */
bool row_pair_is_fair(const row_pair *pair);

void comparison_free(comparison *result);

#endif
