#include "sweep/table_rows.h"

#include <math.h>
#include <stdlib.h>

#include "results/context.h"
#include "results/statistics.h"

uint64_t wrong_elements(const timed_case *timed) {
    uint64_t most = 0;
    for (size_t i = 0; i < timed->count; i++)
        if (timed->samples[i].wrong > most) most = timed->samples[i].wrong;
    return most;
}

static double *field_at(sample *s, size_t offset) {
    return (double *)((char *)s + offset);
}

static bool follows_profile(const bench_case *c) {
    return case_has_axis(c, AXIS_ACTIVE_WORKERS) && c->chunk == CHUNK_AUTO &&
           (c->impl == IMPL_QCOLL || c->impl == IMPL_UNQUANTIZED);
}

static table_row sum_up(const timed_case *timed, bool has_profile) {
    /* `seconds` is last, so that its values are still there for the spread. */
    static const size_t times[] = {offsetof(sample, p50_seconds),    offsetof(sample, p99_seconds),
                                   offsetof(sample, copy_seconds),   offsetof(sample, wait_seconds),
                                   offsetof(sample, reduce_seconds), offsetof(sample, seconds)};
    table_row row = {.what = timed->what, .typical = timed->samples[timed->count - 1]};
    double *values = allocate(timed->count, sizeof *values);
    for (size_t field = 0; field < COUNT_OF(times); field++) {
        for (size_t i = 0; i < timed->count; i++)
            values[i] = *field_at(&timed->samples[i], times[field]);
        *field_at(&row.typical, times[field]) = median_of(values, timed->count);
    }
    row.spread =
        timed->count < 2 ? -1 : sqrt(robust_variance(values, timed->count)) / row.typical.seconds;
    free(values);

    row.typical.wrong = wrong_elements(timed);
    for (size_t i = 0; i < timed->count; i++)
        row.typical.unbound |= timed->samples[i].unbound;
    row.missed_profile = has_profile && follows_profile(row.what) && !row.typical.from_profile;
    return row;
}

static int compare_case_with_row(const void *c, const void *row) {
    return case_compare(c, ((const table_row *)row)->what);
}

static int compare_rows(const void *a, const void *b) {
    return compare_case_with_row(((const table_row *)a)->what, b);
}

const table_row *row_index_find(const row_index *index, const bench_case *c) {
    return bsearch(c, index->rows, index->count, sizeof(table_row), compare_case_with_row);
}

/* A baseline is itself compared with those that come after it, such as unquantized with mpi. */
static void find_baselines(const row_index *index, table_row *row) {
    if (row->what->impl == IMPL_ROOFLINE) return;
    for (int impl = (int)row->what->impl + 1; impl < IMPL_COUNT; impl++) {
        bench_case other = *row->what;
        other.impl = (case_impl)impl;
        case_normalize(&other);
        row->baselines[impl] = row_index_find(index, &other);
    }
}

row_index row_index_create(const sweep_result *result) {
    const bool has_profile = *profile_in_use(result->asked);
    row_index index = {.rows = allocate(result->count, sizeof(table_row))};
    for (size_t i = 0; i < result->count; i++)
        if (result->cases[i].count)
            index.rows[index.count++] = sum_up(&result->cases[i], has_profile);
    qsort(index.rows, index.count, sizeof(table_row), compare_rows);
    for (size_t i = 0; i < index.count; i++)
        find_baselines(&index, &index.rows[i]);
    return index;
}

bool group_varies(const row_group *group, axis which) {
    const bench_case *first = NULL;
    for (size_t i = 0; i < group->count; i++) {
        const bench_case *c = group->rows[i]->what;
        if (!case_has_axis(c, which)) continue;
        if (!first) first = c;
        if (case_compare_axis(first, c, which)) return true;
    }
    return false;
}
