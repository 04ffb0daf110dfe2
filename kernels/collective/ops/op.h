/* What an op is. Each has a file in this folder, and a line in QC_OPS of tuning/tuning.h.
 *
 * An op says only who gives what to whom. From that follow its sizes, its in-place rule, what
 * one-shot does for it, and what the harness expects of it. */
#ifndef QC_COLLECTIVE_OPS_OP_H
#define QC_COLLECTIVE_OPS_OP_H

#include "tuning/tuning.h"

/* How many slices a rank's input and output have. All slices are equally long. */
typedef struct qc_slicing {
    int input; /* 1 if every receiver gets the whole input, or else the number of ranks */
    int output;
} qc_slicing;

/* A sending rank and a receiving rank, which may be the same, out of `ranks`. */
typedef struct qc_route {
    int ranks, from, to;
} qc_route;

enum { QC_NOWHERE = -1 };

typedef struct qc_op_info {
    /* Checks the types and the format. NULL if the op has no tensors. */
    qc_status (*check)(const char *name, const qc_call *call);
    qc_slicing (*slicing)(int ranks);
    /* Returns the slice of route.to's output that gets route.from's data, or QC_NOWHERE. */
    int (*destination)(qc_route route);
    /* Returns the ratio of bus bandwidth to algorithm bandwidth, as nccl-tests defines them. */
    double (*bus_factor)(int ranks);
    /* True if each receiver gets the sum of the ranks' data (or nothing), and false if floats are
     * copied unchanged. For a sum, destination() is called only with from == to. */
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

/* Returns whether each rank receives a different slice of an input, as in a reduce-scatter. */
static inline bool qc_scatters(const qc_op_info *op, int ranks) {
    return op->slicing(ranks).input > 1;
}

/* Returns the length of a rank's output. Here and below, `elements` is the length of its input. */
size_t qc_output_elements(const qc_op_info *op, size_t elements, int ranks);

/* Elements that go from one rank's input to another's output. */
typedef struct qc_part {
    size_t input_first, output_first, count;
} qc_part;

/* Returns the elements that route.from sends to route.to's output; there may be none. A sum is
 * reported once, on the route from the receiver to itself. */
qc_part qc_part_of(const qc_op_info *op, size_t elements, qc_route route);

/* The elements at which the input and the output start in the buffer of an in-place call. They are
 * placed so that a rank's own data does not move. */
typedef struct qc_in_place {
    size_t input_first, output_first;
} qc_in_place;

qc_in_place qc_in_place_of(const qc_op_info *op, size_t elements, int ranks, int rank);

#endif
