#include "base/ranks.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* start_process() and start_thread() return 0 or an errno. */
static int start_process(started_rank *rank) {
    const pid_t parent = getpid();
    rank->pid = fork();
    if (rank->pid) return rank->pid < 0 ? errno : 0;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(EXIT_FINDING);
    setpgid(0, 0);
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGTERM, SIG_DFL);
    rank->run(rank->context, rank->index);
    _exit(EXIT_FINE);
}

static void *thread_main(void *argument) {
    const started_rank *rank = argument;
    rank->run(rank->context, rank->index);
    return NULL;
}

static int start_thread(started_rank *rank) {
    sigset_t interrupts, before;
    sigemptyset(&interrupts);
    sigaddset(&interrupts, SIGINT);
    sigaddset(&interrupts, SIGTERM);
    sigaddset(&interrupts, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &interrupts, &before);
    const int error = pthread_create(&rank->thread, NULL, thread_main, rank);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

bool rank_start(started_rank *rank, problem *why) {
    const int error = rank->is_process ? start_process(rank) : start_thread(rank);
    return !error || fail(why, "cannot start rank %d: %s", rank->index, strerror(error));
}

int rank_end(started_rank *rank) {
    int status = 0;
    if (!rank->is_process) {
        pthread_join(rank->thread, NULL);
    } else if (rank->pid) {
        kill(rank->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(rank->pid, &status, 0));
        rank->pid = 0;
    }
    return status;
}

/* The process id alone would not make the name unique, so the time is added. Two containers can
 * have equal process ids and yet share a network namespace, which is where communicators' names
 * live. */
comm_name unused_comm_name(void) {
    comm_name name;
    snprintf(name.text, sizeof name.text, "qcoll-%d-%" PRIx64, (int)getpid(),
             (uint64_t)(now_seconds() * 1e9));
    return name;
}

typedef struct thread_run {
    qc_comm_options options;
    rank_body *body;
    void *context;
    _Atomic qc_status failure;
    problem *why;
} thread_run;

static bool is_first_failure(thread_run *run, qc_status status) {
    qc_status none = QC_OK;
    return atomic_compare_exchange_strong(&run->failure, &none, status);
}

static bool has_failed(void *run) {
    return atomic_load(&((thread_run *)run)->failure) != QC_OK;
}

static void run_body(void *context, int index) {
    thread_run *run = context;
    qc_comm_options options = run->options;
    options.rank = index;
    const qc_status status = run->body(run->context, &options);
    if (status && is_first_failure(run, status))
        problem_set(run->why, "rank %d: %s", index, qc_last_error());
}

qc_status ranks_run(const qc_comm_options *options, rank_body *body, void *context, problem *why) {
    const comm_name name = unused_comm_name();
    thread_run run = {*options, body, context, QC_OK, why};
    run.options.name = name.text;
    run.options.interrupt = has_failed;
    run.options.context = &run;

    started_rank ranks[QC_MAX_RANKS];
    int started = 0;
    for (; started < options->ranks; started++) {
        ranks[started] = (started_rank){run_body, &run, .index = started};
        problem refusal;
        if (rank_start(&ranks[started], &refusal)) continue;
        if (is_first_failure(&run, QC_ERROR_SYSTEM)) *why = refusal;
        break;
    }
    for (int i = 0; i < started; i++)
        rank_end(&ranks[i]);
    return atomic_load(&run.failure);
}
