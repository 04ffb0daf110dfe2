#include "runner/launcher.h"
#include "runner/runner.h"

char *mpi_library_name(void) {
    return NULL;
}

bool mpi_job_open(const run_setup *setup, mpi_threads threads, mpi_job *job, problem *why) {
    (void)setup, (void)threads, (void)job;
    return fail(why, "--launch mpi: this qcoll was built without MPI. Install one (on Debian or "
                     "Ubuntu: apt install libopenmpi-dev openmpi-bin), then build again with "
                     "-DQCOLL_MPI=ON; scripts/bench does both");
}
