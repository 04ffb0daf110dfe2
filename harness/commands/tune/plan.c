#include "commands/tune/plan.h"

#include <stdlib.h>

const tune_kind *tune_plan_take(const tune_plan *plan, bench_case *c) {
    FOR_EACH (kind, plan->product->kinds, COUNT_OF(plan->product->kinds)) {
        bench_case taken = *c;
        if (!*kind || !(*kind)->takes(&taken)) continue;
        *c = taken;
        return *kind;
    }
    return NULL;
}

bool task_tunes(const tune_task *task, const tune_kind *kind, const bench_case *c) {
    return task->target.kind == kind && task->target.c.elements == c->elements &&
           !kind->compare_jobs(&task->target.c, c);
}

tune_task *tune_plan_find(const tune_plan *plan, const tune_kind *kind, const bench_case *c) {
    FOR_EACH (task, plan->tasks, plan->count)
        if (task_tunes(task, kind, c)) return task;
    return NULL;
}

static int compare_jobs(const tune_target *a, const tune_target *b) {
    const int order = case_is_collective(&b->c) - case_is_collective(&a->c);
    return order ? order : a->kind->compare_jobs(&a->c, &b->c);
}

bool have_same_job(const tune_task *a, const tune_task *b) {
    return !compare_jobs(&a->target, &b->target);
}

int compare_tasks(const void *first, const void *second) {
    const tune_task *a = first, *b = second;
    const int order = compare_jobs(&a->target, &b->target);
    return order ? order : case_compare_axis(&a->target.c, &b->target.c, AXIS_ELEMENTS);
}

/* ---- Knobs ---- */

/* Adds a knob, which is an axis to search, if it applies to the case. If the user listed values for
 * the axis, the knob's built-in values are dropped. */
static void add_knob(const tune_plan *plan, tune_target *target, knob k) {
    const bool is_listed = plan->listed.has[k.values.which];
    if (!k.range && !(case_has_axis(&target->c, k.values.which) && (is_listed || k.values.count)))
        return;
    if (is_listed) k.values.count = 0;
    APPEND(target->knobs, target->knob_count) = k;
}

static tune_target new_target(const tune_plan *plan, const tune_kind *kind, const bench_case *c) {
    tune_target target = {kind, .c = *c};
    FOR_EACH (k, kind->knobs, kind->knob_count)
        add_knob(plan, &target, *k);
    for (axis which = AXIS_FIRST_PARAM; which < AXIS_COUNT; which++)
        if (case_has_axis(c, which))
            add_knob(plan, &target,
                     (knob){*impl_param(c->impl, which), .step = (int)target.knob_count});
    return target;
}

/* Decides which values each searched axis may take. If `auto` is among the values asked for, the
 * tuner generates its own values and starts from `auto`. Otherwise it tries only the listed
 * ones. */
static void settle_knobs(tune_target *target) {
    FOR_EACH (k, target->knobs, target->knob_count) {
        if (k->range && axis_values_have(&k->values, 0))
            case_set_axis_number(&target->c, k->values.which, 0);
        else
            k->range = k->nearby = NULL;
    }
}

/* ---- Formats ---- */

static bool chooses_format(const tune_plan *plan, const bench_case *c) {
    return has_bound(&plan->bound) && case_is_collective(c) && c->format.codes;
}

/* Adds to `list` the formats that --format, --scale and --group allow. Leaves out those whose KL
 * divergence in the --accuracy file is missing or is clearly above --max-kl. Returns false if there
 * is such a file and it has none of the allowed formats. */
static bool add_formats(const tune_plan *plan, format_list *list, const bench_case *c) {
    const qc_format asked = c->format;
    const bool *listed = plan->listed.has;
    const accuracy_bound on_model = {NAN, plan->bound.max_kl, plan->bound.model};
    bool any_known = !plan->bound.model;
    for (qc_encoding encoding = QC_FIRST_QUANTIZED; encoding < QC_ENCODING_COUNT; encoding++) {
        qc_format format = {.codes = qc_encodings[encoding].type,
                            .scale = qc_encodings[encoding].scale};
        if ((listed[AXIS_FORMAT] && format.codes != asked.codes) ||
            (listed[AXIS_SCALE] && format.scale != asked.scale))
            continue;
        if (format.scale == QC_SCALE_MX) format.mx_rule = asked.mx_rule;
        for (format.group_elements = QC_MIN_GROUP; format.group_elements <= QC_MAX_GROUP;
             format.group_elements *= 2) {
            if (listed[AXIS_GROUP] && format.group_elements != asked.group_elements) continue;
            const format_loss loss = format_loss_of(plan->bound.model, format, c->ranks, NAN);
            any_known |= loss.on_model != NULL;
            if (meets_bound(&on_model, loss) || is_near_bound(&on_model, loss))
                format_list_add(list, format);
        }
    }
    return any_known;
}

static const char *bound_flag(const tune_plan *plan) {
    return plan->bound.model ? "--max-kl" : "--min-snr";
}

static bool offer_formats(const tune_plan *plan, tune_task *task, const bench_case *c,
                          problem *why) {
    if (!c->in)
        return fail(why, "%s needs float input, such as --in bf16: codes are quantized already",
                    bound_flag(plan));
    if (!task->formats) task->formats = allocate(1, sizeof *task->formats);
    if (add_formats(plan, task->formats, c)) return true;
    AUTO_FREE char *flags = NULL;
    for (axis which = AXIS_FORMAT; which <= AXIS_GROUP; which++) {
        AUTO_FREE char *value = case_axis_text(c, which);
        if (plan->listed.has[which]) text_append(&flags, " --%s %s", axis_name(which), value);
    }
    return fail(why, "%s has no quantized format%s%s; evaluate one first", plan->bound.model->path,
                flags ? " with" : "", flags ? flags : "");
}

/* ---- Tasks ---- */

static bool add_case(tune_plan *plan, const tune_kind *kind, const bench_case *c, problem *why) {
    bench_case start = *c;
    /* If the tuner chooses the format, clear it, so that cases of different formats share a task.
     * The shape is then kept, since the error is also measured per row. Otherwise, if the output is
     * a profile (the kind has `write_job`), drop the shape, as profiles go by element count. */
    if (chooses_format(plan, c))
        start.format = (qc_format){0};
    else if (kind->write_job)
        start.columns = 0;
    case_normalize(&start);

    tune_task *task = tune_plan_find(plan, kind, &start);
    if (!task && plan->count == plan->product->most_tasks)
        return fail(why, "more than the limit of %zu jobs and sizes to tune", plan->count);
    if (!task) {
        task = &APPEND(plan->tasks, plan->count);
        *task = (tune_task){new_target(plan, kind, &start), .weight = 1};
    }
    if (compare_ignoring(&task->target.c, &start, TAG_TUNING | TAG_SIZE)) {
        add_case_name(&plan->shadowed, c);
        return true;
    }
    FOR_EACH (k, task->target.knobs, task->target.knob_count)
        if (!axis_values_add(&k->values, case_axis_number(c, k->values.which)))
            return fail(why, "the tuner takes at most %zu values of %s", k->values.count,
                        axis_name(k->values.which));
    if (!chooses_format(plan, c)) return true;
    const bench_case unquantized = unquantized_case(c);
    return offer_formats(plan, task, c, why) && add_case(plan, kind, &unquantized, why);
}

bool tune_plan_make(tune_plan *plan, const case_list *list, problem *why) {
    FOR_EACH (listed, list->cases, list->count) {
        bench_case c = *listed;
        const tune_kind *kind = tune_plan_take(plan, &c);
        if (!kind) add_case_name(&plan->left_out, listed);
        if (kind && !add_case(plan, kind, &c, why)) return false;
    }
    if (!plan->product->check(plan, list, why)) return false;
    FOR_EACH (task, plan->tasks, plan->count)
        settle_knobs(&task->target);
    /* Collectives sort before kernels. Unquantized calls sort before quantized ones, so that they
     * are already tuned when a format is compared with them. */
    qsort(plan->tasks, plan->count, sizeof *plan->tasks, compare_tasks);
    if (has_bound(&plan->bound) && !case_is_collective(&plan->tasks->target.c))
        return fail(why, "%s chooses a collective's format, and is not for kernels",
                    bound_flag(plan));
    return true;
}

void tune_plan_free(tune_plan *plan) {
    FOR_EACH (task, plan->tasks, plan->count) {
        free(task->target.knobs);
        free(task->formats);
        free(task->survey);
    }
    free(plan->tasks);
    text_list_free(&plan->left_out);
    text_list_free(&plan->shadowed);
}

size_t tune_plan_finished(const tune_plan *plan) {
    size_t count = 0;
    FOR_EACH (task, plan->tasks, plan->count)
        count += has_choice(&task->result);
    return count;
}
