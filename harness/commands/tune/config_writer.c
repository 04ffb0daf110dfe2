/* What the tuning of kernels found: as tables, and as a config. */
#include <math.h>

#include "base/table.h"
#include "base/units.h"
#include "cases/axes.h"
#include "commands/tune/kernel_tuning.h"

static void print_heading(const bench_case *c) {
    AUTO_FREE char *text = case_axis_label(c, AXIS_OP);
    for (axis which = AXIS_IMPL; which < AXIS_COUNT; which++) {
        if (!case_names_axis(c, which) || axis_is(which, TAG_SIZE | TAG_TUNING)) continue;
        AUTO_FREE char *value = case_axis_label(c, which);
        text_append(&text, " %s=%s", axis_name(which), value);
    }
    putchar('\n');
    print_wrapped(stdout, 0, text);
}

static axis size_axis(const bench_case *c) {
    return case_has_axis(c, AXIS_SHAPE) ? AXIS_SHAPE : AXIS_ELEMENTS;
}

static char *value_cell(const kernel_task *task, const axis_values *list) {
    if (task->outcome != TUNE_NOT_REACHED) return case_axis_label(&task->chosen, list->which);
    return text_printf("%zu value%s", list->count, plural(list->count));
}

static char *gain_cell(kernel_gain gain) {
    if (isnan(gain.ratio)) return text_printf("-");
    return text_printf("%s%.2fx", verdict_marks[gain.verdict], gain.ratio);
}

/* The tasks differ in size alone, so they have the same axes. */
static void print_table(const kernel_tuning *plan, const kernel_task *tasks, size_t count) {
    static const char *const outcomes[] = {
        [TUNE_NOT_REACHED] = "not timed",
        [TUNE_UNCONFIRMED] = "default (too little time)",
        [TUNE_DEFAULT] = "default",
        [TUNE_FASTER] = "tuned",
    };
    print_heading(&tasks->start);
    AUTO_FREE size_range *ranges = allocate(count, sizeof *ranges);
    grid g = {.rows = count};
    for (size_t i = 0; i < count; i++) {
        if (plan->is_users || tasks[i].outcome == TUNE_NOT_REACHED) continue;
        ranges[i] = kernel_task_range(plan, &tasks[i]);
        g.rows += ranges[i].gap > 0;
    }
    char **sizes = grid_add(&g, COLUMN_KEY, "%s", axis_name(size_axis(&tasks->start)));
    char **covers = ranges->tuned ? grid_add(&g, COLUMN_NUMBER, "covers") : NULL;
    char **values[AXIS_COUNT];
    for (size_t column = 0; column < tasks->axis_count; column++)
        values[column] = grid_add(&g, COLUMN_NUMBER, "%s", axis_name(tasks->space[column].which));
    char **time = grid_add(&g, COLUMN_NUMBER, "time");
    char **over_start = plan->is_users ? grid_add(&g, COLUMN_NUMBER, "vs default") : NULL;
    char **over_qcoll = grid_add(&g, COLUMN_NUMBER, plan->is_users ? "vs qcoll" : "vs auto");
    char **choice = grid_add(&g, COLUMN_TEXT, "choice");
    for (size_t i = 0, row = 0; i < count; i++, row++) {
        const kernel_task *task = &tasks[i];
        sizes[row] = case_axis_label(&task->start, size_axis(&task->start));
        for (size_t column = 0; column < task->axis_count; column++)
            values[column][row] = value_cell(task, &task->space[column]);
        choice[row] =
            text_printf("%s%s", task->is_broken ? "no value worked" : outcomes[task->outcome],
                        task->shared_cpus ? ", on shared CPUs" : "");
        if (task->outcome == TUNE_NOT_REACHED) continue;
        time[row] = text_printf("%s", show_time(task->seconds).text);
        if (over_start) over_start[row] = gain_cell(task->over_start);
        over_qcoll[row] = gain_cell(task->over_qcoll);
        if (!covers) continue;
        covers[row] = range_text(ranges[i]);
        if (!ranges[i].gap) continue;
        covers[++row] = range_gap_text(ranges[i]);
        choice[row] = text_printf("no entry");
    }
    grid_print_and_free(stdout, &g);
}

void kernel_tuning_print(const kernel_tuning *plan) {
    for (size_t first = 0, end = 0; first < plan->count; first = end) {
        const kernel_task *tasks = plan->tasks;
        while (end < plan->count &&
               !compare_ignoring(&tasks[first].start, &tasks[end].start, TAG_SIZE | TAG_TUNING))
            end++;
        print_table(plan, &tasks[first], end - first);
    }
}

static bool needs_line(const bench_case *c, axis which) {
    return case_has_axis(c, which) &&
           (which == AXIS_OP || which == AXIS_SCALE || case_compare_axis(c, &default_case, which));
}

static void write_axis(FILE *stream, const bench_case *c, axis which) {
    AUTO_FREE char *value = case_axis_label(c, which);
    if (which == AXIS_IMPL)
        fprintf(stream, "impl = %s, %s\n", impls[IMPL_QCOLL].name, impls[c->impl].user->path);
    else if (which >= AXIS_FIRST_PARAM)
        fprintf(stream, "param = %s=%s\n", param_name(which), value);
    else
        fprintf(stream, "%s = %s\n", axis_name(which), value);
}

static bool shares_section(const kernel_task *a, const kernel_task *b) {
    return b->outcome != TUNE_NOT_REACHED && size_axis(&a->chosen) == size_axis(&b->chosen) &&
           !compare_ignoring(&a->chosen, &b->chosen, TAG_SIZE);
}

/* For the sizes from `first` on that have its choice. Returns how many those are. */
static size_t write_section(FILE *stream, const kernel_tuning *plan, size_t first) {
    const kernel_task *task = &plan->tasks[first];
    const bench_case *c = &task->chosen;
    const bool has_files = plan->asked->data.count;
    fprintf(stream, "\n[%s]\n", impls[c->impl].name);
    for (axis which = 0; which < AXIS_COUNT; which++)
        if (needs_line(c, which) && !axis_is(which, has_files ? TAG_INPUT : TAG_SIZE))
            write_axis(stream, c, which);
    if (has_files) return 1;

    size_t count = 0;
    fprintf(stream, "%s =", axis_name(size_axis(c)));
    for (; first + count < plan->count && shares_section(task, &task[count]); count++) {
        AUTO_FREE char *size = case_axis_label(&task[count].chosen, size_axis(c));
        fprintf(stream, "%s %s", count ? "," : "", size);
    }
    fputc('\n', stream);
    return count;
}

void kernel_tuning_write(const kernel_tuning *plan, FILE *stream) {
    const request *asked = plan->asked;
    fprintf(stream, "# From qcoll tune %s: a config for qcoll sweep.\n[global]\n", QC_VERSION);
    fprintf(stream, "%s = %d\n", CONFIG_VERSION_KEY, CONFIG_VERSION);
    if (asked->tolerance_ulps) fprintf(stream, "tolerance = %d\n", (int)asked->tolerance_ulps);
    if (asked->oversubscribe) fprintf(stream, "oversubscribe = on\n");
    for (size_t i = 0; i < asked->data.count; i++)
        fprintf(stream, "data = %s\n", asked->data.items[i]);
    if (asked->tensor) fprintf(stream, "tensor = %s\n", asked->tensor);
    if (asked->scales_tensor) fprintf(stream, "scales-tensor = %s\n", asked->scales_tensor);
    if (asked->scales_per) fprintf(stream, "scales-per = %s\n", asked->scales_per);
    if (asked->rank_dim >= 0) fprintf(stream, "rank-dim = %d\n", (int)asked->rank_dim);
    for (size_t i = 0; i < plan->count && plan->tasks[i].outcome != TUNE_NOT_REACHED;)
        i += write_section(stream, plan, i);
}
