#include "commands/tune/axis_search.h"

#include <math.h>

#include "base/signals.h"
#include "cases/axes.h"

enum { MOST_PASSES = 3 };

/* Stops counting once there are too many. */
static size_t count_combinations(const axis_values *space, size_t count) {
    size_t combinations = 1;
    for (size_t i = 0; i < count && combinations <= MOST_EXHAUSTIVE; i++)
        combinations *= space[i].count;
    return combinations;
}

/* Times every combination of these axes, with the others as in `best`, which a tie leaves alone.
 * False if it does not change. */
static bool improve(test_bench *bench, bench_case *best, const axis_values *space, size_t count,
                    time_limit limit) {
    const size_t combinations = count_combinations(space, count);
    AUTO_FREE candidate *candidates = allocate(combinations + 1, sizeof *candidates);
    size_t listed = 1;
    candidates[0].c = *best;
    for (size_t number = 0; number < combinations; number++) {
        bench_case c = *best;
        for (size_t i = 0, rest = number; i < count; rest /= space[i++].count)
            case_set_axis_number(&c, space[i].which, space[i].values[rest % space[i].count]);
        case_normalize(&c);
        if (case_compare(&c, best) && bench->can_run(bench->context, &c))
            candidates[listed++].c = c;
    }
    if (listed == 1 || time_is_up(bench, limit)) return false;
    const candidate *fastest = find_fastest(bench, candidates, listed, limit);
    if (bench->stopped || candidates[0].loss <= TIE_MARGIN) return false;
    *best = fastest->c;
    return true;
}

bench_case search_axes(test_bench *bench, const bench_case *start, const axis_values *space,
                       size_t count, time_limit limit) {
    bench_case best = *start;
    if (count_combinations(space, count) <= MOST_EXHAUSTIVE) {
        improve(bench, &best, space, count, limit);
        return best;
    }
    /* The axes are not independent, so a change to one gives the others another turn. */
    for (size_t step = 0, settled = 0; settled < count && step < MOST_PASSES * count; step++) {
        const time_limit share = part_of(bench, limit, 1 / ((double)count + 0.5));
        settled = improve(bench, &best, &space[step % count], 1, share) ? 1 : settled + 1;
    }
    return best;
}

/* ---- Going on past faults ---- */

/* Longer than any call, and finite, so that the statistics of a race stay numbers. */
#define FAULTY_SECONDS 1e9

/* One hang can take a whole budget, so the clock stops for faults. It stops for this long at most,
 * or a kernel that hangs with every value would take hours. */
#define MOST_LOST_SECONDS 120.0

bool is_faulty(const kernel_faults *faults, const bench_case *c) {
    for (size_t i = 0; i < faults->count; i++)
        if (!compare_ignoring(&faults->cases[i], c, TAG_SIZE)) return true;
    return false;
}

static bool measure_past_faults(void *context, const bench_case *c, double min_time_seconds,
                                sample *result) {
    kernel_faults *faults = context;
    const test_bench *real = faults->real;
    if (!is_faulty(faults, c)) {
        const double start = bench_now(real);
        if (real->measure(real->context, c, min_time_seconds, result)) return true;
        const char *fault = result->failure ? result->failure : result->first_wrong;
        if (!fault || !case_is_users(c) || is_interrupted()) return false;
        AUTO_FREE char *name = case_name(c);
        say("%s\n  the search goes on without %s", fault, name);
        APPEND(faults->cases, faults->count) = *c;
        faults->lost_seconds += bench_now(real) - start;
    }
    *result = (sample){.seconds = FAULTY_SECONDS};
    return true;
}

static bool can_run_without_fault(void *context, const bench_case *c) {
    const kernel_faults *faults = context;
    return !is_faulty(faults, c) && faults->real->can_run(faults->real->context, c);
}

static double clock_without_faults(void *context) {
    const kernel_faults *faults = context;
    return bench_now(faults->real) - fmin(faults->lost_seconds, MOST_LOST_SECONDS);
}

test_bench bench_past_faults(kernel_faults *faults) {
    test_bench bench = *faults->real;
    bench.context = faults;
    bench.measure = measure_past_faults;
    bench.can_run = can_run_without_fault;
    bench.now_seconds = clock_without_faults;
    return bench;
}
