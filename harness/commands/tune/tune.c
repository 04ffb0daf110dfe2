#include "commands/tune/tune.h"
#include "runner/runner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/output.h"
#include "base/quoting.h"
#include "base/signals.h"
#include "base/units.h"
#include "commands/tune/plan.h"

enum { PROGRESS_LINES = 10, DEFAULT_ROUNDS = 60 };

/* A live_bench is the context of the test_bench that times cases on the real machine. */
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

/* The search goes on past a fault in a user's kernel. A fault in qcoll's own code ends it. */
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

/* Without --op, users' kernels are tuned on every op that they take. Without --in, a bound on the
 * error gets bf16, as it needs floats to quantize. */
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
        say("the divergences were measured with --ranks %d, and may differ with %d", model->ranks,
            c->ranks);
        break;
    }
    if (!isnan(plan->bound.min_snr_db) && !asked->data.count)
        say("the errors are those of made-up values; --data takes your own tensors");
    return true;
}

/* The file is saved first, so that it does not depend on anyone reading the tables to their end. */
static bool save_and_show(const tune_plan *plan, bool cut_short, problem *why) {
    const output out = {plan->asked->output, plan->product->write, plan, cut_short,
                        .measured = true};
    const bool saves = out.path && tune_plan_finished(plan);
    AUTO_FREE char *saved = saves ? output_save(&out, why) : NULL;
    print_tune_results(plan);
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

static int open_and_tune(request *asked, const tune_settings *settings, workload *job) {
    problem why;
    asked->profile = ""; /* an old profile, even a damaged one, has no part in making a new one */
    runner *r = runner_open(asked, (runner_settings){.dry_run = settings->dry_run}, &why);
    if (!r) return refuse(&why);

    const tune_product *product = request_user_kernel(asked) ? &config_product : &profile_product;
    tune_plan plan = {product, asked, .bound = settings->bound, .workload = job};
    /* Only rank 0 of an MPI job gets this far, so only its output path is checked. */
    const bool needs_output = asked->output || (product->example && !settings->dry_run);
    int status = EXIT_FINE;
    if ((needs_output && !check_named_output(asked, product->example, &why)) ||
        !make_plan(asked, r, &plan, &why))
        status = refuse(&why);
    else if (settings->dry_run)
        print_tune_plan(&plan, settings->budget_seconds);
    else
        status = search_and_save(r, &plan, settings->budget_seconds);
    tune_plan_free(&plan);
    runner_close(r);
    return status;
}

int tune_and_save(request *asked, const tune_settings *settings) {
    problem why = {"--workload keeps the job's formats, so it takes no bound on the error"};
    workload job = {0};
    const bool is_open = (!asked->workload || !has_bound(&settings->bound)) &&
                         workload_open(asked, false, &job, &why);
    const int status = is_open ? open_and_tune(asked, settings, &job) : refuse(&why);
    if (is_open) workload_print(&job, "This profile", settings->dry_run);
    workload_free(&job);
    return status;
}
