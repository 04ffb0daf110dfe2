/* Users' kernels, as the leader sees them: it asks the child process that loads them. */
#include "runner/leader.h"

#include <math.h>
#include <stdlib.h>

#include "base/words.h"
#include "cases/axes.h"
#include "cases/options/axis_list.h"

/* A kernel that has hung once is likely to in every case, so it gets less time. */
#define BRIEF_TASK_SECONDS 5.0
#define AFTER_A_HANG_SECONDS 1.0

/* The trial also makes a few calls of the case's own length, so each input element adds time. */
#define TRIAL_SECONDS_PER_ELEMENT 4e-6

bool give_brief_task(runner *r, const rank_task *task, task_kind kind, problem *why) {
    rank_task brief = *task;
    bool *has_hung = &r->has_hung[task->c.impl];
    const double elements = (double)task->c.elements * operands_of(&task->c).sources;
    brief.limit_seconds =
        fmin(r->setup.timeout_seconds,
             (*has_hung ? AFTER_A_HANG_SECONDS : BRIEF_TASK_SECONDS) +
                 (kind == TASK_TRY ? floor(elements * TRIAL_SECONDS_PER_ELEMENT) : 0));
    const double start = now_seconds();
    if (give_task(r, &brief, kind, why)) return true;
    *has_hung |= now_seconds() - start >= brief.limit_seconds;
    return false;
}

static bool parse_values(const char *text, axis_values *param, problem *why) {
    sweep_spec spec = {0};
    axis_list *list = &spec.lists[param->which];
    bool done = axis_list_parse(list, param->which, text, NULL, why) &&
                (list->values <= MAX_PARAM_VALUES ||
                 fail(why, "more than the limit of %d values", MAX_PARAM_VALUES));
    FOR_EACH (item, list->items, list->count) {
        if (!done) break;
        done = item->last != RANGE_ALL || fail(why, "'all' is for --param; list the values");
        for (int64_t value = item->first; done && value <= item->last;
             value = range_next(value, item->last, item->step))
            if (!axis_values_have(param, value)) param->values[param->count++] = value;
    }
    sweep_clear(&spec);
    return done;
}

static bool learn_params(user_kernel *kernel, const kernel_description *found, problem *why) {
    for (kernel->param_count = 0; kernel->param_count < found->param_count; kernel->param_count++) {
        const param_text *text = &found->params[kernel->param_count];
        axis_values *param = &kernel->params[kernel->param_count];
        *param = (axis_values){0};
        if (!param_add(text->name, &param->which, why)) return false;
        if (user_kernel_param(kernel, param->which))
            return fail(why, "it has two parameters named %s", text->name);
        if (!parse_values(text->values, param, why))
            return fail(why, "its parameter %s: %s", text->name, why->text);
    }
    return kernel->is_known = true;
}

static bool open_kernel(runner *r, case_impl impl, problem *why) {
    user_kernel *kernel = impls[impl].user;
    rank_task task = {.c = default_case, .limit_seconds = r->setup.timeout_seconds};
    task.c.impl = impl;
    const bool opened = give_task(r, &task, TASK_DESCRIBE, why) &&
                        learn_params(kernel, &r->replies[0].description, why);
    /* The next child is forked with what has been learnt. */
    local_launcher_stop(r->launches[LAUNCH_USER_KERNELS].ranks);
    return opened || fail(why, "cannot load the kernel '%.300s': %s", kernel->path, why->text);
}

/* A config's parameters are no mistake where --impl has put other impls in place of its kernels. */
static bool check_params(const request *asked, problem *why) {
    if (!request_user_kernel(asked) && asked->config_text) return true;
    text_list names = {0};
    axis unknown = AXIS_COUNT;
    for (axis which = AXIS_FIRST_PARAM; which < AXIS_COUNT; which++) {
        bool known = false;
        for (case_impl impl = IMPL_FIRST_USER; impl < IMPL_COUNT && impls[impl].user; impl++)
            known |= user_kernel_param(impls[impl].user, which) != NULL;
        if (known) text_list_add(&names, "%s", param_name(which));
        if (!known && request_has_axis(asked, which)) unknown = which;
    }
    if (unknown < AXIS_COUNT && names.count)
        unknown_word(why, "parameter", param_name(unknown), (const char *const *)names.items);
    else if (unknown < AXIS_COUNT)
        problem_set(why, "no kernel in --impl has a parameter, so none has '%s'",
                    param_name(unknown));
    text_list_free(&names);
    if (unknown == AXIS_COUNT) return true;
    if (axis_find(param_name(unknown)) < AXIS_COUNT)
        problem_set(why, "%s (the axis of that name is set by --%s)", why->text,
                    param_name(unknown));
    return fail(why, "--param: %s", why->text);
}

bool open_kernel_files(runner *r, problem *why) {
    for (case_impl impl = IMPL_FIRST_USER; impl < IMPL_COUNT; impl++)
        if (request_has_impl(r->asked, impl) && !open_kernel(r, impl, why)) return false;
    if (r->setup.tolerance_ulps)
        say(request_user_kernel(r->asked)
                ? "your kernels are verified within a tolerance, not bit for bit"
                : "--tolerance is for kernels of your own; all else is verified bit for bit");
    return check_params(r->asked, why);
}

bool user_kernel_can_run(runner *r, const bench_case *c, problem *why) {
    if (r->job.ranks)
        return fail(why, "an MPI process cannot safely fork; sweep your kernels on their own");
    if (!c->elements) return fail(why, "a kernel of your own needs at least one element");
    /* If the kernel fails here it will again in its trial, where that is a finding. */
    if (!give_brief_task(r, &(rank_task){.c = *c}, TASK_ASK, why) || r->replies[0].accepted)
        return true;
    const operands o = operands_of(c);
    return fail(why, "%s does not accept this %s of %s to %s", impls[c->impl].name, o.op->name,
                qc_encodings[o.input].name, qc_encodings[o.output].name);
}
