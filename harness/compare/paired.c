/* Two builds take turns, so that changes in the machine's speed affect both alike. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/signals.h"
#include "base/units.h"
#include "compare/compare.h"
#include "options/options.h"
#include "platform/random.h"
#include "sweep/sweep.h"

enum { MAX_LOG_BYTES = 1 << 20 };

/* Without --rounds. Many short rounds work best, as the two sides then meet the same noise. */
enum { LEAST_ROUNDS = 40, MOST_ROUNDS = 400, USUAL_SECONDS = 15 };

typedef struct sweep_launcher {
    char **argv; /* argv[0] is set for each run */
    char *folder, *result_path, *log_path;
} sweep_launcher;

/* What the user has set for the sweeps, and so is not for us to set. */
typedef struct given_flags {
    bool output, repetitions, min_time;
} given_flags;

static given_flags flags_given(const text_list *operands) {
    entry_list flags = {0};
    text_list configs = {0};
    /* The two programs stand where "qcoll sweep" would. */
    const bool all_known = read_flags(&sweep_command, (int)operands->count, operands->items, &flags,
                                      &configs, &(problem){0});
    const given_flags given = {
        .output = entry_list_has(&flags, "output") || entry_list_has(&flags, "dry-run"),
        .repetitions = entry_list_has(&flags, "repetitions"),
        /* A config may have one of its own, and so may flags that only another build knows. */
        .min_time = entry_list_has(&flags, "min-time") || entry_list_has(&flags, "replay") ||
                    configs.count || !all_known,
    };
    entry_list_free(&flags);
    text_list_free(&configs);
    return given;
}

static bool launcher_open(sweep_launcher *launcher, const text_list *operands, problem *why) {
    char *const *arguments = operands->items + 2;
    const size_t count = operands->count - 2;
    const given_flags given = flags_given(operands);
    if (given.output)
        return fail(why, "--paired reads the sweeps' results itself: leave out -o and --dry-run");
    const char *temporary = getenv("TMPDIR");
    launcher->folder = text_printf("%s/qcoll-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(launcher->folder))
        return fail(why, "cannot make %s: %s", launcher->folder, strerror(errno));
    launcher->result_path = text_printf("%s/result.json", launcher->folder);
    launcher->log_path = text_printf("%s/log", launcher->folder);

    char **next = launcher->argv = (char **)allocate(count + 7, sizeof(char *));
    *++next = "sweep";
    *++next = "-o";
    *++next = launcher->result_path;
    if (!given.repetitions) *++next = "--repetitions=1";
    if (!given.min_time) *++next = "--min-time=0.001";
    for (size_t i = 0; i < count; i++)
        *++next = arguments[i];
    return true;
}

static void launcher_close(sweep_launcher *launcher) {
    if (launcher->argv) {
        unlink(launcher->result_path);
        unlink(launcher->log_path);
        rmdir(launcher->folder);
    }
    free((void *)launcher->argv);
    free(launcher->result_path);
    free(launcher->log_path);
    free(launcher->folder);
}

static bool run_to_end(const sweep_launcher *launcher, int *status, problem *why) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, launcher->log_path,
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child;
    const int error =
        posix_spawnp(&child, launcher->argv[0], &actions, NULL, launcher->argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error) return fail(why, "cannot run %s: %s", launcher->argv[0], strerror(error));
    pass_interrupts_to(child);
    const bool ended = waitpid(child, status, 0) == child;
    pass_interrupts_to(0);
    return ended || fail(why, "cannot wait for %s: %s", launcher->argv[0], strerror(errno));
}

static void show_log(const sweep_launcher *launcher) {
    size_t bytes;
    problem unread;
    AUTO_FREE char *log = read_text_file(launcher->log_path, MAX_LOG_BYTES, &bytes, &unread);
    if (log) fputs(log, stderr);
}

static bool has_failed_row(const result_file *file) {
    for (size_t i = 0; i < file->count; i++)
        if (file->rows[i].failed) return true;
    return false;
}

/* Wrong results and failed rows are for the comparison to report, so a sweep may exit 1. */
static bool sweep_once(const sweep_launcher *launcher, char *program, result_file *run,
                       problem *why) {
    launcher->argv[0] = program;
    unlink(launcher->result_path);
    int status;
    if (!run_to_end(launcher, &status, why)) return false;
    if (is_interrupted()) return true;
    if (WIFEXITED(status) && WEXITSTATUS(status) <= EXIT_FINDING &&
        result_file_read(launcher->result_path, run, why)) {
        const char *complete = result_file_context(run, "complete");
        if (!complete || !strcmp(complete, "true") || has_failed_row(run)) return true;
    }
    show_log(launcher);
    return fail(why, "`%s sweep` gave no complete result (%s %d)", program,
                WIFEXITED(status) ? "exit status" : "signal",
                WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

static bool run_round(const sweep_launcher *launcher, char *const programs[2], int first,
                      result_file files[2], problem *why) {
    result_file runs[2] = {0};
    bool done = true;
    for (int turn = 0; turn < 2 && done && !is_interrupted(); turn++) {
        const int side = (first + turn) % 2;
        done = sweep_once(launcher, programs[side], &runs[side], why);
    }
    const bool counts = done && !is_interrupted();
    for (int side = 0; side < 2; side++) {
        if (counts) result_file_add_run(&files[side], &runs[side]);
        result_file_free(&runs[side]);
    }
    return done;
}

bool run_paired_sweeps(const compare_request *asked, result_file files[2], problem *why) {
    char *const *programs = asked->operands.items;
    catch_interrupts();
    for (int side = 0; side < 2; side++)
        files[side].path = text_printf("%s", programs[side]);

    sweep_launcher launcher = {0};
    bool done = launcher_open(&launcher, &asked->operands, why);
    const double start = now_seconds();
    int rounds = asked->rounds ? (int)asked->rounds : LEAST_ROUNDS;
    uint64_t seed = 1;
    for (int round = 1; done && !is_interrupted() && round <= rounds; round++) {
        /* In a fixed pattern, one side could keep meeting a disturbance that has its period. */
        const int first = round > 1 && qc_random_below(&seed, 2);
        done = run_round(&launcher, programs, first, files, why);
        if (has_failed_row(&files[0]) || has_failed_row(&files[1])) break;
        const double each = (now_seconds() - start) / round;
        if (!asked->rounds && round <= LEAST_ROUNDS / 4)
            rounds = (int)fmin(fmax(USUAL_SECONDS / each, LEAST_ROUNDS), MOST_ROUNDS);
        if (done && !is_interrupted() && round < rounds &&
            (round == 1 || round % ((rounds + 3) / 4) == 0))
            say("round %d, about %s left", round, show_duration(each * (rounds - round)).text);
    }
    launcher_close(&launcher);
    return done &&
           (!is_interrupted() || files[0].count || fail(why, "interrupted in the first round"));
}
