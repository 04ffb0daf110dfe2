#include "commands/tune/collectives.h"

#include "cases/operands.h"
#include "collective/algorithms/algorithm.h"
#include "transport/window.h"
#include "tuning/rule.h"

enum { SHORTEST_CHUNK = 512 };

bool knob_values_add(knob_values *list, size_t value) {
    for (size_t i = 0; i < list->count; i++)
        if (list->values[i] == value) return true;
    if (list->count == MAX_KNOB_VALUES) return false;
    list->values[list->count++] = value;
    return true;
}

size_t knob_get(qc_tuning tuning, knob which) {
    const size_t values[KNOB_COUNT] = {
        [KNOB_CHUNK] = tuning.chunk_elements,
        [KNOB_WORKERS] = (size_t)tuning.active_workers,
        [KNOB_ALGORITHM] = tuning.algorithm,
        [KNOB_STORE] = tuning.store,
    };
    return values[which];
}

qc_tuning knob_set(qc_tuning tuning, knob which, size_t value) {
    if (which == KNOB_CHUNK) tuning.chunk_elements = value;
    if (which == KNOB_WORKERS) tuning.active_workers = (int)value;
    if (which == KNOB_ALGORITHM) tuning.algorithm = (qc_algorithm)value;
    if (which == KNOB_STORE) tuning.store = (qc_store)value;
    return tuning;
}

qc_job job_of(const bench_case *c) {
    return (qc_job){
        .op = case_collective(c),
        .ranks = c->ranks,
        .workers = c->workers,
        .sent = c->format.codes ? qc_format_encoding(c->format) : (qc_encoding)c->in,
        .input_type = c->in ? c->in : c->format.codes,
    };
}

qc_tuning tuning_of(const bench_case *c) {
    return (qc_tuning){c->chunk > 0 ? (size_t)c->chunk : 0, c->active_workers, c->algorithm,
                       c->store, c->blocking};
}

/* Those that the library has for the case. */
static knob_values algorithms_for(const bench_case *c) {
    knob_values found = {0};
    for (int each = 0; each < QC_ALGORITHM_COUNT; each++)
        if (qc_algorithm_runs(each, case_collective(c), c->ranks)) knob_values_add(&found, each);
    return found;
}

static int slices_of(const bench_case *c, qc_algorithm asked) {
    qc_plan plan;
    return plan_of(c, asked, &plan) ? plan.slices : 1;
}

size_t longest_fitting_chunk(const bench_case *c, qc_algorithm algorithm) {
    qc_plan plan;
    if (!plan_of(c, algorithm, &plan)) return 0;
    /* A profile's entry also serves other groups and output types, so take the largest in bytes. */
    bench_case largest = *c;
    if (largest.format.codes) largest.format.group_elements = QC_MIN_GROUP;
    if (ops[c->op].sums) largest.out = QC_FP32;
    if (!plan_of(&largest, plan.tuning.algorithm, &plan)) return 0;
    const size_t chunk =
        plan.algorithm->longest_chunk(&plan, qc_slot_bytes(QC_DEFAULT_WINDOW_BYTES));
    return chunk - chunk % QC_MAX_GROUP;
}

static size_t balanced_chunk(const bench_case *c, qc_tuning tuning) {
    const qc_job job = job_of(c);
    const int workers =
        tuning.active_workers ? tuning.active_workers : qc_auto_workers(&job, c->elements);
    return qc_balanced_chunk(qc_divide_up(c->elements, (size_t)slices_of(c, tuning.algorithm)),
                             workers, qc_max(c->format.group_elements, QC_AUTO_CHUNK_UNIT),
                             tuning.chunk_elements);
}

bench_case case_with_tuning(const bench_case *c, qc_tuning tuning) {
    bench_case tuned = *c;
    tuned.chunk = tuning.chunk_elements ? (int64_t)balanced_chunk(c, tuning) : CHUNK_AUTO;
    tuned.active_workers = tuning.active_workers;
    tuned.algorithm = tuning.algorithm;
    tuned.store = tuning.store;
    case_normalize(&tuned);
    return tuned;
}

/* A profile's chunk is an upper bound, under which the library splits the work evenly. These
 * bounds double. Of those that give the same split, the last is kept, as it suits larger sizes too.
 */
static knob_values chunk_range(const bench_case *c, qc_tuning tuning) {
    const size_t limit = longest_fitting_chunk(c, tuning.algorithm);
    knob_values range = {0};
    size_t previous_chunk = 0;
    for (size_t bound = SHORTEST_CHUNK; bound / 2 < limit; bound *= 2) {
        tuning.chunk_elements = qc_min(bound, limit);
        const size_t chunk = balanced_chunk(c, tuning);
        const bool splits_alike = chunk == previous_chunk;
        range.count -= splits_alike;
        knob_values_add(&range, tuning.chunk_elements);
        tuning.chunk_elements = limit;
        if (splits_alike && chunk == balanced_chunk(c, tuning)) break;
        previous_chunk = chunk;
    }
    return range;
}

static size_t most_useful_workers(const bench_case *c) {
    return qc_min((size_t)c->workers, qc_max(c->elements / SHORTEST_CHUNK, 1));
}

/* 1, 2, 3, 4, 6, 8, 12, ... and all of them. */
static knob_values worker_range(const bench_case *c) {
    const size_t most = most_useful_workers(c);
    knob_values range = {0};
    for (size_t workers = 1; workers <= most; workers *= 2) {
        knob_values_add(&range, workers);
        knob_values_add(&range, qc_min(workers + workers / 2, most));
    }
    knob_values_add(&range, most);
    return range;
}

static knob_values store_range(void) {
    knob_values range = {0};
    for (size_t store = QC_STORE_AUTO + 1; qc_store_names[store]; store++)
        knob_values_add(&range, store);
    return range;
}

knob_values knob_range(const bench_case *c, qc_tuning tuning, knob which) {
    switch (which) {
    case KNOB_CHUNK: return chunk_range(c, tuning);
    case KNOB_WORKERS: return worker_range(c);
    case KNOB_ALGORITHM:
        if (qc_has_algorithms(case_collective(c), c->ranks)) return algorithms_for(c);
        break;
    case KNOB_STORE: return store_range();
    case KNOB_COUNT: break;
    }
    return (knob_values){.count = 1}; /* only `auto` */
}

knob_values workers_around(const bench_case *c, int workers) {
    const int near[] = {workers / 2,           workers * 3 / 4,       workers * 7 / 8,
                        (workers * 9 + 7) / 8, (workers * 5 + 3) / 4, workers * 3 / 2};
    knob_values found = {0};
    for (size_t i = 0; i < COUNT_OF(near); i++)
        if (near[i] >= 1) knob_values_add(&found, qc_min((size_t)near[i], most_useful_workers(c)));
    return found;
}
