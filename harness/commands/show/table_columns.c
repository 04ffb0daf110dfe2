#include "commands/show/table_columns.h"

#include <math.h>
#include <string.h>

#include "base/quoting.h"
#include "base/table.h"
#include "base/units.h"

char *resolved_label(const table_row *row, axis which) {
    const bench_case *asked = &row->what;
    if (!axes[which].resolved_field || !row->result->resolved) return NULL;
    const bench_case *used = &row->result->resolved->values;
    if (!case_has_axis(asked, which) || !case_compare_axis(used, asked, which)) return NULL;
    if (which == AXIS_ACTIVE_WORKERS && asked->workers == 1) return NULL;
    const bool one_block_each = which == AXIS_CHUNK && !case_is_collective(asked) &&
                                asked->chunk == CHUNK_AUTO &&
                                (size_t)used->chunk * (size_t)asked->workers >= asked->elements;
    return one_block_each ? NULL : case_axis_label(used, which);
}

/* Returns the value, such as a chunk size, that `auto` or `dynamic` chose in all the rows. Returns
 * NULL if the rows differ in that value, or if every row set the value explicitly. */
static char *shared_resolution(const row_list *list, axis which) {
    if (which == AXIS_COUNT || row_list_varies(list, axis_name(which))) return NULL;
    AUTO_FREE char *shared = NULL;
    for (size_t i = 0; i < list->count; i++) {
        AUTO_FREE char *label = resolved_label(list->rows[i], which);
        if (label && !shared) shared = text_printf("%s", label);
        if (label && strcmp(label, shared) != 0) return NULL;
    }
    return shared ? text_printf("%s", shared) : NULL;
}

static bool goes_unsaid(const table_row *row, axis which) {
    return which < AXIS_COUNT && axes[which].quiet && row->result->axes &&
           !row->result->axes->given.has[which];
}

static void append_constant(char **text, const row_list *list, const char *name) {
    const table_row *row = NULL;
    for (size_t i = 0; !row && i < list->count; i++)
        if (json_object_object_get(list->rows[i]->fields, name)) row = list->rows[i];
    if (!row || row_list_varies(list, name)) return;

    AUTO_FREE char *shown = quoted_for_terminal(name);
    AUTO_FREE char *asked = table_row_label(row, name);
    AUTO_FREE char *used = shared_resolution(list, axis_find(name));
    if (used || !goes_unsaid(row, axis_find(name))) text_append(text, " %s=%s", shown, asked);
    if (used) text_append(text, "(%s)", used);
}

void print_heading(FILE *out, const row_list *list) {
    size_t from_codes = 0;
    for (size_t i = 0; i < list->count; i++)
        from_codes +=
            result_row_has_our_op(list->rows[i]->result) && list->rows[i]->what.in == QC_TYPE_NONE;

    AUTO_FREE char *title = table_row_label(list->rows[0], axis_name(AXIS_OP));
    AUTO_FREE char *section = quoted_for_terminal(list->title);
    if (*section && !same_word(section, title)) text_append(&title, ": %s", section);
    if (from_codes)
        text_append(&title, " (%sfrom codes, excluding quantization)",
                    from_codes < list->count ? "some rows " : "");
    AUTO_FREE char *constants = allocate(1, 1);
    for (size_t i = 0; i < list->axes.count; i++)
        if (axis_find(list->axes.items[i]) != AXIS_OP)
            append_constant(&constants, list, list->axes.items[i]);

    fputc('\n', out);
    print_wrapped(out, 0, title);
    if (*constants) print_wrapped(out, 2, constants);
}

void add_keys(grid *g, const row_list *list) {
    for (size_t column = 0; column < list->axes.count; column++) {
        const char *name = list->axes.items[column];
        if (!row_list_varies(list, name)) continue;
        AUTO_FREE char *title = quoted_for_terminal(name);
        char **cells = grid_add(g, COLUMN_KEY, "%s", title);
        for (size_t i = 0; i < list->count; i++)
            cells[i] = table_row_label(list->rows[i], name);
    }
}

char *time_cell(double seconds) {
    return text_printf("%s", show_time(seconds).text);
}

char *speed_up_cell(const row_pair *pair) {
    const char *mark = verdict_marks[pair->verdict];
    const double ratio = 1 / pair->ratio;
    if (ratio < 0.01) return text_printf("%s%.1gx", mark, ratio);
    return text_printf("%s%.*fx", mark, ratio < 9.995 ? 2 : ratio < 99.95, ratio);
}

static void add_times(grid *g, const row_list *list) {
    char **time = grid_add(g, COLUMN_NUMBER, "time");
    grid_keep_last(g);
    char **spread = grid_add(g, COLUMN_NUMBER, "spread");
    for (size_t i = 0; i < list->count; i++) {
        const table_row *row = list->rows[i];
        const double deviation = result_row_spread(row->result);
        time[i] = time_cell(row->seconds);
        spread[i] = isnan(deviation) ? text_printf("-") : text_printf("%.1f%%", 100 * deviation);
    }
}

/* Adds a baseline's time and the speed-up over it. Returns false if it adds no column. */
static bool add_baseline(grid *g, const row_list *list, case_impl impl) {
    size_t matches = 0;
    for (size_t i = 0; i < list->count; i++)
        matches += list->rows[i]->against[impl] != NULL;
    /* `lists_impl[impl]` is false if the config section that this table shows did not time the
     * baseline, so that its times come from other sections. In that case, add the columns only if
     * over half of the rows have a time for the baseline. */
    if (!matches || (!list->lists_impl[impl] && 2 * matches <= list->count)) return false;

    const char *name = impls[impl].name;
    const bool has_own_rows = row_list_varies(list, axis_name(AXIS_IMPL));
    char **time = grid_add(g, COLUMN_OPTIONAL, "%s", name);
    char **ratio = grid_add(g, COLUMN_NUMBER, "vs %s", name);
    for (size_t i = 0; i < list->count; i++) {
        const row_pair *pair = list->rows[i]->against[impl];
        if (!pair) continue;
        if (!has_own_rows) time[i] = time_cell(pair->old_seconds);
        ratio[i] = speed_up_cell(pair);
    }
    return true;
}

/* Adds a column with the speed-up of each `--sum per-host` row over the same case with `--sum
 * exact`. Returns false if no row has such a counterpart. */
static bool add_exact_sums(grid *g, const row_list *list) {
    char **ratio = grid_add(g, COLUMN_NUMBER, "vs exact");
    bool any = false;
    for (size_t i = 0; i < list->count; i++) {
        const row_pair *pair = list->rows[i]->against_exact;
        if (pair) ratio[i] = speed_up_cell(pair);
        any |= pair != NULL;
    }
    return any;
}

static void add_note(char **note, const char *text) {
    text_append(note, "%s%s", *note ? ", " : "", text);
}

static bool has_fewer_workers(const result_row *row, const result_row *other) {
    return row->axes->values.workers < other->axes->values.workers;
}

/* Adds the speed-up and efficiency columns, which compare each row with the row that does the same
 * work with the fewest workers. Returns false if there is no such pair. Rows whose workers shared
 * CPUs say nothing about scaling, and are left out. */
static bool add_scaling(grid *g, const row_list *list, const row_index *index) {
    if (!row_list_varies(list, axis_name(AXIS_WORKERS))) return false;
    AUTO_FREE const result_row **rows = allocate(list->count, sizeof(result_row *));
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++)
        if (!list->rows[i]->result->shared_cpus) rows[count++] = list->rows[i]->result;
    comparison found = compare_with_preferred(rows, count, only_axis(AXIS_WORKERS),
                                              has_fewer_workers, index->file);
    AUTO_FREE const row_pair **pair_of = allocate(index->file->count, sizeof(row_pair *));
    FOR_EACH (pair, found.pairs, found.pair_count)
        pair_of[pair->old - index->file->rows] = pair_of[pair->new - index->file->rows] = pair;

    char **speed_up = grid_add(g, COLUMN_NUMBER, "speed-up");
    char **efficiency = grid_add(g, COLUMN_NUMBER, "efficiency");
    for (size_t i = 0; i < list->count; i++) {
        const table_row *row = list->rows[i];
        const row_pair *pair = pair_of[row - index->rows];
        if (!pair) continue;
        const bool is_fewest = pair->old == row->result;
        const double gain = is_fewest ? 1 : 1 / pair->ratio;
        speed_up[i] = is_fewest ? text_printf("1.00x") : speed_up_cell(pair);
        efficiency[i] =
            text_printf("%.0f%%", 100 * gain * pair->old->axes->values.workers / row->what.workers);
    }
    const bool any = found.pair_count;
    comparison_free(&found);
    return any;
}

/* Appends to each row's cell the value that `auto` chose on the axis `which`. Appends nothing if
 * `auto` always chose the same value and the heading shows it. Returns whether it appended any. */
static bool append_resolutions(char **cells, const row_list *list, axis which) {
    AUTO_FREE char *shared = shared_resolution(list, which);
    bool any = false;
    for (size_t i = 0; !shared && i < list->count; i++) {
        AUTO_FREE char *label = resolved_label(list->rows[i], which);
        if (!label) continue;
        text_append(&cells[i], "%s%s%s", cells[i] ? " " : "", label,
                    which == AXIS_ACTIVE_WORKERS ? " active" : "");
        any = true;
    }
    return any;
}

static void add_resolutions(grid *g, const row_list *list) {
    AUTO_FREE char **cells = allocate(list->count, sizeof *cells);
    const char *subject = NULL;
    for (axis which = 0; which < AXIS_COUNT; which++)
        if (which != AXIS_ACTIVE_WORKERS && append_resolutions(cells, list, which))
            subject = subject ? "tuning" : axis_name(which);
    /* The active workers come last, since "2 active 4K" would read as one phrase. */
    if (append_resolutions(cells, list, AXIS_ACTIVE_WORKERS))
        subject = subject ? "tuning" : axis_name(AXIS_ACTIVE_WORKERS);
    if (subject)
        memcpy(grid_add(g, COLUMN_TEXT, "%s used", subject), cells, list->count * sizeof *cells);
}

static void add_notes(grid *g, const row_list *list, table_printer *p) {
    char **notes = grid_add(g, COLUMN_TEXT, "note");
    grid_keep_last(g);
    for (size_t i = 0; i < list->count; i++) {
        const table_row *row = list->rows[i];
        const standing *rank = &list->standings[row - p->index.rows];
        const bool is_best = rank->best == row->result && rank->family_size > 1 &&
                             result_row_has_our_op(row->result);
        p->has_best |= is_best;
        if (is_best) add_note(&notes[i], "best");
        if (is_best && rank->has_enough_cores) add_note(&notes[i], "enough cores");
        if (row->result->wrong) add_note(&notes[i], "WRONG");
        if (row->result->shared_cpus) add_note(&notes[i], "shared CPUs");
        if (row->result->unbound) add_note(&notes[i], "unbound");
        if (result_row_left_format_unused(row->result)) add_note(&notes[i], "not quantized");
        if (row->missed_profile) add_note(&notes[i], "profile miss");
    }
}

static void add_cache_levels(grid *g, const row_list *list) {
    char **cells = grid_add(g, COLUMN_NUMBER, "data in");
    for (size_t i = 0; i < list->count; i++) {
        const char *level = list->rows[i]->result->cache_level;
        if (*level) cells[i] = text_printf("%s", level);
    }
}

static void add_metric(grid *g, const row_list *list, metric which) {
    const metric_info *info = &metrics[which];
    if (!info->title) return;
    char **cells = grid_add(g, info->role ? info->role : COLUMN_NUMBER, "%s", info->title);
    if (info->on_request) grid_keep_last(g);
    for (size_t i = 0; i < list->count; i++)
        cells[i] = metric_cell(which, &list->rows[i]->measured);
}

/* Adds the columns to the right of the speed-ups: every metric except GB/s, interleaved with the
 * notes, the values that `auto` chose, and the cache level. */
static void add_findings(grid *g, const row_list *list, table_printer *p) {
    for (metric which = METRIC_BYTES_PER_SECOND + 1; which < METRIC_COUNT; which++) {
        if (which == METRIC_P50) add_notes(g, list, p);
        if (which == METRIC_CLOCK_HZ) add_resolutions(g, list);
        add_metric(g, list, which);
        if (which == METRIC_CYCLES_PER_ELEMENT) add_cache_levels(g, list);
    }
}

void print_table(table_printer *p, const row_list *list) {
    print_heading(p->out, list);
    grid g = {.rows = list->count};
    add_keys(&g, list);
    add_times(&g, list);
    add_metric(&g, list, METRIC_BYTES_PER_SECOND);
    for (case_impl impl = 0; impl < IMPL_COUNT; impl++)
        p->has_ratios |= add_baseline(&g, list, impl);
    p->has_ratios |= add_exact_sums(&g, list);
    p->has_ratios |= add_scaling(&g, list, &p->index);
    add_findings(&g, list, p);
    if (!p->is_wide) grid_fit(&g, &p->left_out);
    for (metric which = 0; which < METRIC_COUNT; which++)
        p->has_metric[which] |= metrics[which].legend && grid_shows(&g, metrics[which].title);
    grid_print_and_free(p->out, &g);
}
