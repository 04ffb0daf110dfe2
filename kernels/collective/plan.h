/* Everything about a call that is decided before any worker starts. */
#ifndef QC_COLLECTIVE_PLAN_H
#define QC_COLLECTIVE_PLAN_H

#include "collective/lab.h"
#include "collective/partition.h"
#include "platform/cpu.h"
#include "transport/access.h"
#include "transport/message.h"

typedef struct qc_plan {
    bool valid;
    qc_op op;
    qc_call call;

    /* These follow from the call's sizes and types, and are kept while they repeat. */
    qc_coding sent;
    bool quantizes;
    int slices; /* one per rank where ranks sum different elements, else one */
    qc_partition partition;
    qc_tuning tuning;
    bool from_profile;
    size_t input_bytes, scales_bytes, output_bytes;
    unsigned stage_hints;  /* from the input to the window */
    unsigned relay_hints;  /* from windows to the window */
    unsigned output_hints; /* from windows to the output */

    /* These also depend on its pointers. */
    bool zero_copy;
    qc_envelope envelope;
} qc_plan;

/* Checks the call and brings comm->plan up to date. */
qc_status qc_plan_call(qc_comm *comm, qc_op op, const qc_call *call);

/* The part of that which needs neither pointers nor a group: up to `quantizes`, and the sizes. */
qc_status qc_plan_types(qc_plan *plan, qc_op op, const qc_call *call, int ranks);

/* The slot that a chunk of this many elements needs. */
size_t qc_plan_slot_bytes(const qc_plan *plan, int slices, size_t elements);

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
