#include "tune/format_survey.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tune/knobs.h"

/* A longer group is at best a little more accurate than a shorter one. */
#define HOPELESS_DB 1.0

void format_list_add(format_list *list, qc_format format) {
    for (size_t i = 0; i < list->count; i++)
        if (!memcmp(&list->formats[i], &format, sizeof format)) return;
    if (list->count < MAX_FORMATS) list->formats[list->count++] = format;
}

static double snr_of(const entrant *one) {
    return one->first.has_accuracy ? one->first.error.snr_db : NAN;
}

static surveyed_format *add_row(format_survey *survey, const entrant *one) {
    survey->rows[survey->count] =
        (surveyed_format){one->c.format, entrant_seconds(one), snr_of(one)};
    return &survey->rows[survey->count++];
}

void survey_groups(test_bench *bench, const bench_case *c, qc_tuning tuning, time_slot slot,
                   format_survey *survey) {
    entrant *entrants = allocate(GROUP_SIZES, sizeof *entrants);
    size_t count = 0;
    bench_case regrouped = *c;
    for (uint32_t group = QC_MIN_GROUP; group <= QC_MAX_GROUP; group *= 2) {
        regrouped.format.group_elements = group;
        entrants[count].c = case_with_tuning(&regrouped, tuning);
        count += bench->can_run(bench->context, &entrants[count].c);
    }
    if (count) run_confirmation(bench, entrants, count, slot);
    *survey = (format_survey){0};
    for (size_t i = 0; i < count; i++) {
        if (entrants[i].count) add_row(survey, &entrants[i]);
        survey->untried += !entrants[i].count;
    }
    free(entrants);
}

static bool is_hopeless(const format_survey *survey, qc_format format, double min_snr_db) {
    for (const surveyed_format *row = survey->rows; row < survey->rows + survey->count; row++)
        if (qc_format_encoding(row->format) == qc_format_encoding(format) &&
            row->format.mx_rule == format.mx_rule && row->snr_db < min_snr_db - HOPELESS_DB)
            return true;
    return false;
}

/* Measures each format's error once, short groups first. Those that fall short become rows, and
 * the others entrants, of which it returns the count. */
static size_t screen(test_bench *bench, const bench_case *c, const format_list *list,
                     double min_snr_db, time_slot slot, entrant *entrants, format_survey *survey) {
    size_t count = 0;
    for (uint32_t group = QC_MIN_GROUP; group <= QC_MAX_GROUP; group *= 2) {
        for (const qc_format *format = list->formats; format < list->formats + list->count;
             format++) {
            if (format->group_elements != group || is_hopeless(survey, *format, min_snr_db))
                continue;
            entrant one = {.c = *c};
            one.c.format = *format;
            one.c = case_with_tuning(&one.c, (qc_tuning){0});
            if (!bench->can_run(bench->context, &one.c)) continue;
            if (((count || survey->count) && slot_is_over(bench, slot)) ||
                !time_entrant(bench, &one, slot))
                survey->untried++;
            else if (snr_of(&one) >= min_snr_db)
                entrants[count++] = one;
            else
                add_row(survey, &one);
        }
    }
    return count;
}

void survey_formats(test_bench *bench, const bench_case *c, const format_list *list,
                    double min_snr_db, time_slot slot, format_survey *survey) {
    *survey = (format_survey){0};
    entrant *entrants = allocate(list->count, sizeof *entrants);
    const size_t count =
        screen(bench, c, list, min_snr_db, part_of(bench, slot, 0.7), entrants, survey);
    if (count) run_race(bench, entrants, count, slot);
    for (size_t i = 0; i < count; i++) {
        const surveyed_format *row = add_row(survey, &entrants[i]);
        if (entrants[i].loss <= TIE_MARGIN &&
            (!survey->chosen || row->snr_db > survey->chosen->snr_db))
            survey->chosen = row;
    }
    free(entrants);
}
