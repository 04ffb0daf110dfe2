#include "commands/tune/format_survey.h"

#include <math.h>
#include <string.h>

#include "commands/tune/kind.h"
#include "results/format_advice.h"

/* A longer group is assumed to have an SNR at most this many dB above that of a shorter group. */
#define GROUP_GAIN_DB 1.0

short_text show_format(qc_format format) {
    return short_printf("%s%s", qc_encodings[qc_format_encoding(format)].name,
                        format.mx_rule == QC_MX_FLOOR ? " floor" : "");
}

void format_list_add(format_list *list, qc_format format) {
    for (size_t i = 0; i < list->count; i++)
        if (!memcmp(&list->formats[i], &format, sizeof format)) return;
    if (list->count < MAX_FORMATS) list->formats[list->count++] = format;
}

surveyed_format surveyed(const candidate *one, const accuracy_file *model) {
    return (surveyed_format){
        format_loss_of(model, one->c.format, one->c.ranks, candidate_snr_db(one)),
        exp(median_of(one->log_seconds, one->count)), one->count};
}

void survey_groups(test_bench *bench, const bench_case *c, qc_tuning tuning, time_limit limit,
                   format_survey *survey) {
    AUTO_FREE candidate *candidates = allocate(GROUP_SIZES, sizeof *candidates);
    size_t count = 0;
    bench_case regrouped = *c;
    for (uint32_t group = QC_MIN_GROUP; group <= QC_MAX_GROUP; group *= 2) {
        regrouped.format.group_elements = group;
        candidates[count].c = case_with_tuning(&regrouped, tuning);
        count += bench_can_run(bench, &candidates[count].c);
    }
    if (count) run_confirmation(bench, candidates, count, limit);
    *survey = (format_survey){0};
    for (size_t i = 0; i < count; i++) {
        if (candidates[i].count) survey->rows[survey->count++] = surveyed(&candidates[i], NULL);
        survey->untried += !candidates[i].count;
    }
}

/* Returns whether `format` can be skipped, because the same format with a shorter group missed
 * `min_snr_db` by more than GROUP_GAIN_DB. */
static bool cannot_meet(const format_survey *survey, qc_format format, double min_snr_db) {
    for (size_t i = 0; i < survey->count; i++) {
        const format_loss *row = &survey->rows[i].loss;
        if (qc_format_encoding(row->format) == qc_format_encoding(format) &&
            row->format.mx_rule == format.mx_rule && row->snr_db < min_snr_db - GROUP_GAIN_DB)
            return true;
    }
    return false;
}

/* Returns `list` without the formats whose measured KL divergence is so near the limit, --max-kl,
 * that the true one may be on either side. Returns the whole list if that would leave no format. */
static format_list without_doubtful(const format_list *list, const accuracy_bound *bound,
                                    int ranks) {
    format_list sure = {0};
    FOR_EACH (format, list->formats, list->count)
        if (!is_near_bound(bound, format_loss_of(bound->model, *format, ranks, NAN)))
            format_list_add(&sure, *format);
    return sure.count ? sure : *list;
}

/* Measures each format's error once, short groups first. Formats that are accurate enough go into
 * `candidates`, and the others into `survey`. Returns the number of candidates. */
static size_t screen(test_bench *bench, const bench_case *c, const format_list *list,
                     const accuracy_bound *bound, time_limit limit, candidate *candidates,
                     format_survey *survey) {
    /* Check only the SNR here. The caller has already removed from `list` the formats whose KL
     * divergence exceeds --max-kl. */
    const accuracy_bound on_snr = {bound->min_snr_db, NAN, NULL};
    size_t count = 0;
    for (uint32_t group = QC_MIN_GROUP; group <= QC_MAX_GROUP; group *= 2) {
        FOR_EACH (format, list->formats, list->count) {
            if (format->group_elements != group || cannot_meet(survey, *format, bound->min_snr_db))
                continue;
            candidate one = {.c = *c};
            one.c.format = *format;
            one.c = case_with_tuning(&one.c, (qc_tuning){0});
            if (!bench_can_run(bench, &one.c)) continue;
            if (((count || survey->count) && time_is_up(bench, limit)) ||
                !time_candidate(bench, &one, limit))
                survey->untried++;
            else if (meets_bound(&on_snr, surveyed(&one, NULL).loss))
                candidates[count++] = one;
            else
                survey->rows[survey->count++] = surveyed(&one, bound->model);
        }
    }
    return count;
}

/* Times each format a few times up front, so that one slow sample cannot rule a format out. */
static void add_early_samples(test_bench *bench, candidate *candidates, size_t count,
                              time_limit limit) {
    for (size_t round = 1; round < LEAST_CONFIRMING_ROUNDS; round++)
        for (size_t i = 0; i < count && !time_is_up(bench, limit); i++)
            time_candidate(bench, &candidates[i], limit);
}

void survey_formats(test_bench *bench, const bench_case *c, const format_list *list,
                    const accuracy_bound *bound, time_limit limit, format_survey *survey) {
    *survey = (format_survey){0};
    AUTO_FREE candidate *candidates = allocate(list->count, sizeof *candidates);
    const format_list tried = without_doubtful(list, bound, c->ranks);
    const size_t count =
        screen(bench, c, &tried, bound, part_of(bench, limit, 0.7), candidates, survey);
    add_early_samples(bench, candidates, count, limit);
    if (!count) return;
    find_fastest(bench, candidates, count, limit);
    AUTO_FREE contender *entries = allocate(count, sizeof *entries);
    surveyed_format *raced = &survey->rows[survey->count];
    for (size_t i = 0; i < count; i++) {
        raced[i] = surveyed(&candidates[i], bound->model);
        entries[i] = format_contender(candidates[i].loss, raced[i].loss);
    }
    survey->count += count;
    survey->chosen = &raced[choose_best(entries, count)];
}
