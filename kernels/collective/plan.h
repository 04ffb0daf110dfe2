/* Everything about a call that is decided before any worker starts. */
#ifndef QC_COLLECTIVE_PLAN_H
#define QC_COLLECTIVE_PLAN_H

#include <string.h>

#include "collective/call.h"
#include "collective/ops/op.h"
#include "collective/partition.h"
#include "collective/record.h"
#include "platform/cpu.h"
#include "transport/access.h"
#include "transport/message.h"

/* One worker's share of the planned call. */
typedef struct qc_worker qc_worker;
typedef void qc_run_fn(qc_worker *worker);

typedef struct qc_algorithm_info qc_algorithm_info;

typedef struct qc_plan {
    /* the header of each message; updated for each call */
    _Alignas(QC_CACHE_LINE) qc_envelope envelope;
    bool valid;
    const qc_op_info *op;
    /* The QC_*_ALIKE bits (ops/op.h): regularities in what the ranks send each other. */
    unsigned pattern;
    qc_job job;
    qc_call call;

    /* The fields from here to output_hints are computed once, and reused by later calls that differ
     * only in their pointers, tag or factor. */
    qc_coding sent; /* the encoding in which a rank's input is sent to its peers */
    /* The encoding between hosts. It differs from `sent` only if sums_per_host is set, which means
     * that each host sums its own ranks and sends only that sum. */
    qc_coding crossing;
    bool quantizes; /* the input is floats, and is quantized to `sent` before sending */
    bool sums_per_host;
    /* The reduction to compute. Its `factors`, the ranks' multipliers for QC_REDUCE_PREMUL_SUM, are
     * not set here: they arrive with each message. */
    qc_formula formula;
    size_t element_bytes; /* the size of one output element */
    /* A call is uneven if its slices may differ in length. It is tuned and cut into chunks as if
     * every slice were as long as the longest, and `size` is the length that the input would then
     * have. In an even call, `size` is call.elements. */
    bool is_uneven;
    size_t size;
    const qc_algorithm_info *algorithm;
    int slices;  /* how many slices the algorithm cuts an input into */
    bool relays; /* each rank sums one slice, and then sends that sum to all the others */
    qc_partition partition;
    qc_tuning tuning;
    bool from_profile;
    bool shares_slots; /* slots belong to pairs of ranks, as in a hand-over */
    /* The call is a single chunk, and is small enough for the short slots that a window has in
     * addition to its usual ones. */
    bool is_short;
    bool trades_counts; /* the ranks must first exchange slice lengths (see counts.c) */
    /* The calling thread runs the call at once: the call has one active worker, is not recorded for
     * $QCOLL_RECORD, and needs no exchange of slice lengths. */
    bool is_direct;
    qc_run_fn *run;
    size_t input_bytes, scales_bytes, output_bytes;
    size_t output_first; /* in a sum, the input index that corresponds to output[0] */
    bool fits_in_place;
    ptrdiff_t in_place_bytes; /* the output's address minus the input's, in an in-place call */
    bool can_share_in_place;  /* peers may read the input directly even if it is in place */
    unsigned stage_hints;     /* prefetch and store hints for writing input to the window */
    unsigned relay_hints;     /* hints for writing sums to the window */
    unsigned output_hints;    /* hints for writing the output */

    bool zero_copy; /* peers read the input directly from qc_comm_buffer(); set for each call */

    qc_tally *tally;  /* NULL unless calls are recorded */
    qc_routes routes; /* if `relays` is set, routes.sends[r] is the slice that rank r sums */
} qc_plan;

/* The plans of a communicator's recent calls. A new one replaces the oldest. */
enum { QC_KEPT_PLANS = 32 };
typedef struct qc_plans {
    uint32_t keys[QC_KEPT_PLANS]; /* a hash of each kept plan's call, to speed up the search */
    unsigned made;
    qc_plan kept[QC_KEPT_PLANS];
} qc_plans;

/* Whether two calls have the same types and settings. Their sizes and roots may differ. */
static inline bool qc_is_same_kind(const qc_call *a, const qc_call *b) {
    return a->input_type == b->input_type && a->output_type == b->output_type &&
           !memcmp(&a->format, &b->format, sizeof a->format) &&
           a->chunk_elements == b->chunk_elements && a->active_workers == b->active_workers &&
           a->algorithm == b->algorithm && a->store == b->store && a->sum == b->sum &&
           a->reduction == b->reduction;
}

static inline bool qc_is_in_place(const qc_plan *plan) {
    const qc_call *call = &plan->call;
    return (ptrdiff_t)((uintptr_t)call->output - (uintptr_t)call->input) == plan->in_place_bytes &&
           plan->fits_in_place;
}

/* Checks the call and brings comm->plan up to date. */
qc_status qc_plan_call(qc_comm *comm, qc_op op, const qc_call *call);

/* Replaces comm->plan by one for the same call that has the given `size`. */
qc_status qc_plan_size(qc_comm *comm, size_t size);

/* Checks a call's types and sizes, and fills in the plan's encodings, routes and tensor sizes. It
 * needs neither the call's pointers nor a communicator. */
qc_status qc_plan_types(qc_plan *plan, qc_op op, const qc_call *call, qc_seat seat, int workers);

/* Completes a plan from qc_plan_types(): chooses its algorithm, chunk and workers, and fills in the
 * fields that depend on them. */
qc_status qc_plan_tuning(qc_comm *comm, qc_plan *plan);

/* qc_sent_chunk() returns the input elements that go to rank `to` in one chunk. qc_received_chunk()
 * returns the output elements that come from rank `from` in one chunk. */
static inline qc_span qc_sent_chunk(const qc_plan *plan, int to, size_t chunk) {
    return qc_chunk_of(&plan->partition, plan->routes.sends[to], chunk);
}

static inline qc_span qc_received_chunk(const qc_plan *plan, int from, size_t chunk) {
    return qc_chunk_of(&plan->partition, plan->routes.receives[from], chunk);
}

/* Returns the length of chunk number `chunk` in the longest slice of any rank. */
static inline size_t qc_longest_in_chunk(const qc_plan *plan, size_t chunk) {
    return qc_chunk_elements(&plan->partition, 0, chunk).count;
}

/* Returns the facts from which `auto` chooses a tuning, such as cache and slot sizes, for a
 * communicator with these options whose ranks are all on this host. */
qc_setting qc_setting_here(const qc_comm_options *options);

/* For an all-reduce in which each rank sums one slice, returns the slices' alignment in
 * elements. */
static inline size_t qc_slice_unit(const qc_plan *plan) {
    return qc_max(plan->sent.group, plan->shares_slots ? QC_HAND_OVER_TILE : 1);
}

static inline size_t qc_whole_lines(size_t bytes) {
    return qc_round_up(bytes, QC_CACHE_LINE);
}

/* In a message, a chunk's scales start at the first cache line after its codes. */
static inline size_t qc_part_scales_offset(const qc_coding *coding, size_t elements) {
    return qc_whole_lines(qc_data_bytes(coding->encoding, elements));
}

static inline size_t qc_part_bytes(const qc_coding *coding, size_t elements) {
    return qc_part_scales_offset(coding, elements) +
           qc_scale_bytes(coding->encoding, coding->group, elements);
}

/* Returns the most elements, in whole groups, whose codes, scales and padding fit in `bytes`. */
static inline size_t qc_longest_part(const qc_coding *coding, size_t bytes) {
    const size_t padding = 2 * QC_CACHE_LINE - 2;
    const size_t group_bytes = qc_data_bytes(coding->encoding, coding->group) +
                               qc_scale_bytes(coding->encoding, coding->group, coding->group);
    return (bytes - qc_min(bytes, padding)) / group_bytes * coding->group;
}

#endif
