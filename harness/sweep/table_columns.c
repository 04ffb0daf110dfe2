/* One table: what its rows share goes into the heading, and what differs into columns. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/table.h"
#include "base/units.h"
#include "base/words.h"
#include "cases/axes.h"
#include "results/row_name.h"
#include "sweep/table_rows.h"

/* More workers help if they save more than this share of the time. */
static const double worthwhile_gain = 0.05;

/* The row's case, with what was really used in place of `auto` and the like. */
static bench_case resolved_case(const table_row *row) {
    bench_case c = *row->what;
    const qc_tuning *used = &row->typical.tuning;
    const bool one_block_each = !case_is_collective(&c) && c.chunk == CHUNK_AUTO &&
                                used->chunk_elements * (size_t)c.workers >= c.elements;
    if (used->chunk_elements && !one_block_each) c.chunk = (int64_t)used->chunk_elements;
    if (used->algorithm) c.algorithm = used->algorithm;
    if (used->store) c.store = used->store;
    if (used->active_workers && (c.workers > 1 || c.active_workers))
        c.active_workers = used->active_workers;
    if (row->typical.isa) c.isa = row->typical.isa;
    return c;
}

/* NULL if the row used just what it asked for. */
static char *resolved_label(const table_row *row, axis which) {
    const bench_case used = resolved_case(row);
    const bool differs = case_has_axis(&used, which) && case_compare_axis(&used, row->what, which);
    return differs ? case_axis_label(&used, which) : NULL;
}

/* What all rows that left the axis open got; NULL if none did, or if they differ. */
static char *shared_resolution(const row_group *group, axis which) {
    char *shared = NULL;
    bool same = !group_varies(group, which);
    for (size_t i = 0; same && i < group->count; i++) {
        char *label = resolved_label(group->rows[i], which);
        same = !label || !shared || !strcmp(label, shared);
        if (shared)
            free(label);
        else
            shared = label;
    }
    if (same) return shared;
    free(shared);
    return NULL;
}

static void append_constant(char **text, const row_group *group, axis which) {
    const bench_case *c = NULL;
    for (size_t i = 0; !c && i < group->count; i++)
        if (case_has_axis(group->rows[i]->what, which)) c = group->rows[i]->what;
    if (!c || group_varies(group, which)) return;

    char *asked = case_axis_label(c, which), *used = shared_resolution(group, which);
    if (used || case_names_axis(c, which)) text_append(text, " %s=%s", axis_name(which), asked);
    if (used) text_append(text, "(%s)", used);
    free(asked);
    free(used);
}

static void print_heading(FILE *out, const row_group *group) {
    size_t from_codes = 0;
    for (size_t i = 0; i < group->count; i++)
        from_codes += group->rows[i]->what->in == QC_TYPE_NONE;

    char *title = case_axis_label(group->rows[0]->what, AXIS_OP);
    if (*group->title && !same_word(group->title, title)) text_append(&title, ": %s", group->title);
    for (char *letter = title; *letter; letter++)
        if ((unsigned char)*letter < ' ') *letter = ' ';
    if (from_codes)
        text_append(&title, " (%sfrom codes, excluding quantization)",
                    from_codes < group->count ? "some rows " : "");
    char *constants = allocate(1, 1);
    for (axis which = AXIS_IMPL; which < AXIS_COUNT; which++)
        append_constant(&constants, group, which);

    fputc('\n', out);
    print_wrapped(out, 0, title);
    print_wrapped(out, 2, constants);
    free(title);
    free(constants);
}

static void add_keys(grid *g, const row_group *group) {
    for (axis which = 0; which < AXIS_COUNT; which++) {
        if (!group_varies(group, which)) continue;
        char **cells = grid_add(g, COLUMN_KEY, "%s", axis_name(which));
        for (size_t i = 0; i < group->count; i++) {
            const bench_case *c = group->rows[i]->what;
            cells[i] = case_has_axis(c, which) ? case_axis_label(c, which) : text_printf("-");
        }
    }
}

static char *time_cell(double seconds) {
    return text_printf("%s", show_time(seconds).text);
}

static char *ratio_cell(double ratio) {
    return text_printf("%.*fx", ratio < 9.995 ? 2 : ratio < 99.95, ratio);
}

static void add_times(grid *g, const row_group *group) {
    char **time = grid_add(g, COLUMN_NUMBER, "time");
    char **spread = grid_add(g, COLUMN_NUMBER, "spread");
    char **rate = grid_add(g, COLUMN_NUMBER, "GB/s");
    for (size_t i = 0; i < group->count; i++) {
        const table_row *row = group->rows[i];
        const double gigabytes = row->typical.bytes / row->typical.seconds * 1e-9;
        time[i] = time_cell(row->typical.seconds);
        spread[i] = row->spread < 0 ? text_printf("-") : text_printf("%.1f%%", 100 * row->spread);
        if (gigabytes > 0) rate[i] = text_printf("%.*f", gigabytes < 1 ? 2 : 1, gigabytes);
    }
}

static void add_baseline(grid *g, const row_group *group, case_impl impl) {
    size_t matches = 0;
    for (size_t i = 0; i < group->count; i++)
        matches += group->rows[i]->baselines[impl] != NULL;
    /* A stray match with another section is not worth a column. */
    if (!group->lists_impl[impl] && 2 * matches <= group->count) return;

    const char *name = axes[AXIS_IMPL].words[impl];
    const bool has_own_rows = group_varies(group, AXIS_IMPL);
    char **time = grid_add(g, COLUMN_OPTIONAL, "%s", name);
    char **ratio = grid_add(g, COLUMN_NUMBER, "vs %s", name);
    for (size_t i = 0; i < group->count; i++) {
        const table_row *row = group->rows[i], *baseline = row->baselines[impl];
        if (!baseline) continue;
        if (!has_own_rows) time[i] = time_cell(baseline->typical.seconds);
        ratio[i] = ratio_cell(baseline->typical.seconds / row->typical.seconds);
    }
}

/* Of the rows that differ from one in their workers only. */
typedef struct scaling {
    const table_row *fewest, *most;
    const table_row *enough; /* the fewest workers that more do not clearly beat */
} scaling;

static scaling find_scaling(const row_index *index, const table_row *row, const bool *counts) {
    const table_row *series[QC_MAX_WORKERS];
    size_t length = 0;
    double best_seconds = row->typical.seconds;
    bench_case c = *row->what;
    for (c.workers = 1; c.workers <= QC_MAX_WORKERS; c.workers++) {
        const table_row *found = counts[c.workers] ? row_index_find(index, &c) : NULL;
        if (!found) continue;
        series[length++] = found;
        best_seconds = fmin(best_seconds, found->typical.seconds);
    }
    if (length < 2) return (scaling){0};
    size_t enough = 0;
    while (enough + 1 < length &&
           series[enough]->typical.seconds * (1 - worthwhile_gain) > best_seconds)
        enough++;
    return (scaling){series[0], series[length - 1], series[enough]};
}

static void add_note(char **note, const char *text) {
    text_append(note, "%s%s", *note ? ", " : "", text);
}

static void add_scaling(grid *g, const row_group *group, const row_index *index, char **notes) {
    if (!group_varies(group, AXIS_WORKERS)) return;
    bool counts[QC_MAX_WORKERS + 1] = {0};
    for (size_t i = 0; i < group->count; i++)
        counts[group->rows[i]->what->workers] = true;

    char **speed_up = grid_add(g, COLUMN_NUMBER, "speed-up");
    char **efficiency = grid_add(g, COLUMN_NUMBER, "efficiency");
    for (size_t i = 0; i < group->count; i++) {
        const table_row *row = group->rows[i];
        const scaling s = find_scaling(index, row, counts);
        if (!s.fewest) continue;
        const double gain = s.fewest->typical.seconds / row->typical.seconds;
        speed_up[i] = ratio_cell(gain);
        efficiency[i] =
            text_printf("%.0f%%", 100 * gain * s.fewest->what->workers / row->what->workers);
        if (row == s.enough && row != s.most) add_note(&notes[i], "more cores stop helping");
    }
}

static char *snr_cell(double snr_db) {
    if (isfinite(snr_db)) return text_printf("%.1f dB", snr_db);
    return text_printf(snr_db > 0 ? "exact" : "-");
}

static void add_accuracy(grid *g, const row_group *group) {
    char **snr = grid_add(g, COLUMN_NUMBER, "SNR");
    char **bf16_snr = grid_add(g, COLUMN_OPTIONAL, "bf16 SNR");
    for (size_t i = 0; i < group->count; i++) {
        const table_row *row = group->rows[i];
        if (!row->typical.has_accuracy) continue;
        snr[i] = snr_cell(row->typical.error.snr_db);
        if (case_is_collective(row->what)) bf16_snr[i] = snr_cell(row->typical.bf16_error.snr_db);
    }
}

/* Adds to the cells what the heading cannot say. False if there was nothing. */
static bool append_resolutions(char **cells, const row_group *group, axis which) {
    char *shared = shared_resolution(group, which);
    bool any = false;
    for (size_t i = 0; !shared && i < group->count; i++) {
        char *label = resolved_label(group->rows[i], which);
        if (!label) continue;
        text_append(&cells[i], "%s%s%s", cells[i] ? " " : "", label,
                    which == AXIS_ACTIVE_WORKERS ? " active" : "");
        free(label);
        any = true;
    }
    free(shared);
    return any;
}

static void add_resolutions(grid *g, const row_group *group) {
    char **cells = allocate(group->count, sizeof *cells);
    const char *subject = NULL;
    for (size_t i = 0; i < COUNT_OF(resolved_axes); i++)
        if (append_resolutions(cells, group, resolved_axes[i].which))
            subject = subject ? "tuning" : axis_name(resolved_axes[i].which);
    if (subject)
        memcpy(grid_add(g, COLUMN_TEXT, "%s used", subject), cells, group->count * sizeof *cells);
    free(cells);
}

static void add_notes(grid *g, const row_group *group, char **notes) {
    char **cells = grid_add(g, COLUMN_TEXT, "note");
    for (size_t i = 0; i < group->count; i++) {
        const table_row *row = group->rows[i];
        if (row->typical.wrong) add_note(&notes[i], "WRONG");
        if (row->typical.unbound) add_note(&notes[i], "unbound");
        if (row->missed_profile) add_note(&notes[i], "profile miss");
        cells[i] = notes[i];
    }
}

static void add_details(grid *g, const row_group *group) {
    static const char *const titles[] = {"p50", "p99", "copy", "wait", "reduce"};
    for (size_t detail = 0; detail < COUNT_OF(titles); detail++) {
        char **cells = grid_add(g, COLUMN_NUMBER, "%s", titles[detail]);
        for (size_t i = 0; i < group->count; i++) {
            const sample *s = &group->rows[i]->typical;
            const double seconds[] = {s->p50_seconds, s->p99_seconds, s->copy_seconds,
                                      s->wait_seconds, s->reduce_seconds};
            if (detail < 2 ? s->has_percentiles : s->has_phases)
                cells[i] = time_cell(seconds[detail]);
        }
    }
}

void group_print(FILE *out, const row_group *group, const row_index *index) {
    print_heading(out, group);
    grid g = {.rows = group->count};
    char **notes = allocate(group->count, sizeof *notes);
    add_keys(&g, group);
    add_times(&g, group);
    for (int impl = IMPL_PLAIN; impl < IMPL_COUNT; impl++)
        add_baseline(&g, group, (case_impl)impl);
    add_scaling(&g, group, index, notes);
    add_accuracy(&g, group);
    add_notes(&g, group, notes);
    add_details(&g, group);
    add_resolutions(&g, group);
    grid_print_and_free(out, &g);
    free(notes);
}
