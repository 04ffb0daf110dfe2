#include "commands/tune/tune.h"

#include "cases/axes.h"

static tune_settings settings = {.budget_seconds = 60};

static const option options[] = {
    {"budget", OPTION_NUMBER, offsetof(tune_settings, budget_seconds), "SECONDS",
     "How long the search may take", 0.001, 1e6, 0},
    {"dry-run", OPTION_SWITCH, offsetof(tune_settings, dry_run), NULL,
     "List the jobs and sizes that would be tuned; time and write nothing", 0, 0, 0},
    {0},
};

static int run(request *asked) {
    problem why;
    accuracy_file model = {0};
    const int status = accuracy_bound_read(asked, &model, &settings.bound, &why)
                           ? tune_and_save(asked, &settings)
                           : refuse(&why);
    accuracy_file_free(&model);
    return status;
}

static bool is_searched(axis which) {
    return axis_is(which, TAG_TUNING) && axes[which].resolved_field;
}

const command tune_command = {
    .name = "tune",
    .operands = "[CONFIG.ini]",
    .summary = "Find the best settings of collectives and kernels by size, and write a profile",
    .details =
        "It searches a collective's --chunk, --active-workers, --algorithm and --store, and a\n"
        "kernel's --prefetch, --block and --store. Give values for those to limit the search.\n"
        "--workers is how many a rank has. Settings are raced in rounds of samples: --min-time\n"
        "limits a sample, and --repetitions the rounds. Times within 5% tie, and a tie goes to\n"
        "fewer cores, then to the default.\n"
        "With --accuracy or --min-snr, it also advises a format and group, if one within the\n"
        "bound is clearly faster than not quantizing.\n"
        "With the path of a kernel in --impl, it searches that kernel's parameters on every op\n"
        "that it takes. --param limits the search, and -o writes a config for qcoll sweep.\n"
        "\n"
        "Examples:\n"
        "  qcoll tune --ranks 2 --workers all --shape 96x7168 -o my.profile\n"
        "  qcoll tune configs/serving.ini --budget 120 -o my.profile\n"
        "  qcoll tune --workload job.record -o my.profile\n"
        "  qcoll tune --op fused,quantize,copy,cast -o my.profile\n"
        "  qcoll tune --op fused --impl ./my_kernel.so -o tuned.ini\n"
        "  qcoll tune --min-snr 35 --data rank0.safetensors rank1.safetensors -o my.profile\n"
        "  qcoll tune --accuracy accuracy.json --shape 96x4096 -o my.profile\n",
    .takes = TAKES_AXES | TAKES_CONFIG | TAKES_TIMING | TAKES_OUTPUT | TAKES_SEED | TAKES_KERNELS |
             TAKES_WORKLOAD | TAKES_BOUNDS,
    .options = options,
    .settings = &settings,
    .axis_defaults = "op = all-reduce\n"
                     "elements = 1K, 4K, 16K, 64K, 256K, 1M, 4M, 16M\n"
                     "workers = 1, all\n",
    .takes_op = case_has_data,
    .impls = "qcoll, unquantized",
    .leaves_open = is_searched,
    .open_default = "searched",
    .run = run,
};
