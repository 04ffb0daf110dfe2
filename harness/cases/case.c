#include "cases/case.h"

#include <stdlib.h>

#include "base/words.h"
#include "cases/axes.h"

static const bench_case defaults = {
    .op = OP_FUSED,
    .format.codes = QC_INT8,
    .out = QC_BF16,
    .elements = 65536,
    .ranks = 2,
    .workers = 1,
    .chunks_per_worker = 3,
    .memory = MEMORY_LOCAL,
    .spin_us = SPIN_AUTO,
    .place = "numa",
};

bench_case case_defaults(void) {
    return defaults;
}

static bool sums_across_ranks(const bench_case *c) {
    return c->op == OP_ALL_REDUCE || c->op == OP_REDUCE_SCATTER;
}

static bool has_codes(const bench_case *c) {
    if (case_is_collective(c))
        return sums_across_ranks(c) && c->impl != IMPL_UNQUANTIZED && c->impl != IMPL_MPI;
    return c->op == OP_QUANTIZE || (c->op != OP_CAST && c->in == QC_TYPE_NONE);
}

static bool quantizes(const bench_case *c) {
    return has_codes(c) && (c->op == OP_QUANTIZE || c->in != QC_TYPE_NONE);
}

bool case_has_axis(const bench_case *c, axis which) {
    const bool has_data = c->op != OP_BARRIER;
    const bool ours = has_data && c->impl != IMPL_MPI;
    const bool on_ring = ours && case_is_collective(c) && c->impl != IMPL_REFERENCE;
    switch (which) {
    case AXIS_IN: return ours && c->op != OP_CAST;
    case AXIS_FORMAT:
    case AXIS_SCALE:
    case AXIS_GROUP: return has_codes(c);
    case AXIS_MX_RULE: return quantizes(c) && c->format.scale == QC_SCALE_MX;
    case AXIS_OUT: return ours && (c->op == OP_CAST || c->op == OP_FUSED || sums_across_ranks(c));
    case AXIS_ELEMENTS: return has_data && !c->columns;
    case AXIS_SHAPE: return has_data && c->columns;
    case AXIS_RANKS: return c->op != OP_COPY && c->op != OP_CAST && c->op != OP_QUANTIZE;
    case AXIS_WORKERS: return c->impl != IMPL_MPI;
    case AXIS_ACTIVE_WORKERS: return ours && case_is_collective(c);
    case AXIS_CHUNK:
    case AXIS_ISA: return ours;
    case AXIS_CHUNKS_PER_WORKER: return ours && c->chunk == CHUNK_DYNAMIC;
    case AXIS_ALGORITHM: return on_ring && c->op == OP_ALL_REDUCE;
    /* The roofline takes whichever store is faster. */
    case AXIS_STORE: return ours && (c->impl == IMPL_QCOLL || c->impl == IMPL_UNQUANTIZED);
    case AXIS_ZERO_COPY: return on_ring;
    case AXIS_LAUNCH:
    case AXIS_LATE_US: return case_is_collective(c);
    case AXIS_SPIN_US: return c->impl != IMPL_MPI && (case_is_collective(c) || c->workers > 1);
    case AXIS_VALUES:
    case AXIS_CACHE:
    case AXIS_MISALIGN: return has_data;
    default: return true;
    }
}

static void settle_types(bench_case *c) {
    if (c->impl == IMPL_MPI) c->in = c->out = QC_FP32;
    if (c->op == OP_CAST) c->in = QC_FP32;
    if (c->op == OP_REDUCE) c->out = QC_FP32;
    if (c->op == OP_COPY || c->op == OP_QUANTIZE) c->out = defaults.out;
    if (c->op == OP_BARRIER) c->in = c->out = c->impl == IMPL_MPI ? QC_FP32 : defaults.out;
    const bool needs_floats = c->op == OP_QUANTIZE || (case_is_collective(c) && !has_codes(c));
    if (needs_floats && c->in == QC_TYPE_NONE) c->in = c->out;
    if (c->op == OP_ALL_GATHER) c->out = c->in;
}

static void settle_format(bench_case *c) {
    qc_format *format = &c->format;
    if (!has_codes(c)) {
        *format = (qc_format){0};
    } else {
        if (format->codes == QC_TYPE_NONE) format->codes = defaults.format.codes;
        if (format->codes == QC_E2M1 && !c->pt_asked) format->scale = QC_SCALE_MX;
        format->group_elements = qc_format_group(*format);
        if (!case_has_axis(c, AXIS_MX_RULE)) format->mx_rule = defaults.format.mx_rule;
    }
    c->pt_asked = format->codes == QC_E2M1 && format->scale == QC_SCALE_PT;
}

void case_normalize(bench_case *c) {
    settle_types(c);
    settle_format(c);
    if (c->op == OP_BARRIER) c->elements = c->columns = 0;
    if (!case_has_axis(c, AXIS_RANKS)) c->ranks = 1;
    for (axis which = AXIS_WORKERS; which < AXIS_COUNT; which++)
        if (!case_has_axis(c, which)) case_copy_axis(c, &defaults, which);
}

bool case_impl_fits(case_op op, case_impl impl) {
    switch (impl) {
    case IMPL_PLAIN: return op < OP_ALL_REDUCE;
    case IMPL_REFERENCE: return op == OP_ALL_REDUCE || op == OP_REDUCE_SCATTER;
    case IMPL_UNQUANTIZED:
    case IMPL_MPI: return op >= OP_ALL_REDUCE;
    default: return true;
    }
}

static bool slices_are_valid(const bench_case *c, problem *why) {
    const size_t ranks = (size_t)c->ranks;
    if (c->columns && c->elements / c->columns % ranks)
        return fail(why, "reduce-scatter needs rows that divide evenly among the ranks");
    if (c->elements % ranks)
        return fail(why, "reduce-scatter needs elements that divide evenly among the ranks");
    if (has_codes(c) && ranks > 1 && c->elements / ranks % qc_format_group(c->format))
        return fail(why, "reduce-scatter needs slices that are whole groups");
    return true;
}

bool case_is_valid(const bench_case *c, problem *why) {
    if (!case_impl_fits(c->op, c->impl))
        return fail(why, "%s is not a baseline for %s", axes[AXIS_IMPL].words[c->impl],
                    axes[AXIS_OP].words[c->op]);
    const char *fault = has_codes(c) ? qc_format_fault(c->format) : NULL;
    if (fault) return fail(why, "%s, not with %s", fault, qc_type_names[c->format.codes]);
    if (c->impl == IMPL_MPI && c->launch != LAUNCH_MPI)
        return fail(why, "the mpi baseline needs --launch mpi, under mpirun");
    if (c->chunk < 0 && !case_is_collective(c))
        return fail(why, "the dynamic and upstream chunk rules are for collectives");
    if (c->active_workers > c->workers) return fail(why, "more active workers than workers");
    return c->op != OP_REDUCE_SCATTER || slices_are_valid(c, why);
}

int case_compare(const bench_case *a, const bench_case *b) {
    int order = 0;
    for (axis which = 0; !order && which < AXIS_COUNT; which++)
        order = case_compare_axis(a, b, which);
    return order;
}

bool case_names_axis(const bench_case *c, axis which) {
    return case_has_axis(c, which) &&
           (!axes[which].quiet || case_compare_axis(c, &defaults, which));
}

char *case_name(const bench_case *c) {
    char *name = case_axis_text(c, AXIS_OP);
    for (axis which = AXIS_IMPL; which < AXIS_COUNT; which++) {
        if (!case_names_axis(c, which)) continue;
        char *value = case_axis_text(c, which);
        text_append(&name, "/%s:%s", axes[which].name, value);
        free(value);
    }
    return name;
}
