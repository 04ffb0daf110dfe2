/* Prints what `qcoll tune` will do and what it found. Tasks that differ only in size share a
 * heading and a table. */
#include <string.h>

#include "base/table.h"
#include "base/units.h"
#include "commands/tune/plan.h"

static char *heading_of(const tune_task *task) {
    return task->target.kind->heading(&task->target.c, task->formats != NULL);
}

/* Counts the consecutive tasks, starting at `first`, that have the same heading. */
static size_t section_length(const tune_plan *plan, const tune_task *first) {
    AUTO_FREE char *heading = heading_of(first);
    const tune_task *task = first + 1;
    for (; task < plan->tasks + plan->count; task++) {
        AUTO_FREE char *other = heading_of(task);
        if (strcmp(heading, other) != 0) break;
    }
    return (size_t)(task - first);
}

/* Returns whether the task gets a row in the table. It gets none if it had to choose a format and
 * no format was accurate enough, since nothing was then tuned. */
static bool has_row(const tune_task *task) {
    return !task->advice.given || task->survey->chosen;
}

static char *knob_cell(const tune_task *task, const knob *k) {
    if (has_choice(&task->result)) return case_axis_label(&task->result.settings, k->values.which);
    return k->range ? NULL : text_printf("%zu value%s", k->values.count, plural(k->values.count));
}

static char *gain_cell(tune_gain gain) {
    if (isnan(gain.ratio)) return text_printf("-");
    return text_printf("%s%.2fx", verdict_marks[gain.verdict], gain.ratio);
}

static char *good_chunks_cell(const tune_result *result) {
    if (!result->good_to || result->outcome == TUNE_UNCONFIRMED || result->shared_cpus) return NULL;
    char *cell = text_printf("%s", show_count(result->good_from).text);
    if (result->good_from != result->good_to)
        text_append(&cell, "..%s", show_count(result->good_to).text);
    return cell;
}

static char *choice_cell(const tune_result *result) {
    static const char *const outcomes[] = {
        [TUNE_NOT_REACHED] = "not timed",
        [TUNE_BROKEN] = "no value worked",
        [TUNE_UNCONFIRMED] = "default (too little time)",
        [TUNE_DEFAULT] = "default",
        [TUNE_FASTER] = "tuned",
        [TUNE_FEWER_CORES] = "fewer cores",
    };
    char *cell = text_printf("%s", outcomes[result->outcome]);
    if (result->ties) text_append(&cell, ", tied with %zu more", result->ties);
    if (result->shared_cpus) text_append(&cell, ", on shared CPUs");
    return cell;
}

/* Prints a row for each of `tasks`, which differ in size alone. Blank columns are left out. */
static void print_table(const tune_plan *plan, const tune_task *tasks, size_t count) {
    const tune_target *target = &tasks->target;
    const rival *rivals = target->kind->rivals;
    /* Allow two rows per task. The second, marked "no entry", shows any sizes between this task and
     * the next for which the profile has no tuning. */
    grid g = {.rows = 2 * count};
    char **size = grid_add(&g, COLUMN_KEY, "%s", axis_name(size_axis(&target->c)));
    char **covers = grid_add(&g, COLUMN_NUMBER, "covers");
    char **values[AXIS_COUNT], **gains[MAX_RIVALS];
    for (size_t i = 0; i < target->knob_count; i++)
        values[i] = grid_add(&g, COLUMN_NUMBER, "%s", axis_name(target->knobs[i].values.which));
    char **time = grid_add(&g, COLUMN_NUMBER, "time");
    size_t rival_count = 0;
    for (; rival_count < MAX_RIVALS && rivals[rival_count].title; rival_count++)
        gains[rival_count] = grid_add(&g, COLUMN_NUMBER, "%s", rivals[rival_count].title);
    char **good_chunks = grid_add(&g, COLUMN_TEXT, "good chunks");
    char **choice = grid_add(&g, COLUMN_TEXT, "choice");

    g.rows = 0;
    FOR_EACH (task, tasks, count) {
        if (!has_row(task)) continue;
        const tune_result *result = &task->result;
        const size_t row = g.rows++;
        size[row] = case_axis_label(&task->target.c, size_axis(&task->target.c));
        for (size_t i = 0; i < target->knob_count; i++)
            values[i][row] = knob_cell(task, &task->target.knobs[i]);
        choice[row] = choice_cell(result);
        if (!has_choice(result)) continue;
        time[row] = text_printf("%s", show_time(result->seconds).text);
        for (size_t i = 0; i < rival_count; i++)
            gains[i][row] = gain_cell(result->over_rivals[i]);
        good_chunks[row] = good_chunks_cell(result);
        if (!target->kind->write_job) continue;
        const size_range range = tune_task_range(plan, task);
        covers[row] = text_printf("%zu..%zu", range.first, range.last);
        if (!range.gap) continue;
        covers[g.rows] = text_printf("%zu..%zu", range.last + 1, range.last + range.gap);
        choice[g.rows++] = text_printf("no entry");
    }
    grid_print_and_free(stdout, &g);
}

static void print_heading(const tune_task *task) {
    AUTO_FREE char *heading = heading_of(task);
    print_wrapped(stdout, 0, heading);
}

void print_tune_plan(const tune_plan *plan, double budget_seconds) {
    for (size_t i = 0, count; i < plan->count; i += count) {
        const tune_task *first = &plan->tasks[i];
        count = section_length(plan, first);
        /* The values to try for a collective are generated during the search, so list only its
         * sizes. */
        const bool has_values = !case_is_collective(&first->target.c);
        if (has_values) putchar('\n');
        print_heading(first);
        if (has_values) {
            print_table(plan, first, count);
            continue;
        }
        printf("  elements:");
        FOR_EACH (task, first, count)
            printf(" %s", show_count(task->target.c.elements).text);
        putchar('\n');
    }
    printf("%zu size%s to tune, in about %s\n", plan->count, plural(plan->count),
           show_duration(fmax(budget_seconds, 1)).text);
}

static bool needs_more_time(const tune_task *task) {
    const tune_advice *advice = &task->advice;
    if (advice->given && (advice->answer == ANSWER_CANNOT_TELL || task->survey->untried))
        return true;
    if (!has_row(task)) return false;
    return task->result.outcome == TUNE_NOT_REACHED || task->result.outcome == TUNE_UNCONFIRMED;
}

void print_tune_results(const tune_plan *plan, bool cut_short) {
    bool short_of_time = false, has_errors = false, has_chunks = false;
    for (size_t i = 0, count; i < plan->count; i += count) {
        const tune_task *first = &plan->tasks[i];
        count = section_length(plan, first);
        print_heading(first);
        bool has_rows = false;
        FOR_EACH (task, first, count)
            has_rows |= has_row(task);
        if (has_rows) print_table(plan, first, count);
        FOR_EACH (task, first, count) {
            has_chunks |= task->result.good_to > 0;
            print_survey(&plan->bound, task);
            short_of_time |= needs_more_time(task);
            has_errors |= task->survey != NULL;
        }
        putchar('\n');
    }
    printf("Times are from fresh samples. A ratio above 1 means that the choice is faster.\n"
           "=: a tie, within %g%%. ~: noise or shared CPUs hide the answer.\n",
           100 * COMPARISON_THRESHOLD);
    if (has_chunks)
        printf("Good chunks are not clearly %g%% slower than the best.\n",
               100 * COMPARISON_THRESHOLD);
    if (has_errors && !plan->bound.model)
        puts("SNR does not say what a model loses: python -m qcoll.evaluate MODEL measures that, "
             "for --accuracy.");
    if (short_of_time && !cut_short)
        puts("Some sizes had too little time: raise --budget, or tune fewer.");
}
