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
    bool valid;
    const qc_op_info *op;
    qc_job job;
    qc_call call;

    /* The fields from here to output_hints are reused while calls differ only in pointers. */
    qc_coding sent;     /* how a rank's input is held on its way to the peers */
    qc_coding crossing; /* how data is held between hosts; it differs only for sums per host */
    bool quantizes;     /* the input is quantized into `sent` on the way */
    int divisor;        /* the sum is divided by this: the ranks for a mean, else 1 */
    bool scatters;      /* the op gives each rank a different slice of the inputs */
    bool gets_sum;      /* this rank's output is a sum, and not copies or nothing */
    const qc_algorithm_info *algorithm;
    int slices;  /* how many slices the algorithm cuts an input into */
    bool relays; /* each rank sums a slice and sends that on, as all need the whole sum */
    qc_partition partition;
    qc_tuning tuning;
    bool from_profile;
    bool shares_slots; /* slots belong to pairs of ranks, as in a hand-over */
    bool is_direct;    /* the calling thread does all the work, and the call is not recorded */
    qc_run_fn *run;
    size_t input_bytes, scales_bytes, output_bytes;
    size_t output_first; /* the element of the inputs that belongs at the start of the output */
    ptrdiff_t in_place_bytes; /* from the input to the output, when they are in place */
    bool can_share_in_place;  /* peers may read the input directly even if it is in place */
    unsigned stage_hints;     /* prefetch and store hints for writing input to the window */
    unsigned relay_hints;     /* hints for writing sums to the window */
    unsigned output_hints;    /* hints for writing the output */

    /* These also depend on the call's pointers, so they are set for every call. */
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

static inline bool qc_is_in_place(const qc_plan *plan) {
    const qc_call *call = &plan->call;
    return (ptrdiff_t)((uintptr_t)call->output - (uintptr_t)call->input) == plan->in_place_bytes &&
           call->input_type == call->output_type;
}

/* Checks the call and brings comm->plan up to date. */
qc_status qc_plan_call(qc_comm *comm, qc_op op, const qc_call *call);

/* Checks a call's types and sizes, and fills in the plan's encodings and tensor sizes. It needs
 * neither the call's pointers nor a communicator. */
qc_status qc_plan_types(qc_plan *plan, qc_op op, const qc_call *call, int ranks, int workers);

/* Returns what `auto` would know of a communicator with these options on this host alone. */
qc_setting qc_setting_here(const qc_comm_options *options);

/* Returns the multiple of elements at which slices start, where the algorithm chooses them. */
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
