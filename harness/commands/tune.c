#include "tune/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/signals.h"
#include "base/units.h"
#include "cases/axes.h"
#include "options/output_flag.h"
#include "runner/runner.h"

enum { PROGRESS_LINES = 10, DEFAULT_ROUNDS = 20 };

typedef struct tune_settings {
    double budget_seconds;
    const char *min_snr;
    bool dry_run;
} tune_settings;

static tune_settings settings = {.budget_seconds = 60};

static const option options[] = {
    {"budget", OPTION_NUMBER, offsetof(tune_settings, budget_seconds), "SECONDS",
     "How long the search may take", 0.001, 1e6, 0},
    {"min-snr", OPTION_TEXT, offsetof(tune_settings, min_snr), "DB",
     "Also choose format and group: the fastest with this signal-to-noise ratio, or none", 0, 0, 0},
    {"dry-run", OPTION_SWITCH, offsetof(tune_settings, dry_run), NULL,
     "List the jobs and sizes that would be tuned; time and write nothing", 0, 0, 0},
    {0},
};

/* The real machine, behind a test_bench. */
typedef struct live_bench {
    runner *r;
    const tune_plan *plan;
    double start_seconds;
    int progress_lines;
    bool failed;
    problem why;
} live_bench;

static void show_progress(live_bench *live, const bench_case *c) {
    const double used = now_seconds() - live->start_seconds;
    const double interval = fmin(fmax(settings.budget_seconds / PROGRESS_LINES, 1), 30);
    if (used < live->progress_lines * interval) return;
    live->progress_lines = (int)(used / interval) + 1;
    const qc_job job = job_of(c);
    say("%s of %s used, %zu of %zu sizes done; tuning %s of %s %s", show_duration(used).text,
        show_duration(settings.budget_seconds).text, tune_plan_finished(live->plan),
        live->plan->count, qc_op_names[job.op], show_count(c->elements).text,
        qc_encodings[job.sent].name);
}

static bool measure(void *context, const bench_case *c, double min_time_seconds, sample *result) {
    live_bench *live = context;
    if (is_interrupted()) return false;
    show_progress(live, c);
    if (runner_measure(live->r, c, min_time_seconds, result, &live->why)) {
        if (!result->wrong) return true;
        char *name = case_name(c);
        problem_set(&live->why, "wrong results from %s", name);
        free(name);
    }
    live->failed = !is_interrupted();
    return false;
}

static bool can_run(void *context, const bench_case *c) {
    const live_bench *live = context;
    problem why;
    return runner_can_run(live->r, c, &why);
}

static double real_clock(void *context) {
    (void)context;
    return now_seconds();
}

static bool parse_bound(const char *text, double *min_snr_db, problem *why) {
    *min_snr_db = NAN;
    if (!text) return true;
    char *end;
    *min_snr_db = strtod(text, &end);
    return (end != text && !*end && isfinite(*min_snr_db)) ||
           fail(why, "--min-snr: '%.60s' is not a number of decibels", text);
}

static bool make_plan(request *asked, runner *r, tune_plan *plan, problem *why) {
    if (settings.min_snr && !request_has_axis(asked, AXIS_IN) &&
        !request_set_axis(asked, AXIS_IN, "bf16", why))
        return false;
    case_list list;
    if (!runner_cases(r, &list, why)) return false;
    const format_limits limits = {request_has_axis(asked, AXIS_FORMAT),
                                  request_has_axis(asked, AXIS_SCALE),
                                  request_has_axis(asked, AXIS_GROUP)};
    const bool made = tune_plan_make(plan, &list, limits, why);
    free(list.cases);
    if (!made) return false;

    for (size_t i = 0; i < plan->count; i++)
        plan->tasks[i].weight = case_repetition_seconds(&plan->tasks[i].target.c, 0.01);
    if (plan->untunable)
        say("left out %zu cases of kernels, barriers or baselines, which no profile tunes",
            plan->untunable);
    if (plan->shadowed)
        say("left out %zu cases that differ from another only in what a profile is not keyed by, "
            "such as group or out; the first of each is tuned",
            plan->shadowed);
    if (settings.min_snr && !asked->data.count)
        say("the errors are those of made-up values; --data takes your own tensors");
    return true;
}

static void print_profile(FILE *stream, const void *plan) {
    tune_plan_write(plan, stream);
}

/* The file comes first: it must not depend on anyone reading the tables to their end. */
static bool save_and_show(const tune_plan *plan, const char *path, bool cut_short, problem *why) {
    const bool has_entries = tune_plan_finished(plan);
    const output out = {path, print_profile, plan, cut_short, .measured = true};
    char *saved = has_entries ? output_save(&out, why) : NULL;
    print_tune_results(plan);
    fflush(stdout);
    if (!saved) return !has_entries;
    if (strcmp(saved, "-") != 0)
        say("wrote %s; use it with --profile, QCOLL_PROFILE or qc_comm_options.profile", saved);
    free(saved);
    return true;
}

static int search_and_save(const request *asked, runner *r, tune_plan *plan) {
    live_bench live = {.r = r, .plan = plan, .start_seconds = now_seconds()};
    test_bench bench = {
        .context = &live,
        .measure = measure,
        .can_run = can_run,
        .now_seconds = real_clock,
        .longest_sample_seconds = asked->min_time_seconds,
        .rounds = asked->repetitions ? (size_t)asked->repetitions : DEFAULT_ROUNDS,
        .random = (uint64_t)asked->seed,
    };
    machine_warn(runner_machine(r));
    runner_use_profile(r, NULL);
    tune_plan_run(plan, &bench, settings.budget_seconds);
    problem why;
    const int status =
        save_and_show(plan, asked->output, bench.stopped, &why) ? EXIT_FINE : refuse(&why);

    if (live.failed) say("%s", live.why.text);
    if (bench.stopped && !live.failed)
        say("interrupted with %zu of %zu sizes done", tune_plan_finished(plan), plan->count);
    if (status || !bench.stopped) return status;
    return live.failed ? EXIT_FINDING : EXIT_INTERRUPTED;
}

static int run(request *asked) {
    problem why;
    tune_plan plan = {0};
    asked->profile = ""; /* an old profile, even a damaged one, has no part in making a new one */
    if (!parse_bound(settings.min_snr, &plan.min_snr_db, &why)) return refuse(&why);

    runner *r = runner_open(asked, (runner_settings){.dry_run = settings.dry_run}, &why);
    if (!r) return refuse(&why);
    /* Only now: of an MPI job, rank 0 alone comes this far, and it alone writes. */
    const bool needs_output = asked->output || !settings.dry_run;
    int status = EXIT_FINE;
    if ((needs_output && !check_named_output(asked, "my.profile", &why)) ||
        !make_plan(asked, r, &plan, &why))
        status = refuse(&why);
    else if (settings.dry_run)
        print_tune_plan(&plan, settings.budget_seconds);
    else
        status = search_and_save(asked, r, &plan);
    tune_plan_free(&plan);
    runner_close(r);
    return status;
}

static bool is_searched(axis which) {
    return axis_is(which, TAG_TUNING) && axes[which].resolved_field;
}

const command tune_command = {
    .name = "tune",
    .operands = "[CONFIG.ini]",
    .summary = "Find the best chunk, workers, algorithm and store by size, and write a profile",
    .details =
        "--workers is how many a rank has. Values for --chunk, --active-workers, --algorithm or\n"
        "--store limit the search to those. --min-time bounds a sample, and --repetitions the\n"
        "rounds of a race, 20 by default.\n"
        "\n"
        "Examples:\n"
        "  qcoll tune --ranks 2 --workers all --shape 96x7168 -o my.profile\n"
        "  qcoll tune configs/serving.ini --budget 120 -o my.profile\n"
        "  qcoll tune --min-snr 35 --data rank0.safetensors rank1.safetensors -o my.profile\n",
    .takes = TAKES_AXES | TAKES_CONFIG | TAKES_TIMING | TAKES_OUTPUT | TAKES_SEED,
    .options = options,
    .settings = &settings,
    .axis_defaults = "op = all-reduce\n"
                     "elements = 1K, 4K, 16K, 64K, 256K, 1M, 4M, 16M\n"
                     "workers = 1, all\n",
    .ops = "all-reduce, reduce-scatter, all-gather",
    .impls = "qcoll, unquantized",
    .leaves_open = is_searched,
    .open_default = "searched",
    .run = run,
};
