#include "tune/plan.h"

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
        printf(" in the best format");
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
        t, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s%s", elements.text, covers,
        show_count_or_auto(held.chunk_elements).text,
        show_count_or_auto((size_t)held.active_workers).text, qc_algorithm_names[held.algorithm],
        qc_store_names[held.store], show_time(result->seconds).text,
        show_gain(result, OVER_AUTO).text, show_gain(result, OVER_DYNAMIC).text,
        show_gain(result, OVER_1024).text, show_good_range(result).text, outcomes[result->outcome],
        result->ties ? show_or_dash(", tied with %.0f more", (double)result->ties).text : "");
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
    table_add_row(t, "%s\t%u\t%zu\t%s\t%s\t%s", show_format(row->format).text,
                  row->format.group_elements,
                  qc_codes_bytes(row->format, elements) + qc_scales_bytes(row->format, elements),
                  show_time(row->seconds).text, show_or_dash("%.1f dB", row->snr_db).text, remark);
}

static void print_groups(const tune_task *task) {
    const bench_case *c = &task->target.c;
    printf("  The group changes the answer, so it stays as asked. Each group at %s elements:\n",
           show_count(c->elements).text);
    const text_table t = table_start(stdout, format_columns);
    for (size_t i = 0; i < task->survey->count; i++) {
        const surveyed_format *row = &task->survey->rows[i];
        print_format(&t, row, c->elements,
                     row->format.group_elements == c->format.group_elements ? "asked for" : "");
    }
    if (task->survey->untried)
        printf("    (no time was left for %zu more)\n", task->survey->untried);
}

/* Each format is shown with one group: the chosen one, else the fastest that meets the bound, else
 * the most accurate. */
static bool stands_for_format(const surveyed_format *row, const surveyed_format *other,
                              const format_survey *survey, double min_snr_db) {
    if (!other || row == survey->chosen) return true;
    if (other == survey->chosen) return false;
    const bool both_meet = row->snr_db >= min_snr_db && other->snr_db >= min_snr_db;
    return both_meet ? row->seconds < other->seconds : row->snr_db > other->snr_db;
}

static void print_formats(const tune_task *task, double min_snr_db) {
    const format_survey *survey = task->survey;
    const text_table t = table_start(stdout, format_columns);
    for (qc_encoding encoding = QC_FIRST_QUANTIZED; encoding < QC_ENCODING_COUNT; encoding++) {
        const surveyed_format *shown = NULL;
        for (size_t i = 0; i < survey->count; i++) {
            const surveyed_format *row = &survey->rows[i];
            if (qc_format_encoding(row->format) == encoding &&
                stands_for_format(row, shown, survey, min_snr_db))
                shown = row;
        }
        if (shown)
            print_format(&t, shown, task->target.c.elements,
                         shown == survey->chosen       ? "best"
                         : shown->snr_db >= min_snr_db ? ""
                                                       : "below the bound");
    }
}

/* Every format that was evaluated. Only those within the bound were timed. */
static void print_evaluated_formats(const tune_plan *plan, const format_survey *survey) {
    static const table_column columns[] = {
        {"format", 4, 13, ALIGN_LEFT}, {"group", 1, 6, ALIGN_RIGHT},
        {"time", 1, 8, ALIGN_RIGHT},   {"KL divergence", 2, 13, ALIGN_RIGHT},
        {"", 2, 0, ALIGN_LEFT},        {0},
    };
    const text_table t = table_start(stdout, columns);
    for (size_t i = 1; i < plan->model->count; i++) {
        const accuracy_row *row = &plan->model->rows[i];
        const surveyed_format *timed = NULL;
        for (size_t j = 0; j < survey->count; j++)
            if (accuracy_file_find(plan->model, survey->rows[j].format) == row)
                timed = &survey->rows[j];
        const char *remark = row->kl_divergence > plan->max_kl   ? "over the bound"
                             : !timed                            ? "not tried"
                             : timed == survey->chosen           ? "best"
                             : timed->snr_db >= plan->min_snr_db ? ""
                                                                 : "below --min-snr";
        table_add_row(&t, "%s\t%u\t%s\t%.6f\t%s", show_format(row->format).text,
                      row->format.group_elements, timed ? show_time(timed->seconds).text : "-",
                      row->kl_divergence, remark);
    }
}

/* Prints " at" and the error, in the measure of the bound. */
static void print_error(const tune_plan *plan, qc_format format, double snr_db) {
    if (plan->model) printf(" at KL %.2g", accuracy_file_find(plan->model, format)->kl_divergence);
    if (isfinite(plan->min_snr_db) && !isnan(snr_db))
        printf(" %s %.1f dB", plan->model ? "and" : "at", snr_db);
}

static void print_advice(const tune_plan *plan, const tune_task *task) {
    const double min_snr_db = plan->min_snr_db;
    const format_advice *advice = &task->advice;
    const surveyed_format *chosen = task->survey->chosen;
    printf("\n  At %s elements", show_count(task->target.c.elements).text);
    if (plan->model) printf(" and KL %g", plan->max_kl);
    if (isfinite(min_snr_db)) printf(" and %g dB", min_snr_db);
    printf(": ");
    if (advice->quantize)
        printf("quantize with --format %s --scale %s --group %u.\n",
               qc_type_names[chosen->format.codes], qc_scale_names[chosen->format.scale],
               chosen->format.group_elements);
    else
        printf("do not quantize%s.\n",
               advice->confirmed ? "" : ", as far as the budget could tell");
    if (chosen) {
        printf("  Tuned, %s in groups of %u takes %s", show_format(chosen->format).text,
               chosen->format.group_elements, show_time(advice->quantized_seconds).text);
        print_error(plan, chosen->format, chosen->snr_db);
    } else {
        printf("  No format%s meets the bound", task->survey->untried ? " that was tried" : "");
    }
    printf("; unquantized takes %s", show_time(advice->unquantized_seconds).text);
    print_error(plan, (qc_format){0},
                isfinite(advice->unquantized_snr_db) ? advice->unquantized_snr_db : NAN);
    if (advice->unquantized_snr_db < min_snr_db)
        printf(", and so misses the bound: try --out fp32");
    else if (plan->model && plan->model->rows->kl_divergence > plan->max_kl)
        printf(", and as bf16 misses the bound itself");
    puts(".");
    if (plan->model)
        print_evaluated_formats(plan, task->survey);
    else
        print_formats(task, min_snr_db);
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
        if (task->advice.given) print_advice(plan, task);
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

void print_tune_results(const tune_plan *plan) {
    const tune_task *end = plan->tasks + plan->count;
    bool short_of_time = false;
    for (const tune_task *first = plan->tasks, *next = first; first < end; first = next) {
        for (; next < end && under_same_heading(first, next); next++)
            short_of_time |= (next->result.outcome == TUNE_NOT_REACHED ||
                              next->result.outcome == TUNE_UNCONFIRMED) &&
                             !(next->advice.given && next->advice.confirmed);
        print_section(plan, first, next);
    }
    kernel_tuning_print(&plan->kernels);
    for (size_t i = 0; i < plan->kernels.count; i++)
        short_of_time |= plan->kernels.tasks[i].outcome == TUNE_NOT_REACHED ||
                         plan->kernels.tasks[i].outcome == TUNE_UNCONFIRMED;
    if (plan->kernels.count) putchar('\n');
    puts("Settings are as in the profile. Times and gains are from fresh samples.");
    if (plan->count)
        printf("Good chunks are within %g%% of the best, and ties "
               "within %g%%.\n=: a tie. ~: the noise is too large to tell.\n",
               100 * GOOD_MARGIN, 100 * TIE_MARGIN);
    if (short_of_time) puts("Some sizes had too little time: raise --budget, or tune fewer.");
}
