/* What an op is. Each has a file in this folder, and a line in QC_OPS of tuning/tuning.h.
 *
 * An op says only who gives what to whom. From that follow its sizes, its in-place rule, what
 * one-shot does for it, and what the harness expects of it. */
#ifndef QC_COLLECTIVE_OPS_OP_H
#define QC_COLLECTIVE_OPS_OP_H

#include "tuning/tuning.h"

/* How many slices a rank's input and output have. All slices are equally long. */
typedef struct qc_slicing {
    int input; /* 1 if each rank is given all of it, or one for each rank */
    int output;
} qc_slicing;

/* A giver and a receiver, which may be the same rank. */
typedef struct qc_route {
    int ranks, from, to;
} qc_route;

enum { QC_NOWHERE = -1 };

typedef struct qc_op_info {
    /* Checks the types and the format. NULL if the op has no tensors. */
    qc_status (*check)(const char *name, const qc_call *call);
    qc_slicing (*slicing)(int ranks);
    /* The slice of the receiver's output that gets what the giver has for it, or QC_NOWHERE. */
    int (*destination)(qc_route route);
    /* busbw over algbw, as nccl-tests defines them. */
    double (*bus_factor)(int ranks);
    /* If so, a receiver gets the sum of what all ranks have for it, or nothing. Only its route to
     * itself is asked about. Otherwise floats are copied unchanged. */
    bool sums;
} qc_op_info;

extern const qc_op_info *const qc_ops[QC_OP_COUNT];

#define QC_DECLARE_OP(value, name, info) extern const qc_op_info info;
QC_OPS(QC_DECLARE_OP)

/* ---- Functions that several ops share ---- */

qc_status qc_check_sum(const char *name, const qc_call *call);
qc_status qc_check_copy(const char *name, const qc_call *call);
qc_slicing qc_unsliced(int ranks);
int qc_first_slice(qc_route route);
double qc_peers_share(int ranks); /* (ranks - 1) / ranks */

/* ---- What follows from an op's functions ---- */

static inline bool qc_has_data(qc_op op) {
    return qc_ops[op]->check;
}

/* Whether ranks are given different slices of an input. */
static inline bool qc_scatters(const qc_op_info *op, int ranks) {
    return op->slicing(ranks).input > 1;
}

/* In all of these, `elements` is the length of a rank's input. */
size_t qc_output_elements(const qc_op_info *op, size_t elements, int ranks);

/* Elements that go from one rank's input to another's output. */
typedef struct qc_part {
    size_t input_first, output_first, count;
} qc_part;

/* A rank's output is made of the parts from all ranks. A part is empty if the giver has nothing for
 * the receiver. A sum is listed once, as the part that the receiver gives itself. */
qc_part qc_part_of(const qc_op_info *op, size_t elements, qc_route route);

/* In place, the input and the output share a buffer in such a way that the part which a rank gives
 * itself does not move. These are the elements of that buffer at which the two start. */
typedef struct qc_in_place {
    size_t input_first, output_first;
} qc_in_place;

qc_in_place qc_in_place_of(const qc_op_info *op, size_t elements, int ranks, int rank);

#endif
