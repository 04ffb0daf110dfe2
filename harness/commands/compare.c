#include "compare/compare.h"

#include <stdlib.h>
#include <string.h>

#include "base/quoting.h"
#include "base/units.h"
#include "options/request.h"

enum { DEFAULT_ROUNDS = 40 };

typedef struct compare_settings {
    const char *against, *threshold;
    bool previous, paired, strict, json, csv, markdown;
    int64_t rounds;
} compare_settings;

static compare_settings settings = {.threshold = "5"};

#define SETTING(member) offsetof(compare_settings, member)

static const option options[] = {
    {"against", OPTION_TEXT, SETTING(against), "AXIS=VALUE",
     "Compare each row with the one that has this value, such as impl=mpi", 0, 0, 0},
    {"previous", OPTION_SWITCH, SETTING(previous), NULL,
     "Compare the last two results that this host saved", 0, 0, 0},
    {"paired", OPTION_SWITCH, SETTING(paired), NULL,
     "Run two qcoll programs in alternation, with the sweep arguments after --", 0, 0, 0},
    {"rounds", OPTION_INTEGER, SETTING(rounds), "N",
     "How often --paired runs each; 40 if not given", 1, 10000, 0},
    {"threshold", OPTION_TEXT, SETTING(threshold), "PERCENT", "The smallest change that counts", 0,
     0, 0},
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
        return fail(why, "--against only informs, so it does not go with --strict");
    if (settings.against) return operands >= 1 || fail(why, "--against needs a result file");
    if (settings.previous) return operands == 0 || fail(why, "--previous takes no files");
    if (settings.paired)
        return operands >= 2 || fail(why, "--paired needs two qcoll programs, the old one first");
    return operands == 2 || fail(why, "name two result files, or one and --against AXIS=VALUE");
}

static bool gather(const text_list *operands, comparison *result, result_file *files, size_t count,
                   problem *why) {
    if (settings.previous) return read_previous_results(files, why);
    if (settings.paired) {
        bool interrupted;
        const int rounds = settings.rounds ? (int)settings.rounds : DEFAULT_ROUNDS;
        if (!run_paired_sweeps(operands->items, operands->items + 2, operands->count - 2, rounds,
                               files, &interrupted, why))
            return false;
        if (interrupted)
            comparison_warn(result, text_printf("interrupted: judging the rounds done so far"));
        return true;
    }
    for (size_t i = 0; i < count; i++)
        if (!result_file_read(operands->items[i], &files[i], why)) return false;
    return true;
}

static bool match(comparison *result, const result_file *files, size_t count, problem *why) {
    for (size_t i = 1; i < count && !settings.paired; i++)
        comparison_check_contexts(result, &files[0], &files[i]);
    if (settings.against)
        return comparison_match_against(result, files, count, settings.against, why);
    comparison_match(result, &files[0], &files[1]);
    return result->pair_count ||
           fail(why, "%s (%zu row%s) and %s (%zu row%s) have no row in common", files[0].path,
                files[0].count, plural(files[0].count), files[1].path, files[1].count,
                plural(files[1].count));
}

static void print(const comparison *result) {
    for (size_t i = 0; i < result->warning_count; i++) {
        char *warning = quoted_for_terminal(result->warnings[i]);
        say("warning: %s", warning);
        free(warning);
    }
    if (settings.json)
        print_comparison_json(result);
    else if (settings.csv)
        print_comparison_csv(result);
    else if (settings.markdown)
        print_comparison_markdown(result, settings.against);
    else
        print_comparison_table(result, settings.against);
}

static int exit_status(const comparison *result) {
    if (settings.against) return EXIT_FINE;
    bool wrong = false, failed = false, judged = false;
    for (const row_pair *pair = result->pairs; pair < result->pairs + result->pair_count; pair++) {
        wrong |= pair->new->wrong > 0;
        failed |= pair->new->failed && !pair->old->failed;
        judged |= pair->verdict != INCONCLUSIVE;
    }
    for (const lone_row *lone = result->lone; lone < result->lone + result->lone_count; lone++) {
        wrong |= !lone->is_old && lone->row->wrong;
        failed |= !lone->is_old && lone->row->failed;
    }
    if (wrong) say("the new run has wrong results");
    if (failed) say("a row fails in the new run, and did not in the old");
    const bool unjudged = result->verdicts[INCONCLUSIVE] || result->lone_count || !judged;
    if (settings.strict && unjudged) say("--strict: some rows were not judged");
    return wrong || failed || result->verdicts[SLOWER] || (settings.strict && unjudged)
               ? EXIT_FINDING
               : EXIT_FINE;
}

static int run(request *asked) {
    problem why;
    comparison result = {.mode = settings.against  ? COMPARE_AGAINST
                                 : settings.paired ? COMPARE_PAIRED
                                                   : COMPARE_RUNS};
    if (!check_usage(asked->operands.count, &why) ||
        !parse_threshold(settings.threshold, &result.threshold, &why))
        return refuse(&why);

    const size_t count = settings.against ? asked->operands.count : 2;
    result_file *files = allocate(count, sizeof *files);
    const bool matched =
        gather(&asked->operands, &result, files, count, &why) && match(&result, files, count, &why);
    if (matched) {
        comparison_judge(&result, files, count);
        print(&result);
    }
    const int status = matched ? exit_status(&result) : refuse(&why);
    comparison_free(&result);
    for (size_t i = 0; i < count; i++)
        result_file_free(&files[i]);
    free(files);
    return status;
}

const command compare_command = {
    .name = "compare",
    .operands = "OLD.json NEW.json",
    .summary = "Say which rows got faster or slower, or how they stand against a baseline",
    .details =
        "Reads any Google Benchmark JSON. A ratio is new time over old. A row is `slower` if\n"
        "the change is statistically real and past the threshold; that exits 1.\n"
        "\n"
        "  qcoll compare before.json after.json\n"
        "  qcoll compare --previous\n"
        "  qcoll compare result.json --against impl=plain\n"
        "  qcoll compare --paired old/qcoll build/qcoll -- --op fused --elements 4K,1M\n",
    .options = options,
    .settings = &settings,
    .run = run,
};
