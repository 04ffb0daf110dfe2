#include "tuning/tuning.h"

#define NAME(value, name, ...) [value] = (name),

const char *const qc_op_names[QC_OP_COUNT + 1] = {QC_OPS(NAME)};
const char *const qc_algorithm_names[QC_ALGORITHM_COUNT + 1] = {"auto", QC_ALGORITHMS(NAME)};
const char *const qc_reduction_names[] = {"sum", "mean", "max", "min", "premul-sum", NULL};
const char *const qc_sum_names[] = {"exact", "per-host", NULL};
const char *const qc_store_names[] = {"auto", "cached", "stream", "stream-all", NULL};

int qc_compare_jobs(const qc_job *a, const qc_job *b) {
    if (a->op != b->op) return (int)a->op - (int)b->op;
    if (a->ranks != b->ranks) return a->ranks - b->ranks;
    if (a->workers != b->workers) return a->workers - b->workers;
    if (a->sent != b->sent) return (int)a->sent - (int)b->sent;
    return (int)a->input_type - (int)b->input_type;
}
