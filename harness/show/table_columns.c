/* One table: what its rows share goes into the heading, and what differs into columns. */
#include <math.h>
#include <string.h>

#include "base/table.h"
#include "base/units.h"
#include "base/words.h"
#include "table_rows.h"

/* What was really used in place of `auto` or a rule. NULL if that is just what the row asked for,
 * or if there was no choice. */
static char *resolved_label(const table_row *row, axis which) {
    const bench_case *asked = row->what;
    if (!axes[which].resolved_field || !row->result->resolved) return NULL;
    const bench_case *used = &row->result->resolved->values;
    if (!case_has_axis(asked, which) || !case_compare_axis(used, asked, which)) return NULL;
    if (which == AXIS_ACTIVE_WORKERS && asked->workers == 1) return NULL;
    const bool one_block_each = which == AXIS_CHUNK && !case_is_collective(asked) &&
                                asked->chunk == CHUNK_AUTO &&
                                (size_t)used->chunk * (size_t)asked->workers >= asked->elements;
    return one_block_each ? NULL : case_axis_label(used, which);
}

/* What all rows that left the axis open got; NULL if none did, or if they differ. */
static char *shared_resolution(const row_list *list, axis which) {
    if (row_list_varies(list, which)) return NULL;
    AUTO_FREE char *shared = NULL;
    for (size_t i = 0; i < list->count; i++) {
        AUTO_FREE char *label = resolved_label(list->rows[i], which);
        if (label && !shared) shared = text_printf("%s", label);
        if (label && strcmp(label, shared) != 0) return NULL;
    }
    return shared ? text_printf("%s", shared) : NULL;
}

static void append_constant(char **text, const row_list *list, axis which) {
    const bench_case *c = NULL;
    for (size_t i = 0; !c && i < list->count; i++)
        if (case_has_axis(list->rows[i]->what, which)) c = list->rows[i]->what;
    if (!c || row_list_varies(list, which)) return;

    AUTO_FREE char *asked = case_axis_label(c, which);
    AUTO_FREE char *used = shared_resolution(list, which);
    if (used || case_names_axis(c, which)) text_append(text, " %s=%s", axis_name(which), asked);
    if (used) text_append(text, "(%s)", used);
}

static void print_heading(FILE *out, const row_list *list) {
    size_t from_codes = 0;
    for (size_t i = 0; i < list->count; i++)
        from_codes += list->rows[i]->what->in == QC_TYPE_NONE;

    AUTO_FREE char *title = case_axis_label(list->rows[0]->what, AXIS_OP);
    if (*list->title && !same_word(list->title, title)) text_append(&title, ": %s", list->title);
    for (char *letter = title; *letter; letter++)
        if ((unsigned char)*letter < ' ') *letter = ' ';
    if (from_codes)
        text_append(&title, " (%sfrom codes, excluding quantization)",
                    from_codes < list->count ? "some rows " : "");
    AUTO_FREE char *constants = allocate(1, 1);
    for (axis which = 0; which < AXIS_COUNT; which++)
        if (which != AXIS_OP) append_constant(&constants, list, which);

    fputc('\n', out);
    print_wrapped(out, 0, title);
    print_wrapped(out, 2, constants);
}

static void add_keys(grid *g, const row_list *list) {
    for (axis which = 0; which < AXIS_COUNT; which++) {
        if (!row_list_varies(list, which)) continue;
        char **cells = grid_add(g, COLUMN_KEY, "%s", axis_name(which));
        for (size_t i = 0; i < list->count; i++) {
            const bench_case *c = list->rows[i]->what;
            cells[i] = case_has_axis(c, which) ? case_axis_label(c, which) : text_printf("-");
        }
    }
}

static char *time_cell(double seconds) {
    return text_printf("%s", show_time(seconds).text);
}

static char *ratio_cell(const char *mark, double ratio) {
    return text_printf("%s%.*fx", mark, ratio < 9.995 ? 2 : ratio < 99.95, ratio);
}

static void add_times(grid *g, const row_list *list) {
    char **time = grid_add(g, COLUMN_NUMBER, "time");
    char **spread = grid_add(g, COLUMN_NUMBER, "spread");
    char **rate = grid_add(g, COLUMN_NUMBER, "GB/s");
    for (size_t i = 0; i < list->count; i++) {
        const table_row *row = list->rows[i];
        const double gigabytes = row->last->bytes / row->seconds * 1e-9;
        time[i] = time_cell(row->seconds);
        spread[i] = row->spread < 0 ? text_printf("-") : text_printf("%.1f%%", 100 * row->spread);
        if (gigabytes > 0) rate[i] = text_printf("%.*f", gigabytes < 1 ? 2 : 1, gigabytes);
    }
}

static void add_baseline(grid *g, const row_list *list, case_impl impl) {
    static const char *const marks[VERDICT_COUNT] = {
        [FASTER] = "", [SLOWER] = "", [SAME] = "=", [INCONCLUSIVE] = "~"};
    size_t matches = 0;
    for (size_t i = 0; i < list->count; i++)
        matches += list->rows[i]->against[impl] != NULL;
    /* A stray match with another section is not worth a column. */
    if (!list->lists_impl[impl] && 2 * matches <= list->count) return;

    const char *name = impls[impl].name;
    const bool has_own_rows = row_list_varies(list, AXIS_IMPL);
    char **time = grid_add(g, COLUMN_OPTIONAL, "%s", name);
    char **ratio = grid_add(g, COLUMN_NUMBER, "vs %s", name);
    for (size_t i = 0; i < list->count; i++) {
        const row_pair *pair = list->rows[i]->against[impl];
        if (!pair) continue;
        if (!has_own_rows) time[i] = time_cell(pair->old_seconds);
        ratio[i] = ratio_cell(marks[pair->verdict], 1 / pair->ratio);
    }
}

/* Of the rows that differ from one in their workers only. */
typedef struct scaling {
    const table_row *fewest, *most;
    const table_row *enough; /* the fewest workers that are the fastest, or the same as those */
} scaling;

static scaling find_scaling(const row_index *index, const table_row *row, const bool *counts) {
    scaling found = {0};
    bench_case c = *row->what;
    for (c.workers = 1; c.workers <= QC_MAX_WORKERS; c.workers++) {
        const table_row *each = counts[c.workers] ? row_index_find(index, &c) : NULL;
        if (!each) continue;
        if (!found.fewest) found.fewest = each;
        if (!found.enough && !each->may_want_other_workers) found.enough = each;
        found.most = each;
    }
    return found.fewest == found.most ? (scaling){0} : found;
}

static void add_note(char **note, const char *text) {
    text_append(note, "%s%s", *note ? ", " : "", text);
}

static void add_scaling(grid *g, const row_list *list, const row_index *index, char **notes) {
    if (!row_list_varies(list, AXIS_WORKERS)) return;
    bool counts[QC_MAX_WORKERS + 1] = {0};
    for (size_t i = 0; i < list->count; i++)
        counts[list->rows[i]->what->workers] = true;

    char **speed_up = grid_add(g, COLUMN_NUMBER, "speed-up");
    char **efficiency = grid_add(g, COLUMN_NUMBER, "efficiency");
    for (size_t i = 0; i < list->count; i++) {
        const table_row *row = list->rows[i];
        const scaling s = find_scaling(index, row, counts);
        if (!s.fewest) continue;
        const double gain = s.fewest->seconds / row->seconds;
        speed_up[i] = ratio_cell("", gain);
        efficiency[i] =
            text_printf("%.0f%%", 100 * gain * s.fewest->what->workers / row->what->workers);
        if (row == s.enough && row != s.most) add_note(&notes[i], "more cores stop helping");
    }
}

static char *snr_cell(double snr_db) {
    if (isfinite(snr_db)) return text_printf("%.1f dB", snr_db);
    return text_printf(snr_db > 0 ? "exact" : "-");
}

static void add_accuracy(grid *g, const row_list *list) {
    char **snr = grid_add(g, COLUMN_NUMBER, "SNR");
    char **bf16_snr = grid_add(g, COLUMN_OPTIONAL, "bf16 SNR");
    for (size_t i = 0; i < list->count; i++) {
        const table_row *row = list->rows[i];
        if (!row->last->has_accuracy) continue;
        snr[i] = snr_cell(row->last->error.snr_db);
        if (case_is_collective(row->what)) bf16_snr[i] = snr_cell(row->last->bf16_error.snr_db);
    }
}

/* Adds to the cells what the heading cannot say. False if there was nothing. */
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
    /* Last, since "2 active 4K" would read as one phrase. */
    if (append_resolutions(cells, list, AXIS_ACTIVE_WORKERS))
        subject = subject ? "tuning" : axis_name(AXIS_ACTIVE_WORKERS);
    if (subject)
        memcpy(grid_add(g, COLUMN_TEXT, "%s used", subject), cells, list->count * sizeof *cells);
}

static void add_notes(grid *g, const row_list *list, char **notes) {
    char **cells = grid_add(g, COLUMN_TEXT, "note");
    for (size_t i = 0; i < list->count; i++) {
        const table_row *row = list->rows[i];
        if (row->result->wrong) add_note(&notes[i], "WRONG");
        if (row->result->unbound) add_note(&notes[i], "unbound");
        if (row->missed_profile) add_note(&notes[i], "profile miss");
        cells[i] = notes[i];
    }
}

static void add_details(grid *g, const row_list *list) {
    static const char *const counters[] = {"p50_ns", "p99_ns", "copy_ns", "wait_ns", "reduce_ns"};
    for (const char *const *name = counters; name < counters + COUNT_OF(counters); name++) {
        char **cells = grid_add(g, COLUMN_NUMBER, "%.*s", (int)strcspn(*name, "_"), *name);
        for (size_t i = 0; i < list->count; i++) {
            const double nanoseconds = result_row_counter(list->rows[i]->result, *name);
            if (!isnan(nanoseconds)) cells[i] = time_cell(nanoseconds * 1e-9);
        }
    }
}

void row_list_print(FILE *out, const row_list *list, const row_index *index) {
    print_heading(out, list);
    grid g = {.rows = list->count};
    AUTO_FREE char **notes = allocate(list->count, sizeof *notes);
    add_keys(&g, list);
    add_times(&g, list);
    for (case_impl impl = 0; impl < IMPL_COUNT; impl++)
        add_baseline(&g, list, impl);
    add_scaling(&g, list, index, notes);
    add_accuracy(&g, list);
    add_notes(&g, list, notes);
    add_details(&g, list);
    add_resolutions(&g, list);
    grid_print_and_free(out, &g);
}
