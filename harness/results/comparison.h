/* Pairs of rows, and a verdict on each. Every command that says which row is a row's baseline, or
 * whether it is faster, takes the answer from here. */
#ifndef HARNESS_RESULTS_COMPARISON_H
#define HARNESS_RESULTS_COMPARISON_H

#include "base/words.h"
#include "results/result_reader.h"

/* This is both the chance that a comparison has any false `faster` or `slower`, and the chance that
 * one row's interval misses the true value. */
#define COMPARISON_ALPHA 0.05

/* A confirmation tests one candidate, chosen beforehand on other samples, in one direction only.
 * This two-sided level gives it a 10% chance of a false verdict. */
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
    double adjusted_ratio; /* This leaves out the drift. Interval and verdict are about it. */
    double ratio_low, ratio_high;
    double p_value; /* corrected for the number of rows */

    double old_snr_db, new_snr_db;
    bool less_accurate; /* This is never set against a baseline, which may compute other values. */

    verdict verdict;
    size_t repetitions_needed; /* So many would settle an inconclusive row; 0 if none would. */
    char *note;                /* or NULL */
} row_pair;

/* A row that has no partner. */
typedef struct lone_row {
    const result_row *row;
    bool is_old; /* The row is in the old file, or is a baseline that no row needs. */
} lone_row;

/* How the machine's speed changed between two runs, in log time. */
typedef struct drift {
    size_t controls; /* The drift is estimated from this many control rows. */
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
    bool levelled;         /* The rows are from one file, and their levelled_time is used. */
    double geometric_mean; /* This averages the measured ratios, without the controls; or NaN. */
    size_t verdicts[VERDICT_COUNT]; /* These counts leave out the controls. */
    size_t less_accurate;
    text_list warnings;
} comparison;

/* Both matching functions fill in the pairs and the lone rows. The files must outlive `result`. */
void comparison_match(comparison *result, const result_file *old, const result_file *new);
bool comparison_match_against(comparison *result, const result_file *files, size_t file_count,
                              const char *axis_and_value, problem *why);

/* Warns of what differs between the files' machines and builds. */
void comparison_check_contexts(comparison *result, const result_file *old, const result_file *new);

/* Gives the matched pairs their ratios and verdicts. For COMPARE_RUNS it may drop or adjust the
 * files' repetitions: see rounds_select(). */
void comparison_judge(comparison *result, result_file *files, size_t file_count);

/* Judges `result`, but gives a pair that `usual` has too the verdict from there. A verdict depends
 * on the other pairs that are judged with it, and two commands must not disagree on one pair.
 * The pairs get no notes. */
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

/* Whether the baseline, which is another impl, does the row's job under the same conditions. Tables
 * that have no room for a note leave out the other pairs. */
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
