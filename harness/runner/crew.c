#include "runner/crew.h"

bool all_done(const order *task, const report *reports, int ranks, problem *why) {
    for (int i = 0; i < ranks; i++) {
        if (reports[i].done) continue;
        const char *reason = reports[i].why.text;
        return task->kind == ORDER_CHECK ? fail(why, "%s", reason)
                                         : fail(why, "on rank %d: %s", i, reason);
    }
    return true;
}

int crew_hosts(const crew *self, int ranks) {
    int hosts = 0;
    for (int i = 0; i < ranks; i++)
        hosts += self->host_of[i] == i;
    return hosts;
}

int crew_most_on_a_host(const crew *self, int ranks) {
    int counts[QC_MAX_RANKS] = {0}, most = 0;
    for (int i = 0; i < ranks; i++)
        if (++counts[self->host_of[i]] > most) most++;
    return most;
}
