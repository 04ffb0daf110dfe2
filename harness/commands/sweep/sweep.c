/* Runs a sweep from start to end: lists the cases, times them, saves the result and shows it. */
#include "commands/sweep/sweep.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/output.h"
#include "base/quoting.h"
#include "base/units.h"
#include "commands/show/show.h"

enum { MAX_ROWS = 1000000 };

static struct sweep_flags {
    runner_settings runner;
    const char *replay, *resume;
    bool node_pairs, wide;
} flags;

/* Lists the rows, and chooses the number of repetitions if the user did not. A small sweep gets
 * many, because many short repetitions help `qcoll compare` to tell a change from noise. */
static bool plan(sweep *s, problem *why) {
    enum { SWEEP_SECONDS = 10, LEAST = 10, MOST = 100 };
    if (!runner_cases(s->r, &s->cases, why)) return false;
    if (flags.node_pairs) s->pairs = node_pairs_list(runner_machine(s->r), &s->pair_count);
    FOR_EACH (c, s->cases.cases, s->cases.count)
        APPEND(s->rows, s->count) = (timed_case){c, .name = case_name(c)};
    FOR_EACH (pair, s->pairs, s->pair_count)
        APPEND(s->rows, s->count) = (timed_case){.name = node_pair_name(pair)};

    s->may_shorten = !s->asked->repetitions;
    const double fitting = fmin(fmax(SWEEP_SECONDS / sweep_round_seconds(s), LEAST), MOST);
    s->rounds = (size_t)(s->may_shorten ? (int64_t)fitting : s->asked->repetitions);
    return s->count * s->rounds <= MAX_ROWS ||
           fail(why, "%zu cases times %zu repetitions is over the limit of %d rows", s->count,
                s->rounds, MAX_ROWS);
}

static char *describe_plan(const sweep *s) {
    size_t most_bytes = 0;
    FOR_EACH (c, s->cases.cases, s->cases.count)
        if (case_memory_bytes(c) > most_bytes) most_bytes = case_memory_bytes(c);
    const double seconds = fmax(sweep_round_seconds(s) * (double)s->rounds, 1);
    return text_printf("%zu case%s, %zu repetition%s each: about %s, and up to %s of memory",
                       s->count, plural(s->count), s->rounds, plural(s->rounds),
                       show_duration(seconds).text, show_bytes((double)most_bytes).text);
}

static int list_cases(const sweep *s) {
    FOR_EACH (row, s->rows, s->count)
        puts(row->name);
    AUTO_FREE char *summary = describe_plan(s);
    puts(summary);
    return EXIT_FINE;
}

static size_t count_repetitions(const sweep *s) {
    size_t count = 0;
    FOR_EACH (row, s->rows, s->count)
        count += row->repetitions.count;
    return count;
}

/* The file is saved before the tables are printed, so that a closed pipe cannot lose it. */
static bool save_and_show(sweep *s, result_file *file, sweep_end end, problem *why) {
    const char *named = s->asked->output;
    if (!file->count && (!named || output_would_replace(named))) return true;
    AUTO_FREE char *path = sweep_save(s, end == SWEEP_COMPLETE, why);
    if (count_repetitions(s)) {
        show_tables(stdout, file, flags.wide);
        show_answer(stdout, file);
        show_host_findings(stdout, file);
    }
    if (path) printf("Saved to %s\n", strcmp(path, "-") ? path : "standard output");
    fflush(stdout);
    if (end != SWEEP_INTERRUPTED) return path != NULL;
    AUTO_FREE char *word = path && !output_is_stream(path) ? quoted_for_shell(path) : NULL;
    if (word) say("to go on, run: qcoll sweep --resume %s", word);
    return path != NULL;
}

static int time_and_report(sweep *s, workload *job) {
    problem failure, unsaved;
    sweep_end end = sweep_time(s, &failure);
    if (end == SWEEP_COMPLETE) end = sweep_time_combinations(s, &failure);
    result_file file = result_as_file(s->outline, s->rows, s->count);
    int status = save_and_show(s, &file, end, &unsaved) ? EXIT_FINE : refuse(&unsaved);
    if (end == SWEEP_INTERRUPTED) say("interrupted; only the repetitions that finished are kept");
    if (end == SWEEP_INTERRUPTED && status == EXIT_FINE) status = EXIT_INTERRUPTED;
    if (sweep_say_findings(&file)) status = EXIT_FINDING;
    sweep_find_savings(job, &file);
    result_file_free(&file);
    return status;
}

static int plan_and_run(sweep *s, const char *resumed, workload *job) {
    problem why;
    if (!plan(s, &why)) return refuse(&why);
    if (flags.runner.dry_run) return list_cases(s);
    if (!sweep_prepare_file(s, &why) || (resumed && !sweep_resume(s, resumed, &why)))
        return refuse(&why);
    machine_warn(runner_machine(s->r));
    AUTO_FREE char *summary = describe_plan(s);
    say("%s", summary);
    if (resumed) say("%zu repetitions are there already", count_repetitions(s));
    return time_and_report(s, job);
}

static void sweep_free(sweep *s) {
    FOR_EACH (row, s->rows, s->count)
        timed_case_free(row);
    free(s->rows);
    free(s->cases.cases);
    free(s->combinations.cases);
    free(s->pairs);
    free(s->path);
    free(s->saved_path);
    json_object_put(s->outline);
    runner_close(s->r);
}

int sweep_run(request *asked, const char *resumed) {
    problem why;
    workload job;
    const bool is_open = workload_open(asked, true, &job, &why);
    sweep s = {asked, .r = is_open ? runner_open(asked, flags.runner, &why) : NULL};
    const int status = s.r ? plan_and_run(&s, resumed, &job) : refuse(&why);
    sweep_free(&s);
    if (is_open) workload_print(&job, "The best tunings of this sweep", flags.runner.dry_run);
    workload_free(&job);
    return status;
}

/* ---- The command ---- */

static int run_sweep(request *asked) {
    if (flags.replay && flags.resume)
        return refuse(&(problem){"give --replay or --resume, not both"});
    const char *recorded = flags.resume ? flags.resume : flags.replay;
    if (!recorded) return sweep_run(asked, NULL);
    const bool resumes = flags.resume;
    /* Undo the flags that the built-in default config set, as a replay uses the recorded config. */
    flags = (struct sweep_flags){0};
    return sweep_replay(recorded, asked, resumes);
}

static const option options[] = {
    {"dry-run", OPTION_SWITCH, offsetof(struct sweep_flags, runner.dry_run),
     .help = "List the cases, with the expected time and memory, and time nothing"},
    {"replay", OPTION_TEXT, offsetof(struct sweep_flags, replay), "FILE",
     .help = "Run the sweep of a result file again; other flags change it"},
    {"resume", OPTION_TEXT, offsetof(struct sweep_flags, resume), "FILE",
     .help = "Go on with the sweep of an unfinished result file, and save it there"},
    {"node-pairs", OPTION_SWITCH, offsetof(struct sweep_flags, node_pairs),
     .help = "Also measure bandwidth and latency from each NUMA node to each"},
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
        "With no config, axis or data, a built-in sweep finds the best settings of this host.\n"
        "Flags alone run just what they name, so list the baselines that you want in --impl.\n"
        "The op fused is reduce and cast in one pass.\n"
        "Without -o the result is saved under a dated name; '-o -' sends it to standard output.\n"
        "\n"
        "Examples:\n"
        "  qcoll sweep --op fused --impl qcoll,plain,roofline --format int8,e4m3\n"
        "  qcoll sweep --op all-reduce --impl qcoll,reference --elements 1K..32M\n"
        "  qcoll sweep --op all-reduce --shape 96x7168 --ranks nodes --workers 1..cores\n"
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
