/* `qcoll tune` searches for the fastest settings on this machine, and prints them. It saves them as
 * a profile, or as a sweep config for users' kernels. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/output.h"
#include "base/quoting.h"
#include "base/signals.h"
#include "base/units.h"
#include "cases/axes.h"
#include "commands/tune/plan.h"
#include "runner/runner.h"

enum { PROGRESS_LINES = 10, DEFAULT_ROUNDS = 60 };

static struct tune_settings {
    double budget_seconds;
    bool dry_run;
} settings = {.budget_seconds = 60};

/* The state that is needed to time cases on the real machine, as opposed to a simulated one. */
typedef struct live_bench {
    runner *r;
    const tune_plan *plan;
    double start_seconds, budget_seconds;
    int progress_lines;
    bool failed;
} live_bench;

static void show_progress(live_bench *live, const bench_case *c) {
    const double used = now_seconds() - live->start_seconds;
    const double interval = fmin(fmax(live->budget_seconds / PROGRESS_LINES, 1), 30);
    if (used < live->progress_lines * interval) return;
    live->progress_lines = (int)(used / interval) + 1;
    say("%s of %s used, %zu of %zu sizes done; tuning %s of %s elements", show_duration(used).text,
        show_duration(live->budget_seconds).text, tune_plan_finished(live->plan), live->plan->count,
        ops[c->op].name, show_count(c->elements).text);
}

/* Times a case once, and returns whether the search may go on. A failure or wrong result ends the
 * search, unless it is in a user's kernel. */
static bool measure(void *context, const bench_case *c, double min_time_seconds, sample *result) {
    live_bench *live = context;
    if (is_interrupted()) return false;
    show_progress(live, c);
    problem why;
    const bool measured = runner_measure(live->r, c, min_time_seconds, result, &why);
    if (measured && !result->wrong) return true;
    if (is_interrupted()) return false;

    AUTO_FREE char *name = case_name(c);
    if (measured) result->failure = result->first_wrong;
    const bool goes_on = result->failure && impls[c->impl].is_contained;
    if (goes_on)
        say("%s\n  the search goes on without %s", result->failure, name);
    else if (measured)
        say("wrong results from %s\n  %s", name, result->first_wrong);
    else
        say("%s\n  while timing %s", why.text, name);
    live->failed = true;
    return goes_on;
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

static test_bench bench_of(live_bench *live, const request *asked) {
    return (test_bench){
        .context = live,
        .measure = measure,
        .can_run = can_run,
        .now_seconds = real_clock,
        .longest_sample_seconds = asked->min_time_seconds,
        .rounds = asked->repetitions ? (size_t)asked->repetitions : DEFAULT_ROUNDS,
        .random = (uint64_t)asked->seed,
    };
}

static void say_left_out(const text_list *names, const char *reason) {
    AUTO_FREE char *list = listed_for_terminal(names);
    if (names->count)
        say("left out %zu case%s %s:%s", names->count, plural(names->count), reason, list);
}

/* Sets the defaults of --op and --in. Users' kernels are tuned on every op that they take. The
 * input is bf16 if --min-snr or --accuracy is given, since measuring a format's error needs
 * floats. */
static bool set_default_axes(request *asked, const tune_plan *plan, problem *why) {
    AUTO_FREE char *kernel_ops = NULL;
    FOR_EACH (op, ops, OP_COUNT)
        if (!op->is_collective) text_append(&kernel_ops, "%s,", op->name);
    if (plan->product == &config_product && !request_has_axis(asked, AXIS_OP) &&
        !request_set_axis(asked, AXIS_OP, kernel_ops, why))
        return false;
    return !has_bound(&plan->bound) || request_has_axis(asked, AXIS_IN) ||
           request_set_axis(asked, AXIS_IN, "bf16", why);
}

static bool make_plan(request *asked, runner *r, tune_plan *plan, problem *why) {
    const accuracy_file *model = plan->bound.model;
    if (model && model->hosts)
        return fail(why,
                    "%s measured per-host sums, and tune times exact ones; evaluate without --sum, "
                    "or give the file to qcoll report with a sweep across hosts",
                    model->path);
    case_list list;
    if (!set_default_axes(asked, plan, why) || !runner_cases(r, &list, why)) return false;
    for (axis which = 0; which < AXIS_COUNT; which++)
        plan->listed.has[which] = request_has_axis(asked, which);
    const bool made = tune_plan_make(plan, &list, why);
    free(list.cases);
    if (!made) return false;

    FOR_EACH (task, plan->tasks, plan->count)
        task->weight = case_repetition_seconds(&task->target.c, 0.01);
    tune_plan_weigh(plan);
    say_left_out(&plan->left_out, plan->product->left_out);
    say_left_out(&plan->shadowed, "whose entry an earlier case has, as a profile is not keyed by "
                                  "axes such as group or out");
    for (size_t i = 0; model && i < plan->count; i++) {
        const bench_case *c = &plan->tasks[i].target.c;
        if (!case_is_collective(c) || c->ranks == model->ranks) continue;
        say("the divergences were measured with --ranks %d, "
            "so with %d they must be within half the bound",
            model->ranks, c->ranks);
        break;
    }
    if (!isnan(plan->bound.min_snr_db) && !asked->data.count)
        say("the errors are those of made-up values; --data takes your own tensors");
    return true;
}

/* The file is saved before the tables are printed, so that a closed pipe cannot lose it. */
static bool save_and_show(const tune_plan *plan, bool cut_short, problem *why) {
    const output out = {plan->asked->output, plan->product->write, plan, cut_short,
                        .measured = true};
    const bool saves = out.path && tune_plan_finished(plan);
    AUTO_FREE char *saved = saves ? output_save(&out, why) : NULL;
    print_tune_results(plan, cut_short);
    fflush(stdout);
    if (saved && strcmp(saved, "-") != 0) say("wrote %s%s", saved, plan->product->use);
    return saved || !saves;
}

static int search_and_save(runner *r, tune_plan *plan, double budget_seconds) {
    live_bench live = {
        .r = r, .plan = plan, .start_seconds = now_seconds(), .budget_seconds = budget_seconds};
    test_bench bench = bench_of(&live, plan->asked);
    machine_warn(runner_machine(r));
    tune_plan_run(plan, &bench, budget_seconds);
    free(bench.faulty);
    tune_plan_find_savings(plan);

    problem why;
    const bool saved = save_and_show(plan, bench.stopped, &why);
    if (bench.stopped)
        say("%s with %zu of %zu sizes done", is_interrupted() ? "interrupted" : "stopped",
            tune_plan_finished(plan), plan->count);
    if (!saved) return refuse(&why);
    return live.failed ? EXIT_FINDING : bench.stopped ? EXIT_INTERRUPTED : EXIT_FINE;
}

static int open_and_tune(request *asked, accuracy_bound bound, workload *job) {
    problem why;
    asked->profile = ""; /* ignore any existing profile, so that it cannot affect the new one */
    runner *r = runner_open(asked, (runner_settings){.dry_run = settings.dry_run}, &why);
    if (!r) return refuse(&why);

    const tune_product *product = request_user_kernel(asked) ? &config_product : &profile_product;
    tune_plan plan = {product, asked, .bound = bound, .workload = job};
    /* Only rank 0 of an MPI job gets this far, so only its output path is checked. */
    const bool needs_output = asked->output || (product->example && !settings.dry_run);
    int status = EXIT_FINE;
    if ((needs_output && !check_named_output(asked, product->example, &why)) ||
        !make_plan(asked, r, &plan, &why))
        status = refuse(&why);
    else if (settings.dry_run)
        print_tune_plan(&plan, settings.budget_seconds);
    else
        status = search_and_save(r, &plan, settings.budget_seconds);
    tune_plan_free(&plan);
    runner_close(r);
    return status;
}

/* ---- The command ---- */

static const option options[] = {
    {"budget", OPTION_NUMBER, offsetof(struct tune_settings, budget_seconds), "SECONDS",
     "How long the search may take", 0.001, 1e6, 0},
    {"dry-run", OPTION_SWITCH, offsetof(struct tune_settings, dry_run), NULL,
     "List the jobs and sizes that would be tuned; time and write nothing", 0, 0, 0},
    {0},
};

static int run(request *asked) {
    problem why;
    accuracy_file model = {0};
    accuracy_bound bound;
    workload job = {0};
    const bool is_open =
        accuracy_bound_read(asked, &model, &bound, &why) &&
        (!asked->workload || !has_bound(&bound) ||
         fail(&why, "--workload keeps the job's formats, so it takes no bound on the error")) &&
        workload_open(asked, false, &job, &why);
    const int status = is_open ? open_and_tune(asked, bound, &job) : refuse(&why);
    if (is_open) workload_print(&job, "This profile", settings.dry_run);
    workload_free(&job);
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
