/* The interface of an op, which is a collective such as all-reduce. Each op has a file in this
 * folder, and a line in QC_OPS of tuning/tuning.h.
 *
 * An op defines only which elements each rank sends to each other rank. Its buffer sizes, whether
 * it can run in place, the algorithms' work and the expected results are all derived from that. */
#ifndef QC_COLLECTIVE_OPS_OP_H
#define QC_COLLECTIVE_OPS_OP_H

#include "collective/partition.h"
#include "tuning/tuning.h"

/* A rank's number, and how many ranks there are. */
typedef struct qc_seat {
    int rank, ranks;
} qc_seat;

/* What one rank sends to and receives from each rank, itself included. The index is the peer. */
typedef struct qc_routes {
    qc_span sends[QC_MAX_RANKS];    /* the elements of the input that go to the peer */
    qc_span receives[QC_MAX_RANKS]; /* the elements of the output that the peer's data fills */
} qc_routes;

typedef struct qc_op_info {
    /* Checks a rank's arguments. NULL if the op has no tensors. */
    qc_status (*check)(const char *name, const qc_call *call, qc_seat seat);
    void (*route)(const qc_call *call, qc_seat seat, qc_routes *routes);
    /* Returns the ratio of bus bandwidth to algorithm bandwidth, as nccl-tests defines them. */
    double (*bus_factor)(int ranks);
    bool sums;     /* what arrives is reduced, and not copied */
    bool scatters; /* the input has a slice for each rank, which input_counts may size */
    bool gathers;  /* the output has a slice for each rank, which output_counts may size */
} qc_op_info;

extern const qc_op_info *const qc_ops[QC_OP_COUNT];

#define QC_DECLARE_OP(value, name, info) extern const qc_op_info info;
QC_OPS(QC_DECLARE_OP)

/* ---- Functions that several ops share ---- */

/* These check the types of a call that sums, or of one that only copies. Only a sum may have a
 * format. */
qc_status qc_check_sum(const char *name, const qc_call *call, qc_seat seat);
qc_status qc_check_copy(const char *name, const qc_call *call, qc_seat seat);

/* Checks that the input divides into the ranks' slices, in whole groups if it has a format. */
qc_status qc_check_input_slices(const qc_call *call, int ranks);

/* Fills `slices` with consecutive spans, one per rank. Slice r has counts[r] elements, or `usual`
 * elements if `counts` is NULL. */
void qc_lay_slices(qc_span *slices, int ranks, const size_t *counts, size_t usual);

/* Gives every rank the same span: the first `count` elements. */
void qc_repeat_span(qc_span *spans, int ranks, size_t count);

/* Sets the routes of an op such as all-reduce: every rank is sent the whole input, and each rank's
 * data covers the whole output. */
void qc_route_whole(const qc_call *call, qc_seat seat, qc_routes *routes);

double qc_peers_share(int ranks); /* (ranks - 1) / ranks */

/* ---- Properties derived from an op's qc_op_info ---- */

static inline bool qc_has_data(qc_op op) {
    return qc_ops[op]->check;
}

static inline bool qc_has_counts(const qc_call *call) {
    return call->input_counts || call->output_counts;
}

/* Regularities of an op's routes, which let an algorithm take a shortcut. */
enum {
    QC_SENDS_ALIKE = 1 << 0,  /* each rank sends every rank the same elements */
    QC_STARTS_ALIKE = 1 << 1, /* the elements for a given rank start at one index in all inputs */
    QC_FILLS_ALIKE = 1 << 2,  /* what arrives from every rank fills the whole output, as in a sum */
};

/* Returns which of the QC_*_ALIKE bits hold for an op on this many ranks. All ranks get the same
 * answer. */
unsigned qc_pattern_of(qc_op op, int ranks);

/* Checks a rank's arguments, except for the tensors' addresses and active_workers. */
qc_status qc_check_call(qc_op op, const qc_call *call, qc_seat seat);

/* Returns the length of the buffer that `spans` lie in. */
size_t qc_extent(const qc_span *spans, int ranks);

/* In an in-place call, the input and the output share one buffer. These are their offsets in that
 * buffer, in elements. The offsets are chosen so that the data that a rank sends to itself does not
 * move. */
typedef struct qc_in_place {
    size_t input_first, output_first;
} qc_in_place;

qc_in_place qc_in_place_of(const qc_routes *routes, int rank);

/* Returns whether, in an in-place call, data from a peer would overwrite part of the input. */
bool qc_overwrites_input(const qc_routes *routes, qc_seat seat);

/* Returns whether the call can run in place, which requires that each input element has been sent
 * before a peer's data overwrites it. */
bool qc_fits_in_place(const qc_op_info *op, const qc_routes *routes, qc_seat seat);

#endif
