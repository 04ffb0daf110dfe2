/* `--paired` runs two builds in turns, so that changes in the machine's speed affect both alike.
 * They are either two qcoll programs, or two builds of a user's kernel that this program loads. */
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/quoting.h"
#include "base/signals.h"
#include "base/units.h"
#include "cases/options/options.h"
#include "cases/user_kernels.h"
#include "commands/compare/compare.h"
#include "commands/sweep/sweep.h"
#include "platform/random.h"

enum { MAX_LOG_BYTES = 1 << 20 };

typedef struct build {
    const char *path;
    text_list command;        /* the command line of this build's sweep */
    char *link_folder, *link; /* a symbolic link to the kernel; NULL for a program */
} build;

typedef struct build_pair {
    build sides[2];
    char *folder, *result_path, *log_path;
} build_pair;

/* ---- What the user has given ---- */

/* A position-independent executable has the same ELF type as a shared object, ET_DYN. Only the
 * executable has a PT_INTERP segment. */
static bool is_shared_object(const char *path) {
    const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return false;
    ElfW(Ehdr) header;
    bool shared = read(file, &header, sizeof header) == sizeof header &&
                  !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_type == ET_DYN;
    for (size_t i = 0; shared && i < header.e_phnum; i++) {
        ElfW(Phdr) segment;
        const off_t offset = (off_t)(header.e_phoff + i * sizeof segment);
        shared = pread(file, &segment, sizeof segment, offset) != sizeof segment ||
                 segment.p_type != PT_INTERP;
    }
    close(file);
    return shared;
}

static bool are_of_one_kind(char *const paths[2], bool *are_kernels, problem *why) {
    *are_kernels = is_shared_object(paths[0]);
    if (is_shared_object(paths[1]) == *are_kernels) return true;
    const char *other = paths[*are_kernels];
    return fail(why,
                "--paired needs two kernels or two qcoll programs, and '%s' is a kernel; '%s': %s",
                paths[!*are_kernels], other,
                access(other, R_OK) ? strerror(errno) : "it is not a shared object");
}

static bool refuse_shared_kernel(const char *kernel, problem *why) {
    return fail(why,
                "both sides would load the same file for %.300s, so no change to it could show; "
                "leave it out of --impl, and pair its two builds: qcoll compare --paired OLD.so "
                "NEW.so -- SWEEP_ARGUMENTS",
                kernel);
}

/* Appends to `ours` the defaults of --paired for the sweep's flags that `operands` lacks. Fails for
 * -o, --dry-run, or a user's kernel in --impl. */
static bool choose_flags(const text_list *operands, text_list *ours, problem *why) {
    entry_list flags = {0};
    text_list configs = {0};
    /* read_flags() skips the first two words, which here are the two builds. */
    const bool all_known = read_flags(&sweep_command, (int)operands->count, operands->items, &flags,
                                      &configs, &(problem){0});
    if (!entry_list_has(&flags, "repetitions")) text_list_add(ours, "--repetitions=1");
    /* Do not add --min-time if the user may have set the time some other way: in a config, in a
     * replayed result, or with a flag that only the other build knows. */
    if (!entry_list_has(&flags, "min-time") && !entry_list_has(&flags, "replay") &&
        !configs.count && all_known)
        text_list_add(ours, "--min-time=0.001");

    bool fine = (!entry_list_has(&flags, "output") && !entry_list_has(&flags, "dry-run")) ||
                fail(why, "--paired reads the sweeps' results itself: leave out -o and --dry-run");
    FOR_EACH (flag, flags.items, flags.count)
        for (char *rest = flag->value; fine && rest && axis_find(flag->key) == AXIS_IMPL;) {
            const char *impl = strsep(&rest, ",");
            fine = !is_kernel_path(impl) || refuse_shared_kernel(impl, why);
        }
    entry_list_free(&flags);
    text_list_free(&configs);
    return fine;
}

/* ---- Opening and closing ---- */

/* Makes a symbolic link to one side's kernel. A row's name includes the kernel's file name, so both
 * sides' links get the same name, which lets their rows be matched. */
static bool link_kernel(build_pair *builds, int side, problem *why) {
    case_impl impl;
    const bool has_name = user_kernel_add(builds->sides[1].path, &impl, &(problem){0});
    build *b = &builds->sides[side];
    b->link_folder = text_printf("%s/%s", builds->folder, side ? "new" : "old");
    b->link = text_printf("%s/%s.so", b->link_folder, has_name ? impls[impl].name : "kernel");
    text_list_add(&b->command, "--impl=%s", b->link);
    AUTO_FREE char *target = realpath(b->path, NULL);
    return (target && !mkdir(b->link_folder, 0700) && !symlink(target, b->link)) ||
           fail(why, "cannot link %s to %s: %s", b->link, b->path, strerror(errno));
}

/* `operands` has the old build, the new one and a sweep's arguments. The caller must call
 * build_pair_close() even if this fails. */
static bool build_pair_open(build_pair *builds, const text_list *operands, problem *why) {
    *builds = (build_pair){.sides = {{.path = operands->items[0]}, {.path = operands->items[1]}}};
    bool are_kernels;
    if (!are_of_one_kind(operands->items, &are_kernels, why)) return false;
    const char *temporary = getenv("TMPDIR");
    builds->folder = text_printf("%s/qcoll-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(builds->folder))
        return fail(why, "cannot make %s: %s", builds->folder, strerror(errno));
    builds->result_path = text_printf("%s/result.json", builds->folder);
    builds->log_path = text_printf("%s/log", builds->folder);

    for (int side = 0; side < 2; side++) {
        text_list *words = &builds->sides[side].command;
        text_list_add(words, "%s", are_kernels ? "/proc/self/exe" : builds->sides[side].path);
        text_list_add(words, "sweep");
        text_list_add(words, "-o");
        text_list_add(words, "%s", builds->result_path);
        if (!choose_flags(operands, words, why) || (are_kernels && !link_kernel(builds, side, why)))
            return false;
        for (size_t i = 2; i < operands->count; i++)
            text_list_add(words, "%s", operands->items[i]);
    }
    return true;
}

static void remove_and_free(char *path) {
    if (path) remove(path);
    free(path);
}

static void build_pair_close(build_pair *builds) {
    FOR_EACH (b, builds->sides, 2) {
        remove_and_free(b->link);
        remove_and_free(b->link_folder);
        text_list_free(&b->command);
    }
    remove_and_free(builds->result_path);
    remove_and_free(builds->log_path);
    remove_and_free(builds->folder);
}

/* ---- One sweep ---- */

static bool run_to_end(const build_pair *builds, char *const *argv, int *status, problem *why) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, builds->log_path,
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child;
    const int error = posix_spawnp(&child, argv[0], &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error) return fail(why, "cannot run %s: %s", argv[0], strerror(error));
    pass_interrupts_to(child);
    const bool ended = waitpid(child, status, 0) == child;
    pass_interrupts_to(0);
    return ended || fail(why, "cannot wait for %s: %s", argv[0], strerror(errno));
}

static void show_log(const build_pair *builds) {
    size_t bytes;
    problem unread;
    AUTO_FREE char *log = read_text_file(builds->log_path, MAX_LOG_BYTES, &bytes, &unread);
    if (log) fputs(log, stderr);
}

static bool has_failed_row(const result_file *file) {
    for (size_t i = 0; i < file->count; i++)
        if (file->rows[i].failed) return true;
    return false;
}

/* When two qcoll programs are compared, fails if the sweep timed a user's kernel: both programs
 * would load the same file, so no change could show. choose_flags() catches a kernel in --impl, but
 * not a kernel that a config or a replayed result names. */
static bool ran_no_kernel(const result_file *run, problem *why) {
    FOR_EACH (row, run->rows, run->count)
        if (result_row_is_users(row))
            return refuse_shared_kernel(row_axes_impl(row->axes).name, why);
    return true;
}

/* Runs one side's sweep, and reads its result into `run`. Returns true even if some rows are wrong
 * or failed. After an interrupt, `run` is empty. */
static bool build_pair_sweep(const build_pair *builds, int side, result_file *run, problem *why) {
    const build *b = &builds->sides[side];
    unlink(builds->result_path);
    int status;
    if (!run_to_end(builds, b->command.items, &status, why)) return false;
    if (is_interrupted()) return true;
    if (WIFEXITED(status) && WEXITSTATUS(status) <= EXIT_FINDING &&
        result_file_read(builds->result_path, run, why) &&
        (is_finished(run) || has_failed_row(run)))
        return b->link || ran_no_kernel(run, why);
    show_log(builds);
    return fail(why, "the sweep of %s gave no complete result (%s %d)", b->path,
                WIFEXITED(status) ? "exit status" : "signal",
                WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

/* ---- Rounds ---- */

/* Without --rounds, as many rounds run as fit in USUAL_SECONDS, within these limits. Many short
 * rounds expose both builds to the same noise. */
enum { LEAST_ROUNDS = 40, MOST_ROUNDS = 400, USUAL_SECONDS = 15 };

/* Adds a round's rows to `file`. If the round's sweep stopped early, `file` also takes over its
 * JSON "context", which marks a result as unfinished. */
static void add_round(result_file *file, const result_file *run) {
    result_file_add_run(file, run);
    if (!is_finished(run)) {
        json_object_put(file->context);
        file->context = json_object_get(run->context);
    }
}

static bool run_round(const build_pair *builds, int first, result_file files[2], problem *why) {
    result_file runs[2] = {0};
    bool done = true;
    for (int turn = 0; turn < 2 && done && !is_interrupted(); turn++) {
        const int side = (first + turn) % 2;
        done = build_pair_sweep(builds, side, &runs[side], why);
    }
    const bool counts = done && !is_interrupted();
    for (int side = 0; side < 2; side++) {
        if (counts) add_round(&files[side], &runs[side]);
        result_file_free(&runs[side]);
    }
    return done;
}

bool run_paired_sweeps(const compare_request *asked, result_file files[2], problem *why) {
    catch_interrupts();
    for (int side = 0; side < 2; side++)
        files[side].path = valid_utf8(asked->operands.items[side]);

    build_pair builds;
    bool done = build_pair_open(&builds, &asked->operands, why);
    const double start = now_seconds();
    int rounds = asked->rounds ? (int)asked->rounds : LEAST_ROUNDS;
    uint64_t seed = 1;
    for (int round = 1; done && !is_interrupted() && round <= rounds; round++) {
        /* The order is random, or a periodic disturbance could keep hitting the same side. */
        const int first = round > 1 && qc_random_below(&seed, 2);
        done = run_round(&builds, first, files, why);
        /* Stop after a failure: the comparison can no longer pass, and a case that hangs would run
         * into its timeout in every round. */
        if (has_failed_row(&files[1]) || !is_finished(&files[0])) break;
        const double each = (now_seconds() - start) / round;
        if (!asked->rounds && round <= LEAST_ROUNDS / 4)
            rounds = (int)fmin(fmax(USUAL_SECONDS / each, LEAST_ROUNDS), MOST_ROUNDS);
        if (done && !is_interrupted() && round < rounds &&
            (round == 1 || round % ((rounds + 3) / 4) == 0))
            say("round %d, about %s left", round, show_duration(each * (rounds - round)).text);
    }
    build_pair_close(&builds);
    return done &&
           (!is_interrupted() || files[0].count || fail(why, "interrupted in the first round"));
}
