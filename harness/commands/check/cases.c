#include "commands/check/cases.h"

#include <stdlib.h>

#include "cases/axes.h"
#include "cases/operands.h"
#include "platform/cpu.h"
#include "platform/sizes.h"

static const struct {
    axis which;
    unsigned vary;
} varied[] = {
    {AXIS_IN, QC_VARY_INPUT},        {AXIS_FORMAT, QC_VARY_CODES},
    {AXIS_SCALE, QC_VARY_SCALE},     {AXIS_GROUP, QC_VARY_GROUP},
    {AXIS_MX_RULE, QC_VARY_MX_RULE}, {AXIS_OUT, QC_VARY_OUTPUT},
    {AXIS_SUM, QC_VARY_SUM},         {AXIS_ACTIVE_WORKERS, QC_VARY_ACTIVE_WORKERS},
    {AXIS_CHUNK, QC_VARY_CHUNK},     {AXIS_ALGORITHM, QC_VARY_ALGORITHM},
    {AXIS_STORE, QC_VARY_STORE},     {AXIS_ZERO_COPY, QC_VARY_ZERO_COPY},
};

bool axis_is_drawn(axis which) {
    for (size_t i = 0; i < COUNT_OF(varied); i++)
        if (varied[i].which == which) return true;
    return false;
}

bool axis_is_unchecked(axis which) {
    return axis_is(which, TAG_TIMING);
}

static bool imply(request *asked, axis which, const char *value, problem *why) {
    return request_has_axis(asked, which) || request_set_axis(asked, which, value, why);
}

/* Sets any axis that another given axis depends on, such as --scale mx for --mx-rule. The axes that
 * remain unset are marked in *vary, to be drawn for each call. */
static bool settle_axes(request *asked, unsigned *vary, problem *why) {
    if (request_has_axis(asked, AXIS_MX_RULE) &&
        !(imply(asked, AXIS_SCALE, "mx", why) && imply(asked, AXIS_IN, "bf16", why)))
        return false;
    if (request_has_axis(asked, AXIS_CHUNKS_PER_WORKER) &&
        !imply(asked, AXIS_CHUNK, "dynamic", why))
        return false;
    *vary = QC_VARY_ALL;
    for (size_t i = 0; i < COUNT_OF(varied); i++)
        if (request_has_axis(asked, varied[i].which)) *vary &= ~varied[i].vary;
    for (axis which = 0; which < AXIS_COUNT; which++)
        if (axis_is_unchecked(which) && request_has_axis(asked, which))
            say("--%s has no effect on a check", axis_name(which));
    /* Each call draws its own format. Until then e4m3 stands in, as it takes either scale. */
    return imply(asked, AXIS_FORMAT, "e4m3", why);
}

/* Returns whether to drop a case that comes only from the default ops and impls, because it adds
 * nothing: for example an all-gather, which has no format, when the user asked for a format. */
static bool is_useless_default(const request *asked, unsigned vary, const bench_case *c) {
    const unsigned format = QC_VARY_CODES | QC_VARY_SCALE | QC_VARY_GROUP;
    const bool misses_format = (vary & format) != format && !c->format.codes;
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

/* Checks that a case can run. Its size and in-place setting are ignored, since the series chooses
 * those for each call. */
static bool can_run(bench_case c, problem *why) {
    c.elements = c.columns = 0;
    c.in_place = false;
    if (qc_kernels_for(c.isa)) return case_is_valid(&c, why);
    return fail(why, "this CPU lacks %s", qc_isa_names[c.isa]);
}

static qc_step pattern_of(const request *asked, const bench_case *c) {
    /* Shrink an all-gather that the user did not ask for, so that it does not need `ranks` times
     * the memory of the other ops. */
    const size_t output_slices = (size_t)qc_ops[case_collective(c)]->slicing(c->ranks).output;
    qc_call call = call_of(c);
    if (!request_has_axis(asked, AXIS_OP))
        call.elements = qc_divide_up(call.elements, output_slices);
    return (qc_step){case_collective(c), call, .zero_copy = c->zero_copy};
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

static void add_pattern(qc_series *series, qc_step pattern) {
    APPEND(series->patterns, series->pattern_count) = pattern;
    series->calls = qc_max(series->calls, series->pattern_count);
}

static int cores_per_rank(void *context, const bench_case *c) {
    (void)context;
    qc_cpu_set allowed = {0};
    qc_allowed_cpus(&allowed);
    return qc_count_cpus(&allowed) / c->ranks;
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
        add_pattern(series_for(list, base, c), pattern_of(asked, c));
    }
    if (skipped && !has_data) return false;
    if (skipped) say("skipping %zu of the combinations, such as one where %s", skipped, why->text);
    return list->count > 0;
}

/* Copies each series once for each number of hosts. Fewer hosts come first, since their findings
 * are easier to read. */
static bool spread_over_hosts(const series_list *on_one, int hosts, series_list *list,
                              problem *why) {
    enum { USUAL_MOST_HOSTS = 3 }; /* more hosts reach no further code */
    for (int count = hosts ? hosts : 1; count <= (hosts ? hosts : USUAL_MOST_HOSTS); count++) {
        for (size_t i = 0; i < on_one->count; i++) {
            qc_series series = on_one->items[i];
            if (count > (series.protocol ? 1 : series.ranks)) continue;
            series.hosts = count;
            series.patterns = NULL;
            series.pattern_count = 0;
            for (size_t n = 0; n < on_one->items[i].pattern_count; n++)
                add_pattern(&series, on_one->items[i].patterns[n]);
            APPEND(list->items, list->count) = series;
        }
    }
    return list->count ||
           fail(why, "--hosts %d needs at least as many --ranks, and --impl qcoll or unquantized",
                hosts);
}

bool plan_series(request *asked, size_t calls, int hosts, series_list *list, problem *why) {
    *list = (series_list){0};
    qc_series base = {.seed = (uint64_t)asked->seed, .calls = calls};
    case_list cases;
    if (!settle_axes(asked, &base.vary, why) ||
        !request_expand(asked, cores_per_rank, NULL, &cases, why))
        return false;
    series_list on_one = {0};
    const bool planned = add_cases(asked, &cases, &base, &on_one, why) &&
                         spread_over_hosts(&on_one, hosts, list, why);
    series_list_free(&on_one);
    free(cases.cases);
    return planned;
}

void series_list_free(series_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].patterns);
    free(list->items);
}
