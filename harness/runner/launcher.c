#include "runner/launcher.h"

bool all_done(const rank_task *task, const reply *replies, int ranks, problem *why) {
    for (int i = 0; i < ranks; i++) {
        if (replies[i].done) continue;
        const char *reason = replies[i].why.text;
        return task->kind == TASK_CHECK || !case_is_collective(&task->c)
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
