/* Opens and closes a runner, with its machine, files and launchers. */
#include "runner/leader.h"

#include <search.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/signals.h"
#include "base/units.h"
#include "platform/cgroup.h"
#include "tuning/profile.h"

/* Checks that the tuning profile loads, so that a damaged file is refused before any timing. */
static bool open_profile(runner *r, problem *why) {
    const char *path = profile_in_use(r->asked);
    if (!*path) return true;
    qc_profile *profile;
    /* Drop the warnings: each communicator loads the profile again and warns for itself. */
    qc_warnings unused = {0};
    if (qc_profile_load(path, qc_kernels_for(QC_ISA_AUTO)->isa, "", &profile, &unused) != QC_OK)
        return fail(why, "%s", qc_last_error());
    free(profile);
    return true;
}

static size_t available_bytes(void) {
    struct rlimit cap;
    const size_t bytes = qc_available_memory_bytes("");
    return getrlimit(RLIMIT_AS, &cap) ? bytes : qc_min(bytes, cap.rlim_cur);
}

/* Raises the limit on open files, since ranks that are threads have all their sockets in this one
 * process. */
static void allow_more_open_files(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files)) return;
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

static bool open_host(runner *r, problem *why) {
    r->host = machine_open(why);
    if (!r->host) return false;
    r->available_bytes = available_bytes();
    allow_more_open_files();
    return r->settings.dry_run || !machine_is_described(r->host) ||
           fail(why, "HWLOC_SYNTHETIC or HWLOC_XMLFILE describes another machine, on which nothing "
                     "can be timed; unset it, or use --dry-run");
}

/* Finds whether any case launches with MPI, and which of MPI's thread levels the cases need. MPI
 * has not started yet, so the cases are listed as if each rank had a host to itself. */
static bool find_mpi_use(const runner *r, bool *used, mpi_threads *threads, problem *why) {
    case_list list;
    if (!request_expand(r->asked, (host_view){r->host, .ranks = 1}, &list, why)) return false;
    *used = false;
    *threads = MPI_HAS_ONE_THREAD;
    FOR_EACH (c, list.cases, list.count) {
        const mpi_threads needed = c->launch != LAUNCH_MPI ? MPI_CALLED_BY_ONE_THREAD
                                   : c->workers > 1        ? MPI_CALLED_BY_WORKERS
                                                           : MPI_HAS_ONE_THREAD;
        *used |= c->launch == LAUNCH_MPI;
        if (needed > *threads) *threads = needed;
    }
    free(list.cases);
    return true;
}

static bool is_one_of_an_mpi_job(void) {
    const char *size = getenv("OMPI_COMM_WORLD_SIZE");
    if (!size) size = getenv("PMI_SIZE");
    return size && strtol(size, NULL, 10) > 1;
}

static bool open_mpi(runner *r, problem *why) {
    bool used;
    mpi_threads threads;
    if (!find_mpi_use(r, &used, &threads, why)) return false;
    if (!used)
        return !is_one_of_an_mpi_job() ||
               fail(why, "no collective here has --launch mpi, so each MPI process would time the "
                         "same cases and write the same file; give it, or start qcoll without "
                         "mpirun");
    if (!mpi_job_open(&r->setup, threads, &r->job, why)) return false;
    r->launches[LAUNCH_MPI].ranks = r->job.ranks;
    if (r->job.processes == 1)
        say("the MPI job has one process; for more, start qcoll with: mpirun -n 2 --bind-to none");
    if (r->job.processes > QC_MAX_RANKS)
        say("a communicator has at most %d ranks, so %d MPI processes stay idle", QC_MAX_RANKS,
            r->job.processes - QC_MAX_RANKS);
    if (r->files || request_has_axis(r->asked, AXIS_RANKS)) return true;
    return request_set_axis(r->asked, AXIS_RANKS, show_count(r->job.ranks->size).text, why);
}

static bool start(runner *r, problem *why) {
    const request *asked = r->asked;
    if (!open_host(r, why) || !open_profile(r, why) || !open_data_files(r, why)) return false;
    r->setup = (run_setup){r->host, r->files, (uint64_t)asked->seed, asked->oversubscribe,
                           asked->timeout_seconds};
    for (int launch = 0; launch < LAUNCH_COUNT; launch++)
        if (launch != LAUNCH_MPI)
            r->launches[launch].ranks = local_launcher_create(&r->setup, launch);
    catch_interrupts();
    return open_kernel_files(r, why) && open_mpi(r, why);
}

runner *runner_open(request *asked, runner_settings settings, problem *why) {
    runner *r = allocate(1, sizeof *r);
    r->asked = asked;
    r->settings = settings;
    r->skips = json_object_new_object();
    r->quota_cpus = qc_quota_cpus("");
    r->replies = allocate(QC_MAX_RANKS, sizeof *r->replies);
    if (start(r, why)) return r;
    runner_close(r);
    return NULL;
}

void runner_close(runner *r) {
    /* After an interrupt, threads may still be in a call that uses the runner. Free nothing
     * then. */
    if (!r || (r->launches[LAUNCH_THREADS].ranks && r->launches[LAUNCH_THREADS].ranks->abandoned))
        return;
    for (int launch = 0; launch < LAUNCH_COUNT; launch++) {
        launcher *ranks = r->launches[launch].ranks;
        if (ranks) ranks->destroy(ranks);
    }
    rank_files_close(r->files);
    machine_close(r->host);
    tdestroy(r->histories, free);
    text_list_free(&r->said);
    json_object_put(r->skips);
    free(r->replies);
    free(r);
}

const machine *runner_machine(const runner *r) {
    return r->host;
}
