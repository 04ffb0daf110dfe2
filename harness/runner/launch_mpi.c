/* Runs ranks as the processes of an MPI job. Rank 0 is also the leader, which sends tasks to the
 * others. An error in an MPI call ends the job, as is MPI's default. */
#include "runner/launcher.h"

#include <math.h>
#include <qcoll/mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/signals.h"
#include "base/words.h"
#include "platform/cpu.h"
#include "platform/wait.h"
#include "runner/mpi_baseline.h"
#include "runner/runner.h"

enum { MESSAGE_TASK = 1, MESSAGE_REPLY, MESSAGE_COMM };
enum { TESTS_PER_SLEEP = 4 }; /* A transfer may need several MPI_Test() calls to advance. */

#define LONGEST_SLEEP_SECONDS 0.01
/* After a failure, rank 0 waits only this long for the others. mpirun kills what is left of a job
 * about a second after it loses a rank, and the finished rows must be saved by then. */
#define GRACE_SECONDS 0.3

typedef struct mpi_launcher {
    launcher base;
    int processes;
    int index;
    rank *own;
    /* Entry n is the communicator of the job's first n ranks, and is made when first needed. */
    MPI_Comm of_size[QC_MAX_RANKS + 1];
    MPI_Comm current;
    bool broken;
} mpi_launcher;

/* ---- A rank ---- */

static MPI_Comm first_ranks(int count) {
    MPI_Group all, some;
    MPI_Comm comm;
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Group_range_incl(all, 1, (int[1][3]){{0, count - 1, 1}}, &some);
    MPI_Comm_create_group(MPI_COMM_WORLD, some, MESSAGE_COMM, &comm);
    MPI_Group_free(&some);
    MPI_Group_free(&all);
    return comm;
}

static qc_status create_comm(void *context, uint64_t serial, qc_comm_options *options,
                             qc_comm **comm) {
    (void)serial;
    mpi_launcher *self = context;
    MPI_Comm *ranks = &self->of_size[options->ranks];
    if (*ranks == MPI_COMM_NULL) *ranks = first_ranks(options->ranks);
    self->current = *ranks;
    return qc_comm_create_mpi(*ranks, options, comm);
}

static void call_mpi(void *context, const operands *o, const qc_call *call) {
    const mpi_launcher *self = context;
    run_mpi_collective(self->current, self->index, o, call);
}

/* Waits for a transfer by polling, with ever longer sleeps in between. MPI's blocking calls would
 * spin, which takes a core from the ranks being timed. They would also wait for a lost rank for
 * ever. */
static bool complete(MPI_Request *transfer, double timeout_seconds) {
    qc_timeout waited = qc_timeout_start(0);
    for (;;) {
        int done = 0;
        for (int i = 0; i < TESTS_PER_SLEEP && !done; i++)
            MPI_Test(transfer, &done, MPI_STATUS_IGNORE);
        if (done) return true;

        /* mpirun sends SIGTERM to the others when it loses a rank. */
        if (is_terminated() && isfinite(timeout_seconds)) timeout_seconds = GRACE_SECONDS;
        const double waited_seconds = -1e-9 * (double)qc_timeout_left_ns(&waited);
        if (waited_seconds > timeout_seconds) return false;
        const double sleep_seconds = fmin(waited_seconds / 8, LONGEST_SLEEP_SECONDS);
        nanosleep(&(struct timespec){.tv_nsec = (long)(sleep_seconds * 1e9)}, NULL);
    }
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know that MPI_Test completes.
static bool receive(int from, int tag, void *packet, int bytes, double timeout_seconds) {
    MPI_Request transfer;
    MPI_Irecv(packet, bytes, MPI_BYTE, from, tag, MPI_COMM_WORLD, &transfer);
    return complete(&transfer, timeout_seconds);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

static void finish(mpi_launcher *self) {
    rank_destroy(self->own);
    for (size_t i = 0; i < COUNT_OF(self->of_size); i++)
        if (self->of_size[i] != MPI_COMM_NULL) MPI_Comm_free(&self->of_size[i]);
    MPI_Finalize();
}

_Noreturn static void serve(mpi_launcher *self) {
    for (;;) {
        rank_task task;
        reply answer;
        receive(0, MESSAGE_TASK, &task, sizeof task, INFINITY);
        if (task.kind == TASK_QUIT) break;
        rank_do_task(self->own, &task, &answer);
        MPI_Send(&answer, sizeof answer, MPI_BYTE, 0, MESSAGE_REPLY, MPI_COMM_WORLD);
    }
    finish(self);
    exit(EXIT_FINE);
}

/* ---- The leader ---- */

static bool lose(mpi_launcher *self, int index, problem *why) {
    self->broken = true;
    return fail(why, "lost rank %d: it does not answer", index);
}

static bool send_task(mpi_launcher *self, const rank_task *task, int ranks, problem *why) {
    if (self->broken) return fail(why, "the MPI job has lost a rank");
    AUTO_FREE MPI_Request *transfers = allocate((size_t)ranks, sizeof(MPI_Request));
    for (int i = 1; i < ranks; i++)
        MPI_Isend(task, sizeof *task, MPI_BYTE, i, MESSAGE_TASK, MPI_COMM_WORLD, &transfers[i]);
    int reached = 1;
    while (reached < ranks && complete(&transfers[reached], self->own->setup->timeout_seconds))
        reached++;
    return reached == ranks || lose(self, reached, why);
}

static bool run_task(launcher *base, int ranks, const rank_task *task, reply *replies,
                     problem *why) {
    mpi_launcher *self = (mpi_launcher *)base;
    if (!send_task(self, task, ranks, why)) return false;
    const double start = now_seconds();
    rank_do_task(self->own, task, replies);
    const bool in_comm = task->kind != TASK_CHECK && task->kind != TASK_LOAD;
    const double timeout_seconds = in_comm && !replies->done
                                       ? GRACE_SECONDS
                                       : patience_seconds(self->own->setup, now_seconds() - start);
    for (int i = 1; i < ranks; i++) {
        if (receive(i, MESSAGE_REPLY, &replies[i], sizeof *replies, timeout_seconds)) continue;
        lose(self, i, why);
        all_done(task, replies, i, why); /* Prefer a rank's own error, if any, in `why`. */
        return false;
    }
    return all_done(task, replies, ranks, why);
}

/* A job that has lost a rank cannot be finalized. mpirun ends it when this process exits. */
static void destroy(launcher *base) {
    mpi_launcher *self = (mpi_launcher *)base;
    if (send_task(self, &(rank_task){.kind = TASK_QUIT}, self->processes, &(problem){0}))
        finish(self);
    free(self);
}

/* ---- Starting ---- */

typedef struct process_facts {
    /* As in libqcoll, processes are on one host if they can share memory and have the same network
     * namespace. `first_sharer` is the lowest rank that can share memory with this one. */
    int first_sharer;
    ino_t network;
    /* Identifies the physical machine. Containers on one machine count as separate hosts, but must
     * divide its cores among them. */
    char machine[MPI_MAX_PROCESSOR_NAME];
    qc_cpu_set allowed;
} process_facts;

static void locate(int index, process_facts *here) {
    MPI_Comm host;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Allreduce(&index, &here->first_sharer, 1, MPI_INT, MPI_MIN, host);
    MPI_Comm_free(&host);
    struct stat network;
    if (!stat("/proc/self/ns/net", &network)) here->network = network.st_ino;

    FILE *boot_id = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (!boot_id || !fgets(here->machine, sizeof here->machine, boot_id))
        MPI_Get_processor_name(here->machine, &(int){0});
    if (boot_id) fclose(boot_id);
    qc_allowed_cpus(&here->allowed);
}

static void find_neighbours(mpi_launcher *self, mpi_job *job) {
    AUTO_FREE process_facts *all = allocate((size_t)self->processes, sizeof *all);
    process_facts *here = &all[self->index];
    locate(self->index, here);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, all, sizeof *all, MPI_BYTE, MPI_COMM_WORLD);
    for (int i = 0; i < self->base.size; i++) {
        for (int j = i; j >= 0; j--) {
            if (all[j].first_sharer == all[i].first_sharer && all[j].network == all[i].network)
                self->base.host_of[i] = j;
            if (!strcmp(all[j].machine, all[i].machine)) self->base.machine_of[i] = j;
        }
        if (strcmp(all[i].machine, here->machine) != 0) continue;
        if (memcmp(&all[i].allowed, &here->allowed, sizeof here->allowed) != 0)
            job->bound = true;
        else
            job->neighbours |= UINT64_C(1) << i;
    }
}

bool mpi_job_open(const run_setup *setup, mpi_threads threads, mpi_job *job, problem *why) {
    /* Higher thread levels add locks to MPI's calls, which would slow the mpi baseline. */
    const int levels[] = {MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_MULTIPLE};
    int provided;
    if (MPI_Init_thread(NULL, NULL, levels[threads], &provided) != MPI_SUCCESS)
        return fail(why, "--launch mpi: cannot start MPI");

    mpi_launcher *self = allocate(1, sizeof *self);
    MPI_Comm_size(MPI_COMM_WORLD, &self->processes);
    MPI_Comm_rank(MPI_COMM_WORLD, &self->index);
    const int size = self->processes < QC_MAX_RANKS ? self->processes : QC_MAX_RANKS;
    self->base = (launcher){.size = size, .run_task = run_task, .destroy = destroy};
    for (size_t i = 0; i < COUNT_OF(self->of_size); i++)
        self->of_size[i] = MPI_COMM_NULL;
    *job = (mpi_job){.ranks = &self->base,
                     .processes = self->processes,
                     .workers_may_call = provided == MPI_THREAD_MULTIPLE};
    find_neighbours(self, job);

    const rank_launch launch = {job->neighbours, create_comm, call_mpi, self, self->base.host_of};
    self->own = rank_create(setup, launch, self->index);
    if (self->index) serve(self);
    return true;
}

/* The name is cut at the first comma or newline, where Open MPI and MPICH add build details. */
char *mpi_library_name(void) {
    int started;
    MPI_Initialized(&started);
    if (!started) return NULL;
    char version[MPI_MAX_LIBRARY_VERSION_STRING], *rest, *name = NULL;
    MPI_Get_library_version(version, &(int){0});
    version[strcspn(version, ",\n")] = '\0';
    for (char *word = strtok_r(version, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest))
        text_append(&name, "%s%s", name ? " " : "", word);
    return name;
}
