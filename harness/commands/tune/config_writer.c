/* Writes the best settings of users' kernels as a config file that `qcoll sweep` can run. */
#include "commands/tune/plan.h"

static bool check_config(const tune_plan *plan, const case_list *list, problem *why) {
    (void)list;
    if (!plan->count) return fail(why, "nothing to tune: your kernels take none of these cases");
    FOR_EACH (task, plan->tasks, plan->count)
        if (task->target.knob_count) return true;
    return fail(why, "nothing to tune: no kernel has a parameter, and --chunk lists no values");
}

static bool needs_line(const bench_case *c, axis which) {
    return case_has_axis(c, which) &&
           (which == AXIS_OP || which == AXIS_SCALE || case_compare_axis(c, &default_case, which));
}

static void write_axis(FILE *stream, const bench_case *c, axis which) {
    AUTO_FREE char *value = case_axis_label(c, which);
    if (which == AXIS_IMPL)
        fprintf(stream, "impl = %s, %s\n", impls[IMPL_QCOLL].name, impls[c->impl].path);
    else if (which >= AXIS_FIRST_PARAM)
        fprintf(stream, "param = %s=%s\n", param_name(which), value);
    else
        fprintf(stream, "%s = %s\n", axis_name(which), value);
}

/* Writes a section's title and axes. It ends with an unfinished line such as "elements =", to which
 * the caller adds the sizes. That line is left out if --data files set the size. */
static void begin_section(FILE *stream, const bench_case *c, bool has_files) {
    fprintf(stream, "\n[%s]\n", impls[c->impl].name);
    for (axis which = 0; which < AXIS_COUNT; which++)
        if (needs_line(c, which) && !axis_is(which, has_files ? TAG_INPUT : TAG_SIZE))
            write_axis(stream, c, which);
    if (!has_files) fprintf(stream, "%s =", axis_name(size_axis(c)));
}

/* Returns whether two sizes got the same settings, and so can share a section of the config. */
static bool share_section(const tune_result *a, const tune_result *b) {
    return has_choice(a) && has_choice(b) && size_axis(&a->settings) == size_axis(&b->settings) &&
           !compare_ignoring(&a->settings, &b->settings, TAG_SIZE);
}

static void write_sections(FILE *stream, const tune_plan *plan) {
    const bool has_files = plan->asked->data.count;
    const tune_task *last = &plan->tasks[plan->count - 1];
    bool is_open = false;
    FOR_EACH (task, plan->tasks, plan->count) {
        if (!has_choice(&task->result)) continue;
        const bench_case *c = &task->result.settings;
        if (!is_open) begin_section(stream, c, has_files);
        if (has_files) continue;
        is_open = task != last && share_section(&task->result, &task[1].result);
        AUTO_FREE char *size = case_axis_label(c, size_axis(c));
        fprintf(stream, " %s%s", size, is_open ? "," : "\n");
    }
}

static void write_config(FILE *stream, const void *context) {
    const tune_plan *plan = context;
    const request *asked = plan->asked;
    fprintf(stream, "# From qcoll tune %s: a config for qcoll sweep.\n[global]\n", QC_VERSION);
    fprintf(stream, "%s = %d\n", CONFIG_VERSION_KEY, CONFIG_VERSION);
    if (asked->tolerance_ulps) fprintf(stream, "tolerance = %d\n", (int)asked->tolerance_ulps);
    if (asked->oversubscribe) fprintf(stream, "oversubscribe = on\n");
    for (size_t i = 0; i < asked->data.count; i++)
        fprintf(stream, "data = %s\n", asked->data.items[i]);
    if (asked->tensor) fprintf(stream, "tensor = %s\n", asked->tensor);
    if (asked->scales_tensor) fprintf(stream, "scales-tensor = %s\n", asked->scales_tensor);
    if (asked->scales_per) fprintf(stream, "scales-per = %s\n", asked->scales_per);
    if (asked->rank_dim >= 0) fprintf(stream, "rank-dim = %d\n", (int)asked->rank_dim);
    write_sections(stream, plan);
}

const tune_product config_product = {
    .kinds = {&user_kernel_kind},
    .most_tasks = 1000, /* A config can have this many sections. */
    .left_out = "without a kernel of yours",
    .use = ", a config for qcoll sweep",
    .check = check_config,
    .write = write_config,
};
