/* Pairs of rows, and a verdict on each. Every command that says which row is a row's baseline, or
 * whether it is faster, takes the answer from here. */
#ifndef HARNESS_RESULTS_COMPARISON_H
#define HARNESS_RESULTS_COMPARISON_H

#include "base/words.h"
#include "results/result_reader.h"

/* This is both the chance that a comparison has any false `faster` or `slower`, and the chance that
 * one row's interval misses the true value. */
#define COMPARISON_ALPHA 0.05

/* The significance level for testing whether one candidate, chosen earlier on other samples, is
 * faster. Only one direction counts, so the chance of a false verdict is half of this. */
#define CONFIRMATION_ALPHA 0.2

/* A change of time must exceed this share to count, unless the user gives another. */
#define COMPARISON_THRESHOLD 0.05

/* An SNR must fall by more than this to count, which is about 1% more error. The same input gives
 * the same bits, so the margin need only cover a file's rounding and sums in another order. */
#define COMPARISON_SNR_MARGIN_DB 0.1

/* A row with fewer repetitions says nothing about the noise, and gets no verdict. */
enum { COMPARISON_LEAST_REPETITIONS = 3 };

typedef enum verdict { FASTER, SLOWER, SAME, INCONCLUSIVE, VERDICT_COUNT } verdict;

extern const char *const verdict_names[VERDICT_COUNT];

/* A table puts these marks before a ratio: "=" if it is the same, "~" if it is inconclusive. */
extern const char *const verdict_marks[VERDICT_COUNT];

/* A row's time and its interval, whose ends are NaN if there are too few repetitions. */
typedef struct time_interval {
    double seconds, low, high;
} time_interval;

time_interval time_interval_of(const result_row *row);

/* Judges a single change of log time, such as that of a tuner's winner against the default.
 * `margin` is the smallest change that counts. */
verdict confirm_change(estimate change, double margin);

typedef enum comparison_mode {
    COMPARE_RUNS,    /* The sides are two runs, between which the machine may have drifted. */
    COMPARE_PAIRED,  /* Repetition i of one side was taken next to that of the other. */
    COMPARE_AGAINST, /* The old side of each pair is the new side's baseline. */
} comparison_mode;

typedef struct row_pair {
    const result_row *old, *new;
    axis_set differing; /* An inexact baseline, as from another library, differs on these axes. */
    bool control;       /* The row shares no code with qcoll, so it measures the machine's drift. */

    /* Each of the numbers below is NaN if it cannot be computed. */
    double old_seconds, new_seconds;
    double ratio;          /* new over old, as measured */
    double adjusted_ratio; /* without the machine's drift; the interval and verdict use it */
    double ratio_low, ratio_high;
    double p_value; /* corrected for the number of rows */

    double old_snr_db, new_snr_db;
    bool less_accurate; /* Never set in COMPARE_AGAINST: a baseline may compute other values. */

    verdict verdict;
    size_t repetitions_needed; /* to settle an inconclusive row; 0 if no number would */
    char *note;                /* or NULL */
} row_pair;

/* A row that has no partner. */
typedef struct lone_row {
    const result_row *row;
    bool is_old; /* The row is in the old file, or is a baseline that no row needs. */
} lone_row;

/* How the machine's speed changed between two runs, in log time. */
typedef struct drift {
    size_t controls; /* how many rows, running none of qcoll's code, the estimate rests on */
    double shift;
    double variance; /* A single row scatters around the shift with this variance. */
} drift;

typedef struct comparison {
    comparison_mode mode;
    double threshold; /* 0.05 is 5% */
    row_pair *pairs;
    size_t pair_count;
    lone_row *lone;
    size_t lone_count;

    drift drift;
    bool levelled;         /* Errors leave out slowdowns that hit all rows of the file alike. */
    double geometric_mean; /* the mean measured ratio of pairs not marked `control`, or NaN */
    size_t verdicts[VERDICT_COUNT]; /* Pairs marked `control` are not counted. */
    size_t less_accurate;
    text_list warnings;
} comparison;

/* These pair up rows, and list those left without a partner. The files must outlive `result`. */
void comparison_match(comparison *result, const result_file *old, const result_file *new);
bool comparison_match_against(comparison *result, const result_file *files, size_t file_count,
                              const char *axis_and_value, problem *why);

/* Warns of what differs between the files' machines and builds. */
void comparison_check_contexts(comparison *result, const result_file *old, const result_file *new);

/* Gives the matched pairs their ratios and verdicts. For COMPARE_RUNS it may drop or adjust
 * repetitions in `files`, to allow for spells in which the machine was slow. */
void comparison_judge(comparison *result, result_file *files, size_t file_count);

/* Gives ratios and verdicts, but no notes, to the pairs of `result`. A pair that is also in `usual`
 * copies them from there, so that two commands that judge different sets agree on it. */
void comparison_judge_like(comparison *result, const comparison *usual, result_file *files,
                           size_t file_count);

/* Returns what `compare FILES --against AXIS=VALUE` finds: no pairs if no row has that value. */
comparison compare_against(result_file *files, size_t file_count, axis which, const char *value);
comparison compare_against_impl(result_file *files, size_t file_count, const char *impl);

/* Returns an empty comparison of mode COMPARE_AGAINST, with the usual threshold. */
comparison comparison_of_baselines(void);

/* False if the sweep that wrote the file was interrupted, or ended by a failure. */
bool is_finished(const result_file *file);

bool has_impl(const result_file *files, size_t file_count, const char *impl);
bool result_row_is_users(const result_row *row);
bool same_hosts(const result_row *a, const result_row *b);

/* Returns whether the baseline does the row's job under the same conditions. Tables that have no
 * room to note a difference show only such pairs. */
bool row_pair_is_fair(const row_pair *pair);

void comparison_free(comparison *result);

/* ---- Rounds: a sweep times every row once in each ---- */

/* Sets each row's levelled_time: its typical time, with an error that leaves out how the machine's
 * speed changed from round to round. Returns the variance of that speed in log time, or 0 if the
 * file does not show it. */
double rounds_level(result_file *file);

/* A shared host has spells in which all code runs much slower, as when another guest has the core's
 * other hyperthread. This keeps only the rounds of the old and the new file in which the machine
 * was about equally fast, if there are enough, and corrects each row for the changes of speed that
 * remain. The machine's speed is judged by the control rows alone, so a row's own slow repetitions
 * still count. It adds a warning if it drops any round. */
void rounds_select(comparison *result, result_file files[2]);

#endif
