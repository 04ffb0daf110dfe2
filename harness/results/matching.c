/* Decides which rows a comparison puts side by side. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "cases/user_kernels.h"
#include "results/comparison.h"

bool result_row_is_users(const result_row *row) {
    return row->axes && row_axes_impl(row->axes).is_loaded;
}

static void add_lone(comparison *result, const result_row *row, bool is_old) {
    APPEND(result->lone, result->lone_count) = (lone_row){row, is_old};
}

/* Returns a key for matching rows. The key ignores the axes that can be `auto`. Returns NULL if the
 * row does not record which values `auto` chose. */
static char *untuned_key(const result_row *row) {
    if (!row->resolved) return NULL;
    row_axes untuned = *row->axes;
    for (axis which = 0; which < AXIS_COUNT; which++)
        if (axes[which].resolved_field) case_copy_axis(&untuned.values, &default_case, which);
    return row_axes_key(&untuned, NULL);
}

static axis_set all_params(void) {
    axis_set params = {0};
    for (axis which = AXIS_FIRST_PARAM; which < AXIS_COUNT; which++)
        params.has[which] = true;
    return params;
}

/* For a row that times a user's kernel, returns a key that ignores the kernel's --param values.
 * Returns NULL for any other row. */
static char *key_without_params(const result_row *row) {
    const axis_set params = all_params();
    return result_row_is_users(row) ? row_axes_key(row->axes, &params) : NULL;
}

static void note_differing_params(row_pair *pair) {
    for (axis which = AXIS_FIRST_PARAM; which < AXIS_COUNT; which++)
        pair->differing.has[which] =
            pair->old->axes->given.has[which] &&
            case_compare_axis(&pair->old->axes->values, &pair->new->axes->values, which);
}

/* Returns true if both rows really used the same settings. For example, one may ask for isa:auto
 * and the other for the instruction set that `auto` chose. */
static bool ran_the_same(const result_row *a, const result_row *b) {
    for (axis which = 0; which < AXIS_COUNT; which++)
        if (axes[which].resolved_field &&
            case_compare_axis(&a->axes->values, &b->axes->values, which) &&
            case_compare_axis(&a->resolved->values, &b->resolved->values, which))
            return false;
    return true;
}

typedef struct matching {
    const result_file *old, *new;
    const result_row **partners; /* for each row of `new`, its partner in `old`, or NULL */
    bool *taken;                 /* for each row of `old`, whether it has a partner */
} matching;

static void join_rows(const matching *m, size_t new_row, const result_row *old) {
    if (!old || m->partners[new_row] || m->taken[old - m->old->rows]) return;
    m->partners[new_row] = old;
    m->taken[old - m->old->rows] = true;
}

/* Pairs each unmatched new row with the first unmatched old row that has the same key_of() and that
 * `fit` accepts. `fit` may be NULL, to accept any. */
static void match_leftovers(const matching *m, char *(*key_of)(const result_row *row),
                            bool (*fit)(const result_row *a, const result_row *b)) {
    json_object *left = json_object_new_object(); /* maps a key to indices of unmatched old rows */
    for (size_t i = 0; i < m->old->count; i++) {
        AUTO_FREE char *key = m->taken[i] ? NULL : key_of(&m->old->rows[i]);
        if (key) json_object_array_add(list_under(left, key), json_object_new_int64((int64_t)i));
    }
    for (size_t i = 0; i < m->new->count; i++) {
        const result_row *row = &m->new->rows[i];
        AUTO_FREE char *key = m->partners[i] ? NULL : key_of(row);
        json_object *alike = key ? member(left, key) : NULL;
        for (size_t j = 0; !m->partners[i] && j < length_of(alike); j++) {
            const result_row *old = &m->old->rows[json_object_get_int64(item_at(alike, j))];
            if (!fit || fit(row, old)) join_rows(m, i, old);
        }
    }
    json_object_put(left);
}

void comparison_match(comparison *result, const result_file *old, const result_file *new) {
    AUTO_FREE const result_row **partners = allocate(new->count, sizeof(result_row *));
    AUTO_FREE bool *taken = allocate(old->count, sizeof *taken);
    const matching m = {old, new, partners, taken};
    for (size_t i = 0; i < new->count; i++)
        join_rows(&m, i, result_file_named(old, new->rows[i].name));
    for (size_t i = 0; i < new->count; i++)
        if (result_file_find(new, new->rows[i].key))
            join_rows(&m, i, result_file_find(old, new->rows[i].key));
    match_leftovers(&m, untuned_key, ran_the_same);
    /* --paired runs an old and a new build with the same flags. So if a kernel's parameters differ,
     * the new build has changed a default or added a parameter, and the rows still match. */
    if (result->mode == COMPARE_PAIRED) match_leftovers(&m, key_without_params, NULL);

    for (size_t i = 0; i < old->count; i++)
        if (!m.taken[i]) add_lone(result, &old->rows[i], true);
    for (size_t i = 0; i < new->count; i++) {
        const result_row *row = &new->rows[i];
        const bool control = result_row_has_our_op(row) && row_axes_impl(row->axes).is_control;
        row_pair pair = {.old = m.partners[i], .new = row, .control = control};
        if (pair.old && pair.old->axes && row->axes) note_differing_params(&pair);
        if (pair.old)
            APPEND(result->pairs, result->pair_count) = pair;
        else
            add_lone(result, row, false);
    }
}

typedef struct baseline_search {
    const result_file *files;
    size_t file_count;
    axis which;
    const char *value;
    row_axes example;         /* default axes, with `value` on the axis `which` */
    json_object *kernel_rows; /* maps a kernel_key() to a baseline row's index; may be NULL */
} baseline_search;

/* Returns the key of the row's baseline: the same case, but with search->value on the axis
 * search->which. Returns NULL if the row's name could not be parsed into axes. */
static char *baseline_key(const baseline_search *search, const result_row *row) {
    if (!row->axes) return NULL;
    row_axes changed = *row->axes;
    problem why;
    return row_axes_set(&changed, search->which, search->value, &why) ? row_axes_key(&changed, NULL)
                                                                      : NULL;
}

static bool is_baseline(const baseline_search *search, const result_row *row) {
    AUTO_FREE char *key = baseline_key(search, row);
    if (!key || strcmp(key, row->key) != 0) return false;
    if (!row_axes_is_ours(row->axes)) return row->axes->given.has[search->which];
    /* A row's key also equals its baseline_key() if the axis search->which does not apply to the
     * row. Such a row is not a baseline, so check that the axis applies. */
    bench_case normal = row->axes->values;
    case_normalize(&normal);
    return case_has_axis(&normal, search->which);
}

static bool is_of_impl(const result_row *row, const char *impl) {
    return row->axes && !strcmp(row_axes_impl(row->axes).name, impl);
}

/* Takes as the baseline the row of library `impl` that differs on the fewest axes. Another library
 * has its own settings, so an exact match may not exist. */
static void find_nearest(const result_file *file, const char *impl, row_pair *pair) {
    int fewest = AXIS_COUNT;
    FOR_EACH (row, file->rows, file->count) {
        if (!is_of_impl(row, impl)) continue;
        axis_set differing;
        const int count = row_axes_differences(pair->new->axes, row->axes, &differing);
        if (count < 0 || count >= fewest) continue;
        fewest = count;
        pair->old = row;
        pair->differing = differing;
    }
}

/* Returns a key that a row shares with its baseline in search->files[file]. The key ignores the
 * `impl` axis. It also ignores the --param axes, which only users' kernels have, and `prefetch`,
 * `block` and `store`, which only built-in kernels have. */
static char *kernel_key(const baseline_search *search, size_t file, const result_row *row) {
    axis_set settings = all_params();
    settings.has[AXIS_PREFETCH] = settings.has[AXIS_BLOCK] = settings.has[AXIS_STORE] = true;
    row_axes changed = *row->axes;
    row_axes_set(&changed, AXIS_IMPL, row_axes_impl(&search->example).name, &(problem){0});
    AUTO_FREE char *key = row_axes_key(&changed, &settings);
    return text_printf("%zu%s", file, key);
}

/* Maps each kernel_key() to the index of its baseline row. If several baseline rows share a key,
 * takes the first timed row of a user's kernel, or the fastest row of a built-in kernel. Returns
 * NULL unless the search is on the `impl` axis and a user's kernel has been registered. */
static json_object *index_kernel_rows(const baseline_search *search) {
    if (search->which != AXIS_IMPL || !impls[IMPL_FIRST_USER].is_loaded) return NULL;
    json_object *index = json_object_new_object();
    for (size_t file = 0; file < search->file_count; file++) {
        const result_row *rows = search->files[file].rows;
        for (size_t i = 0; i < search->files[file].count; i++) {
            if (!is_of_impl(&rows[i], row_axes_impl(&search->example).name) ||
                !result_row_repetitions(&rows[i]))
                continue;
            AUTO_FREE char *key = kernel_key(search, file, &rows[i]);
            json_object *best = member(index, key);
            if (!best || (!impls[search->example.values.impl].is_loaded &&
                          result_row_seconds(&rows[i]) <
                              result_row_seconds(&rows[json_object_get_int64(best)])))
                put_count(index, key, i);
        }
    }
    return index;
}

/* Sets pair->old to the baseline of pair->new, if either row times a user's kernel. Two such rows
 * may not have the same axes, so they are matched by kernel_key() and not by baseline_key(). */
static void find_kernel_row(const baseline_search *search, size_t file, row_pair *pair) {
    if (!impls[search->example.values.impl].is_loaded &&
        !impls[pair->new->axes->values.impl].is_loaded)
        return;
    AUTO_FREE char *key = kernel_key(search, file, pair->new);
    json_object *position = member(search->kernel_rows, key);
    if (!position) return;
    pair->old = &search->files[file].rows[json_object_get_int64(position)];
    note_differing_params(pair);
}

/* Looks for the row's baseline in its own file first, and then in the others. */
static row_pair find_baseline(const baseline_search *search, size_t own, const result_row *row) {
    row_pair pair = {.new = row};
    AUTO_FREE char *key = baseline_key(search, row);
    for (size_t i = 0; key && !pair.old && i < search->file_count; i++) {
        const size_t position = (own + i) % search->file_count;
        const result_file *file = &search->files[position];
        if (!*search->example.peer && strcmp(key, row->key) != 0)
            pair.old = result_file_find(file, key);
        if (!pair.old && search->kernel_rows) find_kernel_row(search, position, &pair);
        if (!pair.old && row_axes_is_external(&search->example))
            find_nearest(file, row_axes_impl(&search->example).name, &pair);
    }
    return pair;
}

static bool set_example(baseline_search *search, problem *why) {
    search->example = (row_axes){.values = default_case};
    return row_axes_set(&search->example, search->which, search->value, why);
}

static bool parse_baseline(const char *text, baseline_search *search, problem *why) {
    const size_t length = strcspn(text, "=:");
    if (!text[length] || !text[length + 1])
        return fail(why, "expected AXIS=VALUE, such as impl=mpi");
    AUTO_FREE char *name = text_printf("%.*s", (int)length, text);
    search->which = axis_find(name);
    if (search->which == AXIS_COUNT) return fail(why, "there is no axis '%.*s'", (int)length, text);
    search->value = text + length + 1;
    if (search->which == AXIS_IMPL && is_kernel_path(search->value)) {
        case_impl impl;
        if (!user_kernel_add(search->value, &impl, why)) return false;
        search->value = impls[impl].name;
    }
    return set_example(search, why);
}

static int compare_addresses(const void *left, const void *right) {
    const uintptr_t a = *(const uintptr_t *)left, b = *(const uintptr_t *)right;
    return (a > b) - (a < b);
}

/* Removes from result->lone, the list of unpaired rows, each baseline that is part of a pair. */
static void drop_used_baselines(comparison *result) {
    AUTO_FREE uintptr_t *used = allocate(result->pair_count, sizeof *used);
    for (size_t i = 0; i < result->pair_count; i++)
        used[i] = (uintptr_t)result->pairs[i].old;
    qsort(used, result->pair_count, sizeof *used, compare_addresses);
    size_t kept = 0;
    FOR_EACH (lone, result->lone, result->lone_count) {
        const uintptr_t row = (uintptr_t)lone->row;
        if (!lone->is_old ||
            !bsearch(&row, used, result->pair_count, sizeof row, compare_addresses))
            result->lone[kept++] = *lone;
    }
    result->lone_count = kept;
}

/* Pairs each row with its baseline, or lists it as unpaired. Returns the number of baselines. */
static size_t match_baselines(comparison *result, baseline_search *search) {
    search->kernel_rows = index_kernel_rows(search);
    size_t baselines = 0;
    for (size_t own = 0; own < search->file_count; own++) {
        FOR_EACH (row, search->files[own].rows, search->files[own].count) {
            const bool baseline = is_baseline(search, row);
            const row_pair pair = baseline ? (row_pair){0} : find_baseline(search, own, row);
            baselines += baseline;
            if (pair.old)
                APPEND(result->pairs, result->pair_count) = pair;
            else
                add_lone(result, row, baseline);
        }
    }
    json_object_put(search->kernel_rows);
    drop_used_baselines(result);
    return baselines;
}

bool comparison_match_against(comparison *result, const result_file *files, size_t file_count,
                              const char *axis_and_value, problem *why) {
    baseline_search search = {.files = files, .file_count = file_count};
    if (!parse_baseline(axis_and_value, &search, why))
        return fail(why, "--against %s: %s", axis_and_value, why->text);
    const size_t baselines = match_baselines(result, &search);
    if (result->pair_count) return true;
    if (!baselines) return fail(why, "--against %s: no row has that value", axis_and_value);
    return fail(why, "--against %s: no other row differs from those in %s alone", axis_and_value,
                axis_name(search.which));
}

bool has_impl(const result_file *files, size_t file_count, const char *impl) {
    FOR_EACH (file, files, file_count)
        for (size_t i = 0; i < file->count; i++)
            if (is_of_impl(&file->rows[i], impl)) return true;
    return false;
}

comparison comparison_of_baselines(void) {
    return (comparison){.mode = COMPARE_AGAINST, .threshold = COMPARISON_THRESHOLD};
}

comparison compare_against(result_file *files, size_t file_count, axis which, const char *value) {
    comparison result = comparison_of_baselines();
    baseline_search search = {files, file_count, which, .value = value};
    if (set_example(&search, &(problem){0})) match_baselines(&result, &search);
    if (result.pair_count) comparison_judge(&result, files, file_count);
    return result;
}

comparison compare_against_impl(result_file *files, size_t file_count, const char *impl) {
    return has_impl(files, file_count, impl) ? compare_against(files, file_count, AXIS_IMPL, impl)
                                             : comparison_of_baselines();
}

bool same_hosts(const result_row *a, const result_row *b) {
    return fmax(result_row_metric(a, METRIC_HOSTS), 1) ==
           fmax(result_row_metric(b, METRIC_HOSTS), 1);
}

bool row_pair_is_fair(const row_pair *pair) {
    const row_axes *row = pair->new->axes, *baseline = pair->old->axes;
    /* An MPI baseline can only have `--launch mpi`, so it may differ from the row on that axis. */
    for (axis which = 0; which < AXIS_COUNT; which++)
        if (pair->differing.has[which] && (which != AXIS_LAUNCH || !row_axes_impl(baseline).is_mpi))
            return false;
    /* Reject one of qcoll's own baselines if its --sum differs from the row's. With `--sum
     * per-host`, each host sends only the sum of its ranks, so fewer bytes cross the network. */
    if (row->values.sum != baseline->values.sum && !row_axes_is_external(baseline)) return false;
    const bool adds_codes = !row_axes_is_external(baseline) && case_has_codes(&baseline->values) &&
                            !case_has_codes(&row->values);
    return !adds_codes && !row_axes_impl(row).is_limit && same_hosts(pair->new, pair->old);
}

void comparison_check_contexts(comparison *result, const result_file *old, const result_file *new) {
    static const char *const facts[][2] = {
        {"cpu", "CPU"},
        {"num_cpus", "number of CPUs"},
        {"topology", "topology"},
        {"allowed_cpus", "set of allowed CPUs"},
        {"host_name", "host"},
        {"build", "build"},
        {"library_build_type", "build type"},
        {"os_kernel", "OS kernel"},
        {"mpi_library", "MPI library"},
        {"governor", "frequency governor"},
        {"huge_page_mode", "huge-page mode"},
        {"profile", "tuning profile"},
    };
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        const char *before = result_file_context(old, facts[i][0]);
        const char *after = result_file_context(new, facts[i][0]);
        if (before && after && strcmp(before, after) != 0)
            text_list_add(&result->warnings, "the %s differs: '%.200s', then '%.200s'", facts[i][1],
                          before, after);
    }
}
