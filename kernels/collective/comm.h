/* One rank's handle on a communicator. */
#ifndef QC_COLLECTIVE_COMM_H
#define QC_COLLECTIVE_COMM_H

#include "collective/link.h"
#include "collective/options.h"
#include "collective/plan.h"
#include "platform/pool.h"
#include "transport/window.h"
#include "tuning/profile.h"

/* One worker's message counters, which wrap around. `published` counts the messages that it has
 * sent, and `released` those that it has finished reading from every rank. */
typedef struct qc_message_counts {
    alignas(QC_LINE_PAIR) uint32_t published;
    uint32_t released;
    uint32_t announced; /* the value of `published` when sleeping peers were last woken */
    /* These count the rounds in which the worker has sent packets to other hosts, and those in
     * which it has waited for theirs. */
    uint32_t packets_sent, packets_awaited;
    uint64_t sent_bytes;
    /* Bit s says where the next hand-over message in slot s is written: to the receiver's window if
     * the bit is set, and to the sender's if it is clear. */
    uint8_t swapped;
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
    qc_overrides overrides; /* overrides.kernels is never NULL */
    /* How many calls have run with a custom algorithm (overrides.algorithm). */
    uint32_t custom_calls;

    /* `auto` chooses the tuning from these fields. The profile, the cache sizes and the kind of CPU
     * are rank 0's on every rank, so that all ranks choose alike. */
    qc_profile *profile;
    qc_setting setting;
    int l3_count; /* how many L3 caches the threads of this host run on */
    char *placement;

    /* How the current or last call is run, such as its algorithm and chunks. Points into `plans`.
     */
    qc_plan *plan;
    qc_recorder *recorder; /* NULL unless calls are recorded */
    qc_warnings warnings;
    qc_plans plans;
};

static inline int qc_local_rank(const qc_comm *comm, int rank) {
    return comm->link ? comm->link->local_ranks[rank] : rank;
}

/* All ranks must choose the same tuning. qc_pack_tuning() serializes rank 0's profile, cache sizes
 * and kind of CPU; the caller frees packed->start. qc_follow_tuning() makes a rank adopt them, and
 * warns if its own profile or cache sizes differ. */
qc_status qc_pack_tuning(const qc_comm *comm, qc_packed_tuning *packed);
qc_status qc_follow_tuning(qc_comm *comm, qc_packed_tuning packed);

#endif
