/* The tables of ops and algorithms, what can be tuned in a call, and what that depends on. */
#ifndef QC_TUNING_TUNING_H
#define QC_TUNING_TUNING_H

#include <qcoll/kernel.h>

#include "simd/kernels.h"

/* ---- Ops ---- */

#define QC_OPS(ROW)                                                                                \
    ROW(QC_ALL_REDUCE, "all-reduce", .has_data = true, .sums = true)                               \
    ROW(QC_REDUCE_SCATTER, "reduce-scatter", .has_data = true, .sums = true, .scatters = true)     \
    ROW(QC_ALL_GATHER, "all-gather", .has_data = true, .gathers = true)                            \
    ROW(QC_BARRIER, "barrier", .has_data = false)

typedef struct qc_op_info {
    const char *name;
    bool has_data;
    bool sums;     /* else it copies floats, unchanged */
    bool scatters; /* rank r's output is slice r of the result; in place, slice r of its input */
    bool gathers;  /* the output is every rank's result; in place, the input is this rank's part */
} qc_op_info;

#define QC_ROW_VALUE(value, ...) value,
#define QC_ROW_INDEX(value, ...) value##_ROW,

typedef enum qc_op { QC_OPS(QC_ROW_VALUE) } qc_op;
enum { QC_OPS(QC_ROW_INDEX) QC_OP_COUNT };

extern const qc_op_info qc_ops[QC_OP_COUNT];

/* ---- Algorithms ---- */

/* The third column is the qc_algorithm_code that the algorithm's file in collective/ defines. */
#define QC_ALGORITHMS(ROW)                                                                         \
    ROW(QC_ALGORITHM_ONE_SHOT, "one-shot", qc_one_shot, .ops = ~0u)                                \
    ROW(QC_ALGORITHM_TWO_SHOT, "two-shot", qc_two_shot, .ops = 1 << QC_ALL_REDUCE,                 \
        .relays_sums = true)                                                                       \
    ROW(QC_ALGORITHM_HAND_OVER, "hand-over", qc_hand_over, .ops = ~(1u << QC_BARRIER),             \
        .relays_sums = true, .shares_slots = true)

typedef struct qc_algorithm_info {
    unsigned ops; /* a bit for each qc_op that it can run */
    /* Where all ranks need the whole sum, each sums one slice and sends that to the others. */
    bool relays_sums;
    /* Slots belong to pairs of ranks, not to the sender, so the ranks must be on one host. */
    bool shares_slots;
} qc_algorithm_info;

/* The count includes `auto`, which runs no op. */
enum { QC_ALGORITHM_AUTO_ROW, QC_ALGORITHMS(QC_ROW_INDEX) QC_ALGORITHM_COUNT };

/* One rank has only one-shot, which is also what runs in place of an algorithm that cannot. */
bool qc_algorithm_runs(qc_algorithm algorithm, qc_op op, int ranks);

/* Whether there is more than one to choose from. */
bool qc_has_algorithms(qc_op op, int ranks);

bool qc_shares_slots(qc_algorithm algorithm);

/* ---- Tuning ---- */

enum { QC_STORE_COUNT = QC_STORE_STREAM_ALL + 1, QC_SUM_COUNT = QC_SUM_PER_HOST + 1 };
enum { QC_REDUCTION_COUNT = QC_REDUCE_MEAN + 1 };

/* These end with NULL. */
extern const char *const qc_op_names[];
extern const char *const qc_algorithm_names[];
extern const char *const qc_store_names[];
extern const char *const qc_sum_names[];
extern const char *const qc_reduction_names[];

/* A zero field is still to be chosen. */
typedef struct qc_tuning {
    size_t chunk_elements;
    int active_workers;
    qc_algorithm algorithm;
    qc_store store;
    qc_blocking blocking; /* only a kernel's tuning has it, and then nothing else but `store` */
} qc_tuning;

/* A kind of call on a kind of communicator. */
typedef struct qc_job {
    qc_op op;
    int ranks;
    int workers;      /* available to each rank */
    qc_encoding sent; /* what the ranks exchange */
    qc_type input_type;
} qc_job;

/* A kind of kernel call. Every sum is QC_KERNEL_FUSED, whatever its output. */
typedef struct qc_kernel_job {
    qc_kernel_op op;
    int inputs, workers;
    qc_encoding input, output;
} qc_kernel_job;

int qc_compare_jobs(const qc_job *a, const qc_job *b);

/* Whether a second round of messages carries sums, in the output type. */
bool qc_relays_sums(qc_algorithm algorithm, const qc_job *job, size_t elements);

/* Into how many slices the input is cut: one per rank if ranks sum different elements, else one.
 * Each peer is sent one slice. */
int qc_slices(qc_algorithm algorithm, const qc_job *job, size_t elements);

#endif
