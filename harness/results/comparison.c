#include "results/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "cases/params.h"
#include "platform/sizes.h"

enum { USUAL_REPETITIONS = 10, MOST_REPETITIONS = 1000 };

/* Drift is the change in the machine's speed between two runs. It is measured on controls, rows
 * that run none of qcoll's code. Drift does not affect all code alike, so the correction for it
 * gets an extra standard error of UNEVEN_SHARE times the drift. */
#define UNEVEN_SHARE 0.15

/* A collective's time depends on the distance between its cores. A hypervisor may move those cores
 * for many seconds at a time, which the controls do not show. So when two runs are compared, a
 * collective gets an extra standard error in log time: LASTING_SHARE of the spread of its
 * repetitions, but at most MOST_LASTING. */
#define LASTING_SHARE 0.25
#define MOST_LASTING 0.02

const char *const verdict_names[VERDICT_COUNT] = {"faster", "slower", "same", "inconclusive"};
const char *const verdict_marks[VERDICT_COUNT] = {"", "", "=", "~"};

time_interval time_interval_of(const result_row *row) {
    const estimate time = result_row_time(row);
    const bool enough = result_row_repetitions(row) >= COMPARISON_LEAST_REPETITIONS;
    const double margin = enough ? margin_of(time, COMPARISON_ALPHA) : NAN;
    return (time_interval){exp(time.value), exp(time.value - margin), exp(time.value + margin)};
}

static size_t repetitions_of(const row_pair *pair) {
    const size_t old = result_row_repetitions(pair->old), new = result_row_repetitions(pair->new);
    return old < new ? old : new;
}

static bool has_fault(const row_pair *pair) {
    return pair->old->error || pair->new->error || pair->old->wrong || pair->new->wrong ||
           !repetitions_of(pair);
}

static bool can_judge(const row_pair *pair) {
    return !has_fault(pair) && repetitions_of(pair) >= COMPARISON_LEAST_REPETITIONS;
}

static estimate time_of(const comparison *result, const result_row *row) {
    return result->levelled ? row->levelled_time : result_row_time(row);
}

/* Returns log(new time / old time), before any allowance for changes in the machine's speed. */
static estimate measured_change(const comparison *result, const row_pair *pair) {
    if (result->mode == COMPARE_PAIRED && pair->old->count == pair->new->count)
        return paired_difference(pair->new->log_seconds, pair->old->log_seconds, pair->new->count);
    return difference(time_of(result, pair->new), time_of(result, pair->old));
}

static drift drift_of_controls(const comparison *result) {
    AUTO_FREE double *changes = allocate(result->pair_count, sizeof *changes);
    AUTO_FREE double *variances = allocate(result->pair_count, sizeof *variances);
    size_t count = 0;
    for (size_t i = 0; i < result->pair_count; i++) {
        if (!result->pairs[i].control || !can_judge(&result->pairs[i])) continue;
        const estimate change = measured_change(result, &result->pairs[i]);
        changes[count] = change.value;
        variances[count++] = change.variance;
    }
    if (!count) return (drift){0};
    /* The controls may disagree by more than their own noise explains. Any other row may differ
     * from them as much, so that excess variance is added to the drift's. */
    const double sampling = median_of(variances, count);
    const double scatter = fmax(sampling, robust_variance(changes, count));
    const double shift = count < 5 ? median_of(changes, count) : trimmed_mean(changes, count).value;
    return (drift){count, shift,
                   scatter - sampling + scatter / (double)count + pow(UNEVEN_SHARE * shift, 2)};
}

/* Allows for changes in the machine's speed, by the first rule that applies:
 * - Two runs that took turns (COMPARE_PAIRED) saw the same changes, and are left as they are.
 * - Two runs that share controls are corrected by the controls' drift.
 * - In a single file, slowdowns that hit all rows alike are left out of the confidence intervals.
 * - With several files, the variance of such slowdowns is added to result->drift, which widens the
 *   confidence intervals. */
static void account_for_machine(comparison *result, result_file *files, size_t file_count) {
    if (result->mode == COMPARE_PAIRED) return;
    if (result->mode == COMPARE_RUNS && drift_of_controls(result).controls) {
        rounds_select(result, files);
        result->drift = drift_of_controls(result);
    } else if (file_count == 1) {
        rounds_level(files);
        result->levelled = true;
    } else {
        for (size_t i = 0; i < file_count; i++)
            result->drift.variance += rounds_level(&files[i]);
    }
}

static double drift_variance(const comparison *result, const row_pair *pair) {
    if (result->mode != COMPARE_RUNS || !result_row_has_our_op(pair->new) ||
        !case_is_collective(&pair->new->axes->values))
        return result->drift.variance;
    const double spread =
        sqrt(measured_change(result, pair).variance * (double)repetitions_of(pair));
    return result->drift.variance + pow(fmin(LASTING_SHARE * spread, MOST_LASTING), 2);
}

static estimate adjusted_change(const comparison *result, const row_pair *pair, estimate measured) {
    measured.value -= result->drift.shift;
    return widened(measured, drift_variance(result, pair));
}

/* Returns FASTER or SLOWER if the change is significant and its estimate exceeds `margin`. Returns
 * SAME only if the change is significantly smaller than `margin`. */
static verdict verdict_on(estimate change, double margin, bool significant) {
    const double size = fabs(change.value);
    if (significant && size > margin) return change.value > 0 ? SLOWER : FASTER;
    change.value = margin - size;
    return size < margin && p_value(change) < COMPARISON_ALPHA ? SAME : INCONCLUSIVE;
}

verdict confirm_change(estimate change, double margin) {
    if (!(change.freedom >= COMPARISON_LEAST_REPETITIONS - 1)) return INCONCLUSIVE;
    return verdict_on(change, margin, p_value(change) < CONFIRMATION_ALPHA);
}

/* Gives the verdict on a change that was corrected for the machine's drift. The uncorrected times
 * must also differ by half of the threshold, so that the correction alone never makes a row faster
 * or slower. */
static verdict decide(const comparison *result, estimate adjusted, double corrected_p) {
    const double margin = log1p(result->threshold);
    const double measured = (adjusted.value + result->drift.shift) * copysign(1, adjusted.value);
    return verdict_on(adjusted, margin, corrected_p < COMPARISON_ALPHA && measured > margin / 2);
}

/* Estimates how many repetitions would give an inconclusive pair a clear verdict. Returns 0 if even
 * MOST_REPETITIONS would not. `tests` is the number of pairs that the comparison tests. */
static size_t repetitions_needed(const comparison *result, const row_pair *pair, size_t tests) {
    const size_t now = repetitions_of(pair);
    if (now < COMPARISON_LEAST_REPETITIONS) return USUAL_REPETITIONS;
    const estimate measured = measured_change(result, pair);
    for (size_t count = (now / 5 + 1) * 5; count <= MOST_REPETITIONS;
         count += (count / 25 + 1) * 5) {
        const double growth = (double)count / (double)now;
        const estimate then = adjusted_change(
            result, pair,
            (estimate){measured.value, measured.variance / growth, measured.freedom * growth});
        if (decide(result, then, p_value(then) * (double)tests) != INCONCLUSIVE)
            return count * (now + qc_max(pair->old->left_out, pair->new->left_out)) / now;
    }
    return 0;
}

static char *fault_note(const comparison *result, const row_pair *pair) {
    const bool against = result->mode == COMPARE_AGAINST;
    const bool in_new = pair->new->wrong || pair->new->error || !result_row_repetitions(pair->new);
    const result_row *row = in_new ? pair->new : pair->old;
    const char *side = in_new ? (against ? "row" : "new row") : (against ? "baseline" : "old row");
    if (row->wrong) return text_printf("the %s has wrong results", side);
    if (row->error)
        return text_printf("the %s %s: %s", side, row->failed ? "failed" : "was skipped",
                           row->error);
    return text_printf("the %s has no usable time", side);
}

/* Names the axes on which a row's baseline has other settings. Returns NULL if there are none. */
static char *differences_note(const row_pair *pair) {
    char *note = NULL;
    for (axis which = 0; which < AXIS_FIRST_PARAM; which++)
        if (pair->differing.has[which])
            text_append(&note, "%s %s", note ? "," : "the baseline differs in", axis_name(which));
    for (axis which = AXIS_FIRST_PARAM; which < AXIS_COUNT; which++) {
        if (!pair->differing.has[which]) continue;
        AUTO_FREE char *value = case_axis_text(&pair->old->axes->values, which);
        text_append(&note, "%s %s=%s", note ? "," : "against", param_name(which), value);
    }
    return note;
}

static char *note_for(const comparison *result, const row_pair *pair) {
    if (has_fault(pair)) return fault_note(result, pair);
    if (pair->control) return text_printf("control");
    char *differences = differences_note(pair);
    if (differences || pair->verdict != INCONCLUSIVE) return differences;
    if (pair->repetitions_needed)
        return text_printf("needs about %zu %s", pair->repetitions_needed,
                           result->mode == COMPARE_PAIRED ? "rounds" : "repetitions");
    if (result->mode == COMPARE_RUNS && drift_variance(result, pair) > 0)
        return text_printf("drift hides the answer; try --paired");
    return text_printf("too near the threshold to tell");
}

static void measure_pair(const comparison *result, row_pair *pair) {
    const estimate measured = measured_change(result, pair);
    const estimate adjusted = adjusted_change(result, pair, measured);
    const double margin = can_judge(pair) ? margin_of(adjusted, COMPARISON_ALPHA) : NAN;
    pair->old_seconds = result_row_seconds(pair->old);
    pair->new_seconds = result_row_seconds(pair->new);
    pair->ratio = exp(measured.value);
    pair->adjusted_ratio = exp(adjusted.value);
    pair->ratio_low = exp(adjusted.value - margin);
    pair->ratio_high = exp(adjusted.value + margin);
    pair->p_value = can_judge(pair) && !pair->control ? p_value(adjusted) : NAN;
}

/* Raises the pairs' p-values, since testing many pairs makes a false alarm likelier. Returns the
 * number of pairs tested. */
static size_t correct_for_many_rows(comparison *result) {
    AUTO_FREE double *p_values = allocate(result->pair_count, sizeof *p_values);
    size_t count = 0;
    for (size_t i = 0; i < result->pair_count; i++)
        if (!isnan(result->pairs[i].p_value)) p_values[count++] = result->pairs[i].p_value;
    correct_p_values(p_values, count);
    for (size_t i = 0, next = 0; i < result->pair_count; i++)
        if (!isnan(result->pairs[i].p_value)) result->pairs[i].p_value = p_values[next++];
    return count;
}

static void judge_pair(comparison *result, row_pair *pair, size_t tests) {
    pair->verdict = INCONCLUSIVE;
    if (can_judge(pair))
        pair->verdict = decide(result, adjusted_change(result, pair, measured_change(result, pair)),
                               pair->control ? 1 : pair->p_value);
    if (pair->verdict == INCONCLUSIVE && !pair->control && !has_fault(pair))
        pair->repetitions_needed = repetitions_needed(result, pair, tests);
    pair->note = note_for(result, pair);
    if (!pair->control) result->verdicts[pair->verdict]++;
}

static short_text show_snr(double snr_db) {
    if (isfinite(snr_db)) return short_printf("%.1f dB", snr_db);
    return short_printf(isnan(snr_db) ? "NaN" : "exact");
}

static char *fall_note(const char *what, double old_db, double new_db) {
    return text_printf("%s fell from %s to %s", what, show_snr(old_db).text, show_snr(new_db).text);
}

/* Says how the accuracy fell, or returns NULL if it did not. An SNR that has become NaN counts as a
 * fall. The SNR of the worst token (row of the tensor) is checked separately, since one token with
 * huge values can keep the whole tensor's SNR high while the others get worse. */
static char *accuracy_loss(const row_pair *pair) {
    if (!result_row_has_our_op(pair->new) || pair->control || !result_row_has_accuracy(pair->new))
        return NULL;
    if (!isnan(pair->old_snr_db) &&
        !(pair->new_snr_db >= pair->old_snr_db - COMPARISON_SNR_MARGIN_DB))
        return fall_note("the SNR", pair->old_snr_db, pair->new_snr_db);
    const double old_db = result_row_metric(pair->old, METRIC_WORST_TOKEN_SNR);
    const double new_db = result_row_metric(pair->new, METRIC_WORST_TOKEN_SNR);
    return new_db < old_db - COMPARISON_SNR_MARGIN_DB
               ? fall_note("the worst token's SNR", old_db, new_db)
               : NULL;
}

/* Returns false if the files' seeds differ. The runs then had different inputs, so their accuracy
 * cannot be compared. */
static bool have_same_values(const result_file files[2]) {
    const char *old = result_file_context(&files[0], "seed");
    const char *new = result_file_context(&files[1], "seed");
    return !old || !new || !strcmp(old, new);
}

static void judge_accuracy(comparison *result, const result_file *files) {
    bool unjudged = false;
    FOR_EACH (pair, result->pairs, result->pair_count) {
        pair->old_snr_db = result_row_snr_db(pair->old);
        pair->new_snr_db = result_row_snr_db(pair->new);
        if (result->mode == COMPARE_AGAINST) continue;
        if (!have_same_values(files)) {
            unjudged |= !isnan(pair->old_snr_db);
            continue;
        }
        AUTO_FREE char *loss = accuracy_loss(pair);
        if (!loss) continue;
        pair->less_accurate = true;
        result->less_accurate++;
        text_append(&pair->note, "%sless accurate: %s", pair->note ? "; " : "", loss);
    }
    if (unjudged) text_list_add(&result->warnings, "the seed differs, so accuracy is not compared");
}

static double geometric_mean(const comparison *result) {
    double sum = 0, count = 0;
    for (size_t i = 0; i < result->pair_count; i++) {
        if (result->pairs[i].control || has_fault(&result->pairs[i])) continue;
        sum += log(result->pairs[i].ratio);
        count++;
    }
    return count > 0 ? exp(sum / count) : NAN;
}

bool is_finished(const result_file *file) {
    const char *complete = result_file_context(file, "complete");
    return !complete || strcmp(complete, "false") != 0;
}

static void warn_of_runs(comparison *result, const result_file *files, size_t file_count) {
    for (size_t i = 0; i < file_count; i++)
        if (files[i].untimed)
            text_list_add(&result->warnings,
                          "%s: left out %zu repetition%s whose real_time is not a positive number",
                          files[i].path, files[i].untimed, plural(files[i].untimed));
    for (size_t i = 0; i < file_count; i++)
        if (result_file_host_was_busy(&files[i]))
            text_list_add(&result->warnings, "%s: other programs kept the host busy",
                          files[i].path);
    size_t shared = 0;
    FOR_EACH (pair, result->pairs, result->pair_count)
        shared += pair->old->shared_cpus || pair->new->shared_cpus;
    if (shared)
        text_list_add(&result->warnings,
                      "in %zu row%s, workers shared CPUs, so the times include taking turns",
                      shared, plural(shared));
    if (result->mode == COMPARE_AGAINST && file_count > 1)
        text_list_add(&result->warnings, "a ratio across two files includes the machine's "
                                         "drift between their runs");
    if (result->mode != COMPARE_RUNS) return;
    const double shift = result->drift.shift;
    if (!result->drift.controls)
        text_list_add(&result->warnings, "drift between the runs is unknown, as they share no "
                                         "`plain` or `mpi` rows; add some, or use --paired");
    else if (fabs(shift) > fmax(log1p(result->threshold) / 2, 0.01))
        text_list_add(&result->warnings,
                      "the whole machine moved: rows that share no code with qcoll "
                      "took %.1f%% %s time, and the verdicts allow for that drift",
                      100 * fabs(expm1(shift)), shift > 0 ? "more" : "less");
}

void comparison_judge(comparison *result, result_file *files, size_t file_count) {
    account_for_machine(result, files, file_count);
    for (size_t i = 0; i < result->pair_count; i++)
        measure_pair(result, &result->pairs[i]);
    const size_t tests = correct_for_many_rows(result);
    for (size_t i = 0; i < result->pair_count; i++)
        judge_pair(result, &result->pairs[i], tests);
    judge_accuracy(result, files);
    result->geometric_mean = geometric_mean(result);
    warn_of_runs(result, files, file_count);
}

void comparison_judge_like(comparison *result, const comparison *usual, result_file *files,
                           size_t file_count) {
    comparison_judge(result, files, file_count);
    FOR_EACH (pair, result->pairs, result->pair_count) {
        free(pair->note);
        FOR_EACH (same, usual->pairs, usual->pair_count)
            if (same->new == pair->new && same->old == pair->old) *pair = *same;
        pair->note = NULL;
    }
}

void comparison_free(comparison *result) {
    for (size_t i = 0; i < result->pair_count; i++)
        free(result->pairs[i].note);
    free(result->pairs);
    free(result->lone);
    text_list_free(&result->warnings);
}
