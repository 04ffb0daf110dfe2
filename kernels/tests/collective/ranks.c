#include "ranks.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

qc_comm *join_alone(qc_comm_options options) {
    options.struct_bytes = sizeof options;
    options.name = "alone";
    options.ranks = 1;
    options.profile = "";
    qc_comm *comm;
    assert_int_equal(qc_comm_create(&options, &comm), QC_OK);
    return comm;
}

test_ranks *ranks_make(int ranks, qc_comm_options common, rank_fn *body, const void *argument) {
    static int made;
    test_ranks *t =
        mmap(NULL, sizeof *t, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(t != MAP_FAILED);
    *t = (test_ranks){.ranks = ranks, .body = body, .argument = argument};
    snprintf(t->name, sizeof t->name, "test-%d-%d", (int)getpid(), made++);
    common.struct_bytes = sizeof common;
    common.ranks = ranks;
    if (!common.name) common.name = t->name;
    if (!common.workers) common.workers = 1;
    if (!common.profile) common.profile = "";
    for (common.rank = 0; common.rank < ranks; common.rank++)
        t->options[common.rank] = common;
    return t;
}

void ranks_free(test_ranks *t) {
    munmap(t, sizeof *t);
}

static void be_rank(test_ranks *t, int rank) {
    qc_comm *comm;
    qc_status status = qc_comm_create(&t->options[rank], &comm);
    if (!status && t->body) status = t->body(t, comm, rank);
    outcome *result = &t->outcomes[rank];
    result->status = status;
    snprintf(result->message, sizeof result->message, "%s", status ? qc_last_error() : "");
    qc_comm_destroy(comm);
}

typedef struct rank_thread {
    test_ranks *t;
    int rank;
    pthread_t thread;
} rank_thread;

static void *start_rank(void *argument) {
    const rank_thread *self = argument;
    be_rank(self->t, self->rank);
    return NULL;
}

void ranks_run_threads(test_ranks *t) {
    rank_thread threads[QC_MAX_RANKS];
    const int ranks = t->ranks;
    for (int rank = ranks - 1; rank >= 0; rank--) {
        threads[rank] = (rank_thread){.t = t, .rank = rank};
        assert_int_equal(pthread_create(&threads[rank].thread, NULL, start_rank, &threads[rank]),
                         0);
    }
    for (int rank = 0; rank < ranks; rank++)
        pthread_join(threads[rank].thread, NULL);
}

void ranks_fork(test_ranks *t, int rank) {
    t->outcomes[rank] = (outcome){.status = QC_ERROR_SYSTEM, .message = "it never finished"};
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child) {
        t->processes[rank] = child;
        return;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGSEGV, SIG_DFL); /* cmocka's handler would go on with the next test */
    be_rank(t, rank);
    _exit(0);
}

void ranks_reap(test_ranks *t, int rank) {
    assert_int_equal(waitpid(t->processes[rank], NULL, 0), t->processes[rank]);
}

void ranks_run_processes(test_ranks *t) {
    for (int rank = 0; rank < t->ranks; rank++)
        ranks_fork(t, rank);
    for (int rank = 0; rank < t->ranks; rank++)
        ranks_reap(t, rank);
}

void run_on_workers(qc_comm *comm, qc_task_fn *task, void *argument) {
    comm->parallel(comm->parallel_context, comm->windows.workers, task, argument);
}

void assert_outcome(const test_ranks *t, int rank, qc_status status, const char *words) {
    const outcome *result = &t->outcomes[rank];
    if (result->status != status || !strstr(result->message, words))
        fail_msg("rank %d of %d: got status %d \"%s\", want %d \"%s\"", rank, t->ranks,
                 result->status, result->message, status, words);
}

void assert_all(const test_ranks *t, qc_status status, const char *words) {
    for (int rank = 0; rank < t->ranks; rank++)
        assert_outcome(t, rank, status, words);
}

void write_profile(char *path, int ranks, int chunk) {
    const int file = mkstemp(path);
    dprintf(file,
            "qcoll-profile 1\nversion %s\ncpu %s\nisa %s\n"
            "job op=all-reduce ranks=%d workers=1 format=fp32 in=fp32 place=numa\n"
            "elements=1..1M chunk=%d active-workers=1 algorithm=one-shot store=auto\nend\n",
            qc_version(), qc_cpu_info()->name, qc_isa_names[qc_kernels_for(QC_ISA_AUTO)->isa],
            ranks, chunk);
    close(file);
}

size_t chunk_of_profiled_call(qc_comm *comm) {
    float values[8192] = {0};
    const qc_call call = {sizeof call, 8192, values, NULL, values, QC_FP32, .output_type = QC_FP32};
    return qc_all_reduce(comm, &call) ? 0 : comm->plan->tuning.chunk_elements;
}

long count_from_environment(const char *name, long otherwise) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}
