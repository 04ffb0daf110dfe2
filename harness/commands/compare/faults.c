/* Finds the faults that fail a comparison regardless of speed: rows that gave wrong results, failed
 * or never ran. */
#include <string.h>

#include "base/json.h"
#include "base/quoting.h"
#include "base/units.h"
#include "cases/options/options.h"
#include "commands/compare/compare.h"
#include "commands/sweep/sweep.h"

static text_list texts_of(json_object *array) {
    text_list texts = {0};
    for (size_t i = 0; i < length_of(array); i++) {
        const char *text = json_object_get_string(item_at(array, i));
        text_list_add(&texts, "%s", text ? text : "");
    }
    return texts;
}

/* Records a fault under `name`, unless that name has a fault already. `cause` may be NULL. */
static void add_fault(json_object *faults, const char *name, const char *what, const char *cause) {
    AUTO_FREE char *reason = text_printf("%s%s%s", what, cause ? ": " : "", cause ? cause : "");
    if (!member(faults, name)) put_text(faults, name, reason);
}

/* Returns words that complete "a row ...", or NULL for a row that is fine. */
static const char *fault_of(const result_row *row) {
    if (row->failed) return "fails";
    if (row->wrong) return "has wrong results";
    if (row->error) return "was skipped";
    return result_row_repetitions(row) ? NULL : "has no usable time";
}

static void check_row(json_object *faults, const result_row *row, const char *where) {
    if (!fault_of(row)) return;
    AUTO_FREE char *what = text_printf("a row %s in %s", fault_of(row), where);
    add_fault(faults, row->name, what, result_row_reason(row));
}

/* ---- Cases that the sweep skipped ---- */

/* Returns an object whose keys are the parts of all the rows' names, such as "format:int8". */
static json_object *parts_that_ran(const result_file *file) {
    json_object *parts = json_object_new_object();
    FOR_EACH (row, file->rows, file->count)
        FOR_EACH (part, row->parts.items, row->parts.count)
            put_flag(parts, *part, true);
    return parts;
}

/* Returns true if a case was skipped only because its values cannot be combined, and each of them
 * ran in another row. Such a skip is not a fault. For example, `--format int8,e4m3 --scale pt,mx`
 * includes int8 with mx scales, a format that does not exist. */
static bool is_gap_between_lists(const result_row *skipped, json_object *ran) {
    if (!skipped->axes || !row_axes_is_ours(skipped->axes)) return false;
    bench_case c = skipped->axes->values;
    case_normalize(&c);
    if (case_is_valid(&c, &(problem){0})) return false;
    FOR_EACH (part, skipped->parts.items, skipped->parts.count)
        if (!member(ran, *part)) return false;
    return true;
}

/* Records a fault for each case that the sweep skipped, unless is_gap_between_lists() excuses it.
 * `where` names the run in the message. */
static void check_skipped(json_object *faults, const result_file *file, const char *where) {
    result_file skipped = {.path = text_printf("%s", file->path),
                           .skipped = json_object_get(file->skipped)};
    problem why;
    if (!result_file_add_skipped(&skipped, &why)) add_fault(faults, file->path, why.text, NULL);
    json_object *ran = parts_that_ran(file);
    for (size_t i = 0; i < skipped.count; i++)
        if (!is_gap_between_lists(&skipped.rows[i], ran))
            check_row(faults, &skipped.rows[i], where);
    json_object_put(ran);
    result_file_free(&skipped);
}

/* ---- Between two runs ---- */

/* Returns the config and flags that chose a sweep's cases, or NULL if the file lacks them. */
static char *request_of(const result_file *file) {
    json_object *recorded = member(file->context, "command");
    if (!length_of(recorded)) return NULL;
    text_list words = texts_of(recorded), operands = {0};
    entry_list flags = {0};
    read_flags(&sweep_command, (int)words.count, words.items, &flags, &operands, &(problem){0});
    const char *config = result_file_context(file, "config");
    char *text = text_printf("%s", config ? config : "");
    static const char *const choosing[] = {"param", "data", "workload", NULL};
    FOR_EACH (flag, flags.items, flags.count)
        if (axis_find(flag->key) < AXIS_COUNT || word_index(choosing, flag->key) >= 0)
            text_append(&text, " --%s=%s", flag->key, flag->value);
    entry_list_free(&flags);
    text_list_free(&operands);
    text_list_free(&words);
    return text;
}

/* Returns whether both runs asked for the same cases. Only then is a missing row a fault, since
 * otherwise the new run may be meant as a subset of the old. */
static bool asked_for_the_same(const comparison *result, const result_file files[2]) {
    AUTO_FREE char *old = request_of(&files[0]);
    AUTO_FREE char *new = request_of(&files[1]);
    return result->mode == COMPARE_PAIRED || (old && new && !strcmp(old, new));
}

static bool has_kernel(const result_file *file) {
    for (size_t i = 0; i < file->count; i++)
        if (result_row_is_users(&file->rows[i])) return true;
    return false;
}

static void check_runs(json_object *faults, comparison *result, const result_file files[2]) {
    size_t compared = 0, of_kernels = 0, mended = 0;
    FOR_EACH (pair, result->pairs, result->pair_count) {
        compared += !pair->control;
        of_kernels += result_row_is_users(pair->new);
        mended += fault_of(pair->old) && !fault_of(pair->new);
    }
    if (mended)
        text_list_add(&result->warnings,
                      "no time is compared for %zu row%s that only the new run gets right", mended,
                      plural(mended));

    const bool misses_kernel =
        !of_kernels && (result->mode == COMPARE_PAIRED || has_kernel(&files[0]));
    const bool misses_rows = asked_for_the_same(result, files);
    FOR_EACH (lone, result->lone, result->lone_count) {
        if (lone->is_old && misses_rows && !lone->row->is_last_round)
            add_fault(faults, lone->row->name, "a row of the old run is missing from the new",
                      NULL);
        if (!lone->is_old && misses_kernel && result_row_is_users(lone->row))
            add_fault(faults, lone->row->name, "no row of your kernel is in both runs",
                      "to compare two builds of it, use --paired OLD.so NEW.so");
    }
    if (!compared)
        add_fault(faults, files[1].path, "nothing is compared",
                  "the runs share only `plain` and `mpi` rows, which measure the machine");
}

json_object *find_faults(comparison *result, const result_file *files, size_t file_count) {
    json_object *faults = json_object_new_object();
    const bool against = result->mode == COMPARE_AGAINST;
    FOR_EACH (file, files, file_count) {
        if (!is_finished(file))
            add_fault(faults, file->path, "a run is unfinished, so it may lack rows", NULL);
        /* Faults of the old run do not count, since a change that mends a row must pass. */
        if (!against && file == files) continue;
        const char *where = against ? file->path : "the new run";
        for (size_t i = 0; i < file->count; i++)
            check_row(faults, &file->rows[i], where);
        check_skipped(faults, file, where);
    }
    if (!against && result->pair_count) check_runs(faults, result, files);
    return faults;
}

void say_faults(json_object *faults) {
    json_object *by_reason = json_object_new_object();
    json_object_object_foreach (faults, name, cause)
        json_object_array_add(list_under(by_reason, json_object_get_string(cause)),
                              json_object_new_string(name));
    json_object_object_foreach (by_reason, text, alike) {
        text_list names = texts_of(alike);
        AUTO_FREE char *reason = quoted_for_terminal(text);
        AUTO_FREE char *list = listed_for_terminal(&names);
        say("%s%s", reason, list);
        text_list_free(&names);
    }
    json_object_put(by_reason);
}
