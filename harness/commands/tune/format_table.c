/* Prints the time and the error of each format and group size, and whether to quantize. */
#include "base/table.h"
#include "base/units.h"
#include "commands/tune/plan.h"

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
    AUTO_FREE char *snr = text_printf("%.1f dB", row->loss.snr_db);
    table_add_row(t, "%s\t%u\t%zu\t%s\t%s\t%s", show_format(format).text, format.group_elements,
                  qc_codes_bytes(format, elements) + qc_scales_bytes(format, elements),
                  show_time(row->seconds).text, isnan(row->loss.snr_db) ? "-" : snr, remark);
}

static void print_groups(const tune_task *task) {
    const bench_case *c = &task->target.c;
    printf("\n  The group changes the result, so it stays as asked. Each group at %s elements:\n",
           show_count(c->elements).text);
    const text_table t = table_start(stdout, format_columns);
    FOR_EACH (row, task->survey->rows, task->survey->count)
        print_format(&t, row, c->elements,
                     row->loss.format.group_elements == c->format.group_elements ? "asked for"
                                                                                 : "");
    if (task->survey->untried)
        printf("    (no time was left for %zu more)\n", task->survey->untried);
}

/* The table shows one group size per format. Returns whether to show `row` rather than `other`,
 * which may be NULL. The survey's chosen row always wins. Otherwise the faster row wins if both
 * meet `bound`, and the more accurate row wins if either does not. */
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
        FOR_EACH (row, survey->rows, survey->count)
            if (qc_format_encoding(row->loss.format) == encoding &&
                stands_for_format(row, shown, survey, bound))
                shown = row;
        if (shown)
            print_format(&t, shown, task->target.c.elements,
                         shown == survey->chosen           ? "tuned"
                         : meets_bound(bound, shown->loss) ? ""
                                                           : "below the bound");
    }
}

/* Lists every format in the --accuracy file. Formats whose KL divergence exceeds --max-kl have no
 * time, since they were not run. */
static void print_evaluated_formats(const accuracy_bound *bound, const tune_task *task) {
    const format_survey *survey = task->survey;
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
        const format_loss loss =
            format_loss_of(bound->model, row->format, task->target.c.ranks, NAN);
        const char *remark = misses_bound(bound, loss)         ? "over the bound"
                             : is_near_bound(bound, loss)      ? "too near the bound"
                             : !timed                          ? "not tried"
                             : timed == survey->chosen         ? "tuned"
                             : meets_bound(bound, timed->loss) ? ""
                                                               : "below --min-snr";
        table_add_row(&t, "%s\t%u\t%s\t%.6f\t%s", show_format(row->format).text,
                      row->format.group_elements, timed ? show_time(timed->seconds).text : "-",
                      row->kl_divergence, remark);
    }
}

/* Appends words such as " takes 2 ms at 41.5 dB". They give the KL divergence and the SNR only if
 * the user set a bound on them. */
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
    case ANSWER_NOT_EVALUATED:
        puts("no format is advised, as none is known to be accurate enough.");
        break;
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
        print_evaluated_formats(bound, task);
    else
        print_formats(task, bound);
    if (task->survey->untried)
        printf("    (no time was left for %zu more formats and groups)\n", task->survey->untried);
}

void print_survey(const accuracy_bound *bound, const tune_task *task) {
    if (task->advice.given) print_advice(bound, task);
    if (!task->formats && task->survey && task->survey->count) print_groups(task);
}
