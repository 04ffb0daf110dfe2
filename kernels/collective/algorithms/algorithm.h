/* What an algorithm provides. Each has a file of its own, and a row in tuning/tuning.h. */
#ifndef QC_COLLECTIVE_ALGORITHMS_ALGORITHM_H
#define QC_COLLECTIVE_ALGORITHMS_ALGORITHM_H

#include "collective/plan.h"

/* The plan has its types and its slices. */
typedef struct qc_algorithm_code {
    qc_run_fn *run;
    /* The slot that a chunk of this many elements needs. */
    size_t (*slot_bytes)(const qc_plan *plan, size_t elements);
    /* The longest chunk of whole groups that fits a slot of this size; perhaps 0. */
    size_t (*longest_chunk)(const qc_plan *plan, size_t slot_bytes);
} qc_algorithm_code;

#define QC_DECLARE_CODE(value, name, code, ...) extern const qc_algorithm_code code;
QC_ALGORITHMS(QC_DECLARE_CODE)

extern const qc_algorithm_code *const qc_algorithm_codes[QC_ALGORITHM_COUNT];

/* In place of any of those, for QC_SUM_PER_HOST across hosts. */
extern const qc_algorithm_code qc_per_host;

/* Sums on a rank with no peer and nothing to quantize, which needs no message. */
qc_run_fn qc_run_alone;

/* An algorithm from outside the library. It may use qc_comm_buffer() for itself, so inputs are
 * never read from there. */
typedef struct qc_custom_algorithm {
    qc_run_fn *run;
    /* In place of the profile and the rule. Only the store may be left `auto`. */
    qc_tuning (*tune)(const qc_comm *comm, const qc_call *call);
    qc_status (*check_room)(const qc_comm *comm, const qc_plan *plan);
} qc_custom_algorithm;

#endif
