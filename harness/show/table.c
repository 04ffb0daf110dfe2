/* Which rows go into which table. */
#include <stdlib.h>
#include <string.h>

#include "base/table.h"
#include "base/units.h"
#include "table_rows.h"

/* The axes may take this much of a line; the time, spread, GB/s and a ratio or two need the rest.
 */
enum { MOST_KEY_COLUMNS = 50 };

typedef struct printer {
    FILE *out;
    const sweep_result *result;
    row_index index;
    bool *placed; /* by row of the index: some table has it */
} printer;

static int key_width(const row_list *list, axis which) {
    if (!row_list_varies(list, which)) return 0;
    size_t width = strlen(axis_name(which));
    for (size_t i = 0; i < list->count; i++) {
        AUTO_FREE char *label = case_axis_label(list->rows[i]->what, which);
        if (strlen(label) > width) width = strlen(label);
    }
    return (int)width + 2;
}

/* The op always moves to the heading, and so does the widest axis when there are too many. Sizes
 * and workers stay, since they are read down a column. */
static axis axis_to_split_by(const row_list *list) {
    if (row_list_varies(list, AXIS_OP)) return AXIS_OP;
    axis widest = AXIS_COUNT;
    int most = 0, total = 0;
    for (axis which = 0; which < AXIS_COUNT; which++) {
        const int width = key_width(list, which);
        total += width;
        if (width <= most || axis_is(which, TAG_SIZE) || which == AXIS_WORKERS) continue;
        most = width;
        widest = which;
    }
    return total > MOST_KEY_COLUMNS ? widest : AXIS_COUNT;
}

/* Moves the rows that agree with the first to the front, keeps the order, and counts them. */
static size_t gather_equal(const row_list *list, axis which) {
    AUTO_FREE const table_row **others = allocate(list->count, sizeof(table_row *));
    size_t equal = 1, other = 0;
    for (size_t i = 1; i < list->count; i++) {
        if (case_compare_axis(list->rows[0]->what, list->rows[i]->what, which))
            others[other++] = list->rows[i];
        else
            list->rows[equal++] = list->rows[i];
    }
    memcpy(list->rows + equal, others, other * sizeof(table_row *));
    return equal;
}

static void print_split(const printer *p, row_list rest) {
    const axis which = axis_to_split_by(&rest);
    if (which == AXIS_COUNT && rest.count) row_list_print(p->out, &rest, &p->index);
    while (which < AXIS_COUNT && rest.count) {
        row_list part = rest;
        part.count = gather_equal(&rest, which);
        print_split(p, part);
        rest.rows += part.count;
        rest.count -= part.count;
    }
}

static bool needs_own_row(const table_row *row) {
    return row->result->wrong || row->result->unbound || row->last->has_percentiles ||
           row->last->has_phases || row->missed_profile;
}

/* A baseline of one of qcoll's rows stands beside that row, or below it if it has more to show. */
static void fold_baselines(const printer *p, row_list *list) {
    AUTO_FREE bool *waiting = allocate(p->index.count, sizeof *waiting);
    for (size_t i = 0; i < list->count; i++) {
        waiting[list->rows[i] - p->index.rows] = true;
        list->lists_impl[list->rows[i]->what->impl] = true;
    }
    const table_row **kept = allocate(list->count, sizeof(table_row *));
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        const table_row *row = list->rows[i];
        if (row->what->impl != IMPL_QCOLL) continue;
        kept[count++] = row;
        waiting[row - p->index.rows] = false;
        for (int impl = 0; impl < IMPL_COUNT; impl++) {
            if (!row->against[impl]) continue;
            const table_row *baseline = row_index_find_result(&p->index, row->against[impl]->old);
            if (!baseline || !waiting[baseline - p->index.rows]) continue;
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

static void print_and_free(const printer *p, row_list *list) {
    for (size_t i = 0; i < list->count; i++)
        p->placed[list->rows[i] - p->index.rows] = true;
    fold_baselines(p, list);
    print_split(p, *list);
    free(list->rows);
}

static int all_workers(void *context, const bench_case *c) {
    const printer *p = context;
    return machine_all_workers(p->result->host, c->place, case_is_collective(c) ? c->ranks : 1);
}

static void print_section(printer *p, size_t section) {
    request alone = *p->result->asked;
    alone.sweeps += section;
    alone.sweep_count = 1;
    case_list wanted;
    problem why;
    if (!request_expand(&alone, all_workers, p, &wanted, &why)) return;

    row_list list = {.title = sweep_title(alone.sweeps[0]),
                     .rows = allocate(wanted.count, sizeof(table_row *))};
    for (size_t i = 0; i < wanted.count; i++) {
        const table_row *row = row_index_find(&p->index, &wanted.cases[i]);
        if (row) list.rows[list.count++] = row;
    }
    free(wanted.cases);
    print_and_free(p, &list);
}

/* Over several hosts `all` means more workers than this host alone would give. */
static void print_unplaced(const printer *p) {
    row_list list = {.title = "", .rows = allocate(p->index.count, sizeof(table_row *))};
    for (size_t i = 0; i < p->index.count; i++)
        if (!p->placed[i]) list.rows[list.count++] = &p->index.rows[i];
    print_and_free(p, &list);
}

static void print_context(const printer *p, const char *key) {
    const char *text = result_file_context(&p->index.file, key);
    print_wrapped(p->out, 0, text ? text : "unknown");
}

static void print_legend(const printer *p) {
    size_t verified = 0, wrong = 0, missed = 0;
    bool ratios = false, unbound = false;
    for (size_t i = 0; i < p->index.count; i++) {
        const table_row *row = &p->index.rows[i];
        verified += row->result->verified;
        wrong += row->result->wrong > 0;
        missed += row->missed_profile;
        unbound |= row->result->unbound;
        for (int impl = 0; impl < IMPL_COUNT; impl++)
            ratios |= row->against[impl] != NULL;
    }
    fprintf(p->out,
            "\ntime: the trimmed mean per call, on the slowest rank. GB/s: one rank's input "
            "and output.\n");
    if (ratios)
        fprintf(p->out, "vs: the baseline's time over the row's; above 1 the row is faster. "
                        "=: the same. ~: inconclusive.\n");
    if (unbound)
        fprintf(p->out, "unbound: the system would not pin the threads or bind the memory.\n");
    if (missed)
        fprintf(p->out,
                "profile miss: no entry applies to %zu of the cases, so auto used its rule.\n",
                missed);
    if (wrong)
        fprintf(p->out, "WRONG: %zu of %zu verified cases differ from the scalar reference.\n",
                wrong, verified);
    else if (verified)
        fprintf(p->out, "Verified against the scalar reference: %zu case%s%s, no wrong element.\n",
                verified, plural(verified),
                verified < p->index.count ? " (all but the roofline)" : "");
}

void sweep_print(FILE *out, const sweep_result *result) {
    printer p = {.out = out, .result = result, .index = row_index_create(result)};
    p.placed = allocate(p.index.count, sizeof *p.placed);
    print_context(&p, "cpu");
    print_context(&p, "topology");
    for (size_t i = 0; i < result->asked->sweep_count; i++)
        print_section(&p, i);
    print_unplaced(&p);
    print_legend(&p);
    free(p.placed);
    row_index_free(&p.index);
}
