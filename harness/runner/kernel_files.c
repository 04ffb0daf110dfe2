/* Opens the users' kernels that --impl names, which are shared objects. They may crash, so only a
 * child process loads them. */
#include "runner/leader.h"

#include "cases/axes.h"

static bool open_kernel_file(runner *r, case_impl impl, problem *why) {
    rank_task task = {.c = default_case, .limit_seconds = r->setup.timeout_seconds};
    task.c.impl = impl;
    impls[impl].tolerance_ulps = (uint32_t)r->asked->tolerance_ulps;
    const bool opened = give_task(r, &task, TASK_DESCRIBE, why) &&
                        impl_set_params(impl, &r->replies[0].params, why);
    /* Stop the child process, which was forked before impl_set_params() recorded the kernel's
     * parameters. The next task forks a new child, which inherits them. */
    local_launcher_stop(r->launches[LAUNCH_CONTAINED].ranks);
    return opened || fail(why, "cannot load the kernel '%.300s': %s", impls[impl].path, why->text);
}

/* Fails if --param names a parameter that no implementation declares. */
static bool check_params(const request *asked, problem *why) {
    const char *known[MAX_PARAMS + 1] = {0}, *unknown = NULL;
    size_t count = 0;
    for (axis which = AXIS_FIRST_PARAM; which < AXIS_COUNT; which++) {
        bool is_known = false;
        for (case_impl impl = 0; impl < IMPL_COUNT; impl++)
            is_known |= impl_param(impl, which) != NULL;
        if (is_known) known[count++] = param_name(which);
        if (!is_known && request_has_axis(asked, which)) unknown = param_name(which);
    }
    if (!unknown) return true;
    if (count)
        unknown_word(why, "parameter", unknown, known);
    else
        problem_set(why, "no kernel in --impl has a parameter, so none has '%s'", unknown);
    if (axis_find(unknown) < AXIS_COUNT)
        problem_set(why, "%s (the axis of that name is set by --%s)", why->text, unknown);
    return fail(why, "--param: %s", why->text);
}

bool open_kernel_files(runner *r, problem *why) {
    bool has_files = false;
    for (case_impl impl = 0; impl < IMPL_COUNT; impl++) {
        if (!impls[impl].path || !request_has_impl(r->asked, impl)) continue;
        if (!open_kernel_file(r, impl, why)) return false;
        has_files = true;
    }
    if (r->asked->tolerance_ulps)
        say(has_files ? "your kernels are verified within a tolerance, not bit for bit"
                      : "--tolerance is for kernels of your own; all else is verified bit for bit");
    /* A config file may set parameters for a user's kernel. If --impl then selects only built-in
     * kernels, those parameters go unused, which is not an error. */
    return (!has_files && r->asked->config_text) || check_params(r->asked, why);
}
