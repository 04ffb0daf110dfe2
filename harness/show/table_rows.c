#include "table_rows.h"

#include <math.h>
#include <stdlib.h>

static bool follows_profile(const bench_case *c) {
    return case_has_axis(c, AXIS_ACTIVE_WORKERS) && c->chunk == CHUNK_AUTO &&
           impls[c->impl].is_library;
}

static double spread_of(const timed_case *timed) {
    if (timed->count < 2) return -1;
    AUTO_FREE double *seconds = allocate(timed->count, sizeof *seconds);
    for (size_t i = 0; i < timed->count; i++)
        seconds[i] = timed->samples[i].seconds;
    return sqrt(robust_variance(seconds, timed->count)) / median_of(seconds, timed->count);
}

static table_row sum_up(const timed_case *timed, const result_file *file, bool has_profile) {
    AUTO_FREE char *name = case_name(timed->what);
    table_row row = {timed->what, result_file_named(file, name), &timed->samples[timed->count - 1],
                     .spread = spread_of(timed)};
    row.seconds = result_row_seconds(row.result);
    row.missed_profile = has_profile && follows_profile(row.what) && !row.last->from_profile;
    return row;
}

static int compare_case_with_row(const void *c, const void *row) {
    return case_compare(c, ((const table_row *)row)->what);
}

static int compare_rows(const void *a, const void *b) {
    return compare_case_with_row(((const table_row *)a)->what, b);
}

table_row *row_index_find(const row_index *index, const bench_case *c) {
    return bsearch(c, index->rows, index->count, sizeof(table_row), compare_case_with_row);
}

table_row *row_index_find_result(const row_index *index, const result_row *result) {
    bench_case c = result->axes->values;
    case_normalize(&c);
    return row_index_find(index, &c);
}

static void find_baselines(row_index *index, case_impl impl) {
    const comparison *found = &index->against[impl];
    index->against[impl] = compare_against_impl(&index->file, 1, impls[impl].name);
    for (size_t i = 0; i < found->pair_count; i++) {
        const row_pair *pair = &found->pairs[i];
        table_row *row = row_index_find_result(index, pair->new);
        if (row && pair->old->count && row_pair_is_fair(pair)) row->against[impl] = pair;
    }
}

static void judge_workers(row_index *index) {
    AUTO_FREE const result_row **rows = allocate(index->count, sizeof(result_row *));
    for (size_t i = 0; i < index->count; i++)
        rows[i] = index->rows[i].result;
    comparison found = compare_with_fastest(rows, index->count, AXIS_WORKERS, &index->file, 1);
    for (size_t i = 0; i < found.pair_count; i++) {
        table_row *row = row_index_find_result(index, found.pairs[i].new);
        if (row) row->may_want_other_workers = found.pairs[i].verdict != SAME;
    }
    comparison_free(&found);
}

row_index row_index_create(const sweep_result *result) {
    const bool has_profile = *profile_in_use(result->asked);
    row_index index = {.rows = allocate(result->count, sizeof(table_row)),
                       .file = result_as_file(result->context, result->cases, result->count)};
    for (size_t i = 0; i < result->count; i++)
        if (result->cases[i].count)
            index.rows[index.count++] = sum_up(&result->cases[i], &index.file, has_profile);
    qsort(index.rows, index.count, sizeof(table_row), compare_rows);
    for (case_impl impl = 0; impl < IMPL_COUNT; impl++)
        if (impl != IMPL_QCOLL) find_baselines(&index, impl);
    judge_workers(&index);
    return index;
}

void row_index_free(row_index *index) {
    for (case_impl impl = 0; impl < IMPL_COUNT; impl++)
        comparison_free(&index->against[impl]);
    result_file_free(&index->file);
    free(index->rows);
}

bool row_list_varies(const row_list *list, axis which) {
    const bench_case *first = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const bench_case *c = list->rows[i]->what;
        if (!case_has_axis(c, which)) continue;
        if (!first) first = c;
        if (case_compare_axis(first, c, which)) return true;
    }
    return false;
}
