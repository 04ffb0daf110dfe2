#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "tune/table.h"

static short_text show_or_dash(const char *format, double value) {
    short_text shown = {"-"};
    if (!isnan(value)) snprintf(shown.text, sizeof shown.text, format, value);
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

#define TUNING_COLUMNS "  %8s %7s %7s %-9s %-10s %8s %7s %7s %7s  %-14s %s"

static void print_tuning_titles(void) {
    printf("%57s%-23s\n", "", "---- gain over ----");
    printf(TUNING_COLUMNS "\n", "elements", "chunk", "workers", "algorithm", "store", "time",
           "auto", "dynamic", "1024", "good chunks", "choice");
}

static void print_tuning(const tune_task *task) {
    static const char *const outcomes[] = {
        [TUNE_UNCONFIRMED] = "default (too little time)",
        [TUNE_DEFAULT] = "default",
        [TUNE_FASTER] = "tuned",
        [TUNE_FEWER_CORES] = "fewer cores",
    };
    const tune_result *result = &task->result;
    const short_text elements = show_count(task->target.c.elements);
    if (result->outcome == TUNE_NOT_REACHED) {
        printf("  %8s not reached\n", elements.text);
        return;
    }
    printf(TUNING_COLUMNS, elements.text, show_count(result->resolved.chunk_elements).text,
           show_or_dash("%.0f", result->resolved.active_workers).text,
           qc_algorithm_names[result->resolved.algorithm], qc_store_names[result->resolved.store],
           show_time(result->seconds).text, show_or_dash("%.2fx", result->gains[OVER_AUTO]).text,
           show_or_dash("%.2fx", result->gains[OVER_DYNAMIC]).text,
           show_or_dash("%.2fx", result->gains[OVER_1024]).text, show_good_range(result).text,
           outcomes[result->outcome]);
    if (result->ties) printf(", tied with %zu more", result->ties);
    putchar('\n');
}

#define FORMAT_COLUMNS "    %-13s %6s %10s %8s %8s%s\n"

static void print_format_titles(void) {
    printf(FORMAT_COLUMNS, "format", "group", "bytes", "time", "SNR", "");
}

static void print_format(const surveyed_format *row, size_t elements, const char *remark) {
    const size_t bytes =
        qc_codes_bytes(row->format, elements) + qc_scales_bytes(row->format, elements);
    printf(FORMAT_COLUMNS, show_format(row->format).text,
           show_or_dash("%.0f", row->format.group_elements).text,
           show_or_dash("%.0f", (double)bytes).text, show_time(row->seconds).text,
           show_or_dash("%.1f dB", row->snr_db).text, remark);
}

static void print_groups(const tune_task *task) {
    const bench_case *c = &task->target.c;
    printf("  The group changes the answer, so it stays as asked. Each group at %s elements:\n",
           show_count(c->elements).text);
    print_format_titles();
    for (size_t i = 0; i < task->survey->count; i++) {
        const surveyed_format *row = &task->survey->rows[i];
        print_format(row, c->elements,
                     row->format.group_elements == c->format.group_elements ? "  asked for" : "");
    }
    if (task->survey->untried)
        printf("    (no time was left for %zu more)\n", task->survey->untried);
}

/* Within one format: the chosen group, else the fastest that meets the bound, else the nearest. */
static bool stands_for_format(const surveyed_format *row, const surveyed_format *other,
                              const format_survey *survey, double min_snr_db) {
    if (!other || row == survey->chosen) return true;
    if (other == survey->chosen) return false;
    const bool both_meet = row->snr_db >= min_snr_db && other->snr_db >= min_snr_db;
    return both_meet ? row->seconds < other->seconds : row->snr_db > other->snr_db;
}

static void print_formats(const tune_task *task, double min_snr_db) {
    const format_survey *survey = task->survey;
    print_format_titles();
    for (qc_encoding encoding = QC_INT8_PT; encoding < QC_ENCODING_COUNT; encoding++) {
        const surveyed_format *shown = NULL;
        for (const surveyed_format *row = survey->rows; row < survey->rows + survey->count; row++)
            if (qc_format_encoding(row->format) == encoding &&
                stands_for_format(row, shown, survey, min_snr_db))
                shown = row;
        if (shown)
            print_format(shown, task->target.c.elements,
                         shown == survey->chosen       ? "  best"
                         : shown->snr_db >= min_snr_db ? ""
                                                       : "  below the bound");
    }
    if (survey->untried)
        printf("    (no time was left for %zu more formats and groups)\n", survey->untried);
}

static void print_advice(const tune_task *task, double min_snr_db) {
    const format_advice *advice = &task->advice;
    const surveyed_format *chosen = task->survey->chosen;
    printf("\n  At %s elements and %g dB: ", show_count(task->target.c.elements).text, min_snr_db);
    if (advice->quantize)
        printf("quantize with --format %s --scale %s --group %u.\n",
               qc_type_names[chosen->format.codes], qc_scale_names[chosen->format.scale],
               chosen->format.group_elements);
    else
        printf("do not quantize%s.\n",
               advice->confirmed ? "" : ", as far as the budget could tell");
    if (chosen)
        printf("  Tuned, %s in groups of %u takes %s at %.1f dB", show_format(chosen->format).text,
               chosen->format.group_elements, show_time(advice->quantized_seconds).text,
               chosen->snr_db);
    else
        printf("  No format%s meets the bound", task->survey->untried ? " that was tried" : "");
    printf("; unquantized takes %s", show_time(advice->unquantized_seconds).text);
    if (isfinite(advice->unquantized_snr_db)) printf(" at %.1f dB", advice->unquantized_snr_db);
    puts(advice->unquantized_snr_db < min_snr_db ? ", and so misses the bound: try --out fp32."
                                                 : ".");
    print_formats(task, min_snr_db);
}

static bool under_same_heading(const tune_task *a, const tune_task *b) {
    bench_case alike = b->target.c;
    if (a->formats && b->formats) alike.format = a->target.c.format;
    return !compare_jobs(&a->target.c, &alike) &&
           alike.format.group_elements == a->target.c.format.group_elements;
}

static void print_section(const tune_task *first, const tune_task *end, double min_snr_db) {
    print_job(first);
    bool titled = false;
    for (const tune_task *task = first; task < end; task++) {
        if (task->advice.given && !task->survey->chosen) continue;
        if (!titled) print_tuning_titles();
        titled = true;
        print_tuning(task);
    }
    for (const tune_task *task = first; task < end; task++) {
        if (task->advice.given) print_advice(task, min_snr_db);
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
    printf("%zu size%s to tune, in about %s\n", plan->count, plural(plan->count),
           show_duration(fmax(budget_seconds, 1)).text);
}

void print_tune_results(const tune_plan *plan) {
    const tune_task *end = plan->tasks + plan->count;
    bool short_of_time = false;
    for (const tune_task *first = plan->tasks, *next = first; first < end; first = next) {
        for (; next < end && under_same_heading(first, next); next++)
            short_of_time |= next->result.outcome <= TUNE_UNCONFIRMED &&
                             !(next->advice.given && next->advice.confirmed);
        print_section(first, next, plan->min_snr_db);
    }
    printf(
        "Times and gains are from fresh samples. Good chunks are within %g%% of the best, and ties "
        "within %g%%.\n",
        100 * GOOD_MARGIN, 100 * TIE_MARGIN);
    if (short_of_time) puts("Some sizes had too little time: raise --budget, or tune fewer.");
}
