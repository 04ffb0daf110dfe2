/* A result file, through to comparisons with itself and with its baselines, and to tables. */
#include "commands/show/csv.h"
#include "commands/show/show.h"
#include "fuzz.h"
#include "results/best.h"
#include "results/representatives.h"

static void compare_with_itself(result_file *files, comparison_mode mode) {
    comparison result = {.mode = mode, .threshold = COMPARISON_THRESHOLD};
    comparison_match(&result, &files[0], &files[1]);
    require(result.pair_count == files[0].count && result.lone_count == 0);
    comparison_check_contexts(&result, &files[0], &files[1]);
    comparison_judge(&result, files, 2);
    require(result.verdicts[FASTER] == 0 && result.verdicts[SLOWER] == 0);
    comparison_free(&result);
}

static void compare_with_baselines(result_file *file) {
    const result_row **rows = (const result_row **)allocate(file->count, sizeof(result_row *));
    for (size_t i = 0; i < file->count; i++)
        rows[i] = &file->rows[i];
    representatives chosen = representatives_of_tunings(rows, file->count);
    comparison results[] = {
        compare_representatives(&chosen, file, 1, "plain"),
        compare_representatives(&chosen, file, 1, "gloo"),
        compare_with_preferred(rows, file->count, settings_axes(), is_faster, file)};
    for (comparison *result = results; result < results + COUNT_OF(results); result++) {
        for (size_t i = 0; i < result->pair_count; i++)
            require(result->pairs[i].old && result->pairs[i].old != result->pairs[i].new);
        comparison_free(result);
    }
    representatives_free(&chosen);
    AUTO_FREE standing *ranks = rank_rows(file, settings_axes());
    FOR_EACH (one, ranks, file->count)
        require(!one->best || ranks[one->best - file->rows].may_be_best);
    free((void *)rows);
}

static void compare_paired(const result_file *run) {
    result_file sides[2] = {0};
    for (int turn = 0; turn < 6; turn++)
        result_file_add_run(&sides[turn % 2], run);
    require(sides[0].count <= run->count);
    compare_with_itself(sides, COMPARE_PAIRED);
    result_file_free(&sides[0]);
    result_file_free(&sides[1]);
}

static void show(result_file *file) {
    if (!result_file_add_skipped(file, &(problem){0})) return;
    json_object *seen = json_object_new_object();
    FILE *out = fopen("/dev/null", "we");
    require(out);
    if (show_collect_axes(file, seen, &(problem){0})) {
        show_tables(out, file, false);
        show_answer(out, file);
        csv_table table = {0};
        FOR_EACH (row, file->rows, file->count)
            require(csv_add_row(&table, file, row, &(problem){0}));
        csv_print(out, &table);
        csv_free(&table);
    }
    fclose(out);
    json_object_put(seen);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    const char *path = input_file(data, bytes);
    problem why = {""};
    result_file files[2] = {0};
    if (result_file_read(path, &files[0], &why)) {
        require(result_file_read(path, &files[1], &why));
        compare_paired(files);
        compare_with_itself(files, COMPARE_RUNS);
        compare_with_baselines(files);
        show(files);
    } else {
        require(strstr(why.text, path));
    }
    result_file_free(&files[0]);
    result_file_free(&files[1]);
    return 0;
}
