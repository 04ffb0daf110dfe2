#include "commands/compare/compare.h"

#include <stdlib.h>
#include <string.h>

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
