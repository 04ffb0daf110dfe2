/* The lists of ops and algorithms, the settings that can be tuned in a call, and the keys under
 * which a profile lists those settings. */
#ifndef QC_TUNING_TUNING_H
#define QC_TUNING_TUNING_H

#include <qcoll/kernel.h>

#include "simd/kernels.h"

/* The collectives, or ops. Each row has the enum value, the name, and the qc_op_info that the op's
 * file in collective/ops defines. */
#define QC_OPS(ROW)                                                                                \
    ROW(QC_ALL_REDUCE, "all-reduce", qc_all_reduce_op)                                             \
    ROW(QC_REDUCE_SCATTER, "reduce-scatter", qc_reduce_scatter_op)                                 \
    ROW(QC_ALL_GATHER, "all-gather", qc_all_gather_op)                                             \
    ROW(QC_BARRIER, "barrier", qc_barrier_op)                                                      \
    ROW(QC_BROADCAST, "broadcast", qc_broadcast_op)                                                \
    ROW(QC_ALL_TO_ALL, "all-to-all", qc_all_to_all_op)

/* Each algorithm that a call may name: its enum value, its name, and its qc_algorithm_info. */
#define QC_ALGORITHMS(ROW)                                                                         \
    ROW(QC_ALGORITHM_ONE_SHOT, "one-shot", qc_one_shot)                                            \
    ROW(QC_ALGORITHM_TWO_SHOT, "two-shot", qc_two_shot)                                            \
    ROW(QC_ALGORITHM_HAND_OVER, "hand-over", qc_hand_over)

#define QC_ROW_VALUE(value, ...) value,
#define QC_ROW_INDEX(value, ...) value##_ROW,

typedef enum qc_op { QC_OPS(QC_ROW_VALUE) } qc_op;
enum { QC_OPS(QC_ROW_INDEX) QC_OP_COUNT };

/* A set of ops is a bit mask, with one bit for each op. */
#define QC_OP_BIT(op) (1u << (op))
#define QC_ANY_OP (~0u)

/* QC_ALGORITHM_COUNT counts `auto` too. */
enum { QC_ALGORITHM_AUTO_ROW, QC_ALGORITHMS(QC_ROW_INDEX) QC_ALGORITHM_COUNT };

/* The per-host algorithm sums within each host first, which changes the result's bits. So it is not
 * in QC_ALGORITHMS, and a call can select it only with QC_SUM_PER_HOST. */
#define QC_ALGORITHM_PER_HOST ((qc_algorithm)QC_ALGORITHM_COUNT)

enum { QC_STORE_COUNT = QC_STORE_STREAM_ALL + 1, QC_SUM_COUNT = QC_SUM_PER_HOST + 1 };

/* The names of the values, in order. Each list ends with NULL. */
extern const char *const qc_op_names[];
extern const char *const qc_algorithm_names[];
extern const char *const qc_store_names[];
extern const char *const qc_sum_names[];
extern const char *const qc_reduction_names[];

/* The settings that change a call's speed but not its result. A zero field means `auto`. */
typedef struct qc_tuning {
    size_t chunk_elements;
    int active_workers;
    qc_algorithm algorithm;
    qc_store store;
    /* A kernel's prefetch distance and block size. Kernels use only this field and `store`. */
    qc_blocking blocking;
} qc_tuning;

/* The key under which a profile lists a collective's tunings, one for each range of sizes. */
typedef struct qc_job {
    qc_op op;
    int ranks;
    int workers;      /* how many workers each rank has, active or not */
    qc_encoding sent; /* the encoding in which inputs are sent */
    qc_type input_type;
} qc_job;

/* The key under which a profile lists a kernel. Both `reduce` and `fused` are listed as
 * QC_KERNEL_FUSED. */
typedef struct qc_kernel_job {
    qc_kernel_op op;
    int inputs, workers;
    qc_encoding input, output;
} qc_kernel_job;

int qc_compare_jobs(const qc_job *a, const qc_job *b);

#endif
