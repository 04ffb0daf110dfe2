#include "tuning/tuning.h"

const char *const qc_op_names[] = {"all-reduce", "reduce-scatter", "all-gather", "barrier", NULL};
const char *const qc_algorithm_names[] = {"auto", "one-shot", "two-shot", NULL};
const char *const qc_store_names[] = {"auto", "cached", "stream", "stream-all", NULL};

int qc_compare_jobs(const qc_job *a, const qc_job *b) {
    if (a->op != b->op) return (int)a->op - (int)b->op;
    if (a->ranks != b->ranks) return a->ranks - b->ranks;
    if (a->workers != b->workers) return a->workers - b->workers;
    if (a->sent != b->sent) return (int)a->sent - (int)b->sent;
    return (int)a->input_type - (int)b->input_type;
}
