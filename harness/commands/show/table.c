/* Decides which rows go into which table, and prints the legend below the tables. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/quoting.h"
#include "base/table.h"
#include "base/units.h"
#include "commands/show/show.h"
#include "commands/show/table_columns.h"

/* The most characters of a line that the columns of axis values may take. Rows that need more are
 * split into several tables, to leave room for the time and the ratios. */
enum { MOST_KEY_COLUMNS = 50 };

static bool needs_own_row(const table_row *row) {
    const result_row *result = row->result;
    for (metric which = 0; which < METRIC_COUNT; which++)
        if (metrics[which].on_request && result->metrics[which].count) return true;
    return result->wrong || result->unbound || result_row_spans_hosts(result) ||
           row->missed_profile;
}

/* Removes a baseline's row from the list if its time is shown as a column of a qcoll row. If
 * needs_own_row() is true for the baseline, its row is instead moved right below that qcoll row. */
static void fold_baselines(const table_printer *p, row_list *list) {
    AUTO_FREE bool *waiting = allocate(p->index.file->count, sizeof *waiting);
    for (size_t i = 0; i < list->count; i++) {
        waiting[list->rows[i] - p->index.rows] = true;
        list->lists_impl[list->rows[i]->what.impl] = true;
    }
    const table_row **kept = allocate(list->count, sizeof(table_row *));
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        const table_row *row = list->rows[i];
        if (!table_row_has_our_impl(row) || row->what.impl != IMPL_QCOLL) continue;
        kept[count++] = row;
        waiting[row - p->index.rows] = false;
        for (int impl = 0; impl < IMPL_COUNT; impl++) {
            if (!row->against[impl]) continue;
            const table_row *baseline = row_index_find(&p->index, row->against[impl]->old);
            if (!waiting[baseline - p->index.rows]) continue;
            waiting[baseline - p->index.rows] = false;
            if (needs_own_row(baseline)) kept[count++] = baseline;
        }
    }
    for (size_t i = 0; i < list->count; i++)
        if (waiting[list->rows[i] - p->index.rows]) kept[count++] = list->rows[i];
    free(list->rows);
    list->rows = kept;
    list->count = count;
}

static void print_part(void *p, const row_list *part) {
    print_table(p, part);
}

/* Prints the rows that have a time, and marks the best among them. */
static void print_rows(table_printer *p, const char *title, const result_row *const *rows,
                       size_t count) {
    AUTO_FREE standing *standings = rank_some_rows(p->index.file, rows, count, settings_axes());
    row_list list = {title, allocate(count, sizeof(table_row *)), .standings = standings};
    FOR_EACH (result, rows, count) {
        const table_row *row = row_index_find(&p->index, *result);
        if (!isnan(row->seconds)) list.rows[list.count++] = row;
    }
    list.axes = row_list_axes(&list);
    fold_baselines(p, &list);
    row_list_split(list, MOST_KEY_COLUMNS, print_part, p);
    text_list_free(&list.axes);
    free(list.rows);
}

/* Prints the rows of each section of the sweep's config, and then any rows outside a section. */
static void print_sections(table_printer *p) {
    const result_file *file = p->index.file;
    AUTO_FREE bool *placed = allocate(file->count, sizeof *placed);
    FOR_EACH (section, file->sections, file->section_count) {
        AUTO_FREE const result_row **rows = allocate(section->count, sizeof(result_row *));
        for (size_t i = 0; i < section->count; i++) {
            rows[i] = &file->rows[section->rows[i]];
            placed[section->rows[i]] = true;
        }
        print_rows(p, section->title, rows, section->count);
    }
    AUTO_FREE const result_row **others = NULL;
    AUTO_FREE node_pair *pairs = NULL;
    size_t count = 0, pair_count = 0;
    FOR_EACH (row, file->rows, file->count) {
        node_pair pair;
        if (node_pair_parse(row->name, &pair)) {
            pair.seconds = result_row_seconds(row);
            APPEND(pairs, pair_count) = pair;
        } else if (!placed[row - file->rows]) {
            APPEND(others, count) = row;
        }
    }
    print_rows(p, "", others, count);
    show_node_pairs(p->out, pairs, pair_count);
}

static void print_context(const table_printer *p, const char *key) {
    const char *text = result_file_context(p->index.file, key);
    AUTO_FREE char *shown = text ? quoted_for_terminal(text) : NULL;
    if (shown) print_wrapped(p->out, 0, shown);
}

static void print_left_out(const table_printer *p) {
    AUTO_FREE char *line = NULL;
    FOR_EACH (title, p->left_out.items, p->left_out.count)
        text_append(&line, "%s%s",
                    line ? ", " : "--wide adds the columns that did not fit: ", *title);
    if (!line) return;
    text_append(&line, ".");
    print_wrapped(p->out, 0, line);
}

static void print_legend(const table_printer *p) {
    size_t timed = 0, verified = 0, limits = 0, wrong = 0, missed = 0;
    bool unbound = false, unused_format = false, external = false, shared_cpus = false;
    FOR_EACH (row, p->index.rows, p->index.file->count) {
        if (isnan(row->seconds) || node_pair_parse(row->result->name, &(node_pair){0})) continue;
        timed++;
        verified += row->result->verified;
        limits += impls[row->what.impl].is_limit;
        wrong += row->result->wrong > 0;
        missed += row->missed_profile;
        unbound |= row->result->unbound;
        shared_cpus |= row->result->shared_cpus;
        external |= result_row_has_our_op(row->result) && case_is_collective(&row->what) &&
                    row_axes_is_external(row->result->axes);
        unused_format |= result_row_left_format_unused(row->result);
    }
    if (!timed) return;
    fprintf(p->out,
            "\ntime: the trimmed mean per call, on the slowest rank. GB/s: one rank's input "
            "and output.\n");
    for (metric which = 0; which < METRIC_COUNT; which++)
        if (p->has_metric[which]) fprintf(p->out, "%s\n", metrics[which].legend);
    if (external)
        fprintf(p->out, "Other libraries send floats in their own way, whatever a heading says; "
                        "mpi sends fp32.\n");
    if (p->has_ratios)
        fprintf(p->out,
                "Ratios: the baseline's time over the row's; above 1 the row is faster.\n"
                "=: the same, within %g%%. ~: the noise is too large to tell.\n",
                100 * COMPARISON_THRESHOLD);
    if (p->has_best)
        fprintf(p->out, "best: the settings to choose among the table's. enough cores: more "
                        "would gain nothing.\n");
    print_left_out(p);
    if (shared_cpus)
        fprintf(p->out, "shared CPUs: the workers had less than a CPU each, so the time is mostly "
                        "that of taking turns.\n");
    if (unbound)
        fprintf(p->out, "unbound: the system would not pin the threads or bind the memory.\n");
    if (unused_format)
        fprintf(p->out, "not quantized: sum=per-host quantizes only between hosts, and these ranks "
                        "shared one.\n");
    if (missed)
        fprintf(p->out,
                "profile miss: no entry applies to %zu of the cases, so auto used its rule.\n",
                missed);
    if (wrong)
        fprintf(p->out, "WRONG: %zu of %zu verified cases differ from the scalar oracle.\n", wrong,
                verified);
    else if (verified)
        fprintf(p->out, "Verified against the scalar oracle: %zu case%s%s, no wrong element.\n",
                verified, plural(verified),
                limits && verified + limits == timed ? " (all but the roofline)" : "");
}

void show_tables(FILE *out, result_file *file, bool is_wide) {
    table_printer p = {out, is_wide, .index = row_index_create(file)};
    print_context(&p, "cpu");
    print_context(&p, "topology");
    print_context(&p, "mpi_library");
    print_sections(&p);
    print_legend(&p);
    text_list_free(&p.left_out);
    row_index_free(&p.index);
}
