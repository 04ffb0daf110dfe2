/* Prints the last part of a sweep's output: the best settings, and how to apply them. An answer is
 * the best settings for one job, that is, for one op, input and size. */
#include <string.h>

#include "base/json.h"
#include "base/quoting.h"
#include "commands/show/show.h"
#include "commands/show/table_columns.h"
#include "results/apply.h"

typedef struct answer_printer {
    FILE *out;
    const sweep_answer **answers; /* only for jobs timed with two or more settings */
    table_row *rows;              /* the best row of each answer */
    size_t count;
} answer_printer;

static const sweep_answer *answer_of(const answer_printer *p, const table_row *row) {
    return p->answers[row - p->rows];
}

/* Returns the table cell for the best value of the axis `which`. Returns NULL if the sweep did not
 * vary that axis, or if the axis does not apply to the best settings. A word such as `auto` is
 * followed by the number that it chose, as in "auto(16K)". */
static char *setting_cell(const sweep_answer *answer, const table_row *best, axis which) {
    if (!answer->varied.has[which] || !case_has_axis(&answer->settings, which)) return NULL;
    AUTO_FREE char *label = case_axis_label(&answer->settings, which);
    AUTO_FREE char *used = answer->untried || !axes[which].max ? NULL : resolved_label(best, which);
    char *cell = quoted_for_terminal(label);
    if (used) text_append(&cell, "(%s)", used);
    return cell;
}

static void print_part(void *context, const row_list *list) {
    const answer_printer *p = context;
    print_heading(p->out, list);
    grid g = {.rows = list->count};
    add_keys(&g, list);
    for (axis which = 0; which < AXIS_COUNT; which++) {
        if (!axis_is_setting(which)) continue;
        char **cells = grid_add(&g, COLUMN_NUMBER, "%s", axis_name(which));
        for (size_t i = 0; i < list->count; i++)
            cells[i] = setting_cell(answer_of(p, list->rows[i]), list->rows[i], which);
    }
    char **time = grid_add(&g, COLUMN_NUMBER, "time");
    char **gain = grid_add(&g, COLUMN_NUMBER, "gain");
    char **certainty = grid_add(&g, COLUMN_TEXT, "how sure");
    for (size_t i = 0; i < list->count; i++) {
        const sweep_answer *answer = answer_of(p, list->rows[i]);
        time[i] = time_cell(list->rows[i]->seconds);
        if (answer->defaults) gain[i] = speed_up_cell(&answer->gain);
        certainty[i] = text_printf("%s", answer_certainty(answer).text);
    }
    grid_print_and_free(p->out, &g);
}

/* Returns how many characters of a line are left for the columns that identify a job, after the
 * columns of settings, time, gain and certainty. */
static int room_for_keys(const answer_printer *p) {
    enum { FIGURE_COLUMNS = 28, GAP = 2 };
    int room = TABLE_COLUMNS - FIGURE_COLUMNS;
    for (axis which = 0; which < AXIS_COUNT; which++) {
        int width = 0;
        for (size_t i = 0; i < p->count; i++) {
            AUTO_FREE char *cell = setting_cell(p->answers[i], &p->rows[i], which);
            if (cell)
                width = (int)fmax(width, fmax(text_width(cell), text_width(axis_name(which))));
        }
        if (width) room -= GAP + width;
    }
    return room;
}

static void print_answers(answer_printer *p) {
    AUTO_FREE const table_row **rows = allocate(p->count, sizeof(table_row *));
    for (size_t i = 0; i < p->count; i++) {
        rows[i] = &p->rows[i];
        /* Remove the settings from the axes that identify the job. print_part() adds a column for
         * each setting that was varied. */
        for (axis which = 0; which < AXIS_COUNT; which++)
            if (axis_is_setting(which)) json_object_object_del(p->rows[i].fields, axis_name(which));
    }
    row_list list = {"", rows, .count = p->count};
    list.axes = row_list_axes(&list);
    row_list_split(list, room_for_keys(p), print_part, p);
    text_list_free(&list.axes);
}

static void print_legend(const answer_printer *p) {
    bool has_rivals = false, has_untried = false;
    FOR_EACH (answer, p->answers, p->count) {
        has_untried |= (*answer)->untried;
        has_rivals |= !(*answer)->untried && (*answer)->rivals;
    }
    fprintf(p->out,
            "\nTimes within %g%% tie, and a tie goes to fewer workers, then to the default.\n"
            "gain: the speed-up over the fewest workers, with no other setting chosen.\n"
            "sure: no other settings that were timed can be faster by more than a tie.\n",
            100 * COMPARISON_THRESHOLD);
    if (has_rivals)
        fputs("rivals: settings that may be, since the noise hides it. More --repetitions will "
              "tell.\n",
              p->out);
    if (has_untried)
        fputs("untried: these settings won separate grids, and were never timed together. The "
              "figures are those\nof the best row that was timed.\n",
              p->out);
}

/* Breaks a long command before a flag, so that a shell still reads it as one line. */
static void print_command(FILE *out, const char *command) {
    enum { ROOM = TABLE_COLUMNS - (int)sizeof "      \\" };
    const char *indent = "  ";
    while (strlen(command) > ROOM) {
        const char *flag = NULL;
        for (const char *at = command; (at = strstr(at + 1, " -")) && at - command <= ROOM;)
            flag = at;
        if (!flag) break;
        fprintf(out, "%s%.*s \\\n", indent, (int)(flag - command), command);
        command = flag + 1;
        indent = "      ";
    }
    fprintf(out, "%s%s\n", indent, command);
}

static void print_recipes(FILE *out, const result_file *file, const answer_list *answers) {
    recipe_list recipes = find_recipes(file, answers);
    FOR_EACH (one, recipes.items, recipes.count) {
        fprintf(out, "\nTo apply this to %s:\n", one->title);
        FOR_EACH (command, one->commands.items, one->commands.count)
            print_command(out, *command);
        FOR_EACH (note, one->notes.items, one->notes.count)
            print_wrapped(out, 0, *note);
    }
    recipe_list_free(&recipes);
}

bool show_answer(FILE *out, result_file *file) {
    answer_list answers = find_answers(file);
    AUTO_FREE const sweep_answer **chosen = allocate(answers.count, sizeof(sweep_answer *));
    AUTO_FREE table_row *rows = allocate(answers.count, sizeof *rows);
    answer_printer p = {out, chosen, .rows = rows};
    FOR_EACH (answer, answers.items, answers.count) {
        if (!answer_has_choice(answer)) continue;
        chosen[p.count] = answer;
        rows[p.count++] = table_row_of(file, answer->best);
    }
    if (p.count) {
        fputs("\n==== The best settings ====\n", out);
        print_answers(&p);
        print_legend(&p);
        print_recipes(out, file, &answers);
    }
    FOR_EACH (row, rows, p.count)
        json_object_put(row->fields);
    answer_list_free(&answers);
    return p.count;
}
