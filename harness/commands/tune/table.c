#include "commands/tune/plan.h"

#include <math.h>

#include "base/table.h"
#include "base/units.h"

static short_text show_or_dash(const char *format, double value) {
    short_text shown = {"-"};
    if (!isnan(value)) snprintf(shown.text, sizeof shown.text, format, value);
    return shown;
}

static short_text show_gain(const tune_result *result, untuned_chunk over) {
    short_text shown = {"-"};
    if (!isnan(result->gains[over]))
        snprintf(shown.text, sizeof shown.text, "%s%.2fx", verdict_marks[result->verdicts[over]],
                 result->gains[over]);
    return shown;
}

static short_text show_format(qc_format format) {
    short_text shown;
    snprintf(shown.text, sizeof shown.text, "%s%s", qc_encodings[qc_format_encoding(format)].name,
             format.mx_rule == QC_MX_FLOOR ? " floor" : "");
    return shown;
}

static short_text show_good_range(const tune_result *result) {
    short_text shown = {"-"};
    if (result->outcome == TUNE_UNCONFIRMED || result->shared_cpus) return shown;
    if (result->good_from == result->good_to)
        return result->good_to ? show_count(result->good_to) : shown;
    snprintf(shown.text, sizeof shown.text, "%.14s..%.14s", show_count(result->good_from).text,
             show_count(result->good_to).text);
    return shown;
}

static void print_job(const tune_task *task) {
    const bench_case *c = &task->target.c;
    const qc_job job = job_of(c);
    printf("%s of %s", qc_op_names[job.op], c->in ? qc_type_names[c->in] : "codes");
    if (task->formats)
        printf(" in the format that each size names below");
    else if (c->format.codes)
        printf(" as %s in groups of %u", show_format(c->format).text, c->format.group_elements);
    else
        printf(", unquantized");
    printf(": %d rank%s of %d worker%s, place %s\n", c->ranks, plural(c->ranks), c->workers,
           plural(c->workers), c->place);
}

static text_table start_tunings(void) {
    static const table_column columns[] = {
        {"elements", 2, 8, ALIGN_RIGHT},
        {"covers", 1, 18, ALIGN_RIGHT},
        {"chunk", 1, 7, ALIGN_RIGHT},
        {"workers", 1, 7, ALIGN_RIGHT},
        {"algorithm", 1, 9, ALIGN_LEFT},
        {"store", 1, 10, ALIGN_LEFT},
        {"time", 1, 8, ALIGN_RIGHT},
        {"auto", 1, 7, ALIGN_RIGHT},
        {"dynamic", 1, 7, ALIGN_RIGHT},
        {"1024", 1, 7, ALIGN_RIGHT},
        {"good chunks", 2, 14, ALIGN_LEFT},
        {"choice", 1, 0, ALIGN_LEFT},
        {0},
    };
    printf("%76s%-23s\n", "", "---- gain over ----");
    return table_start(stdout, columns);
}

static void print_tuning(const text_table *t, const tune_plan *plan, const tune_task *task) {
    static const char *const outcomes[] = {
        [TUNE_UNCONFIRMED] = "default (too little time)",
        [TUNE_DEFAULT] = "default",
        [TUNE_FASTER] = "tuned",
        [TUNE_FEWER_CORES] = "fewer cores",
    };
    const tune_result *result = &task->result;
    const short_text elements = show_count(task->target.c.elements);
    if (result->outcome == TUNE_NOT_REACHED) {
        table_add_row(t, "%s\tnot reached", elements.text);
        return;
    }
    const qc_tuning held = result->tuning;
    const size_range range = tune_task_range(plan, task);
    AUTO_FREE char *covers = range_text(range);
    table_add_row(
        t, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s%s%s", elements.text, covers,
        show_count_or_auto(held.chunk_elements).text,
        show_count_or_auto((size_t)held.active_workers).text, qc_algorithm_names[held.algorithm],
        qc_store_names[held.store], show_time(result->seconds).text,
        show_gain(result, OVER_AUTO).text, show_gain(result, OVER_DYNAMIC).text,
        show_gain(result, OVER_1024).text, show_good_range(result).text, outcomes[result->outcome],
        result->ties ? show_or_dash(", tied with %.0f more", (double)result->ties).text : "",
        result->shared_cpus ? ", on shared CPUs" : "");
    AUTO_FREE char *gap = range.gap ? range_gap_text(range) : NULL;
    if (gap) table_add_row(t, "\t%s\t\t\t\t\t\t\t\t\t\tno entry", gap);
}

static const table_column format_columns[] = {
    {"format", 4, 13, ALIGN_LEFT},
    {"group", 1, 6, ALIGN_RIGHT},
    {"bytes", 1, 10, ALIGN_RIGHT},
    {"time", 1, 8, ALIGN_RIGHT},
    {"SNR", 1, 8, ALIGN_RIGHT},
    {"", 2, 0, ALIGN_LEFT},
    {0},
};

static void print_format(const text_table *t, const surveyed_format *row, size_t elements,
                         const char *remark) {
    const qc_format format = row->loss.format;
    table_add_row(t, "%s\t%u\t%zu\t%s\t%s\t%s", show_format(format).text, format.group_elements,
                  qc_codes_bytes(format, elements) + qc_scales_bytes(format, elements),
                  show_time(row->seconds).text, show_or_dash("%.1f dB", row->loss.snr_db).text,
                  remark);
}

static void print_groups(const tune_task *task) {
    const bench_case *c = &task->target.c;
    printf("  The group changes the answer, so it stays as asked. Each group at %s elements:\n",
           show_count(c->elements).text);
    const text_table t = table_start(stdout, format_columns);
    for (size_t i = 0; i < task->survey->count; i++) {
        const surveyed_format *row = &task->survey->rows[i];
        print_format(&t, row, c->elements,
                     row->loss.format.group_elements == c->format.group_elements ? "asked for"
                                                                                 : "");
    }
    if (task->survey->untried)
        printf("    (no time was left for %zu more)\n", task->survey->untried);
}

/* Each format is shown with one group: the chosen one, else the fastest that meets the bound, else
 * the most accurate. */
static bool stands_for_format(const surveyed_format *row, const surveyed_format *other,
                              const format_survey *survey, const accuracy_bound *bound) {
    if (!other || row == survey->chosen) return true;
    if (other == survey->chosen) return false;
    const bool both_meet = meets_bound(bound, row->loss) && meets_bound(bound, other->loss);
    return both_meet ? row->seconds < other->seconds : loses_less(row->loss, other->loss);
}

static void print_formats(const tune_task *task, const accuracy_bound *bound) {
    const format_survey *survey = task->survey;
    const text_table t = table_start(stdout, format_columns);
    for (qc_encoding encoding = QC_FIRST_QUANTIZED; encoding < QC_ENCODING_COUNT; encoding++) {
        const surveyed_format *shown = NULL;
        for (size_t i = 0; i < survey->count; i++) {
            const surveyed_format *row = &survey->rows[i];
            if (qc_format_encoding(row->loss.format) == encoding &&
                stands_for_format(row, shown, survey, bound))
                shown = row;
        }
        if (shown)
            print_format(&t, shown, task->target.c.elements,
                         shown == survey->chosen           ? "tuned"
                         : meets_bound(bound, shown->loss) ? ""
                                                           : "below the bound");
    }
}

/* Every format that was evaluated. Only those within the bound were timed. */
static void print_evaluated_formats(const accuracy_bound *bound, const format_survey *survey) {
    static const table_column columns[] = {
        {"format", 4, 13, ALIGN_LEFT}, {"group", 1, 6, ALIGN_RIGHT},
        {"time", 1, 8, ALIGN_RIGHT},   {"KL divergence", 2, 13, ALIGN_RIGHT},
        {"", 2, 0, ALIGN_LEFT},        {0},
    };
    const text_table t = table_start(stdout, columns);
    for (size_t i = 1; i < bound->model->count; i++) {
        const accuracy_row *row = &bound->model->rows[i];
        const surveyed_format *timed = NULL;
        for (size_t j = 0; j < survey->count; j++)
            if (survey->rows[j].loss.on_model == row) timed = &survey->rows[j];
        const char *remark = row->kl_divergence > bound->max_kl ? "over the bound"
                             : !timed                           ? "not tried"
                             : timed == survey->chosen          ? "tuned"
                             : meets_bound(bound, timed->loss)  ? ""
                                                                : "below --min-snr";
        table_add_row(&t, "%s\t%u\t%s\t%.6f\t%s", show_format(row->format).text,
                      row->format.group_elements, timed ? show_time(timed->seconds).text : "-",
                      row->kl_divergence, remark);
    }
}

/* Appends the time, and the error in the measures of the bound. */
static void append_cost(char **text, const accuracy_bound *bound, const surveyed_format *row) {
    text_append(text, " takes %s", show_time(row->seconds).text);
    if (bound->model) text_append(text, " at KL %.2g", row->loss.on_model->kl_divergence);
    if (!isnan(bound->min_snr_db) && isfinite(row->loss.snr_db))
        text_append(text, " %s %.1f dB", bound->model ? "and" : "at", row->loss.snr_db);
}

static void print_answer(const tune_task *task) {
    const tune_advice *advice = &task->advice;
    switch (advice->answer) {
    case ANSWER_FASTER: {
        const qc_format format = task->survey->chosen->loss.format;
        printf("quantize with --format %s --scale %s --group %u%s.\n", qc_type_names[format.codes],
               qc_scale_names[format.scale], format.group_elements,
               format.mx_rule == QC_MX_FLOOR ? " --mx-rule floor" : "");
        break;
    }
    case ANSWER_NO_BOUND:
    case ANSWER_NOT_EVALUATED: puts("no format is advised, as its accuracy is unknown."); break;
    case ANSWER_CANNOT_TELL: puts("cannot tell, as the samples are too noisy or too few."); break;
    case ANSWER_NOT_MEASURED:
        printf("not measured, as %s.\n", advice->shared_cpus ? "ranks or workers shared CPUs"
                                                             : "some formats were not timed");
        break;
    case ANSWER_NO_GAIN:
        printf("do not quantize. No format within the bound gains %g%%.\n",
               100 * COMPARISON_THRESHOLD);
        break;
    case ANSWER_NOT_ALLOWED: puts("do not quantize. No format meets the bound."); break;
    }
}

static void print_evidence(const accuracy_bound *bound, const tune_task *task) {
    const tune_advice *advice = &task->advice;
    AUTO_FREE char *text = text_printf("Unquantized");
    append_cost(&text, bound, &advice->floats);
    if (advice->floats.loss.snr_db < bound->min_snr_db)
        text_append(&text, ", and so misses the bound: try --out fp32");
    else if (misses_bound(bound, advice->floats.loss))
        text_append(&text, ", and as bf16 misses the bound itself");
    const surveyed_format *chosen = task->survey->chosen;
    if (chosen) {
        text_append(&text, ". %s in groups of %u", show_format(chosen->loss.format).text,
                    chosen->loss.format.group_elements);
        append_cost(&text, bound, chosen);
    }
    const row_pair *speed = &advice->against_floats;
    if (!isnan(speed->ratio_low) && !advice->shared_cpus)
        text_append(&text, ": %.2fx to %.2fx as long (95%% interval)", speed->ratio_low,
                    speed->ratio_high);
    text_append(&text, ".");
    print_wrapped(stdout, 2, text);
}

static void print_advice(const accuracy_bound *bound, const tune_task *task) {
    printf("\n  At %s elements", show_count(task->target.c.elements).text);
    if (bound->model) printf(" and KL %g", bound->max_kl);
    if (!isnan(bound->min_snr_db)) printf(" and %g dB", bound->min_snr_db);
    printf(": ");
    print_answer(task);
    print_evidence(bound, task);
    if (bound->model)
        print_evaluated_formats(bound, task->survey);
    else
        print_formats(task, bound);
    if (task->survey->untried)
        printf("    (no time was left for %zu more formats and groups)\n", task->survey->untried);
}

static bool under_same_heading(const tune_task *a, const tune_task *b) {
    bench_case alike = b->target.c;
    if (a->formats && b->formats) alike.format = a->target.c.format;
    return !compare_jobs(&a->target.c, &alike) &&
           alike.format.group_elements == a->target.c.format.group_elements;
}

static void print_section(const tune_plan *plan, const tune_task *first, const tune_task *end) {
    print_job(first);
    text_table t = {0};
    for (const tune_task *task = first; task < end; task++) {
        if (task->advice.given && !task->survey->chosen) continue;
        if (!t.columns) t = start_tunings();
        print_tuning(&t, plan, task);
    }
    for (const tune_task *task = first; task < end; task++) {
        if (task->advice.given) print_advice(&plan->bound, task);
        if (!task->formats && task->survey && task->survey->count) print_groups(task);
    }
    putchar('\n');
}

void print_tune_plan(const tune_plan *plan, double budget_seconds) {
    const tune_task *end = plan->tasks + plan->count;
    for (const tune_task *first = plan->tasks, *next = first; first < end; first = next) {
        print_job(first);
        printf("  elements:");
        for (; next < end && under_same_heading(first, next); next++)
            printf(" %s", show_count(next->target.c.elements).text);
        putchar('\n');
    }
    kernel_tuning_print(&plan->kernels);
    printf("%zu size%s to tune, in about %s\n", tune_plan_size(plan), plural(tune_plan_size(plan)),
           show_duration(fmax(budget_seconds, 1)).text);
}

static bool needs_more_time(const tune_task *task) {
    const tune_advice *advice = &task->advice;
    if (advice->given && (advice->answer == ANSWER_CANNOT_TELL || task->survey->untried))
        return true;
    if (advice->given && !task->survey->chosen) return false;
    return task->result.outcome == TUNE_NOT_REACHED || task->result.outcome == TUNE_UNCONFIRMED;
}

void print_tune_results(const tune_plan *plan) {
    const tune_task *end = plan->tasks + plan->count;
    bool short_of_time = false;
    for (const tune_task *first = plan->tasks, *next = first; first < end; first = next) {
        for (; next < end && under_same_heading(first, next); next++)
            short_of_time |= needs_more_time(next);
        print_section(plan, first, next);
    }
    kernel_tuning_print(&plan->kernels);
    if (plan->kernels.count) putchar('\n');
    puts("Settings are as in the profile. Times and gains are from fresh samples.");
    if (plan->count)
        printf("Good chunks are not clearly %g%% slower than the best, and ties are within %g%%.\n",
               100 * GOOD_MARGIN, 100 * TIE_MARGIN);
    puts(MARKS_LEGEND);
    if (plan->count && !plan->bound.model)
        puts("SNR does not say what a model loses: python -m qcoll.evaluate MODEL measures that, "
             "for --accuracy.");
    if (short_of_time || kernel_tuning_lacked_time(&plan->kernels)) puts(TIME_HINT);
}
