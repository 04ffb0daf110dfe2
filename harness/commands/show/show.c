#include "commands/show/show.h"

#include <string.h>

#include "base/quoting.h"
#include "cases/options/request.h"
#include "commands/show/csv.h"
#include "commands/show/table_rows.h"
#include "results/answer.h"

static struct show_flags { bool best, csv, wide; } flags;

bool show_collect_axes(const result_file *file, json_object *seen, problem *why) {
    for (size_t i = 0; i < file->count; i++) {
        json_object *fields = result_row_fields(&file->rows[i], true);
        collect_axis_names(seen, fields);
        json_object_put(fields);
        if (!check_axis_count(seen, file, why)) return false;
    }
    return true;
}

/* Returns whether any row has axes that qcoll does not know, as another program's rows may. Only
 * then can the file have enough axes to fail check_axis_count(). */
static bool has_other_axes(const result_file *file) {
    FOR_EACH (row, file->rows, file->count)
        if (row->other_axes) return true;
    return false;
}

static void print_line(const char *before, const char *text) {
    AUTO_FREE char *shown = quoted_for_terminal(text);
    printf("%s%s\n", before, shown);
}

/* Lists the rows that are not "ok". Neighbours with the same status and reason share a heading. */
static void print_faulty_rows(const result_file *file) {
    AUTO_FREE char *last = text_printf("%s", "");
    FOR_EACH (row, file->rows, file->count) {
        const char *reason = result_row_reason(row);
        if (!reason && result_row_repetitions(row)) continue;
        char *heading =
            text_printf("%s%s%s", result_row_status(row), reason ? ": " : "", reason ? reason : "");
        if (strcmp(heading, last) != 0) print_line("\n", heading);
        print_line("  ", row->name);
        free(last);
        last = heading;
    }
}

static void print_file(result_file *file) {
    const char *date = result_file_context(file, "date");
    AUTO_FREE char *title = text_printf("%s%s%s%s", file->path, date ? ", " : "", date ? date : "",
                                        is_finished(file) ? "" : ", unfinished");
    print_line("", title);
    if (!flags.best) {
        show_tables(stdout, file, flags.wide);
        print_faulty_rows(file);
    }
    const bool has_answer = show_answer(stdout, file);
    show_host_findings(stdout, file);
    if (!file->count)
        puts("It has no rows.");
    else if (flags.best && !has_answer)
        puts("No job was timed with two settings, so there is nothing to choose. Sweep over "
             "--workers,\n--chunk, --algorithm, --place or --memory.");
}

static bool add_csv_rows(csv_table *table, result_file *file, problem *why) {
    bool done = true;
    if (flags.best) {
        answer_list answers = find_answers(file);
        FOR_EACH (answer, answers.items, answers.count)
            done = done && csv_add_row(table, file, answer->best, why);
        answer_list_free(&answers);
    } else {
        FOR_EACH (row, file->rows, file->count)
            done = done && csv_add_row(table, file, row, why);
    }
    return done;
}

static int print_csv(const text_list *paths) {
    csv_table table = {0};
    problem why;
    bool done = true;
    for (size_t i = 0; done && i < paths->count; i++) {
        result_file file;
        done = result_file_read(paths->items[i], &file, &why) &&
               result_file_add_skipped(&file, &why) && add_csv_rows(&table, &file, &why);
        result_file_free(&file);
    }
    if (done) csv_print(stdout, &table);
    csv_free(&table);
    return done ? EXIT_FINE : refuse(&why);
}

static int show_results(request *asked) {
    const text_list *paths = &asked->operands;
    if (!paths->count)
        return refuse(&(problem){"name a result file, as in 'qcoll show result.json'"});
    if (flags.csv) return print_csv(paths);
    AUTO_FREE result_file *files = allocate(paths->count, sizeof *files);
    json_object *seen = json_object_new_object();
    problem why;
    bool done = true;
    for (size_t i = 0; done && i < paths->count; i++)
        done = result_file_read(paths->items[i], &files[i], &why) &&
               result_file_add_skipped(&files[i], &why) &&
               (!has_other_axes(&files[i]) || show_collect_axes(&files[i], seen, &why));
    for (size_t i = 0; done && i < paths->count; i++) {
        if (i) putchar('\n');
        print_file(&files[i]);
    }
    for (size_t i = 0; i < paths->count; i++)
        result_file_free(&files[i]);
    json_object_put(seen);
    return done ? EXIT_FINE : refuse(&why);
}

static const option options[] = {
    {"best", OPTION_SWITCH, offsetof(struct show_flags, best),
     .help = "Print only the best settings; with --csv, the best row of each job and size"},
    {"csv", OPTION_SWITCH, offsetof(struct show_flags, csv),
     .help = "Print one row per case, with a column per axis"},
    {"wide", OPTION_SWITCH, offsetof(struct show_flags, wide), .help = WIDE_HELP},
    {0},
};

const command show_command = {
    .name = "show",
    .operands = "RESULT.json...",
    .summary = "Print the tables and the best settings of saved results, or their rows as CSV",
    .details = "Cases that were skipped or failed are listed with the reason. It reads any Google\n"
               "Benchmark JSON.\n"
               "\n"
               "Examples:\n"
               "  qcoll show result.json\n"
               "  qcoll show --best result.json\n"
               "  qcoll show xeon.json graviton.json --csv > both.csv\n",
    .options = options,
    .settings = &flags,
    .run = show_results,
};
