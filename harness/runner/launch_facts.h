/* What a result says about how its ranks ran. */
#ifndef HARNESS_RUNNER_LAUNCH_FACTS_H
#define HARNESS_RUNNER_LAUNCH_FACTS_H

#include "runner/runner.h"

/* Such as "Open MPI v4.1.4"; NULL if MPI has not been started. The caller frees it. */
char *mpi_library_name(void);

/* Whether the workers of the case that was just measured had less than a CPU each: two were on the
 * same one, or there were more of them than a cgroup's quota pays for. */
bool runner_find_shared_cpus(runner *r, const bench_case *c, bool *shared, problem *why);

#endif
