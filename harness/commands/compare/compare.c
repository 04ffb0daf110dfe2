#include "commands/compare/compare.h"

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

static void print(const compare_request *asked, const comparison *result, json_object *faults) {
    for (size_t i = 0; i < result->warnings.count; i++) {
        AUTO_FREE char *warning = quoted_for_terminal(result->warnings.items[i]);
        say("warning: %s", warning);
    }
    if (asked->json)
        print_comparison_json(result, faults);
    else if (asked->csv)
        print_comparison_csv(result, faults);
    else
        print_comparison_table(result, faults, asked->against, asked->markdown);
    fflush(stdout);
}

static int exit_status(const compare_request *asked, const comparison *result, bool has_faults) {
    const bool slower = !asked->against && result->verdicts[SLOWER];
    const bool unjudged = asked->strict && (result->verdicts[INCONCLUSIVE] || result->lone_count);
    if (result->less_accurate) say("the new run is less accurate");
    if (unjudged) say("--strict: some rows were not judged");
    if (has_faults || slower || result->less_accurate || unjudged) return EXIT_FINDING;
    return is_interrupted() ? EXIT_INTERRUPTED : EXIT_FINE;
}

/* Faults are reported even if no rows match, since a fault may be the cause of that. */
static int judge(const compare_request *asked, comparison *result, result_file *files,
                 size_t count) {
    problem why;
    const bool matched = match(asked, result, files, count, &why);
    json_object *faults = find_faults(result, files, count);
    if (matched) {
        comparison_judge(result, files, count);
        print(asked, result, faults);
    }
    say_faults(faults);
    const bool has_faults = json_object_object_length(faults);
    json_object_put(faults);
    return matched ? exit_status(asked, result, has_faults) : refuse(&why);
}

int compare_results(const compare_request *asked) {
    comparison result = {.mode = asked->against  ? COMPARE_AGAINST
                                 : asked->paired ? COMPARE_PAIRED
                                                 : COMPARE_RUNS,
                         .threshold = asked->threshold};
    const size_t count = asked->against ? asked->operands.count : 2;
    AUTO_FREE result_file *files = allocate(count, sizeof *files);
    problem why;
    const int status = read_files(asked, &result, files, count, &why)
                           ? judge(asked, &result, files, count)
                           : refuse(&why);
    comparison_free(&result);
    for (size_t i = 0; i < count; i++)
        result_file_free(&files[i]);
    return status;
}
