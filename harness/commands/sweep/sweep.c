/* Runs a sweep from start to end: lists the cases, times them, saves the result and shows it. */
#include "commands/sweep/sweep.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/output.h"
#include "base/units.h"
#include "commands/show/show.h"

enum { MAX_ROWS = 1000000 };

static struct sweep_flags {
    runner_settings runner;
    const char *replay;
    bool wide;
} flags;

static double round_seconds(const request *asked, const case_list *list) {
    double seconds = 0;
    FOR_EACH (c, list->cases, list->count)
        seconds += case_repetition_seconds(c, asked->min_time_seconds);
    return seconds;
}

static char *describe_plan(const request *asked, const case_list *list) {
    size_t most_bytes = 0;
    FOR_EACH (c, list->cases, list->count)
        if (case_memory_bytes(c) > most_bytes) most_bytes = case_memory_bytes(c);
    const double seconds = round_seconds(asked, list) * (double)asked->repetitions;
    return text_printf("%zu case%s, %d repetition%s each: about %s, and up to %s of memory",
                       list->count, plural(list->count), (int)asked->repetitions,
                       plural(asked->repetitions), show_duration(seconds < 1 ? 1 : seconds).text,
                       show_bytes((double)most_bytes).text);
}

static int list_cases(const case_list *list, const char *plan) {
    for (size_t i = 0; i < list->count; i++) {
        AUTO_FREE char *name = case_name(&list->cases[i]);
        puts(name);
    }
    puts(plan);
    return EXIT_FINE;
}

static void print_tables(const sweep_result *result) {
    result_file file = result_as_file(result->outline, result->cases, result->count);
    show_tables(stdout, &file, flags.wide);
    show_answer(stdout, &file);
    result_file_free(&file);
}

/* The file is saved before the tables are printed, so that a closed pipe cannot lose it. */
static bool save_and_show(const sweep_result *result, sweep_end end, problem *why) {
    size_t finished = 0;
    bool failed = false;
    for (size_t i = 0; i < result->count; i++) {
        finished += result->cases[i].count;
        failed |= result->cases[i].failure != NULL;
    }
    const char *named = result->asked->output;
    if (!finished && !failed && (!named || output_would_replace(named))) return true;

    AUTO_FREE char *path = sweep_save(result, end != SWEEP_COMPLETE, why);
    if (finished) print_tables(result);
    if (path) printf("Saved to %s\n", strcmp(path, "-") ? path : "standard output");
    fflush(stdout);
    return path != NULL;
}

static int time_and_report(runner *r, const request *asked, const case_list *list,
                           timed_case *cases) {
    const size_t count = list->count;
    const sweep_result result = {asked, json_object_new_object(), cases, count};
    json_object *context =
        put_value(result.outline, "context", sweep_context(asked, runner_machine(r)));
    put_value(result.outline, "sections", sweep_sections(r, asked, list));
    put_value(result.outline, "skipped", sweep_skipped(r));
    problem failure, unsaved;
    const sweep_end end = sweep_time(r, asked, cases, count, &failure);
    put_flag(context, "complete", end == SWEEP_COMPLETE);
    int status = save_and_show(&result, end, &unsaved) ? EXIT_FINE : refuse(&unsaved);
    json_object_put(result.outline);

    if (end == SWEEP_INTERRUPTED) say("interrupted; only the repetitions that finished are kept");
    if (end == SWEEP_INTERRUPTED && status == EXIT_FINE) status = EXIT_INTERRUPTED;
    if (sweep_say_findings(cases, count)) status = EXIT_FINDING;
    for (size_t i = 0; i < count; i++)
        free(cases[i].failure);
    return status;
}

static int run_cases(runner *r, const request *asked, const case_list *list, const char *plan,
                     workload *job) {
    problem why;
    if (!sweep_can_save(asked, &why)) return refuse(&why);
    machine_warn(runner_machine(r));
    say("%s", plan);

    const size_t repetitions = (size_t)asked->repetitions;
    AUTO_FREE sample *samples = allocate(list->count * repetitions, sizeof *samples);
    AUTO_FREE timed_case *cases = allocate(list->count, sizeof *cases);
    for (size_t i = 0; i < list->count; i++)
        cases[i] = (timed_case){&list->cases[i], .samples = samples + i * repetitions};
    const int status = time_and_report(r, asked, list, cases);
    sweep_find_savings(job, cases, list->count);
    return status;
}

/* Chooses the repetitions if the user did not. A small sweep gets many, because many short rounds
 * let `compare` see through a noisy host. */
static bool settle_repetitions(request *asked, const case_list *list, problem *why) {
    enum { SWEEP_SECONDS = 10, LEAST = 10, MOST = 100 };
    const double fitting = SWEEP_SECONDS / round_seconds(asked, list);
    if (!asked->repetitions) asked->repetitions = (int64_t)fmin(fmax(fitting, LEAST), MOST);
    return list->count * (size_t)asked->repetitions <= MAX_ROWS ||
           fail(why, "%zu cases times %d repetitions is over the limit of %d rows", list->count,
                (int)asked->repetitions, MAX_ROWS);
}

static int open_and_run(request *asked, runner_settings settings, workload *job) {
    problem why;
    runner *r = runner_open(asked, settings, &why);
    if (!r) return refuse(&why);
    case_list list = {0};
    int status;
    if (runner_cases(r, &list, &why) && settle_repetitions(asked, &list, &why)) {
        AUTO_FREE char *plan = describe_plan(asked, &list);
        status = settings.dry_run ? list_cases(&list, plan) : run_cases(r, asked, &list, plan, job);
    } else {
        status = refuse(&why);
    }
    free(list.cases);
    runner_close(r);
    return status;
}

int sweep_run(request *asked, runner_settings settings) {
    problem why;
    workload job;
    const bool is_open = workload_open(asked, true, &job, &why);
    const int status = is_open ? open_and_run(asked, settings, &job) : refuse(&why);
    if (is_open) workload_print(&job, "The best tunings of this sweep", settings.dry_run);
    workload_free(&job);
    return status;
}

/* ---- The command ---- */

static int run_sweep(request *asked) {
    if (flags.replay) return sweep_replay(flags.replay, asked, flags.runner);
    return sweep_run(asked, flags.runner);
}

static const option options[] = {
    {"dry-run", OPTION_SWITCH, offsetof(struct sweep_flags, runner.dry_run),
     .help = "List the cases, with the expected time and memory, and time nothing"},
    {"replay", OPTION_TEXT, offsetof(struct sweep_flags, replay), "FILE",
     .help = "Run the sweep of a result file again; other flags change it"},
    {"percentiles", OPTION_SWITCH, offsetof(struct sweep_flags, runner.percentiles),
     .help = "Also time single calls, for their p50 and p99"},
    {"phases", OPTION_SWITCH, offsetof(struct sweep_flags, runner.phases),
     .help = "Also split a collective's time into copy, wait and reduce"},
    {"counters", OPTION_SWITCH, offsetof(struct sweep_flags, runner.counters),
     .help = "Also count cycles, instructions and misses, where the system has perf events"},
    {"wide", OPTION_SWITCH, offsetof(struct sweep_flags, wide), .help = WIDE_HELP},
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
    .settings = &flags,
    .default_config = quick_config,
    .run = run_sweep,
};
