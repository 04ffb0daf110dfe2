/* The interface of an algorithm. Each has a file here and a row in QC_ALGORITHMS (tuning.h). */
#ifndef QC_COLLECTIVE_ALGORITHMS_ALGORITHM_H
#define QC_COLLECTIVE_ALGORITHMS_ALGORITHM_H

#include "collective/plan.h"

/* Describes an algorithm. Its functions may read the call and its types from `plan`. But can_run()
 * and slices() must not read plan->algorithm or plan->slices, which are not yet set. */
struct qc_algorithm_info {
    unsigned ops; /* a bit for each op that the algorithm can run */
    /* Returns whether the algorithm can run this call of two ranks or more. NULL means always. */
    bool (*can_run)(const qc_plan *plan, const qc_setting *setting);
    /* Returns how many slices an input is cut into: one per rank, or 1 if it is sent whole. */
    int (*slices)(const qc_plan *plan);
    qc_run_fn *run;
    /* Returns the size of the slot that a chunk of this many elements needs. */
    size_t (*slot_bytes)(const qc_plan *plan, size_t elements);
    /* Returns the longest chunk of whole groups that fits a slot of this size; it may be 0. */
    size_t (*longest_chunk)(const qc_plan *plan, size_t slot_bytes);
    /* Returns the longest chunk that `auto` may choose. `share` is how many elements of each slice
     * one worker handles. If auto_chunk is NULL, the limit is the longest chunk that fits in
     * qc_auto_message_bytes(). */
    size_t (*auto_chunk)(const qc_plan *plan, const qc_setting *setting, size_t share);
    /* True if the algorithm's slots belong to pairs of ranks, and not to the sender. */
    bool shares_slots;
};

#define QC_DECLARE_ALGORITHM(value, name, info) extern const qc_algorithm_info info;
QC_ALGORITHMS(QC_DECLARE_ALGORITHM)
extern const qc_algorithm_info qc_per_host;

/* The algorithms, indexed by qc_algorithm. The entry for `auto` is NULL. */
extern const qc_algorithm_info *const qc_algorithms[QC_ALGORITHM_COUNT + 1];

const char *qc_algorithm_name(qc_algorithm algorithm);

/* Returns whether an algorithm can run an op. A single rank can use only one-shot. */
bool qc_algorithm_runs(qc_algorithm algorithm, qc_op op, int ranks);

/* Returns whether more than one algorithm can run this op on this many ranks. */
bool qc_has_algorithms(qc_op op, int ranks);

/* Chooses a call's algorithm. A call across hosts with QC_SUM_PER_HOST always gets the per-host
 * algorithm, which sends only each host's sum over the network. Any other call gets `asked` if that
 * algorithm can run the call, or else the built-in choice for this kind of CPU. A built-in choice
 * may also say whether stores should bypass the cache. */
qc_choice qc_choose_algorithm(const qc_plan *plan, const qc_setting *setting, qc_algorithm asked);

/* Sets the plan's algorithm, and the fields that follow from it, such as the number of slices. */
void qc_plan_algorithm(qc_plan *plan, qc_algorithm algorithm);

/* Returns the number of ranks: the slice count of an algorithm in which each rank sums a slice. */
int qc_slice_per_rank(const qc_plan *plan);

/* Runs a sum on a communicator of one rank, when nothing is to be quantized. It sends no
 * message. */
qc_run_fn qc_run_alone;

/* An algorithm from outside the library, such as a baseline's. It may use qc_comm_buffer() as
 * scratch memory. The library therefore never lets peers read an input directly from that buffer in
 * a call that such an algorithm runs. */
typedef struct qc_custom_algorithm {
    unsigned ops;
    qc_run_fn *run;
    /* Chooses a call's tuning, in place of the library. Of the result's fields, only `store`
     * (whether stores bypass the cache) may be left `auto`. */
    qc_tuning (*tune)(const qc_comm *comm, const qc_call *call);
    qc_status (*check_room)(const qc_comm *comm, const qc_plan *plan);
} qc_custom_algorithm;

#endif
