/* Everything about a call that is decided before any worker starts. */
#ifndef QC_COLLECTIVE_PLAN_H
#define QC_COLLECTIVE_PLAN_H

#include "collective/call.h"
#include "collective/partition.h"
#include "platform/cpu.h"
#include "transport/access.h"
#include "transport/message.h"

/* One worker's share of the planned call. */
typedef struct qc_worker qc_worker;
typedef void qc_run_fn(qc_worker *worker);

typedef struct qc_plan {
    bool valid;
    qc_op_info op;
    qc_call call;

    /* These follow from the call's sizes and types, and are kept while they repeat. */
    qc_coding sent;
    bool quantizes;
    int slices; /* one per rank where ranks sum different elements, else one */
    qc_partition partition;
    qc_tuning tuning;
    bool from_profile;
    qc_run_fn *run;
    size_t input_bytes, scales_bytes, output_bytes;
    size_t output_first;   /* the element of the result that this rank's output starts with */
    unsigned stage_hints;  /* from the input to the window */
    unsigned relay_hints;  /* from windows to the window */
    unsigned output_hints; /* from windows to the output */

    /* These also depend on its pointers. */
    bool zero_copy;
    qc_envelope envelope;
} qc_plan;

/* Checks the call and brings comm->plan up to date. */
qc_status qc_plan_call(qc_comm *comm, qc_op op, const qc_call *call);

/* The part of that which needs neither pointers nor a communicator: up to `quantizes`, and the
 * sizes. */
qc_status qc_plan_types(qc_plan *plan, qc_op op, const qc_call *call, int ranks);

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

#endif
