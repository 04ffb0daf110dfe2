#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "run/run.h"

typedef struct rank_group {
    const run_plan *plan;
    uint8_t *outputs;
    char name[64];
    /* The first failure is the cause of the others, so it alone is kept. */
    _Atomic qc_status failure;
    problem *why;
} rank_group;

typedef struct rank_thread {
    rank_group *group;
    int rank;
    pthread_t thread;
} rank_thread;

static void note_failure(rank_group *group, int rank, qc_status status, const char *cause) {
    qc_status none = QC_OK;
    if (atomic_compare_exchange_strong(&group->failure, &none, status))
        problem_set(group->why, "rank %d: %s", rank, cause);
}

static bool has_failed(void *group) {
    return atomic_load(&((rank_group *)group)->failure) != QC_OK;
}

static void say_warnings(const qc_comm *comm) {
    for (const char *line = qc_comm_warnings(comm); *line;) {
        const size_t length = strcspn(line, "\n");
        say("warning: %.*s", (int)length, line);
        line += length + (line[length] == '\n');
    }
}

static void *run_rank(void *argument) {
    rank_group *group = ((rank_thread *)argument)->group;
    const int rank = ((rank_thread *)argument)->rank;
    const run_plan *plan = group->plan;

    qc_comm_options options = plan->options;
    options.name = group->name;
    options.rank = rank;
    options.interrupt = has_failed;
    options.context = group;

    qc_call call = plan->call;
    call.input = plan->files->data[rank];
    call.scales = plan->files->scales[rank];
    call.output = group->outputs + rank * plan->output_bytes;

    qc_comm *comm = NULL;
    qc_status status = qc_comm_create(&options, &comm);
    if (status == QC_OK) {
        if (rank == 0) say_warnings(comm);
        qc_comm_set_variant(comm, (qc_variant){.protocol = plan->protocol});
        status = qc_collective(comm, plan->op, &call);
    }
    if (status != QC_OK) note_failure(group, rank, status, qc_last_error());
    qc_comm_destroy(comm);
    return NULL;
}

int run_ranks(const run_plan *plan, uint8_t *outputs, problem *why) {
    rank_group group = {.plan = plan, .outputs = outputs, .why = why};
    /* Containers may share a network namespace, and so group names, but not their pids. */
    snprintf(group.name, sizeof group.name, "qcoll-run-%d-%.9f", (int)getpid(), now_seconds());

    rank_thread threads[QC_MAX_RANKS];
    int started = 0;
    for (; started < plan->options.ranks; started++) {
        rank_thread *next = &threads[started];
        *next = (rank_thread){.group = &group, .rank = started};
        if (pthread_create(&next->thread, NULL, run_rank, next) == 0) continue;
        note_failure(&group, started, QC_ERROR_SYSTEM, "the system allows no more threads");
        break;
    }
    for (int rank = 0; rank < started; rank++)
        pthread_join(threads[rank].thread, NULL);

    const qc_status failure = atomic_load(&group.failure);
    if (failure == QC_OK) return EXIT_FINE;
    return failure < QC_ERROR_TIMEOUT ? EXIT_USAGE : EXIT_FINDING;
}
