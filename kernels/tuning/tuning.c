#include "tuning/tuning.h"

#define NAME(value, name, ...) [value] = (name),
#define OP(value, ...) [value] = {__VA_ARGS__},
#define ALGORITHM(value, name, code, ...) [value] = {__VA_ARGS__},

const qc_op_info qc_ops[QC_OP_COUNT] = {QC_OPS(OP)};
static const qc_algorithm_info algorithms[QC_ALGORITHM_COUNT] = {QC_ALGORITHMS(ALGORITHM)};

const char *const qc_op_names[QC_OP_COUNT + 1] = {QC_OPS(NAME)};
const char *const qc_algorithm_names[QC_ALGORITHM_COUNT + 1] = {"auto", QC_ALGORITHMS(NAME)};
const char *const qc_reduction_names[] = {"sum", "mean", NULL};
const char *const qc_sum_names[] = {"exact", "per-host", NULL};
const char *const qc_store_names[] = {"auto", "cached", "stream", "stream-all", NULL};

bool qc_algorithm_runs(qc_algorithm algorithm, qc_op op, int ranks) {
    return ranks > 1 ? algorithms[algorithm].ops >> op & 1 : algorithm == QC_ALGORITHM_ONE_SHOT;
}

bool qc_has_algorithms(qc_op op, int ranks) {
    int count = 0;
    for (int algorithm = 0; algorithm < QC_ALGORITHM_COUNT; algorithm++)
        count += qc_algorithm_runs(algorithm, op, ranks);
    return count > 1;
}

bool qc_shares_slots(qc_algorithm algorithm) {
    return algorithms[algorithm].shares_slots;
}

/* Two ranks can hand each other their whole input, which saves a round and doubles the arithmetic.
 * Codes are then also fewer bytes than half of them and half of the sums. */
static bool prefers_one_round(const qc_job *job, size_t elements) {
    if (job->ranks > 2) return false;
    if (!qc_is_float(job->input_type)) return true;
    if (job->sent == (qc_encoding)job->input_type) return elements <= 16 << 10;
    return elements <= (job->sent == QC_INT8_PT ? 8 << 10 : 2 << 10); /* it quantizes fastest */
}

bool qc_relays_sums(qc_algorithm algorithm, const qc_job *job, size_t elements) {
    const qc_op_info *op = &qc_ops[job->op];
    return qc_algorithm_runs(algorithm, job->op, job->ranks) && algorithms[algorithm].relays_sums &&
           op->sums && !op->scatters &&
           !(algorithms[algorithm].shares_slots && prefers_one_round(job, elements));
}

int qc_slices(qc_algorithm algorithm, const qc_job *job, size_t elements) {
    return qc_ops[job->op].scatters || qc_relays_sums(algorithm, job, elements) ? job->ranks : 1;
}

int qc_compare_jobs(const qc_job *a, const qc_job *b) {
    if (a->op != b->op) return (int)a->op - (int)b->op;
    if (a->ranks != b->ranks) return a->ranks - b->ranks;
    if (a->workers != b->workers) return a->workers - b->workers;
    if (a->sent != b->sent) return (int)a->sent - (int)b->sent;
    return (int)a->input_type - (int)b->input_type;
}
