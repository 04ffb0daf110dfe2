#include "runner/launcher.h"

#include "platform/cgroup.h"
#include "runner/leader.h"
#include "runner/runner.h"

bool all_done(const rank_task *task, const reply *replies, int ranks, problem *why) {
    for (int i = 0; i < ranks; i++) {
        if (replies[i].done) continue;
        const char *reason = replies[i].why.text;
        return task->kind == TASK_CHECK || case_is_users(&task->c)
                   ? fail(why, "%s", reason)
                   : fail(why, "on rank %d: %s", i, reason);
    }
    return true;
}

int launcher_hosts(const launcher *self, int ranks) {
    int hosts = 0;
    for (int i = 0; i < ranks; i++)
        hosts += self->host_of[i] == i;
    return hosts;
}

int launcher_most_on_a_host(const launcher *self, int ranks) {
    int counts[QC_MAX_RANKS] = {0}, most = 0;
    for (int i = 0; i < ranks; i++)
        if (++counts[self->host_of[i]] > most) most++;
    return most;
}

/* `replies` are those to TASK_INSPECT. */
static bool launcher_shares_cpus(const launcher *self, const reply *replies, int ranks,
                                 int workers) {
    AUTO_FREE bool(*taken)[QC_MAX_CPUS] = allocate((size_t)ranks, sizeof *taken); /* by machine */
    int under_quota = 0;
    for (int i = 0; i < ranks; i++) {
        for (const int *cpu = replies[i].found.cpus; cpu < replies[i].found.cpus + workers; cpu++) {
            if (*cpu < 0 || *cpu >= QC_MAX_CPUS) continue;
            if (taken[self->machine_of[i]][*cpu]) return true;
            taken[self->machine_of[i]][*cpu] = true;
        }
        if (self->host_of[i] == 0) under_quota += workers;
    }
    return under_quota > qc_quota_cpus("");
}

bool runner_find_shared_cpus(runner *r, const bench_case *c, bool *shared, problem *why) {
    if (!give_task(r, &(rank_task){.c = *c}, TASK_INSPECT, why)) return false;
    *shared = launcher_shares_cpus(r->launches[c->launch].ranks, r->replies, operands_of(c).ranks,
                                   c->workers);
    return true;
}
