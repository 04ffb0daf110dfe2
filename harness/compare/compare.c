#include "compare/compare.h"

#include "base/quoting.h"
#include "base/signals.h"
#include "base/units.h"

static bool read_files(const compare_request *asked, comparison *result, result_file *files,
                       size_t count, problem *why) {
    if (asked->previous) return read_previous_results(files, why);
    if (asked->paired) {
        if (!run_paired_sweeps(asked, files, why)) return false;
        if (is_interrupted())
            text_list_add(&result->warnings, "interrupted: judging the rounds done so far");
        return true;
    }
    for (size_t i = 0; i < count; i++)
        if (!result_file_read(asked->operands.items[i], &files[i], why)) return false;
    return true;
}

static bool match(const compare_request *asked, comparison *result, const result_file *files,
                  size_t count, problem *why) {
    for (size_t i = 1; i < count && !asked->paired; i++)
        comparison_check_contexts(result, &files[0], &files[i]);
    if (asked->against) return comparison_match_against(result, files, count, asked->against, why);
    comparison_match(result, &files[0], &files[1]);
    return result->pair_count ||
           fail(why, "%s (%zu row%s) and %s (%zu row%s) have no row in common", files[0].path,
                files[0].count, plural(files[0].count), files[1].path, files[1].count,
                plural(files[1].count));
}

static void print(const compare_request *asked, const comparison *result) {
    for (size_t i = 0; i < result->warnings.count; i++) {
        AUTO_FREE char *warning = quoted_for_terminal(result->warnings.items[i]);
        say("warning: %s", warning);
    }
    if (asked->json)
        print_comparison_json(result);
    else if (asked->csv)
        print_comparison_csv(result);
    else
        print_comparison_table(result, asked->against, asked->markdown);
}

static int exit_status(const compare_request *asked, const comparison *result) {
    if (asked->against) return EXIT_FINE;
    bool wrong = false, failed = false, judged = false;
    for (size_t i = 0; i < result->pair_count; i++) {
        const row_pair *pair = &result->pairs[i];
        wrong |= pair->new->wrong > 0;
        failed |= pair->new->failed && !pair->old->failed;
        judged |= pair->verdict != INCONCLUSIVE;
    }
    for (size_t i = 0; i < result->lone_count; i++) {
        const lone_row *lone = &result->lone[i];
        wrong |= !lone->is_old && lone->row->wrong;
        failed |= !lone->is_old && lone->row->failed;
    }
    if (wrong) say("the new run has wrong results");
    if (failed) say("a row fails in the new run, and did not in the old");
    if (result->less_accurate) say("the new run is less accurate");
    const bool unjudged = result->verdicts[INCONCLUSIVE] || result->lone_count || !judged;
    if (asked->strict && unjudged) say("--strict: some rows were not judged");
    const bool worse = wrong || failed || result->less_accurate || result->verdicts[SLOWER];
    return worse || (asked->strict && unjudged) ? EXIT_FINDING : EXIT_FINE;
}

int compare_results(const compare_request *asked) {
    comparison result = {.mode = asked->against  ? COMPARE_AGAINST
                                 : asked->paired ? COMPARE_PAIRED
                                                 : COMPARE_RUNS,
                         .threshold = asked->threshold};
    const size_t count = asked->against ? asked->operands.count : 2;
    AUTO_FREE result_file *files = allocate(count, sizeof *files);
    problem why;
    const bool matched =
        read_files(asked, &result, files, count, &why) && match(asked, &result, files, count, &why);
    if (matched) {
        comparison_judge(&result, files, count);
        print(asked, &result);
    }
    const int status = matched ? exit_status(asked, &result) : refuse(&why);
    comparison_free(&result);
    for (size_t i = 0; i < count; i++)
        result_file_free(&files[i]);
    return status;
}
