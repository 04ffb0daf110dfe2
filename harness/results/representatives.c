#include "results/representatives.h"
#include "base/json.h"

static const result_row *representative_of(const representatives *chosen, const row_axes *work) {
    AUTO_FREE char *key = row_axes_key(work, &chosen->varying);
    json_object *position = member(chosen->by_key, key);
    return position ? chosen->rows[json_object_get_int64(position)] : NULL;
}

bool is_representative(const representatives *chosen, const result_row *row) {
    return !row->axes || representative_of(chosen, row->axes) == row;
}

bool is_faster(const result_row *row, const result_row *other) {
    return result_row_seconds(row) < result_row_seconds(other);
}

int tuning_departures(const result_row *row) {
    if (!row_axes_impl(row->axes).is_library) return 1;
    int count = 0;
    for (axis which = 0; which < AXIS_COUNT; which++)
        count += axis_is(which, TAG_TUNING) &&
                 case_compare_axis(&row->axes->values, &default_case, which);
    return count;
}

static bool is_better_tuning(const result_row *row, const result_row *other) {
    const bool is_automatic = !tuning_departures(row);
    return is_automatic == !tuning_departures(other) ? is_faster(row, other) : is_automatic;
}

static representatives choose(const result_row **rows, size_t count, axis_set varying,
                              preference *is_better) {
    const representatives chosen = {rows, count, varying, json_object_new_object()};
    for (size_t i = 0; i < count; i++) {
        if (!rows[i]->axes) continue;
        AUTO_FREE char *key = row_axes_key(rows[i]->axes, &varying);
        json_object *best = member(chosen.by_key, key);
        if (!best || is_better(rows[i], rows[json_object_get_int64(best)]))
            put_count(chosen.by_key, key, i);
    }
    return chosen;
}

representatives representatives_of_tunings(const result_row **rows, size_t count) {
    return choose(rows, count, axes_tagged(TAG_TUNING), is_better_tuning);
}

void representatives_free(representatives *chosen) {
    json_object_put(chosen->by_key);
}

/* Pairs the row `found->new` with its baseline of implementation `impl`. `chosen` holds one row,
 * the representative, for each set of rows that differ only in tuning. `found->old` is the baseline
 * in any tuning, or NULL, and the result's `old` is that baseline's representative. The result's
 * `old` is NULL if `found->new` is not a representative, or if no baseline does the same work under
 * the same conditions. */
static row_pair pair_of_representatives(const representatives *chosen, const row_pair *found,
                                        const char *impl) {
    row_pair pair = {.new = found->new, .differing = found->differing};
    if (!pair.new->axes || !is_representative(chosen, pair.new)) return pair;
    row_axes baseline = found->old ? *found->old->axes : *pair.new->axes;
    if (row_axes_set(&baseline, AXIS_IMPL, impl, &(problem){0}))
        pair.old = representative_of(chosen, &baseline);
    if (pair.old == pair.new || (pair.old && !row_pair_is_fair(&pair))) pair.old = NULL;
    return pair;
}

comparison compare_representatives(const representatives *chosen, result_file *files,
                                   size_t file_count, const char *impl) {
    comparison all = compare_against_impl(files, file_count, impl);
    comparison result = comparison_of_baselines();
    for (size_t i = 0; i < all.pair_count + all.lone_count; i++) {
        const row_pair found =
            i < all.pair_count ? all.pairs[i] : (row_pair){.new = all.lone[i - all.pair_count].row};
        const row_pair pair = pair_of_representatives(chosen, &found, impl);
        if (pair.old) APPEND(result.pairs, result.pair_count) = pair;
    }
    comparison_judge_like(&result, &all, files, file_count);
    comparison_free(&all);
    return result;
}

comparison compare_with_preferred(const result_row **rows, size_t count, axis_set varying,
                                  preference *is_better, result_file *file) {
    representatives best = choose(rows, count, varying, is_better);
    comparison result = comparison_of_baselines();
    for (size_t i = 0; i < count; i++)
        if (!is_representative(&best, rows[i]))
            APPEND(result.pairs, result.pair_count) =
                (row_pair){.old = representative_of(&best, rows[i]->axes), .new = rows[i]};
    representatives_free(&best);
    comparison_judge(&result, file, 1);
    return result;
}
