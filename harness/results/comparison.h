/* Pairs each row with its baseline or with the same row of an older run, and judges which is
 * faster. All commands use this code, so that they agree. */
#ifndef HARNESS_RESULTS_COMPARISON_H
#define HARNESS_RESULTS_COMPARISON_H

#include "base/words.h"
#include "results/result_reader.h"

/* The significance level. It bounds the chance that any row of a comparison is falsely called
 * `faster` or `slower`. It is also the chance that one row's interval misses the true value. */
#define COMPARISON_ALPHA 0.05

/* The two-sided significance level of confirm_change(), which tests a single difference. Its
 * callers look for a change in one direction only, so the chance of a false verdict is
 * CONFIRMATION_ALPHA / 2. */
#define CONFIRMATION_ALPHA 0.2

/* By default, a time must change by more than this fraction to count as faster or slower. */
#define COMPARISON_THRESHOLD 0.05

/* A row counts as less accurate if its SNR falls by more than this, which is about 1% more error.
 * The margin can be small because accuracy has no run-to-run noise. The margin only has to cover
 * the rounding of numbers in a result file, and summing the errors in another order. */
#define COMPARISON_SNR_MARGIN_DB 0.1

/* A row with fewer repetitions than this gets no verdict, since its noise cannot be estimated. */
enum { COMPARISON_LEAST_REPETITIONS = 3 };

typedef enum verdict { FASTER, SLOWER, SAME, INCONCLUSIVE, VERDICT_COUNT } verdict;

extern const char *const verdict_names[VERDICT_COUNT];

/* The marks that a table puts before a ratio: "=" for SAME and "~" for INCONCLUSIVE. */
extern const char *const verdict_marks[VERDICT_COUNT];

/* A row's time and its confidence interval. `low` and `high` are NaN with too few repetitions. */
typedef struct time_interval {
    double seconds, low, high;
} time_interval;

time_interval time_interval_of(const result_row *row);

/* Judges one difference of log times, such as between the tuning that `tune` found and the default.
 * `margin` is the smallest difference that counts. */
verdict confirm_change(estimate change, double margin);

typedef enum comparison_mode {
    COMPARE_RUNS,    /* Old and new are two runs, and the machine's speed may differ. */
    COMPARE_PAIRED,  /* The old and new runs took turns, so their repetitions pair up. */
    COMPARE_AGAINST, /* In each pair, the `old` row is the baseline of the `new` row. */
} comparison_mode;

typedef struct row_pair {
    const result_row *old, *new;
    /* The axes on which `old` differs from `new`. For example, another library may have no row with
     * the same settings, so its closest row is used. */
    axis_set differing;
    /* A control row runs none of qcoll's code. So a change in its time shows the machine's drift:
     * its change of speed between two runs. */
    bool control;

    /* Each of the numbers below is NaN if it cannot be computed. */
    double old_seconds, new_seconds;
    double ratio; /* new over old, as measured */
    /* `ratio` with the machine's drift removed. The verdict is based on this value, and `ratio_low`
     * and `ratio_high` are its confidence interval. */
    double adjusted_ratio;
    double ratio_low, ratio_high;
    double p_value; /* corrected for testing many rows at once */

    double old_snr_db, new_snr_db;
    bool less_accurate; /* Never set in COMPARE_AGAINST: a baseline may compute other values. */

    verdict verdict;
    size_t repetitions_needed; /* to settle an inconclusive verdict; 0 if no number would */
    /* A remark to show beside the verdict, such as "needs about 20 repetitions", or NULL. */
    char *note;
} row_pair;

/* A row that has no partner. */
typedef struct lone_row {
    const result_row *row;
    bool is_old; /* The row is in the old file, or is a baseline that no row needs. */
} lone_row;

/* How the machine's speed changed between two runs, in log time. */
typedef struct drift {
    size_t controls; /* the number of `control` pairs from which the drift was measured */
    double shift;
    double variance; /* how much one row's own drift may differ from `shift` */
} drift;

typedef struct comparison {
    comparison_mode mode;
    double threshold; /* 0.05 is 5% */
    row_pair *pairs;
    size_t pair_count;
    lone_row *lone;
    size_t lone_count;

    drift drift;
    bool levelled;         /* The intervals use each row's `levelled_time`; see rounds_level(). */
    double geometric_mean; /* the mean `ratio`, leaving out `control` and failed pairs, or NaN */
    size_t verdicts[VERDICT_COUNT]; /* Pairs marked `control` are not counted. */
    size_t less_accurate;
    text_list warnings;
} comparison;

/* Both functions fill `result` with pairs of rows, and with the rows that have no partner.
 * comparison_match() pairs the same row in two runs. comparison_match_against() pairs each row with
 * its baseline, which `axis_and_value` selects, as in "impl=mpi". The files must outlive
 * `result`. */
void comparison_match(comparison *result, const result_file *old, const result_file *new);
bool comparison_match_against(comparison *result, const result_file *files, size_t file_count,
                              const char *axis_and_value, problem *why);

/* Warns of what differs between the files' machines and builds. */
void comparison_check_contexts(comparison *result, const result_file *old, const result_file *new);

/* Gives the matched pairs their ratios and verdicts. For COMPARE_RUNS it may drop or adjust
 * repetitions in `files`, to allow for spells in which the machine was slow. */
void comparison_judge(comparison *result, result_file *files, size_t file_count);

/* Like comparison_judge(), but sets every pair's `note` to NULL. A pair that is also in `usual`, an
 * already judged comparison, copies its ratios and verdict from there. Verdicts depend on how many
 * pairs are tested, so two commands could otherwise disagree about one pair. */
void comparison_judge_like(comparison *result, const comparison *usual, result_file *files,
                           size_t file_count);

/* Pairs each row with its baseline, and judges the pairs, as `qcoll compare FILES --against
 * AXIS=VALUE` does. The baseline is the same case with `value` on the axis `which`. The result has
 * no pairs if no row has that value. */
comparison compare_against(result_file *files, size_t file_count, axis which, const char *value);
comparison compare_against_impl(result_file *files, size_t file_count, const char *impl);

/* Returns an empty comparison of mode COMPARE_AGAINST, with the usual threshold. */
comparison comparison_of_baselines(void);

/* False if the sweep that wrote the file was interrupted, or ended by a failure. */
bool is_finished(const result_file *file);

bool has_impl(const result_file *files, size_t file_count, const char *impl);
bool result_row_is_users(const result_row *row);
bool same_hosts(const result_row *a, const result_row *b);

/* Returns whether the baseline, pair->old, does the same work as pair->new under the same
 * conditions. A table leaves out the other pairs if it has no room for notes on how they differ. */
bool row_pair_is_fair(const row_pair *pair);

void comparison_free(comparison *result);

/* ---- Rounds. In each round, a sweep times every row once. ---- */

/* Sets each row's `levelled_time`. That is its typical time, with a standard error that leaves out
 * slowdowns which hit all rows of a round alike. Returns the variance of those slowdowns in log
 * time, or 0 if the file does not show any. */
double rounds_level(result_file *file);

/* A shared host has spells in which all code runs much slower, as when another virtual machine uses
 * the core's other hyperthread. This function keeps only the rounds of both files in which the
 * machine was about equally fast, if there are enough. It then corrects each row for the changes of
 * speed that remain. The machine's speed is measured on `control` rows alone, so a slowdown in
 * qcoll's own code is not hidden. Adds a warning if any round is dropped. */
void rounds_select(comparison *result, result_file files[2]);

#endif
