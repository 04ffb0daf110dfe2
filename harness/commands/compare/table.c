/* Prints a comparison for people to read, in a terminal or as Markdown. */
#include <math.h>
#include <stdio.h>

#include "base/quoting.h"
#include "base/table.h"
#include "base/units.h"
#include "base/words.h"
#include "commands/compare/compare.h"

enum { WIDEST_NAME = 100 };

typedef char *quoting_fn(const char *text);

/* Lists the parts, such as "format:int8", that are in every row's name, so that the heading can
 * show them once. The list is empty if any name is not in qcoll's form, op/axis:value/... */
static text_list shared_parts(const comparison *result) {
    const text_list *first = &result->pairs[0].new->parts;
    text_list shared = {0};
    FOR_EACH (part, first->items, first->count) {
        bool in_all = true;
        FOR_EACH (pair, result->pairs, result->pair_count)
            if (!pair->new->axes || !text_list_has(&pair->new->parts, *part)) in_all = false;
        if (in_all) text_list_add(&shared, "%s", *part);
    }
    return shared;
}

/* Joins the parts of a row's name with "/", skipping those in `left_out`. Returns "-" if no part
 * remains. */
static char *label_of(const text_list *parts, const text_list *left_out, quoting_fn *quoted) {
    AUTO_FREE char *label = NULL;
    FOR_EACH (part, parts->items, parts->count)
        if (!text_list_has(left_out, *part)) text_append(&label, "%s%s", label ? "/" : "", *part);
    return quoted(label ? label : "-");
}

static short_text show_ratio(double ratio) {
    if (!isfinite(ratio)) return (short_text){"-"};
    return short_printf(ratio < 1e4 ? "%.3f" : "%.2e", ratio);
}

static short_text show_known_time(double seconds) {
    return isnan(seconds) ? (short_text){"-"} : show_time(seconds);
}

static void print_pair(const text_table *t, const row_pair *pair, const text_list *shared,
                       quoting_fn *quoted) {
    AUTO_FREE char *label = label_of(&pair->new->parts, shared, quoted);
    AUTO_FREE char *note = quoted(pair->note ? pair->note : "");
    AUTO_FREE char *interval = isfinite(pair->ratio_high)
                                   ? text_printf("%s..%s", show_ratio(pair->ratio_low).text,
                                                 show_ratio(pair->ratio_high).text)
                                   : text_printf("-");
    const char *bold = t->markdown && pair->verdict == SLOWER ? "**" : "";
    const bool bracketed = pair->note && !t->markdown;
    table_add_row(t, "%s\t%s\t%s\t%s\t%s\t%s\t%s%s%s\t%s%s%s", label,
                  show_known_time(pair->old_seconds).text, show_known_time(pair->new_seconds).text,
                  show_ratio(pair->ratio).text, show_ratio(pair->adjusted_ratio).text, interval,
                  bold, verdict_names[pair->verdict], bold, bracketed ? "(" : "", note,
                  bracketed ? ")" : "");
}

static void print_quoted(const char *before, const char *text, const char *after,
                         quoting_fn *quoted) {
    AUTO_FREE char *shown = quoted(text);
    printf("%s%s%s", before, shown, after);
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

static void print_markdown_faults(json_object *faults) {
    if (json_object_object_length(faults)) puts("**This comparison fails:**\n");
    json_object_object_foreach (faults, name, reason) {
        print_quoted("- ", name, ": ", quoted_for_markdown);
        print_quoted("", json_object_get_string(reason), "\n", quoted_for_markdown);
    }
    if (json_object_object_length(faults)) putchar('\n');
}

static void print_summary(const comparison *result, size_t faults) {
    printf("\nGeometric mean of the ratios: %s. At a threshold of %g%%:",
           show_ratio(result->geometric_mean).text, 100 * result->threshold);
    const char *separator = " ";
    for (verdict each = 0; each < VERDICT_COUNT; each++) {
        if (!result->verdicts[each]) continue;
        printf("%s%zu %s", separator, result->verdicts[each], verdict_names[each]);
        separator = ", ";
    }
    puts(*separator == ',' ? "." : " there are only control rows.");
    if (result->less_accurate)
        printf("Less accurate: %zu row%s.\n", result->less_accurate, plural(result->less_accurate));
    if (faults) printf("Wrong, failed or missing: %zu, so this is no pass.\n", faults);
    if (result->drift.controls)
        printf("The machine's drift, from %zu control row%s: %+.1f%%. Intervals and verdicts allow "
               "for it.\n",
               result->drift.controls, plural(result->drift.controls),
               100 * expm1(result->drift.shift));
}

static int name_width(const comparison *result, const text_list *shared) {
    int width = text_width("name");
    for (size_t i = 0; i < result->pair_count; i++) {
        AUTO_FREE char *label = label_of(&result->pairs[i].new->parts, shared, quoted_for_terminal);
        if (text_width(label) > width && text_width(label) <= WIDEST_NAME)
            width = text_width(label);
    }
    return width;
}

void print_comparison_table(const comparison *result, json_object *faults, const char *baseline,
                            bool markdown) {
    quoting_fn *quoted = markdown ? quoted_for_markdown : quoted_for_terminal;
    text_list shared = shared_parts(result);
    AUTO_FREE char *heading = label_of(&shared, &(text_list){0}, quoted);
    if (markdown) print_markdown_faults(faults);
    for (size_t i = 0; markdown && i < result->warnings.count; i++)
        print_quoted("> Warning: ", result->warnings.items[i], "\n\n", quoted);
    if (shared.count) printf("All rows: %s\n\n", heading);
    if (baseline)
        print_quoted("Each ratio is the row's time over that of ", baseline, ".\n\n", quoted);

    const table_column columns[] = {
        {"name", 0, name_width(result, &shared), ALIGN_LEFT},
        {baseline ? "baseline" : "old", 2, 8, ALIGN_RIGHT},
        {baseline ? "time" : "new", 2, 8, ALIGN_RIGHT},
        {"ratio", 2, 7, ALIGN_RIGHT},
        {"adjusted", 2, 8, result->drift.controls ? ALIGN_RIGHT : ALIGN_HIDDEN},
        {"95% interval", 2, 14, ALIGN_RIGHT},
        {"verdict", 2, 0, ALIGN_LEFT},
        {markdown ? "note" : "", 1, 0, ALIGN_LEFT},
        {0},
    };
    const text_table t = (markdown ? table_start_markdown : table_start)(stdout, columns);
    for (size_t i = 0; i < result->pair_count; i++)
        print_pair(&t, &result->pairs[i], &shared, quoted);
    text_list_free(&shared);
    print_lone_rows(result, markdown ? "- " : "  ", quoted);
    print_summary(result, (size_t)json_object_object_length(faults));
}
