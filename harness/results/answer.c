#include "results/answer.h"

#include <stdlib.h>

#include "base/json.h"
#include "results/representatives.h"

/* The state of find_answers(). An answer is the best settings, such as workers and tuning, for one
 * kind of call at one size. `overall` and `answer_of` have an item for each row of the file. */
typedef struct answering {
    result_file *file;
    answer_list list;
    standing *overall;
    size_t *answer_of; /* maps the index of an answer's best row to its index in `list` */
} answering;

static const bench_case *case_of(const result_row *row) {
    return &row->axes->values;
}

static sweep_answer *answer_for(const answering *a, const result_row *row) {
    const result_row *best = a->overall[row - a->file->rows].best;
    return &a->list.items[a->answer_of[best - a->file->rows]];
}

static bool is_answered(const result_row *row) {
    if (!row->axes || !row_axes_is_ours(row->axes)) return false;
    const impl_info impl = row_axes_impl(row->axes);
    return impl.is_library || impl.is_loaded;
}

static void add_row(sweep_answer *answer, const result_row *row) {
    APPEND(answer->rows, answer->count) = row;
    for (axis which = 0; which < AXIS_COUNT; which++)
        answer->varied.has[which] |=
            axis_is_setting(which) && case_compare_axis(case_of(row), case_of(answer->best), which);
}

static void gather_jobs(answering *a) {
    AUTO_FREE bool *is_listed = allocate(a->file->count, sizeof *is_listed);
    FOR_EACH (row, a->file->rows, a->file->count) {
        const result_row *best = a->overall[row - a->file->rows].best;
        if (!best || !is_answered(row)) continue;
        const size_t key = (size_t)(best - a->file->rows);
        if (!is_listed[key]) {
            a->answer_of[key] = a->list.count;
            APPEND(a->list.items, a->list.count) =
                (sweep_answer){.best = best, .settings = *case_of(best)};
        }
        is_listed[key] = true;
        add_row(answer_for(a, row), row);
    }
}

/* ---- Combining the winners of separate grids ---- */

/* Appends to `rows` the grid of axis `which`: the answer's rows that were run to explore that axis.
 * The answer's rows are sorted into sets that differ only on `which`. The grid consists of the sets
 * that are more than half as large as the largest. Smaller sets were run to explore other axes. For
 * example, trying each placement with 4 and 8 workers should not settle the number of workers. */
static void add_grid(const sweep_answer *answer, axis which, const result_row ***rows,
                     size_t *count) {
    const axis_set along = only_axis(which);
    json_object *lengths = json_object_new_object();
    text_list lines = {0};
    int64_t longest = 0;
    FOR_EACH (row, answer->rows, answer->count) {
        AUTO_FREE char *line = row_axes_key((*row)->axes, &along);
        const int64_t length = json_object_get_int64(member(lengths, line)) + 1;
        put_count(lengths, text_list_add(&lines, "%s", line), (uint64_t)length);
        if (length > longest) longest = length;
    }
    for (size_t i = 0; longest > 1 && i < answer->count; i++)
        if (2 * json_object_get_int64(member(lengths, lines.items[i])) > longest)
            APPEND(*rows, *count) = answer->rows[i];
    text_list_free(&lines);
    json_object_put(lengths);
}

/* In each answer's settings, sets axis `which` to the value that did best in that axis's grid (see
 * add_grid()). Skips an answer if its best row overall has a value that the grid did not try. */
static void take_winners(const answering *a, axis which) {
    AUTO_FREE const result_row **rows = NULL;
    size_t count = 0;
    FOR_EACH (answer, a->list.items, a->list.count)
        if (answer->varied.has[which]) add_grid(answer, which, &rows, &count);
    if (!count) return;
    AUTO_FREE standing *in_grid = rank_some_rows(a->file, rows, count, settings_axes());
    FOR_EACH (row, rows, count) {
        sweep_answer *answer = answer_for(a, *row);
        if (!case_compare_axis(case_of(*row), case_of(answer->best), which))
            case_copy_axis(&answer->settings, case_of(in_grid[*row - a->file->rows].best), which);
    }
}

/* Checks the settings that take_winners() combined. They are kept if no row has tried them, not
 * even a row that failed, and if `active_workers` is at most `workers`. Otherwise the answer goes
 * back to the settings of its best row. */
static void settle_combination(sweep_answer *answer, const result_file *file) {
    row_axes combined = *answer->best->axes;
    combined.values = answer->settings;
    AUTO_FREE char *key = row_axes_key(&combined, NULL);
    answer->untried =
        !member(file->by_key, key) && answer->settings.active_workers <= answer->settings.workers;
    if (!answer->untried) answer->settings = *case_of(answer->best);
    case_normalize(&answer->settings);
}

/* ---- The gain, and how sure it is ---- */

static const result_row *row_of_defaults(const sweep_answer *answer) {
    int fewest = case_of(answer->best)->workers;
    FOR_EACH (row, answer->rows, answer->count)
        if (case_of(*row)->workers < fewest) fewest = case_of(*row)->workers;
    bench_case defaults = default_case;
    defaults.workers = fewest;
    FOR_EACH (row, answer->rows, answer->count) {
        bool is_default = true;
        for (axis which = 0; is_default && which < AXIS_COUNT; which++)
            is_default =
                !answer->varied.has[which] || !case_compare_axis(case_of(*row), &defaults, which);
        if (is_default) return *row;
    }
    return NULL;
}

/* Compares each answer's best row with its other rows. Sets `gain`, the best row's time relative to
 * the default settings. Counts as `rivals` the rows that, given the noise, might be faster. */
static void weigh_evidence(const answering *a) {
    comparison all = comparison_of_baselines();
    FOR_EACH (answer, a->list.items, a->list.count) {
        answer->defaults = row_of_defaults(answer);
        answer->gain = answer->defaults == answer->best
                           ? pair_with_itself(answer->best)
                           : (row_pair){.ratio = NAN, .verdict = INCONCLUSIVE};
        FOR_EACH (row, answer->rows, answer->count)
            if (*row != answer->best)
                APPEND(all.pairs, all.pair_count) = (row_pair){.old = *row, .new = answer->best};
    }
    comparison_judge(&all, a->file, 1);
    FOR_EACH (pair, all.pairs, all.pair_count) {
        sweep_answer *answer = answer_for(a, pair->new);
        answer->rivals += !(log(pair->ratio_high) <= TIE_MARGIN);
        if (pair->old != answer->defaults) continue;
        answer->gain = *pair;
        answer->gain.note = NULL;
    }
    comparison_free(&all);
}

answer_list find_answers(result_file *file) {
    AUTO_FREE standing *overall = rank_rows(file, settings_axes());
    AUTO_FREE size_t *answer_of = allocate(file->count, sizeof *answer_of);
    answering a = {file, .overall = overall, .answer_of = answer_of};
    gather_jobs(&a);
    for (axis which = 0; which < AXIS_COUNT; which++)
        take_winners(&a, which);
    FOR_EACH (answer, a.list.items, a.list.count)
        settle_combination(answer, file);
    weigh_evidence(&a);
    return a.list;
}

void answer_list_free(answer_list *list) {
    FOR_EACH (answer, list->items, list->count)
        free((void *)answer->rows);
    free(list->items);
}

short_text answer_certainty(const sweep_answer *answer) {
    if (answer->untried) return short_printf("untried");
    if (!answer->rivals) return short_printf("sure");
    return short_printf("%zu rival%s", answer->rivals, plural(answer->rivals));
}
