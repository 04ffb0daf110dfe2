#include "commands/show/show.h"

#include "cases/options/request.h"

static bool as_csv;

static int run(request *asked) {
    if (asked->operands.count) return show_results(&asked->operands, as_csv);
    say("name a result file, as in 'qcoll show result.json'");
    return EXIT_USAGE;
}

static const option options[] = {
    {"csv", OPTION_SWITCH, .help = "Print one row per case, with a column per axis"},
    {0},
};

const command show_command = {
    .name = "show",
    .operands = "RESULT.json...",
    .summary = "Print the tables of saved results again, or their rows as CSV",
    .details = "Cases that were skipped or failed are listed with the reason. It reads any Google\n"
               "Benchmark JSON.\n"
               "\n"
               "Examples:\n"
               "  qcoll show result.json\n"
               "  qcoll show xeon.json graviton.json --csv > both.csv\n",
    .options = options,
    .settings = &as_csv,
    .run = run,
};
