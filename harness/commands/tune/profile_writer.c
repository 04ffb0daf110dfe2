/* Writes the settings of collectives and of qcoll's kernels as a profile, for the library. */
#include <stdlib.h>

#include "base/units.h"
#include "commands/tune/plan.h"
#include "platform/cpu.h"
#include "platform/sizes.h"
#include "simd/kernels.h"
#include "tuning/profile.h"

/* Joins words as in "a, b or c". The caller frees the text. */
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

static bool check_profile(const tune_plan *plan, const case_list *list, problem *why) {
    FOR_EACH (listed, list->cases, list->count) {
        bench_case c = *listed;
        if (tune_plan_take(plan, &c) && c.isa != plan->tasks->target.c.isa)
            return fail(why, "a profile is for one instruction set, so --isa takes one value here");
    }
    return plan->count || nothing_to_tune(why);
}

/* Returns the boundary between two tuned sizes: their geometric mean, rounded down. */
static size_t border(size_t below, size_t above) {
    const size_t middle = (size_t)(sqrt((double)below) * sqrt((double)above) * (1 + 1e-12));
    return qc_min(qc_max(middle, below), above - 1);
}

/* Returns the sizes to which the task's tuning applies in the profile. The range reaches on each
 * side to the border() with the next tuned size, but by no more than a factor of REACH. Further
 * out, the library's built-in rule is the better guess. */
size_range tune_task_range(const tune_plan *plan, const tune_task *task) {
    enum { REACH = 4 };
    const size_t size = task->target.c.elements;
    size_range range = {size / REACH, size * REACH, 0};
    size_t next = SIZE_MAX;
    FOR_EACH (other, plan->tasks, plan->count) {
        if (!has_choice(&other->result) || !have_same_job(other, task)) continue;
        const size_t tuned = other->target.c.elements;
        if (tuned < size) range.first = qc_max(range.first, border(tuned, size) + 1);
        if (tuned > size) next = qc_min(next, tuned);
    }
    if (next == SIZE_MAX) return range;
    range.last = qc_min(range.last, border(size, next));
    range.gap = qc_max(next / REACH, border(size, next) + 1) - range.last - 1;
    return range;
}

static void write_entry(FILE *stream, const tune_plan *plan, const tune_task *task) {
    const bench_case *settings = &task->result.settings;
    const size_range range = tune_task_range(plan, task);
    fprintf(stream, "  elements=%zu..%zu", range.first, range.last);
    FOR_EACH (k, task->target.kind->knobs, task->target.kind->knob_count) {
        AUTO_FREE char *value = case_axis_label(settings, k->values.which);
        fprintf(stream, " %s=%s", axis_name(k->values.which), value);
    }
    fprintf(stream, " # %s at %s", show_time(task->result.seconds).text,
            show_count(settings->elements).text);
    if (settings->format.codes) fprintf(stream, ", group %u", settings->format.group_elements);
    fputc('\n', stream);
}

static void write_profile(FILE *stream, const void *context) {
    const tune_plan *plan = context;
    /* Entries are grouped by a key that includes the format. Tuning may have chosen another format
     * for a task, so sort the tasks again. */
    AUTO_FREE tune_task *done = allocate(plan->count, sizeof *done);
    size_t count = 0;
    FOR_EACH (task, plan->tasks, plan->count)
        if (has_choice(&task->result)) done[count++] = *task;
    qsort(done, count, sizeof *done, compare_tasks);

    const qc_isa isa = count ? done->result.isa : qc_kernels_for(QC_ISA_AUTO)->isa;
    fprintf(stream, "qcoll-profile %d\nversion %s\ncpu %s\nisa %s\n", QC_PROFILE_VERSION,
            qc_version(), qc_cpu_info()->name, qc_isa_names[isa]);
    FOR_EACH (task, done, count) {
        if (task == done || !have_same_job(task - 1, task))
            task->target.kind->write_job(stream, &task->target.c);
        write_entry(stream, plan, task);
    }
    fputs("\nend\n", stream);
}

const tune_product profile_product = {
    .kinds = {&collective_kind, &kernel_kind},
    .most_tasks = QC_PROFILE_MAX_JOBS,
    .left_out = "of barriers, baselines or per-host sums across hosts, which no profile tunes",
    .example = "my.profile",
    .use = "; use it with --profile, QCOLL_PROFILE or qc_comm_options.profile",
    .check = check_profile,
    .write = write_profile,
};
