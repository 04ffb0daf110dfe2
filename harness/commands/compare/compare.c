#include "commands/compare/compare.h"

#include "base/quoting.h"
#include "base/signals.h"
#include "base/units.h"
#include <stdlib.h>
#include <string.h>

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

/* Prints the comparison and returns the exit status. Wrong or failed rows are reported even if the
 * files have no rows in common. */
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

static int compare_results(const compare_request *asked) {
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

/* ---- The command ---- */

static compare_request settings = {.threshold_text = "5"};

#define SETTING(member) offsetof(compare_request, member)

static const option options[] = {
    {"against", OPTION_TEXT, SETTING(against), "AXIS=VALUE",
     "Compare each row with the one that has this value, such as impl=mpi", 0, 0, 0},
    {"previous", OPTION_SWITCH, SETTING(previous), NULL,
     "Compare the last two results that this host saved", 0, 0, 0},
    {"paired", OPTION_SWITCH, SETTING(paired), NULL,
     "Alternate two builds of qcoll or of your kernel, with the sweep arguments after --", 0, 0, 0},
    {"rounds", OPTION_INTEGER, SETTING(rounds), "N",
     "How often --paired runs each; by default 40 to 400 times, as fit in 15 s", 1, 10000, 0},
    {"threshold", OPTION_TEXT, SETTING(threshold_text), "PERCENT",
     "The smallest change that counts", 0, 0, 0},
    {"strict", OPTION_SWITCH, SETTING(strict), NULL,
     "Also exit 1 for a row that is inconclusive or on one side only", 0, 0, 0},
    {"json", OPTION_SWITCH, SETTING(json), NULL, "Print JSON", 0, 0, 0},
    {"csv", OPTION_SWITCH, SETTING(csv), NULL, "Print CSV", 0, 0, 0},
    {"markdown", OPTION_SWITCH, SETTING(markdown), NULL, "Print Markdown", 0, 0, 0},
    {0},
};

static bool parse_threshold(const char *text, double *threshold, problem *why) {
    char *end;
    *threshold = strtod(text, &end) / 100;
    if (end != text && (!*end || !strcmp(end, "%")) && *threshold >= 0 && *threshold <= 10)
        return true;
    return fail(why, "--threshold: '%.60s' is not a percentage from 0 to 1000", text);
}

static bool check_usage(size_t operands, problem *why) {
    if (settings.json + settings.csv + settings.markdown > 1)
        return fail(why, "give only one of --json, --csv and --markdown");
    if ((settings.against != NULL) + settings.previous + settings.paired > 1)
        return fail(why, "give only one of --against, --previous and --paired");
    if (settings.rounds && !settings.paired) return fail(why, "--rounds goes with --paired");
    if (settings.against && settings.strict)
        return fail(why, "--against does not gate on speed, so it does not go with --strict");
    if (settings.against) return operands >= 1 || fail(why, "--against needs a result file");
    if (settings.previous) return operands == 0 || fail(why, "--previous takes no files");
    if (settings.paired)
        return operands >= 2 ||
               fail(why, "--paired needs two qcoll programs or two kernels, the old one first");
    return operands == 2 || fail(why, "name two result files, or one and --against AXIS=VALUE");
}

static int run(request *asked) {
    problem why;
    if (!check_usage(asked->operands.count, &why) ||
        !parse_threshold(settings.threshold_text, &settings.threshold, &why))
        return refuse(&why);
    settings.operands = asked->operands;
    return compare_results(&settings);
}

const command compare_command = {
    .name = "compare",
    .operands = "OLD.json NEW.json",
    .summary = "Say which rows got faster or slower, or how they stand against a baseline",
    .details =
        "Reads any Google Benchmark JSON. A ratio is new time over old. A row is `slower` if\n"
        "the change is statistically real and past the threshold. That exits 1, and so does a\n"
        "loss of accuracy. --against gates on neither. In every mode, a row that is wrong, fails,\n"
        "or was asked for and never ran exits 1.\n"
        "\n"
        "  qcoll compare before.json after.json\n"
        "  qcoll compare --previous\n"
        "  qcoll compare result.json --against impl=plain\n"
        "  qcoll compare --paired old/qcoll build/qcoll -- --op fused --elements 4K,1M\n"
        "  qcoll compare --paired old/my_kernel.so my_kernel.so -- --op fused --elements 4K,1M\n",
    .options = options,
    .settings = &settings,
    .run = run,
};
