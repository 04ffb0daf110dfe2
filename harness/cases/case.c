#include "cases/case.h"

#include "cases/axes.h"
#include "cases/operands.h"
#include "cases/params.h"

bool case_has_codes(const bench_case *c) {
    const op_info *op = &ops[c->op];
    if (op->is_collective)
        return op->sums && !impls[c->impl].sends_floats && !qc_selects(c->reduction) &&
               !qc_is_unconverted(c->in ? c->in : c->out);
    return op->gives == GIVES_CODES || (op->reads == READS_ANY_TYPE && c->in == QC_TYPE_NONE);
}

bool case_has_axis(const bench_case *c, axis which) {
    if (which >= AXIS_FIRST_PARAM) return case_axis_number(c, which) != PARAM_UNSET;
    return !axes[which].applies || axes[which].applies(c);
}

static void settle_types(bench_case *c) {
    const op_info *op = &ops[c->op];
    if (op->reads == READS_FP32) c->in = QC_FP32;
    if (op->reads == READS_NOTHING) c->in = default_case.out;
    if (op->gives == GIVES_FP32) c->out = QC_FP32;
    if (!op->is_collective && (op->gives == GIVES_INPUT_TYPE || op->gives == GIVES_CODES))
        c->out = default_case.out;
    /* MPI cannot sum codes or 16-bit floats, so the `mpi` baseline sums fp32 instead. Collectives
     * that only move data keep their input type. */
    const bool mpi_takes =
        case_sends_data(c) && (qc_is_unconverted(c->in ? c->in : c->out) || (c->in && !op->sums));
    if (impls[c->impl].is_mpi && !mpi_takes) c->in = c->out = QC_FP32;

    const bool needs_floats =
        op->reads == READS_FLOATS || (op->is_collective && !case_has_codes(c));
    if (needs_floats && c->in == QC_TYPE_NONE) c->in = c->out;
    if (op->is_collective &&
        (op->gives == GIVES_INPUT_TYPE || qc_selects(c->reduction) || qc_is_unconverted(c->in)))
        c->out = c->in;
}

static void settle_format(bench_case *c) {
    qc_format *format = &c->format;
    const bool is_mx_only = qc_default_scale(format->codes) == QC_SCALE_MX;
    if (!case_has_codes(c)) {
        *format = (qc_format){0};
    } else {
        if (format->codes == QC_TYPE_NONE) format->codes = default_case.format.codes;
        if (is_mx_only && !c->pt_asked) format->scale = QC_SCALE_MX;
        format->group_elements = qc_format_group(*format);
        if (!case_has_axis(c, AXIS_MX_RULE)) format->mx_rule = default_case.format.mx_rule;
    }
    c->pt_asked = case_has_codes(c) && is_mx_only && format->scale == QC_SCALE_PT;
}

void case_normalize(bench_case *c) {
    settle_types(c);
    settle_format(c);
    settle_params(c);
    if (!case_has_data(c)) c->elements = c->columns = 0;
    if (!case_has_axis(c, AXIS_RANKS)) c->ranks = 1;
    for (axis which = 0; which < AXIS_COUNT; which++)
        if (!axis_is(which, TAG_INPUT | TAG_FORMAT | TAG_OUTPUT) && !case_has_axis(c, which))
            case_copy_axis(c, &default_case, which);
    if (c->algorithm && !qc_algorithm_runs(c->algorithm, case_collective(c), QC_MAX_RANKS))
        c->algorithm = QC_ALGORITHM_AUTO;
}

static bool reduction_is_valid(const bench_case *c, problem *why) {
    const impl_info *impl = &impls[c->impl];
    const qc_encoding sent =
        case_has_codes(c) ? qc_format_encoding(c->format) : qc_plain_encoding(c->in);
    const char *fault = qc_reduction_fault(c->reduction, sent, c->out);
    if (fault) return fail(why, "%s", fault);
    if (impl->is_mpi && c->reduction != QC_REDUCE_SUM && !qc_selects(c->reduction))
        return fail(why, "MPI has no %s", qc_reduction_names[c->reduction]);
    if (impl->protocol && (!case_is_float_sum(c) || c->skew))
        return fail(why, "%s runs only even sums of floats and codes", impl->name);
    return true;
}

static bool slices_are_valid(const bench_case *c, problem *why) {
    const qc_op_info *op = qc_ops[case_collective(c)];
    const size_t slices = op->scatters && !c->skew ? (size_t)c->ranks : 1;
    const char *name = ops[c->op].name;
    if (c->skew && c->in_place && op->scatters && op->gathers)
        return fail(why, "an uneven %s cannot be in place", name);
    if (c->columns && c->elements / c->columns % slices)
        return fail(why, "%s needs rows that divide evenly among the ranks", name);
    if (c->elements % slices)
        return fail(why, "%s needs elements that divide evenly among the ranks", name);
    if (case_has_codes(c) && op->scatters && c->ranks > 1 &&
        c->elements / slices % qc_format_group(c->format))
        return fail(why, "%s needs slices that are whole groups", name);
    return true;
}

static bool in_place_is_valid(const bench_case *c, problem *why) {
    if (!c->in_place) return true;
    const operands o = operands_of(c);
    for (int rank = 0; rank < c->ranks; rank++)
        if (!fits_in_place(&o, rank))
            return fail(why, "%s on %d ranks cannot be in place", ops[c->op].name, c->ranks);
    return true;
}

bool case_is_valid(const bench_case *c, problem *why) {
    if (!impls[c->impl].has_op(&ops[c->op]))
        return fail(why, "%s cannot run the %s %s", impls[c->impl].name,
                    case_is_collective(c) ? "collective" : "kernel", ops[c->op].name);
    if (!params_are_valid(c, why)) return false;
    const char *fault = case_has_codes(c) ? qc_format_fault(c->format) : NULL;
    if (fault) return fail(why, "%s, not with %s", fault, qc_type_names[c->format.codes]);
    if (impls[c->impl].is_mpi && c->launch != LAUNCH_MPI)
        return fail(why, "the mpi baseline needs --launch mpi, under mpirun");
    if (c->chunk < 0 && !case_is_collective(c))
        return fail(why, "the dynamic and upstream chunk rules are for collectives");
    if (c->in_place && c->in != c->out)
        return fail(why, "in place needs the same type in and out, as with --in bf16 --out bf16");
    if (c->active_workers > c->workers) return fail(why, "more active workers than workers");
    if (case_is_collective(c))
        return (!ops[c->op].sums || reduction_is_valid(c, why)) && slices_are_valid(c, why) &&
               in_place_is_valid(c, why);
    if (qc_is_unconverted(c->in) || qc_is_unconverted(c->out))
        return fail(why, "fp64, int32, int64 and byte are for collectives");
    return true;
}

int compare_ignoring(const bench_case *a, const bench_case *b, unsigned tags) {
    int order = 0;
    for (axis which = 0; !order && which < AXIS_COUNT; which++)
        if (!axis_is(which, tags)) order = case_compare_axis(a, b, which);
    return order;
}

int case_compare(const bench_case *a, const bench_case *b) {
    return compare_ignoring(a, b, 0);
}

bool case_names_axis(const bench_case *c, axis which) {
    const bool quiet = axes[which].quiet || (axes[which].is_quiet_in && axes[which].is_quiet_in(c));
    return case_has_axis(c, which) && (!quiet || case_compare_axis(c, &default_case, which));
}

char *case_name(const bench_case *c) {
    char *name = case_axis_text(c, AXIS_OP);
    for (axis which = AXIS_IMPL; which < AXIS_COUNT; which++) {
        if (!case_names_axis(c, which)) continue;
        AUTO_FREE char *value = case_axis_text(c, which);
        text_append(&name, "/%s:%s", axes[which].name, value);
    }
    return name;
}

void add_case_name(text_list *names, const bench_case *c) {
    AUTO_FREE char *name = case_name(c);
    text_list_add(names, "%s", name);
}
