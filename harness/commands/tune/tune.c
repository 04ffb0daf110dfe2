#include "commands/tune/tune.h"
#include "runner/runner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/output.h"
#include "base/quoting.h"
#include "base/signals.h"
#include "base/units.h"
#include "commands/tune/kernel_tuning.h"
#include "commands/tune/plan.h"

enum { PROGRESS_LINES = 10, DEFAULT_ROUNDS = 60 };

/* The real machine, behind a test_bench. */
typedef struct live_bench {
    runner *r;
    const tune_plan *plan; /* NULL when users' kernels are tuned */
    double start_seconds, budget_seconds;
    int progress_lines;
    bool failed;
    problem why;
} live_bench;

static void show_progress(live_bench *live, const bench_case *c) {
    const double used = now_seconds() - live->start_seconds;
    const double interval = fmin(fmax(live->budget_seconds / PROGRESS_LINES, 1), 30);
    if (used < live->progress_lines * interval) return;
    live->progress_lines = (int)(used / interval) + 1;
    if (!case_is_collective(c)) {
        say("%s of %s used; tuning %s of %s elements", show_duration(used).text,
            show_duration(live->budget_seconds).text, ops[c->op].name,
            show_count(c->elements).text);
        return;
    }
    const qc_job job = job_of(c);
    say("%s of %s used, %zu of %zu sizes done; tuning %s of %s %s", show_duration(used).text,
        show_duration(live->budget_seconds).text, tune_plan_finished(live->plan),
        tune_plan_size(live->plan), qc_op_names[job.op], show_count(c->elements).text,
        qc_encodings[job.sent].name);
}

static bool measure(void *context, const bench_case *c, double min_time_seconds, sample *result) {
    live_bench *live = context;
    if (is_interrupted()) return false;
    show_progress(live, c);
    const bool measured = runner_measure(live->r, c, min_time_seconds, result, &live->why);
    if (measured && !result->wrong) return true;
    AUTO_FREE char *name = case_name(c);
    if (measured)
        problem_set(&live->why, "wrong results from %s\n  %s", name, result->first_wrong);
    else
        problem_set(&live->why, "%s\n  while timing %s", live->why.text, name);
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

static bool make_plan(request *asked, runner *r, tune_plan *plan, problem *why) {
    const accuracy_file *model = plan->bound.model;
    if (model && model->hosts)
        return fail(why,
                    "%s measured per-host sums, and tune times exact ones; evaluate without --sum, "
                    "or give the file to qcoll report with a sweep across hosts",
                    model->path);
    if (has_bound(&plan->bound) && !request_has_axis(asked, AXIS_IN) &&
        !request_set_axis(asked, AXIS_IN, "bf16", why))
        return false;
    case_list list;
    if (!runner_cases(r, &list, why)) return false;
    const format_limits limits = {request_has_axis(asked, AXIS_FORMAT),
                                  request_has_axis(asked, AXIS_SCALE),
                                  request_has_axis(asked, AXIS_GROUP)};
    plan->kernels.asked = asked;
    const bool made =
        kernel_tuning_make(&plan->kernels, &list, why) && tune_plan_make(plan, &list, limits, why);
    free(list.cases);
    if (!made) return false;
    if (has_bound(&plan->bound) && !plan->count)
        return fail(why, "%s chooses a collective's format, and is not for kernels",
                    bound_flag(model));

    for (size_t i = 0; i < plan->count; i++)
        plan->tasks[i].weight = case_repetition_seconds(&plan->tasks[i].target.c, 0.01);
    tune_plan_weigh(plan);
    static const char shared_entry[] = "whose entry an earlier case has, as a profile is not keyed "
                                       "by axes such as group or out";
    say_left_out(&plan->untunable,
                 "of barriers, baselines or per-host sums across hosts, which no profile tunes");
    say_left_out(&plan->shadowed, shared_entry);
    say_left_out(&plan->kernels.shadowed, shared_entry);
    for (size_t i = 0; model && i < plan->count; i++) {
        if (plan->tasks[i].target.c.ranks == model->ranks) continue;
        say("the divergences were measured with --ranks %d, and may differ with %d", model->ranks,
            plan->tasks[i].target.c.ranks);
        break;
    }
    if (!isnan(plan->bound.min_snr_db) && !asked->data.count)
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
    AUTO_FREE char *saved = has_entries ? output_save(&out, why) : NULL;
    print_tune_results(plan);
    fflush(stdout);
    if (!saved) return !has_entries;
    if (strcmp(saved, "-") != 0)
        say("wrote %s; use it with --profile, QCOLL_PROFILE or qc_comm_options.profile", saved);
    return true;
}

static int search_and_save(const request *asked, runner *r, tune_plan *plan,
                           double budget_seconds) {
    live_bench live = {
        .r = r, .plan = plan, .start_seconds = now_seconds(), .budget_seconds = budget_seconds};
    test_bench bench = bench_of(&live, asked);
    machine_warn(runner_machine(r));
    runner_use_profile(r, NULL);
    const double collectives_share = (double)plan->count / (double)tune_plan_size(plan);
    if (plan->count) tune_plan_run(plan, &bench, budget_seconds * collectives_share);
    if (!bench.stopped)
        kernel_tuning_run(&plan->kernels, &bench, budget_seconds * (1 - collectives_share));
    problem why;
    const int status =
        save_and_show(plan, asked->output, bench.stopped, &why) ? EXIT_FINE : refuse(&why);

    if (live.failed) say("%s", live.why.text);
    if (bench.stopped && !live.failed)
        say("interrupted with %zu of %zu sizes done", tune_plan_finished(plan),
            tune_plan_size(plan));
    if (status || !bench.stopped) return status;
    return live.failed ? EXIT_FINDING : EXIT_INTERRUPTED;
}

static void print_config(FILE *stream, const void *plan) {
    kernel_tuning_write(plan, stream);
}

static int search_kernels(runner *r, kernel_tuning *plan, double budget_seconds) {
    live_bench live = {.r = r, .start_seconds = now_seconds(), .budget_seconds = budget_seconds};
    test_bench bench = bench_of(&live, plan->asked);
    machine_warn(runner_machine(r));
    kernel_tuning_run(plan, &bench, budget_seconds);

    problem why;
    const output out = {plan->asked->output, print_config, plan, bench.stopped, .measured = true};
    const bool has_choices = plan->tasks[0].outcome != TUNE_NOT_REACHED;
    AUTO_FREE char *saved = out.path && has_choices ? output_save(&out, &why) : NULL;
    if (has_choices) {
        kernel_tuning_print(plan);
        puts("\n" MARKS_LEGEND);
        if (kernel_tuning_lacked_time(plan)) puts(TIME_HINT);
    }
    fflush(stdout);
    if (saved && strcmp(saved, "-") != 0) say("wrote %s, a config for qcoll sweep", saved);
    if (bench.stopped) say("%s", live.failed ? live.why.text : "interrupted");
    if (out.path && has_choices && !saved) return refuse(&why);
    return live.failed ? EXIT_FINDING : bench.stopped ? EXIT_INTERRUPTED : EXIT_FINE;
}

static bool make_kernel_plan(request *asked, runner *r, kernel_tuning *plan, problem *why) {
    AUTO_FREE char *kernel_ops = NULL;
    FOR_EACH (op, ops, OP_COUNT)
        if (!op->is_collective) text_append(&kernel_ops, "%s,", op->name);
    if (!request_has_axis(asked, AXIS_OP) && !request_set_axis(asked, AXIS_OP, kernel_ops, why))
        return false;
    case_list list;
    if ((asked->output && !check_output(asked, asked->output, why)) || !runner_cases(r, &list, why))
        return false;
    const bool made = kernel_tuning_make(plan, &list, why);
    free(list.cases);
    if (made) say_left_out(&plan->left_out, "without a kernel of yours");
    return made;
}

static int tune_kernels(request *asked, runner *r, const tune_settings *settings) {
    problem why;
    problem_set(&why, "%s chooses a collective's format, and is not for your kernels",
                bound_flag(settings->bound.model));
    kernel_tuning plan = {.asked = asked, .is_users = true};
    int status = EXIT_FINE;
    if (has_bound(&settings->bound) || !make_kernel_plan(asked, r, &plan, &why))
        status = refuse(&why);
    else if (settings->dry_run)
        kernel_tuning_print(&plan);
    else
        status = search_kernels(r, &plan, settings->budget_seconds);
    kernel_tuning_free(&plan);
    return status;
}

static int tune_library(request *asked, runner *r, const tune_settings *settings, workload *job) {
    problem why;
    tune_plan plan = {.bound = settings->bound, .workload = job};
    /* The output is checked only here, which in an MPI job only rank 0 reaches. */
    const bool needs_output = asked->output || !settings->dry_run;
    int status = EXIT_FINE;
    if ((needs_output && !check_named_output(asked, "my.profile", &why)) ||
        !make_plan(asked, r, &plan, &why))
        status = refuse(&why);
    else if (settings->dry_run)
        print_tune_plan(&plan, settings->budget_seconds);
    else
        status = search_and_save(asked, r, &plan, settings->budget_seconds);
    tune_plan_find_savings(&plan);
    tune_plan_free(&plan);
    return status;
}

static int open_and_tune(request *asked, const tune_settings *settings, workload *job) {
    problem why;
    asked->profile = ""; /* an old profile, even a damaged one, has no part in making a new one */
    runner *r = runner_open(asked, (runner_settings){.dry_run = settings->dry_run}, &why);
    if (!r) return refuse(&why);
    const int status = request_user_kernel(asked) ? tune_kernels(asked, r, settings)
                                                  : tune_library(asked, r, settings, job);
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
