/* What an algorithm is. Each has a file in this folder, and a line in QC_ALGORITHMS of
 * tuning/tuning.h. */
#ifndef QC_COLLECTIVE_ALGORITHMS_ALGORITHM_H
#define QC_COLLECTIVE_ALGORITHMS_ALGORITHM_H

#include "collective/plan.h"

/* The plan that these are given has its types. All but can_run() and slices() also find the
 * algorithm and its slices there. */
struct qc_algorithm_info {
    unsigned ops; /* those that it can run */
    /* Whether it can run this call of such an op, among two ranks or more. NULL if it always can.
     */
    bool (*can_run)(const qc_plan *plan, const qc_setting *setting);
    /* Into how many slices it cuts an input: 1 if each peer is sent all of it, else one per rank.
     */
    int (*slices)(const qc_plan *plan);
    qc_run_fn *run;
    /* The slot that a chunk of this many elements needs. */
    size_t (*slot_bytes)(const qc_plan *plan, size_t elements);
    /* The longest chunk of whole groups that fits a slot of this size; perhaps 0. */
    size_t (*longest_chunk)(const qc_plan *plan, size_t slot_bytes);
    /* The longest chunk that `auto` may take, for a worker with `share` elements of each slice.
     * NULL for the chunk that fills qc_auto_message_bytes(). */
    size_t (*auto_chunk)(const qc_plan *plan, const qc_setting *setting, size_t share);
    /* Its slots belong to pairs of ranks, and not to the sender. */
    bool shares_slots;
};

#define QC_DECLARE_ALGORITHM(value, name, info) extern const qc_algorithm_info info;
QC_ALGORITHMS(QC_DECLARE_ALGORITHM)
extern const qc_algorithm_info qc_per_host;

/* NULL for `auto`. The last is QC_ALGORITHM_PER_HOST. */
extern const qc_algorithm_info *const qc_algorithms[QC_ALGORITHM_COUNT + 1];

const char *qc_algorithm_name(qc_algorithm algorithm);

/* One-shot runs every op, and is all that one rank has. */
bool qc_algorithm_runs(qc_algorithm algorithm, qc_op op, int ranks);

/* Whether a call can name more than one algorithm. */
bool qc_has_algorithms(qc_op op, int ranks);

/* Returns the algorithm that a call gets. That is per-host if the call's sum needs it, else `asked`
 * if it can run the call, and else the choice of the machines' table. */
qc_algorithm qc_choose_algorithm(const qc_plan *plan, const qc_setting *setting,
                                 qc_algorithm asked);

/* Enters an algorithm and its slices in the plan. */
void qc_plan_algorithm(qc_plan *plan, qc_algorithm algorithm);

/* slices() for an algorithm in which each rank sums one slice. */
int qc_slice_per_rank(const qc_plan *plan);

/* Runs a sum that needs no message: there is one rank, and nothing to quantize. */
qc_run_fn qc_run_alone;

/* An algorithm from outside the library. It may use qc_comm_buffer() for itself, so inputs are
 * never read from there. */
typedef struct qc_custom_algorithm {
    unsigned ops;
    qc_run_fn *run;
    /* In place of the profile and the rule. Only the store may be left `auto`. */
    qc_tuning (*tune)(const qc_comm *comm, const qc_call *call);
    qc_status (*check_room)(const qc_comm *comm, const qc_plan *plan);
} qc_custom_algorithm;

#endif
