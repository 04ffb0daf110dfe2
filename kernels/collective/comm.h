/* One rank's handle on a communicator. */
#ifndef QC_COLLECTIVE_COMM_H
#define QC_COLLECTIVE_COMM_H

#include "collective/link.h"
#include "collective/options.h"
#include "collective/plan.h"
#include "platform/pool.h"
#include "transport/window.h"
#include "tuning/profile.h"

/* How many messages a worker has published and released. The counts wrap around. */
typedef struct qc_message_counts {
    alignas(QC_LINE_PAIR) uint32_t published;
    uint32_t released;
    uint32_t announced;                     /* how many messages sleepers have been woken for */
    uint32_t packets_sent, packets_awaited; /* rounds of packets to and from other hosts */
    uint64_t sent_bytes;
    uint8_t swapped;   /* bit s: slot s's next hand-over message is in the receiver's window */
    bool shares_slots; /* whether the last call that used the slots was a hand-over */
} qc_message_counts;

struct qc_comm {
    int rank; /* `rank` and `ranks` cover all hosts; `windows` counts only this host's */
    int ranks;
    qc_windows windows;
    qc_link *link;             /* NULL on one host */
    qc_message_counts *counts; /* by worker */

    qc_parallel_fn *parallel;
    void *parallel_context;
    qc_pool *pool;

    const qc_kernels *kernels;
    qc_overrides overrides; /* its kernels are never NULL */
    uint32_t custom_calls;  /* how many calls overrides.algorithm has run */

    /* `auto` chooses the tuning from these fields, which follow rank 0 so that all ranks agree. */
    qc_profile *profile;
    qc_setting setting;
    int l3_count; /* how many L3 caches the threads of this host run on */
    char *placement;

    qc_plan *plan;         /* of the current call, or else of the last */
    qc_recorder *recorder; /* NULL unless calls are recorded */
    qc_warnings warnings;
    qc_plans plans;
};

static inline int qc_local_rank(const qc_comm *comm, int rank) {
    return comm->link ? comm->link->local_ranks[rank] : rank;
}

/* Ranks must tune alike. So rank 0 packs its profile and cache sizes, which the caller frees, and
 * each rank follows them, with a warning if they differ from its own. */
qc_status qc_pack_tuning(const qc_comm *comm, qc_packed_tuning *packed);
qc_status qc_follow_tuning(qc_comm *comm, qc_packed_tuning packed);

#endif
