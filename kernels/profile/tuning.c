#include "profile/tuning.h"

const char *const qc_op_names[] = {"all-reduce", "reduce-scatter", "all-gather", "barrier", NULL};
const char *const qc_algorithm_names[] = {"auto", "one-shot", "two-shot", NULL};
const char *const qc_store_names[] = {"auto", "cached", "stream", "stream-all", NULL};
