#include "commands/tune/plan.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/words.h"

int compare_jobs(const bench_case *a, const bench_case *b) {
    const qc_job x = job_of(a), y = job_of(b);
    if (x.op != y.op || x.ranks != y.ranks || x.workers != y.workers)
        return qc_compare_jobs(&x, &y);
    const int by_place = strcasecmp(a->place, b->place);
    return by_place ? by_place : qc_compare_jobs(&x, &y);
}

int compare_entries(const bench_case *a, const bench_case *b) {
    const int order = compare_jobs(a, b);
    return order ? order : (a->elements > b->elements) - (a->elements < b->elements);
}

/* Unquantized jobs come before the quantized ones, whose advice needs their tuning. */
static int compare_tasks(const void *first, const void *second) {
    return compare_entries(&((const tune_task *)first)->target.c,
                           &((const tune_task *)second)->target.c);
}

bench_case unquantized_case(const bench_case *c) {
    bench_case unquantized = *c;
    for (case_impl impl = 0; impl < IMPL_COUNT; impl++)
        if (impls[impl].is_library && impls[impl].sends_floats) unquantized.impl = impl;
    case_normalize(&unquantized);
    return unquantized;
}

bench_case profiled_case(const bench_case *c) {
    if (c->sum == QC_SUM_EXACT || case_may_sum_hosts(c)) return *c;
    bench_case exact = c->in ? unquantized_case(c) : *c;
    exact.sum = QC_SUM_EXACT;
    case_normalize(&exact);
    return exact;
}

static bool is_tunable(const bench_case *c) {
    return case_is_collective(c) && case_has_data(c) && impls[c->impl].is_library &&
           c->sum == QC_SUM_EXACT;
}

/* "a, b or c". The caller frees it. */
static char *one_of(const char *const *words, size_t count) {
    char *text = NULL;
    for (size_t i = 0; i < count; i++)
        text_append(&text, "%s%s", !i ? "" : i + 1 < count ? ", " : " or ", words[i]);
    return text;
}

static bool nothing_to_tune(problem *why) {
    const char *op_names[OP_COUNT], *tunable_impls[IMPL_COUNT];
    size_t op_count = 0, impl_count = 0;
    for (int op = 0; op < OP_COUNT; op++)
        if (ops[op].reads != READS_NOTHING) op_names[op_count++] = ops[op].name;
    for (case_impl impl = 0; impl < IMPL_COUNT; impl++)
        if (impls[impl].is_library) tunable_impls[impl_count++] = impls[impl].name;
    AUTO_FREE char *op_list = one_of(op_names, op_count);
    AUTO_FREE char *impl_list = one_of(tunable_impls, impl_count);
    return fail(why,
                "nothing to tune: a profile is for --op %s, with --impl %s, and across hosts for "
                "--sum exact",
                op_list, impl_list);
}

static bool chooses_format(const tune_plan *plan, const bench_case *c) {
    return has_bound(&plan->bound) && c->format.codes;
}

/* The case with all that the tuner is to choose at its default. */
static bench_case untuned_case(const tune_plan *plan, const bench_case *c) {
    bench_case untuned = case_with_tuning(c, (qc_tuning){0});
    if (chooses_format(plan, c))
        untuned.format = (qc_format){0}; /* the shape stays, for the median token's error */
    else
        untuned.columns = 0;
    case_normalize(&untuned);
    return untuned;
}

/* False if the accuracy file has none of the formats that the limits leave. */
static bool add_formats(const tune_plan *plan, format_list *list, qc_format asked,
                        format_limits limits) {
    const accuracy_bound on_model = {NAN, plan->bound.max_kl, plan->bound.model};
    bool any_known = !plan->bound.model;
    for (qc_encoding encoding = QC_FIRST_QUANTIZED; encoding < QC_ENCODING_COUNT; encoding++) {
        qc_format format = {.codes = qc_encodings[encoding].type,
                            .scale = qc_encodings[encoding].scale};
        if ((limits.format && format.codes != asked.codes) ||
            (limits.scale && format.scale != asked.scale))
            continue;
        if (format.scale == QC_SCALE_MX) format.mx_rule = asked.mx_rule;
        for (format.group_elements = QC_MIN_GROUP; format.group_elements <= QC_MAX_GROUP;
             format.group_elements *= 2) {
            if (limits.group && format.group_elements != asked.group_elements) continue;
            const format_loss loss = format_loss_of(plan->bound.model, format, NAN);
            any_known |= loss.on_model != NULL;
            if (meets_bound(&on_model, loss)) format_list_add(list, format);
        }
    }
    return any_known;
}

static tune_task *task_for(tune_plan *plan, const bench_case *untuned) {
    FOR_EACH (task, plan->tasks, plan->count)
        if (!compare_entries(&task->target.c, untuned)) return task;
    if (plan->count == MAX_TUNE_TASKS) return NULL;
    plan->tasks[plan->count] = (tune_task){.target.c = *untuned, .weight = 1};
    return &plan->tasks[plan->count++];
}

static bool add_case(tune_plan *plan, const bench_case *c, format_limits limits, problem *why) {
    bench_case untuned = untuned_case(plan, c);
    tune_task *task = task_for(plan, &untuned);
    if (!task) return fail(why, "more than the limit of %d jobs and sizes to tune", MAX_TUNE_TASKS);
    untuned.columns = task->target.c.columns; /* shapes of one size share an entry */
    if (case_compare(&task->target.c, &untuned)) {
        add_case_name(&plan->shadowed, c);
        return true;
    }
    for (knob which = 0; which < KNOB_COUNT; which++)
        if (!knob_values_add(&task->target.allowed[which], knob_get(tuning_of(c), which)))
            return fail(why, "the tuner takes at most %d chunks or worker counts", MAX_KNOB_VALUES);
    if (!chooses_format(plan, c)) return true;
    if (!c->in)
        return fail(why, "%s needs float input, such as --in bf16: codes are quantized already",
                    bound_flag(plan->bound.model));
    if (!task->formats) task->formats = allocate(1, sizeof *task->formats);
    if (add_formats(plan, task->formats, c->format, limits)) return true;
    AUTO_FREE char *format = NULL;
    if (limits.format) text_append(&format, " --format %s", qc_type_names[c->format.codes]);
    if (limits.scale) text_append(&format, " --scale %s", qc_scale_names[c->format.scale]);
    if (limits.group) text_append(&format, " --group %u", c->format.group_elements);
    return fail(why, "%s has no quantized format%s%s; evaluate one first", plan->bound.model->path,
                format ? " with" : "", format ? format : "");
}

bool tune_plan_make(tune_plan *plan, const case_list *list, format_limits limits, problem *why) {
    plan->tasks = allocate(list->count < MAX_TUNE_TASKS / 2 ? 2 * list->count : MAX_TUNE_TASKS,
                           sizeof *plan->tasks);
    const bench_case *first = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const bench_case profiled = profiled_case(&list->cases[i]), *c = &profiled;
        const bool is_kernel = plan->kernels.count && case_has_axis(c, AXIS_PREFETCH);
        if (!is_kernel && !is_tunable(c)) {
            add_case_name(&plan->untunable, &list->cases[i]);
            continue;
        }
        if (!first) first = &list->cases[i];
        if (c->isa != first->isa)
            return fail(why, "a profile is for one instruction set, so --isa takes one value here");
        if (is_kernel) continue;
        if (!add_case(plan, c, limits, why)) return false;
        if (!chooses_format(plan, c)) continue;
        const bench_case unquantized = unquantized_case(c);
        if (!add_case(plan, &unquantized, limits, why)) return false;
    }
    qsort(plan->tasks, plan->count, sizeof *plan->tasks, compare_tasks);
    if (tune_plan_size(plan) > MAX_TUNE_TASKS)
        return fail(why, "more than the limit of %d jobs and sizes to tune", MAX_TUNE_TASKS);
    return tune_plan_size(plan) || nothing_to_tune(why);
}

void tune_plan_free(tune_plan *plan) {
    for (size_t i = 0; i < plan->count; i++) {
        free(plan->tasks[i].formats);
        free(plan->tasks[i].survey);
    }
    free(plan->tasks);
    text_list_free(&plan->untunable);
    text_list_free(&plan->shadowed);
    kernel_tuning_free(&plan->kernels);
}

size_range tune_task_range(const tune_plan *plan, const tune_task *task) {
    size_range range = range_around(task->target.c.elements);
    FOR_EACH (other, plan->tasks, plan->count)
        if (other->result.outcome != TUNE_NOT_REACHED &&
            !compare_jobs(&other->target.c, &task->target.c))
            range_share(&range, other->target.c.elements);
    return range;
}

size_t tune_plan_size(const tune_plan *plan) {
    return plan->count + plan->kernels.count;
}

size_t tune_plan_finished(const tune_plan *plan) {
    size_t count = kernel_tuning_finished(&plan->kernels);
    for (size_t i = 0; i < plan->count; i++)
        count += plan->tasks[i].result.outcome != TUNE_NOT_REACHED;
    return count;
}
