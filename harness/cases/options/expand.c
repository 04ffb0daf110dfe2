/* Expands a request's lists of axis values into cases, one for each combination. */
#include <search.h>
#include <stdlib.h>

#include "cases/axes.h"
#include "cases/options/axis_list.h"
#include "cases/params.h"

enum { MAX_CASES = 100000, MAX_COMBINATIONS = 1000000 };

typedef struct expansion {
    const sweep_spec *sweep;
    /* is_used[impl] is set if some sweep lists both `impl` and an op that `impl` can run. */
    bool is_used[IMPL_COUNT];
    host_view view;
    bool fits_host;
    case_list *list;
    size_t combinations;
    void *seen; /* a tsearch() tree of the cases so far, to drop repeats */
    problem *why;
} expansion;

static int compare_cases(const void *a, const void *b) {
    return case_compare(a, b);
}

static bool has_an_op_of(const sweep_spec *sweep, case_impl impl) {
    const axis_list *listed = &sweep->lists[AXIS_OP];
    for (size_t i = 0; i < listed->count; i++)
        if (impls[impl].has_op(&ops[listed->items[i].first])) return true;
    return !listed->count && impls[impl].has_op(&ops[default_case.op]);
}

static void note_used_impls(expansion *e, const sweep_spec *sweep) {
    const axis_list *listed = &sweep->lists[AXIS_IMPL];
    FOR_EACH (item, listed->items, listed->count)
        e->is_used[item->first] |= has_an_op_of(sweep, (case_impl)item->first);
}

/* Returns whether to drop, without a message, a case whose implementation lacks its op. For
 * example, `--impl qcoll,plain --op fused,all-reduce` drops plain's all-reduce. If the
 * implementation has none of the listed ops, or no listed implementation has the op, the case is
 * kept so that the user is told why it cannot run. */
static bool is_for_another_op(const expansion *e, const bench_case *c) {
    if (impls[c->impl].has_op(&ops[c->op]) || !e->is_used[c->impl]) return false;
    const axis_list *listed = &e->sweep->lists[AXIS_IMPL];
    for (size_t i = 0; i < listed->count; i++)
        if (impls[listed->items[i].first].has_op(&ops[c->op])) return true;
    return false;
}

static bool add_case(expansion *e, bench_case c) {
    if (++e->combinations > MAX_COMBINATIONS)
        return fail(e->why, "the lists make more than the limit of %d combinations; shorten them",
                    MAX_COMBINATIONS);
    case_normalize(&c);
    if (e->fits_host && !case_fit_to_host(&e->view, &c)) return true;
    if (is_for_another_op(e, &c) || tfind(&c, &e->seen, compare_cases)) return true;

    case_list *list = e->list;
    if (list->count == MAX_CASES)
        return fail(e->why, "the lists make more than the limit of %d cases; shorten them",
                    MAX_CASES);
    bench_case *key = allocate(1, sizeof c);
    APPEND(list->cases, list->count) = *key = c;
    if (tsearch(key, &e->seen, compare_cases)) return true;
    free(key);
    return fail(e->why, "out of memory");
}

/* Replaces words such as `all` with their numbers on this host. If a range then runs backwards, as
 * `8..cores` does on 4 cores, its first value is kept so that the user is told why that case is
 * skipped. */
static axis_item resolve_words(const expansion *e, const bench_case *c, axis_item item) {
    item.first = host_word_count(&e->view, c, item.first);
    item.last = host_word_count(&e->view, c, item.last);
    if (item.last < item.first) item.last = item.first;
    return item;
}

/* Converts a size in bytes to elements, not counting scales. The element type is the one that
 * `--impl qcoll` would read, so that qcoll and its baselines get the same number of elements. */
static int64_t elements_in_bytes(bench_case c, int64_t bytes) {
    c.impl = IMPL_QCOLL;
    case_normalize(&c);
    const qc_type type = c.in ? c.in : c.format.codes;
    return bytes * 8 / qc_types[type].bits;
}

/* Returns the axis to expand at a depth of the recursion. The `workers` axis comes last, since its
 * values `all` and `cores` depend on --ranks and --place. */
static axis axis_at(int depth) {
    return depth == AXIS_COUNT - 1 ? AXIS_WORKERS : (axis)(depth + (depth >= AXIS_WORKERS));
}

static bool expand_from(expansion *e, const bench_case *base, int depth);

/* Expands --param NAME=all into the values that the user's kernel declares. An implementation
 * without that parameter gets a single case. */
static bool expand_declared(expansion *e, bench_case c, int depth) {
    const axis which = axis_at(depth);
    const axis_values *declared = impl_param(c.impl, which);
    if (!declared) return expand_from(e, &c, depth + 1);
    for (size_t i = 0; i < declared->count; i++) {
        case_set_axis_number(&c, which, declared->values[i]);
        if (!expand_from(e, &c, depth + 1)) return false;
    }
    return true;
}

static bool expand_item(expansion *e, const bench_case *base, int depth, axis_item item) {
    const axis which = axis_at(depth);
    bench_case c = *base;
    if (item.text)
        return case_set_axis(&c, which, item.text, e->why) && expand_from(e, &c, depth + 1);
    if (which >= AXIS_FIRST_PARAM && item.last == WORD_ALL) return expand_declared(e, c, depth);
    const bool has_stops = which == AXIS_WORKERS && is_host_word(item.last) && !item.step;
    item = resolve_words(e, &c, item);
    for (int64_t value = item.first, next = value; value <= item.last;) {
        case_set_axis_number(&c, which, item.in_bytes ? elements_in_bytes(c, value) : value);
        if (!expand_from(e, &c, depth + 1)) return false;
        if (value == next) next = range_next(value, item.last, item.step);
        value = has_stops ? next_worker_count(&e->view, &c, value, next) : next;
    }
    return true;
}

static bool expand_from(expansion *e, const bench_case *base, int depth) {
    if (depth == AXIS_COUNT) return add_case(e, *base);
    const axis_list *list = &e->sweep->lists[axis_at(depth)];
    if (!list->count) return expand_from(e, base, depth + 1);
    for (size_t i = 0; i < list->count; i++)
        if (!expand_item(e, base, depth, list->items[i])) return false;
    return true;
}

bool request_expand(const request *asked, host_view view, case_list *list, problem *why) {
    *list = (case_list){0};
    expansion e = {.view = view, .fits_host = asked->fit_host, .list = list, .why = why};
    for (size_t i = 0; i < asked->sweep_count; i++)
        note_used_impls(&e, asked->sweeps[i]);
    bool done = true;
    for (size_t i = 0; done && i < asked->sweep_count; i++) {
        e.sweep = asked->sweeps[i];
        done = expand_from(&e, &default_case, 0);
    }
    tdestroy(e.seen, free);
    if (done) return true;
    free(list->cases);
    *list = (case_list){0};
    return false;
}
