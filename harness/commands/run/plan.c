/* Plans `qcoll run` from its flags and its files, and refuses any flag that would be ignored. */
#include <math.h>
#include <stdlib.h>

#include "cases/axes.h"
#include "cases/operands.h"
#include "commands/run/run.h"
#include "machine/machine.h"

static bool expand_to_one(request *asked, bench_case *c, problem *why) {
    case_list list;
    machine *host = machine_open(why);
    const host_view view = {host, .ranks = (int)asked->operands.count};
    const bool expanded = host && request_expand(asked, view, &list, why);
    machine_close(host);
    if (!expanded) return false;
    const bool single = list.count == 1;
    if (single) *c = list.cases[0];
    free(list.cases);
    return single || fail(why, "run takes one value for each axis, not a list");
}

static bool is_about_timing(axis which) {
    return axis_is(which, TAG_TIMING) || which == AXIS_ZERO_COPY;
}

static bool is_in_files(axis which) {
    return axis_is(which, TAG_INPUT) || which == AXIS_SCALE || which == AXIS_GROUP;
}

bool run_leaves_no_choice(axis which) {
    return is_about_timing(which) || axis_is(which, TAG_INPUT);
}

/* Fails if `typed`, the case that the flags describe, differs from `fixed` on an axis. Only the
 * axes that have a flag, and for which `is_fixed` returns true, are checked. */
static bool axes_agree(const request *asked, bool (*is_fixed)(axis), const bench_case *typed,
                       const bench_case *fixed, const char *reason, problem *why) {
    for (axis which = 0; which < AXIS_COUNT; which++) {
        if (!is_fixed(which) || !request_has_axis(asked, which)) continue;
        if (case_compare_axis(typed, fixed, which) == 0) continue;
        AUTO_FREE char *given = case_axis_text(typed, which);
        AUTO_FREE char *needed = case_axis_text(fixed, which);
        return fail(why, "--%s %s: %s %s", axis_name(which), given, reason, needed);
    }
    return true;
}

static bool flags_apply(const request *asked, const bench_case *c, problem *why) {
    if (!case_sends_data(c))
        return fail(why, "--op: run takes a collective that has tensors, such as all-reduce");
    if (c->skew || c->reduction == QC_REDUCE_PREMUL_SUM)
        return fail(why, "--%s: the files have no %s", c->skew ? "skew" : "reduction",
                    c->skew ? "counts" : "factors");
    if (!impls[c->impl].is_library && !protocol_of(c))
        return fail(why, "--impl: run takes qcoll, reference or unquantized");
    if (request_has_axis(asked, AXIS_SUM) && !case_has_axis(c, AXIS_SUM))
        return fail(why,
                    "--sum is for all-reduce and reduce-scatter, with --impl qcoll or unquantized");

    return axes_agree(asked, is_about_timing, c, &default_case, "run always uses", why);
}

static bool keep_first_rows(rank_files *files, const bench_case *c, problem *why) {
    if (!rank_files_have_rows(files, c) || c->elements == files->elements) return true;
    if (!rank_files_can_end_at(files, c->elements, why)) return fail(why, "--shape: %s", why->text);
    files->shape = (tensor_shape){2, {c->elements / c->columns, c->columns}};
    files->elements = c->elements;
    return true;
}

static bool flags_match_files(const request *asked, const bench_case *typed,
                              const rank_files *files, problem *why) {
    bench_case found = *typed;
    found.ranks = files->ranks;
    found.elements = files->elements;
    found.columns = shape_columns(&files->shape);
    found.in = files->stored.codes ? QC_TYPE_NONE : files->type;
    if (!found.in) found.format = files->stored;
    if (!found.in && !found.format.group_elements)
        found.format.group_elements = (uint32_t)files->scale_columns;
    return axes_agree(asked, is_in_files, typed, &found, "the files give", why);
}

/* Sets the case's format once the files are open. If they hold floats, the case is rebuilt from the
 * flags with that input type, since which axes apply depends on the type. */
static bool settle_format(request *asked, const rank_files *files, bench_case *c, problem *why) {
    if (files->stored.codes) {
        c->format = files->stored;
        if (!case_has_codes(c))
            return fail(why, "x holds codes, but only a sum by qcoll or reference takes those");
        c->format = files->format;
        if (qc_is_float(files->type)) c->in = files->type;
        return true;
    }
    const char *type = qc_type_names[files->type];
    if (ops[c->op].gives == GIVES_INPUT_TYPE && request_has_axis(asked, AXIS_OUT) &&
        c->out != files->type)
        return fail(why, "--out: %s keeps the type of x, which is %s", ops[c->op].name, type);
    if (!request_set_axis(asked, AXIS_IN, type, why) || !expand_to_one(asked, c, why)) return false;
    if (request_has_axis(asked, AXIS_FORMAT))
        return c->format.codes ||
               fail(why, "--format: only a sum by qcoll or reference sends codes");
    c->format = (qc_format){0};
    for (axis which = 0; which < AXIS_COUNT; which++)
        if (axis_is(which, TAG_FORMAT) && request_has_axis(asked, which))
            return fail(why, "--%s needs --format, since x is %s", axis_name(which), type);
    return true;
}

/* Works out the output's shape and size. An op that scatters or gathers splits or concatenates the
 * input by rows, or by elements if the input has one dimension. */
static bool plan_output(run_plan *plan, qc_type type, problem *why) {
    const tensor_shape x = plan->files->shape;
    const int ranks = plan->files->ranks;
    const qc_op_info *op = qc_ops[plan->op];
    tensor_shape *output = &plan->output_shape;
    if (!op->scatters && !op->gathers)
        *output = x;
    else if (x.dimensions > 1)
        *output = (tensor_shape){2, {shape_rows(&x), shape_columns(&x)}};
    else
        *output = (tensor_shape){1, {shape_columns(&x)}};

    if (op->scatters && output->sizes[0] % (size_t)ranks)
        return fail(why, "%s cannot share the %zu %s of x among %d ranks", qc_op_names[plan->op],
                    output->sizes[0], x.dimensions > 1 ? "rows" : "elements", ranks);
    if (op->scatters) output->sizes[0] /= (size_t)ranks;
    if (op->gathers) output->sizes[0] *= (size_t)ranks;
    plan->output_bytes = qc_type_bytes(type, shape_elements(output));
    return true;
}

static bool plan_call(run_plan *plan, const request *asked, bench_case c, problem *why) {
    c.ranks = plan->files->ranks;
    c.elements = plan->files->elements;
    c.columns = 0;
    plan->op = case_collective(&c);
    if (!plan_output(plan, c.out, why) || !comm_options_of(&c, &plan->options, why)) return false;
    if (case_quantizes_only_across_hosts(&c))
        say("run's ranks share a host, on which --sum per-host quantizes nothing");
    plan->protocol = protocol_of(&c);
    plan->call = call_of(&c);
    plan->options.timeout_ms = (uint32_t)ceil(asked->timeout_seconds * 1000);
    plan->options.profile = asked->profile;
    return true;
}

bool run_plan_make(run_plan *plan, request *asked, problem *why) {
    *plan = (run_plan){0};
    bench_case c;
    if (!expand_to_one(asked, &c, why) || !flags_apply(asked, &c, why)) return false;
    if (!qc_kernels_for(c.isa))
        return fail(why, "--isa %s: this CPU lacks it", qc_isa_names[c.isa]);

    file_reading how = file_reading_of(asked, &c, 1);
    const bool names_type = request_has_axis(asked, AXIS_IN) || request_has_axis(asked, AXIS_OUT);
    how.keeps_fp64 =
        c.in == QC_FP64 || c.out == QC_FP64 || (!names_type && !qc_ops[case_collective(&c)]->sums);
    plan->files = rank_files_open(&asked->operands, &how, why);
    if (!plan->files) return false;
    if (request_has_axis(asked, AXIS_SHAPE) && !keep_first_rows(plan->files, &c, why)) return false;
    return (flags_match_files(asked, &c, plan->files, why) &&
            settle_format(asked, plan->files, &c, why) && plan_call(plan, asked, c, why)) ||
           fail(why, "%s: %s", asked->operands.items[0], why->text);
}
