#include "commands/check/cases.h"

#include <stdlib.h>

#include "cases/axes.h"
#include "cases/operands.h"
#include "platform/sizes.h"

bool axis_is_drawn(axis which) {
    return QC_VARY_ALL & QC_VARY(which);
}

bool axis_is_unchecked(axis which) {
    return axis_is(which, TAG_TIMING);
}

static bool imply(request *asked, axis which, const char *value, problem *why) {
    return request_has_axis(asked, which) || request_set_axis(asked, which, value, why);
}

/* Fills in the axes that the given ones imply, such as --scale mx for --mx-rule. The axes that
 * remain unset are marked in *vary, to be drawn at random for each call. */
static bool settle_axes(request *asked, uint64_t *vary, problem *why) {
    if (request_has_axis(asked, AXIS_MX_RULE) &&
        !(imply(asked, AXIS_SCALE, "mx", why) && imply(asked, AXIS_IN, "bf16", why)))
        return false;
    if (request_has_axis(asked, AXIS_CHUNKS_PER_WORKER) &&
        !imply(asked, AXIS_CHUNK, "dynamic", why))
        return false;
    *vary = QC_VARY_ALL;
    for (axis which = 0; which < AXIS_COUNT; which++) {
        if (!request_has_axis(asked, which)) continue;
        *vary &= ~QC_VARY(which);
        if (axis_is_unchecked(which)) say("--%s has no effect on a check", axis_name(which));
    }
    /* If --format is not given, each call gets a random format later. Until then e4m3 is the
     * placeholder, since it is valid with either --scale. */
    return imply(asked, AXIS_FORMAT, "e4m3", why);
}

/* Returns whether to drop a case that comes only from the default --op or --impl, and would test
 * nothing of interest. For example, an all-gather takes no format, so it is dropped if --format is
 * given. */
static bool is_useless_default(const request *asked, uint64_t vary, const bench_case *c) {
    const bool misses_format = (vary & QC_VARY_FORMAT) != QC_VARY_FORMAT && !c->format.codes;
    const bool sums = ops[c->op].sums;
    if (!request_has_axis(asked, AXIS_IMPL) && !impls[c->impl].has_op(&ops[c->op])) return true;
    if (!request_has_axis(asked, AXIS_IMPL) && c->impl != IMPL_QCOLL && (!sums || misses_format))
        return true;
    return !request_has_axis(asked, AXIS_OP) && !sums && (misses_format || protocol_of(c));
}

static bool has_protocol(const bench_case *c, problem *why) {
    if (!case_is_collective(c))
        return fail(why, "--op: check takes collectives, and %s is a kernel", ops[c->op].name);
    if (!impls[c->impl].is_library && !protocol_of(c))
        return fail(why, "--impl: check takes qcoll, unquantized and reference");
    return true;
}

/* Checks that a case can run, ignoring its size and in-place setting, which are drawn at random for
 * each call. */
static bool can_run(bench_case c, problem *why) {
    c.elements = c.columns = 0;
    c.in_place = false;
    if (qc_kernels_for(c.isa)) return case_is_valid(&c, why);
    return fail(why, "this CPU lacks %s", qc_isa_names[c.isa]);
}

static qc_step pattern_of(const request *asked, const bench_case *c) {
    /* Unless --op is given, divide an all-gather's input size by the number of ranks. Its output is
     * then no larger than those of the other ops, apart from rounding. */
    const qc_op_info *op = qc_ops[case_collective(c)];
    qc_call call = call_of(c);
    if (!request_has_axis(asked, AXIS_OP) && op->gathers && !op->scatters)
        call.elements = qc_divide_up(call.elements, (size_t)c->ranks);
    return (qc_step){case_collective(c), call, .zero_copy = c->zero_copy, .count_seed = c->skew};
}

static qc_series *series_for(series_list *list, const qc_series *base, const bench_case *c) {
    const qc_protocol protocol = protocol_of(c);
    for (size_t i = 0; i < list->count; i++) {
        qc_series *series = &list->items[i];
        if (series->ranks == c->ranks && series->workers == c->workers &&
            series->protocol == protocol && (series->isa == c->isa || !case_has_data(c)))
            return series;
    }
    qc_series *series = &APPEND(list->items, list->count);
    *series = *base;
    series->ranks = c->ranks;
    series->workers = c->workers;
    series->protocol = protocol;
    series->isa = c->isa;
    return series;
}

static bool expand(const request *asked, case_list *cases, problem *why) {
    machine *host = machine_open(why);
    const bool expanded = host && request_expand(asked, (host_view){.host = host}, cases, why);
    machine_close(host);
    return expanded;
}

static bool add_cases(const request *asked, const case_list *cases, const qc_series *base,
                      series_list *list, problem *why) {
    size_t skipped = 0;
    bool has_data = false;
    problem_set(why, "the axes leave nothing to check");
    FOR_EACH (c, cases->cases, cases->count) {
        if (!has_protocol(c, why)) return false;
        if (is_useless_default(asked, base->vary, c)) continue;
        if (!can_run(*c, why)) {
            skipped++;
            continue;
        }
        has_data |= case_has_data(c);
        qc_series *series = series_for(list, base, c);
        APPEND(series->patterns, series->pattern_count) = pattern_of(asked, c);
        series->calls = qc_max(series->calls, series->pattern_count);
    }
    if (skipped && !has_data) return false;
    if (skipped) say("skipping %zu of the combinations, such as one where %s", skipped, why->text);
    return list->count > 0;
}

bool plan_series(request *asked, size_t calls, series_list *list, problem *why) {
    *list = (series_list){0};
    qc_series base = {.seed = (uint64_t)asked->seed, .calls = calls};
    case_list cases;
    if (!settle_axes(asked, &base.vary, why) || !expand(asked, &cases, why)) return false;
    const bool planned = add_cases(asked, &cases, &base, list, why);
    free(cases.cases);
    return planned;
}

void series_list_free(series_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].patterns);
    free(list->items);
}
