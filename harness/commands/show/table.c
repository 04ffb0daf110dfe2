/* Decides which rows go into which table, and prints the legend below the tables. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/quoting.h"
#include "base/table.h"
#include "base/units.h"
#include "commands/show/show.h"
#include "commands/show/table_rows.h"

/* The axes may take this many characters of a line. The time and the ratios need the rest. */
enum { MOST_KEY_COLUMNS = 50 };

typedef struct printer {
    FILE *out;
    row_index index;
    bool *placed; /* for each of the index's rows, whether a section has it */
    bool has_ratios;
} printer;

static int key_width(const row_list *list, const char *name) {
    if (!row_list_varies(list, name)) return 0;
    size_t width = strlen(name);
    for (size_t i = 0; i < list->count; i++) {
        AUTO_FREE char *label = table_row_label(list->rows[i], name);
        if (strlen(label) > width) width = strlen(label);
    }
    return (int)width + 2;
}

static bool is_read_down_a_column(const char *name) {
    const axis which = axis_find(name);
    return which == AXIS_WORKERS || (which < AXIS_COUNT && axis_is(which, TAG_SIZE));
}

/* Returns an axis by whose values the rows must be split into several tables, or NULL. Different
 * ops are always split. If the axes take too much of a line, the widest is split too. */
static const char *axis_to_split_by(const row_list *list) {
    if (row_list_varies(list, axis_name(AXIS_OP))) return axis_name(AXIS_OP);
    const char *widest = NULL;
    int most = 0, total = 0;
    for (size_t i = 0; i < list->axes.count; i++) {
        const int width = key_width(list, list->axes.items[i]);
        total += width;
        if (width <= most || is_read_down_a_column(list->axes.items[i])) continue;
        most = width;
        widest = list->axes.items[i];
    }
    return total > MOST_KEY_COLUMNS ? widest : NULL;
}

/* Moves rows that match the first on this axis to the front, in order, and returns their count. */
static size_t gather_equal(const row_list *list, const char *name) {
    AUTO_FREE const table_row **others = allocate(list->count, sizeof(table_row *));
    json_object *first = member(list->rows[0]->fields, name);
    size_t equal = 1, other = 0;
    for (size_t i = 1; i < list->count; i++) {
        if (json_object_equal(first, member(list->rows[i]->fields, name)))
            list->rows[equal++] = list->rows[i];
        else
            others[other++] = list->rows[i];
    }
    memcpy(list->rows + equal, others, other * sizeof(table_row *));
    return equal;
}

static void print_split(printer *p, row_list rest) {
    const char *name = axis_to_split_by(&rest);
    if (!name && rest.count) p->has_ratios |= row_list_print(p->out, &rest, &p->index);
    while (name && rest.count) {
        row_list part = rest;
        part.count = gather_equal(&rest, name);
        print_split(p, part);
        rest.rows += part.count;
        rest.count -= part.count;
    }
}

static bool needs_own_row(const table_row *row) {
    const result_row *result = row->result;
    for (metric which = 0; which < METRIC_COUNT; which++)
        if (metrics[which].on_request && result->metrics[which].count) return true;
    return result->wrong || result->unbound || result_row_spans_hosts(result) ||
           row->missed_profile;
}

/* Removes the baselines that appear as columns in one of qcoll's rows. A baseline that has more to
 * show than its time keeps a line, right below that row. */
static void fold_baselines(const printer *p, row_list *list) {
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

static void add_row(printer *p, row_list *list, const table_row *row) {
    p->placed[row - p->index.rows] = true;
    if (!isnan(row->seconds)) list->rows[list->count++] = row;
}

static void print_and_free(printer *p, row_list *list) {
    json_object *seen = json_object_new_object();
    for (size_t i = 0; i < list->count; i++)
        collect_axis_names(seen, list->rows[i]->fields);
    list->axes = sort_axis_names(seen);
    json_object_put(seen);

    fold_baselines(p, list);
    print_split(p, *list);
    text_list_free(&list->axes);
    free(list->rows);
}

static void print_section(printer *p, const result_section *section) {
    row_list list = {section->title, .rows = allocate(section->count, sizeof(table_row *))};
    for (size_t i = 0; i < section->count; i++)
        add_row(p, &list, &p->index.rows[section->rows[i]]);
    print_and_free(p, &list);
}

/* Prints the rows that belong to no section of the config, which is all if it had no sections. */
static void print_unplaced(printer *p) {
    row_list list = {"", .rows = allocate(p->index.file->count, sizeof(table_row *))};
    for (size_t i = 0; i < p->index.file->count; i++)
        if (!p->placed[i]) add_row(p, &list, &p->index.rows[i]);
    print_and_free(p, &list);
}

static void print_context(const printer *p, const char *key) {
    const char *text = result_file_context(p->index.file, key);
    AUTO_FREE char *shown = text ? quoted_for_terminal(text) : NULL;
    if (shown) print_wrapped(p->out, 0, shown);
}

static void print_legend(const printer *p) {
    size_t timed = 0, verified = 0, limits = 0, wrong = 0, missed = 0;
    bool unbound = false, unused_format = false, external = false, shared_cpus = false;
    bool has[METRIC_COUNT] = {0};
    FOR_EACH (row, p->index.rows, p->index.file->count) {
        if (isnan(row->seconds)) continue;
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
        for (metric which = 0; which < METRIC_COUNT; which++)
            has[which] |= !isnan(row->measured.values[which]);
    }
    if (!timed) return;
    fprintf(p->out,
            "\ntime: the trimmed mean per call, on the slowest rank. GB/s: one rank's input "
            "and output.\n");
    for (metric which = 0; which < METRIC_COUNT; which++)
        if (has[which] && metrics[which].legend) fprintf(p->out, "%s\n", metrics[which].legend);
    if (external)
        fprintf(p->out, "Other libraries send floats in their own way, whatever a heading says; "
                        "mpi sends fp32.\n");
    if (p->has_ratios)
        fprintf(p->out,
                "Ratios: the baseline's time over the row's; above 1 the row is faster.\n"
                "=: the same, within %g%%. ~: the noise is too large to tell.\n",
                100 * COMPARISON_THRESHOLD);
    if (shared_cpus)
        fprintf(p->out, "shared CPUs: the workers had less than a CPU each, so the time is mostly "
                        "that of taking turns.\n");
    if (result_file_host_was_busy(p->index.file))
        fprintf(p->out,
                "BUSY HOST: other programs took %.1f of the allowed CPUs, so times may be "
                "too long.\n",
                number_member(p->index.file->context, "busy_cpus"));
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

void show_tables(FILE *out, result_file *file) {
    printer p = {out, row_index_create(file), .placed = allocate(file->count, sizeof *p.placed)};
    print_context(&p, "cpu");
    print_context(&p, "topology");
    print_context(&p, "mpi_library");
    for (size_t i = 0; i < file->section_count; i++)
        print_section(&p, &file->sections[i]);
    print_unplaced(&p);
    print_legend(&p);
    free(p.placed);
    row_index_free(&p.index);
}
