/* A comparison for people: in a terminal, or as Markdown. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/quoting.h"
#include "base/units.h"
#include "base/words.h"
#include "compare/compare.h"

enum { WIDEST_NAME = 100 };

typedef char *quoting_fn(const char *text);

/* Whether "a/b/c" has the `length` bytes at `part` as one of its parts. */
static bool has_part(const char *name, const char *part, size_t length) {
    for (;; name++) {
        const size_t own = strcspn(name, "/");
        if (own == length && !memcmp(name, part, length)) return true;
        name += own;
        if (!*name) return false;
    }
}

/* The parts of `name` that are in `other`, or those that are not. */
static char *filtered_name(const char *name, const char *other, bool keep_shared) {
    char *kept = text_printf("%s", "");
    for (;; name++) {
        const size_t length = strcspn(name, "/");
        if (has_part(other, name, length) == keep_shared)
            text_append(&kept, "%s%.*s", *kept ? "/" : "", (int)length, name);
        name += length;
        if (!*name) return kept;
    }
}

/* The axes on which all rows agree, which need to be shown only once. */
static char *shared_axes(const comparison *result) {
    char *shared = text_printf("%s", result->pairs[0].new->name);
    for (size_t i = 0; i < result->pair_count; i++) {
        const result_row *row = result->pairs[i].new;
        char *fewer = row->axes ? filtered_name(shared, row->name, true) : text_printf("%s", "");
        free(shared);
        shared = fewer;
    }
    return shared;
}

static char *row_label(const row_pair *pair, const char *shared, quoting_fn *quoted) {
    if (!*shared) return quoted(pair->new->name);
    char *own = filtered_name(pair->new->name, shared, false), *label = quoted(*own ? own : "-");
    free(own);
    return label;
}

typedef struct cells {
    short_text old, new, ratio, adjusted, interval;
} cells;

static short_text show_ratio(double ratio) {
    short_text shown = {"-"};
    if (isfinite(ratio))
        snprintf(shown.text, sizeof shown.text, ratio < 1e4 ? "%.3f" : "%.2e", ratio);
    return shown;
}

static cells cells_of(const row_pair *pair) {
    const short_text none = {"-"};
    cells shown = {isnan(pair->old_seconds) ? none : show_time(pair->old_seconds),
                   isnan(pair->new_seconds) ? none : show_time(pair->new_seconds),
                   show_ratio(pair->ratio), show_ratio(pair->adjusted_ratio), none};
    if (isfinite(pair->ratio_high))
        snprintf(shown.interval.text, sizeof shown.interval.text, "%.12s..%.12s",
                 show_ratio(pair->ratio_low).text, show_ratio(pair->ratio_high).text);
    return shown;
}

static cells column_titles(const char *baseline) {
    return (cells){baseline ? (short_text){"baseline"} : (short_text){"old"},
                   baseline ? (short_text){"time"} : (short_text){"new"},
                   {"ratio"},
                   {"adjusted"},
                   {"95% interval"}};
}

static void print_quoted(const char *before, const char *text, const char *after,
                         quoting_fn *quoted) {
    char *shown = quoted(text);
    printf("%s%s%s", before, shown, after);
    free(shown);
}

static void print_heading(const char *shared, const char *baseline, quoting_fn *quoted) {
    if (*shared) print_quoted("All rows: ", shared, "\n\n", quoted);
    if (baseline)
        print_quoted("Each ratio is the row's time over that of ", baseline, ".\n\n", quoted);
}

static void print_lone_rows(const comparison *result, const char *bullet, quoting_fn *quoted) {
    static const char *const titles[2][2] = {{"Only in the new run", "Only in the old run"},
                                             {"No baseline for", "Baselines that no row matches"}};
    for (int is_old = 1; is_old >= 0; is_old--) {
        bool titled = false;
        for (size_t i = 0; i < result->lone_count; i++) {
            if (result->lone[i].is_old != is_old) continue;
            if (!titled) printf("\n%s:\n", titles[result->mode == COMPARE_AGAINST][is_old]);
            titled = true;
            print_quoted(bullet, result->lone[i].row->name, "\n", quoted);
        }
    }
}

static void print_summary(const comparison *result) {
    printf("\nGeometric mean of the ratios: %s. At a threshold of %g%%:",
           show_ratio(result->geometric_mean).text, 100 * result->threshold);
    const char *separator = " ";
    for (verdict each = 0; each < VERDICT_COUNT; each++) {
        if (!result->verdicts[each]) continue;
        printf("%s%zu %s", separator, result->verdicts[each], verdict_names[each]);
        separator = ", ";
    }
    puts(*separator == ',' ? "." : " there are only control rows.");
    if (result->drift.controls)
        printf("The machine's drift, from %zu control row%s: %+.1f%%. Intervals and verdicts allow "
               "for it.\n",
               result->drift.controls, result->drift.controls == 1 ? "" : "s",
               100 * expm1(result->drift.shift));
}

/* Characters, not bytes. */
static int width_of(const char *text) {
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xC0) != 0x80;
    return width;
}

static void print_line(const char *label, int width, const cells *shown, bool adjusted,
                       const char *outcome) {
    const int padding = width - width_of(label);
    printf("%s%*s  %8s  %8s  %7s", label, padding > 0 ? padding : 0, "", shown->old.text,
           shown->new.text, shown->ratio.text);
    if (adjusted) printf("  %8s", shown->adjusted.text);
    printf("  %14s  %s", shown->interval.text, outcome);
}

void print_comparison_table(const comparison *result, const char *baseline) {
    char *shared = shared_axes(result);
    int width = width_of("name");
    for (size_t i = 0; i < result->pair_count; i++) {
        char *label = row_label(&result->pairs[i], shared, quoted_for_terminal);
        if (width_of(label) > width && width_of(label) <= WIDEST_NAME) width = width_of(label);
        free(label);
    }
    print_heading(shared, baseline, quoted_for_terminal);
    const cells titles = column_titles(baseline);
    print_line("name", width, &titles, result->drift.controls, "verdict\n");
    for (size_t i = 0; i < result->pair_count; i++) {
        const row_pair *pair = &result->pairs[i];
        char *label = row_label(pair, shared, quoted_for_terminal);
        const cells shown = cells_of(pair);
        print_line(label, width, &shown, result->drift.controls, verdict_names[pair->verdict]);
        if (pair->note) print_quoted(" (", pair->note, ")", quoted_for_terminal);
        putchar('\n');
        free(label);
    }
    print_lone_rows(result, "  ", quoted_for_terminal);
    print_summary(result);
    free(shared);
}

static void print_markdown_cells(const char *label, const cells *shown, bool adjusted) {
    printf("| %s | %s | %s | %s |", label, shown->old.text, shown->new.text, shown->ratio.text);
    if (adjusted) printf(" %s |", shown->adjusted.text);
    printf(" %s |", shown->interval.text);
}

void print_comparison_markdown(const comparison *result, const char *baseline) {
    char *shared = shared_axes(result);
    for (size_t i = 0; i < result->warning_count; i++)
        print_quoted("> Warning: ", result->warnings[i], "\n\n", quoted_for_markdown);
    print_heading(shared, baseline, quoted_for_markdown);
    const cells titles = column_titles(baseline);
    print_markdown_cells("name", &titles, result->drift.controls);
    printf(" verdict | note |\n|---|--:|--:|--:|%s--:|---|---|\n",
           result->drift.controls ? "--:|" : "");
    for (size_t i = 0; i < result->pair_count; i++) {
        const row_pair *pair = &result->pairs[i];
        char *label = row_label(pair, shared, quoted_for_markdown);
        const cells shown = cells_of(pair);
        print_markdown_cells(label, &shown, result->drift.controls);
        printf(pair->verdict == SLOWER ? " **%s** |" : " %s |", verdict_names[pair->verdict]);
        print_quoted(" ", pair->note ? pair->note : "", " |\n", quoted_for_markdown);
        free(label);
    }
    print_lone_rows(result, "- ", quoted_for_markdown);
    print_summary(result);
    free(shared);
}
