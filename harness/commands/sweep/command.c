#include "commands/sweep/sweep.h"

typedef struct sweep_settings {
    runner_settings runner;
    const char *replay;
} sweep_settings;

static sweep_settings settings;

static int run_sweep(request *asked) {
    if (settings.replay) return sweep_replay(settings.replay, asked, settings.runner);
    return sweep_run(asked, settings.runner);
}

static const option options[] = {
    {"dry-run", OPTION_SWITCH, offsetof(sweep_settings, runner.dry_run),
     .help = "List the cases, with the expected time and memory, and time nothing"},
    {"replay", OPTION_TEXT, offsetof(sweep_settings, replay), "FILE",
     .help = "Run the sweep of a result file again; other flags change it"},
    {"percentiles", OPTION_SWITCH, offsetof(sweep_settings, runner.percentiles),
     .help = "Also time single calls, for their p50 and p99"},
    {"phases", OPTION_SWITCH, offsetof(sweep_settings, runner.phases),
     .help = "Also split a collective's time into copy, wait and reduce"},
    {"counters", OPTION_SWITCH, offsetof(sweep_settings, runner.counters),
     .help = "Also count cycles, instructions and misses, where the system has perf events"},
    {0},
};

static const char quick_config[] = {
#include "quick_config.inc"
    '\0'};

const command sweep_command = {
    .name = "sweep",
    .operands = "[CONFIG.ini]",
    .summary = "Time kernels and collectives over every combination of the axes",
    .details =
        "With no config, axis or data, a quick built-in sweep runs, baselines included.\n"
        "Flags alone run just what they name, so list the baselines that you want in --impl.\n"
        "The op fused is reduce and cast in one pass.\n"
        "Without -o the result is saved under a dated name; '-o -' sends it to standard output.\n"
        "\n"
        "Examples:\n"
        "  qcoll sweep --op fused --impl qcoll,plain,roofline --format int8,e4m3\n"
        "  qcoll sweep --op all-reduce --impl qcoll,reference --elements 1K..32M\n"
        "  qcoll sweep --op all-reduce --shape 96x7168 --workers 1..all --chunk auto,4K..256K\n"
        "  qcoll sweep --op fused --impl qcoll,./my_kernel.so --param unroll=1,2,4\n"
        "  qcoll sweep --workload job.record\n"
        "  qcoll sweep configs/serving.ini --percentiles -o serving.json\n",
    .takes = TAKES_AXES | TAKES_CONFIG | TAKES_TIMING | TAKES_OUTPUT | TAKES_SEED | TAKES_COMM |
             TAKES_KERNELS | TAKES_WORKLOAD,
    .options = options,
    .settings = &settings,
    .default_config = quick_config,
    .run = run_sweep,
};
