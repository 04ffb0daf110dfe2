/* Everything about a call that is decided before any worker starts. */
#ifndef QC_COLLECTIVE_PLAN_H
#define QC_COLLECTIVE_PLAN_H

#include <string.h>

#include "collective/call.h"
#include "collective/partition.h"
#include "collective/record.h"
#include "platform/cpu.h"
#include "transport/access.h"
#include "transport/message.h"

/* One worker's share of the planned call. */
typedef struct qc_worker qc_worker;
typedef void qc_run_fn(qc_worker *worker);

typedef struct qc_plan {
    bool valid;
    qc_op_info op;
    int ranks;
    qc_call call;

    /* These follow from the call's sizes and types, and are kept while they repeat. */
    qc_coding sent;     /* what a rank offers */
    qc_coding crossing; /* what hosts exchange: the same, unless they send sums of their own */
    bool quantizes;     /* the input, into `sent` */
    int divisor;        /* of the finished sum: `ranks` for a mean, else 1 */
    bool sums_hosts;    /* QC_SUM_PER_HOST, and there are several */
    int slices;         /* one per rank where ranks sum different elements, else one */
    qc_partition partition;
    qc_tuning tuning;
    bool from_profile;
    bool shares_slots; /* as in qc_algorithm_info */
    bool is_direct;    /* one worker and no tally, so that one test rules out both */
    qc_run_fn *run;
    size_t input_bytes, scales_bytes, output_bytes;
    size_t output_first;   /* the element of the result that this rank's output starts with */
    unsigned stage_hints;  /* from the input to the window */
    unsigned relay_hints;  /* from windows to the window */
    unsigned output_hints; /* from windows to the output */
    bool prefetches_input; /* in a hand-over of plain floats */

    /* These also depend on its pointers. */
    bool zero_copy;
    qc_envelope envelope;

    qc_tally *tally; /* NULL unless calls are recorded */
} qc_plan;

/* Whether two calls differ in nothing but their pointers. */
static inline bool qc_is_same_job(const qc_call *a, const qc_call *b) {
    return a->elements == b->elements && a->input_type == b->input_type &&
           a->output_type == b->output_type && !memcmp(&a->format, &b->format, sizeof a->format) &&
           a->chunk_elements == b->chunk_elements && a->active_workers == b->active_workers &&
           a->algorithm == b->algorithm && a->store == b->store && a->sum == b->sum &&
           a->reduction == b->reduction;
}

static inline bool qc_sums_per_host(const qc_op_info *op, const qc_call *call) {
    return op->sums && call->sum == QC_SUM_PER_HOST;
}

/* Checks the call and brings comm->plan up to date. */
qc_status qc_plan_call(qc_comm *comm, qc_op op, const qc_call *call);

/* The part of that which needs neither pointers nor a communicator: up to `quantizes`, and the
 * sizes. */
qc_status qc_plan_types(qc_plan *plan, qc_op op, const qc_call *call, int ranks);

static inline qc_job qc_plan_job(const qc_plan *plan, qc_op op, int workers) {
    return (qc_job){op, plan->ranks, workers, plan->sent.encoding, plan->call.input_type};
}

/* Fills in `slices` and `shares_slots`. */
static inline void qc_plan_algorithm(qc_plan *plan, const qc_job *job, qc_algorithm algorithm) {
    plan->slices = qc_slices(algorithm, job, plan->call.elements);
    plan->shares_slots = qc_shares_slots(algorithm);
}

/* What the slices of an all-reduce are multiples of. */
static inline size_t qc_slice_unit(const qc_plan *plan) {
    return qc_max(plan->sent.group, plan->shares_slots ? QC_EXCHANGE_TILE : 1);
}

/* Whether each rank sends a result of its own to all the others. */
static inline bool qc_plan_relays(const qc_plan *plan) {
    return plan->op.gathers || (plan->slices > 1 && !plan->op.scatters);
}

/* In place, the smaller of the input and the output is this rank's part of the larger. These give
 * where each starts in the memory that they share. */
static inline size_t qc_in_place_input_offset(const qc_plan *plan, int rank) {
    return plan->op.gathers ? (size_t)rank * plan->input_bytes : 0;
}

static inline size_t qc_in_place_output_offset(const qc_plan *plan, int rank) {
    return plan->op.scatters ? (size_t)rank * plan->output_bytes : 0;
}

/* A part of a message is the codes of one chunk and then, from the next cache line, its scales. */
static inline size_t qc_whole_lines(size_t bytes) {
    return qc_round_up(bytes, QC_CACHE_LINE);
}

static inline size_t qc_part_scales_offset(const qc_coding *coding, size_t elements) {
    return qc_whole_lines(qc_data_bytes(coding->encoding, elements));
}

static inline size_t qc_part_bytes(const qc_coding *coding, size_t elements) {
    return qc_part_scales_offset(coding, elements) +
           qc_scale_bytes(coding->encoding, coding->group, elements);
}

/* The most elements, in whole groups, whose part and its padding to a line fit so many bytes. */
static inline size_t qc_longest_part(const qc_coding *coding, size_t bytes) {
    const size_t padding = 2 * QC_CACHE_LINE - 2;
    const size_t group_bytes = qc_data_bytes(coding->encoding, coding->group) +
                               qc_scale_bytes(coding->encoding, coding->group, coding->group);
    return (bytes - qc_min(bytes, padding)) / group_bytes * coding->group;
}

#endif
