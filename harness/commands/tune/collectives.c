/* Defines how `qcoll tune` handles collectives: which cases it tunes, and which values it tries. A
 * job is the key of a profile's entries: the op, ranks, workers, format and input type. */
#include "commands/tune/kind.h"

#include <strings.h>

#include "cases/operands.h"
#include "collective/algorithms/algorithm.h"
#include "commands/tune/format_survey.h"
#include "transport/window.h"
#include "tuning/rule.h"

enum { SHORTEST_CHUNK = 512 };

/* ---- Cases and jobs ---- */

qc_job job_of(const bench_case *c) {
    return (qc_job){
        .op = case_collective(c),
        .ranks = c->ranks,
        .workers = c->workers,
        .sent = c->format.codes ? qc_format_encoding(c->format) : qc_plain_encoding(c->in),
        .input_type = c->in ? c->in : c->format.codes,
    };
}

qc_tuning tuning_of(const bench_case *c) {
    return (qc_tuning){c->chunk > 0 ? (size_t)c->chunk : 0, c->active_workers, c->algorithm,
                       c->store, c->blocking};
}

bench_case unquantized_case(const bench_case *c) {
    bench_case unquantized = *c;
    for (case_impl impl = 0; impl < IMPL_COUNT; impl++)
        if (impls[impl].is_library && impls[impl].sends_floats) unquantized.impl = impl;
    case_normalize(&unquantized);
    return unquantized;
}

/* Changes `c` into the case under which the library would look it up in a profile. Returns false if
 * no profile applies to `c`. Every reduction, such as max, is looked up as a sum. A call with
 * unequal slices is looked up as if all were as long as the longest. `--sum per-host` is looked up
 * as `--sum exact` on one host, and uses no profile across hosts. */
static bool takes(bench_case *c) {
    if (c->skew) c->elements = call_of(c).elements, c->columns = 0, c->skew = 0;
    if (c->reduction && !c->format.codes) *c = unquantized_case(c);
    c->reduction = QC_REDUCE_SUM;
    if (c->sum == QC_SUM_PER_HOST && !case_may_sum_hosts(c)) {
        if (c->in) *c = unquantized_case(c);
        c->sum = QC_SUM_EXACT;
    }
    /* A negative chunk stands for a rule such as `dynamic`, which a profile cannot hold. */
    if (c->chunk < 0) c->chunk = CHUNK_AUTO;
    case_normalize(c);
    return case_is_collective(c) && case_has_data(c) && impls[c->impl].is_library &&
           c->sum == QC_SUM_EXACT;
}

static int compare_jobs(const bench_case *a, const bench_case *b) {
    const qc_job x = job_of(a), y = job_of(b);
    if (x.op != y.op || x.ranks != y.ranks || x.workers != y.workers)
        return qc_compare_jobs(&x, &y);
    const int by_place = strcasecmp(a->place, b->place);
    return by_place ? by_place : qc_compare_jobs(&x, &y);
}

static void write_job(FILE *profile, const bench_case *c) {
    const qc_job job = job_of(c);
    fprintf(profile, "\njob op=%s ranks=%d workers=%d format=%s in=%s place=%s\n",
            qc_op_names[job.op], job.ranks, job.workers, qc_encodings[job.sent].name,
            c->in ? qc_type_names[c->in] : "codes", c->place);
}

static char *heading(const bench_case *c, bool chooses_format) {
    char *text = text_printf("%s of %s", ops[c->op].name, c->in ? qc_type_names[c->in] : "codes");
    if (chooses_format)
        text_append(&text, " in the format that each size names below");
    else if (c->format.codes)
        text_append(&text, " as %s in groups of %u", show_format(c->format).text,
                    c->format.group_elements);
    else
        text_append(&text, ", unquantized");
    text_append(&text, ": %d rank%s of %d worker%s, place %s", c->ranks, plural(c->ranks),
                c->workers, plural(c->workers), c->place);
    return text;
}

/* ---- Chunks ---- */

static int slices_of(const bench_case *c, qc_algorithm asked) {
    qc_plan plan;
    return plan_of(c, asked, &plan) ? plan.slices : 1;
}

size_t longest_fitting_chunk(const bench_case *c, qc_algorithm algorithm) {
    qc_plan plan;
    if (!plan_of(c, algorithm, &plan)) return 0;
    /* A profile's entry applies to every group size and output type, so assume those that take the
     * most bytes. */
    bench_case largest = *c;
    if (largest.format.codes) largest.format.group_elements = QC_MIN_GROUP;
    if (case_is_float_sum(c)) largest.out = QC_FP32;
    if (!plan_of(&largest, plan.tuning.algorithm, &plan)) return 0;
    const size_t chunk =
        plan.algorithm->longest_chunk(&plan, qc_slot_bytes(QC_DEFAULT_WINDOW_BYTES));
    return chunk - chunk % QC_MAX_GROUP;
}

/* A profile's chunk is an upper bound. This returns the chunk that the library then uses, which
 * splits the work evenly among the workers. */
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

/* Shortens the candidate's chunk to fit the window. The limit depends on the algorithm, so a
 * candidate with an explicit chunk also gets an explicit algorithm. Otherwise `auto` might choose
 * another algorithm at another size, for which the chunk is too long. */
static void fit(candidate *one, qc_tuning resolved) {
    bench_case *c = &one->settings;
    if (c->chunk) {
        if (!c->algorithm && case_has_axis(c, AXIS_ALGORITHM)) c->algorithm = resolved.algorithm;
        c->chunk = (int64_t)qc_min((size_t)c->chunk, longest_fitting_chunk(c, c->algorithm));
    }
    one->c = case_with_tuning(c, tuning_of(c));
}

/* ---- The values worth trying ---- */

/* Lists the values to try for the profile's chunk, which is an upper bound on the actual chunk. The
 * values double until a larger one changes nothing. If several give the same actual chunk, only the
 * largest is kept, since it suits larger tensors too. */
static axis_values chunk_range(const candidate *best) {
    const bench_case *c = &best->settings;
    qc_tuning tuning = tuning_of(c);
    const size_t limit = longest_fitting_chunk(c, tuning.algorithm);
    axis_values range = {.values = {CHUNK_AUTO}, .count = 1};
    size_t previous_chunk = 0;
    for (size_t bound = SHORTEST_CHUNK; bound / 2 < limit; bound *= 2) {
        tuning.chunk_elements = qc_min(bound, limit);
        const size_t chunk = balanced_chunk(c, tuning);
        const bool splits_alike = chunk == previous_chunk;
        range.count -= splits_alike;
        axis_values_add(&range, (int64_t)tuning.chunk_elements);
        tuning.chunk_elements = limit;
        if (splits_alike && chunk == balanced_chunk(c, tuning)) break;
        previous_chunk = chunk;
    }
    return range;
}

static axis_values nearby_chunks(const candidate *best) {
    const int64_t chunk = (int64_t)best->first.tuning.chunk_elements;
    return (axis_values){.values = {chunk / 2, chunk * 2}, .count = 2};
}

/* Returns the value to try on an axis: normally `value`, but 0 (`auto`) if the best settings so far
 * `asked` for `auto` and it `resolved` to `value`. `auto` is preferred because it adapts to other
 * sizes. */
static int64_t unless_auto(int64_t value, int64_t asked, int64_t resolved) {
    return !asked && value == resolved ? 0 : value;
}

/* Adds a worker count to the list, lowered so that each worker has SHORTEST_CHUNK elements. */
static void add_workers(axis_values *list, const candidate *best, int workers) {
    const bench_case *c = &best->settings;
    const size_t useful = qc_min((size_t)c->workers, c->elements / SHORTEST_CHUNK);
    const size_t count = qc_max(qc_min((size_t)workers, useful), 1);
    axis_values_add(
        list, unless_auto((int64_t)count, c->active_workers, best->first.tuning.active_workers));
}

/* Lists 1, 2, 3, 4, 6, 8, 12 and so on, up to all the workers. */
static axis_values worker_range(const candidate *best) {
    axis_values range = {0};
    for (int workers = 1; workers / 2 < best->settings.workers; workers *= 2) {
        add_workers(&range, best, workers);
        add_workers(&range, best, workers + workers / 2);
    }
    return range;
}

/* Lists worker counts from half to 1.5 times that of the best settings so far. */
static axis_values nearby_workers(const candidate *best) {
    const int workers = best->first.tuning.active_workers;
    const int near[] = {workers / 2,           workers * 3 / 4,       workers * 7 / 8,
                        (workers * 9 + 7) / 8, (workers * 5 + 3) / 4, workers * 3 / 2};
    axis_values list = {0};
    FOR_EACH (count, near, COUNT_OF(near))
        add_workers(&list, best, *count);
    return list;
}

static axis_values algorithm_range(const candidate *best) {
    const bench_case *c = &best->settings;
    axis_values range = {0};
    for (int each = 0; each < QC_ALGORITHM_COUNT; each++)
        if (qc_algorithm_runs(each, case_collective(c), c->ranks))
            axis_values_add(&range, unless_auto(each, c->algorithm, best->first.tuning.algorithm));
    return range;
}

static axis_values store_range(const candidate *best) {
    axis_values range = {0};
    for (int store = QC_STORE_AUTO + 1; store < QC_STORE_COUNT; store++)
        axis_values_add(&range, unless_auto(store, best->settings.store, best->first.tuning.store));
    return range;
}

static const knob knobs[] = {
    {{.which = AXIS_CHUNK}, .step = 2, chunk_range, nearby_chunks},
    {{.which = AXIS_ACTIVE_WORKERS}, .step = 0, worker_range, nearby_workers},
    {{.which = AXIS_ALGORITHM}, .step = 0, algorithm_range, algorithm_range, .moves_chunk = true},
    {{.which = AXIS_STORE}, .step = 1, store_range, store_range},
};

const tune_kind collective_kind = {
    .takes = takes,
    .compare_jobs = compare_jobs,
    .write_job = write_job,
    .heading = heading,
    .knobs = knobs,
    .knob_count = COUNT_OF(knobs),
    .fit = fit,
    .rivals = {{"vs auto", AXIS_CHUNK, CHUNK_AUTO},
               {"vs dynamic", AXIS_CHUNK, CHUNK_DYNAMIC},
               {"vs 1024", AXIS_CHUNK, 1024}},
};
