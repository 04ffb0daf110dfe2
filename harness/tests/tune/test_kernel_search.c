#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#undef fail /* cmocka's; base.h has its own */

#include "cases/axes.h"
#include "commands/tune/axis_search.h"
#include "platform/random.h"

enum { AXES = 3, SEEDS = 40 };

/* Each step away from the best value of an axis costs `slope`. The axes are built-in ones, as the
 * search takes any. */
typedef struct bowl {
    uint64_t random;
    double now_seconds, slope;
    int64_t best[AXES];
    int64_t refused; /* a value of the first axis */
} bowl;

static const axis searched[AXES] = {AXIS_CHUNK, AXIS_MISALIGN, AXIS_WORKERS};

static double steps_from_best(const bowl *b, const bench_case *c) {
    double steps = 0;
    for (int i = 0; i < AXES; i++)
        steps += fabs((double)(case_axis_number(c, searched[i]) - b->best[i]));
    return steps;
}

static bool can_run(void *context, const bench_case *c) {
    return case_axis_number(c, searched[0]) != ((const bowl *)context)->refused;
}

static bool measure(void *context, const bench_case *c, double min_time_seconds, sample *result) {
    bowl *b = context;
    assert_true(can_run(b, c));
    b->now_seconds += min_time_seconds;
    result->seconds =
        (1 + b->slope * steps_from_best(b, c)) * (1 + 0.02 * qc_random_unit(&b->random));
    return true;
}

static double clock_of(void *context) {
    return ((const bowl *)context)->now_seconds;
}

/* From 1 on each axis, over the values 1 to `values`. */
static bench_case search(bowl *b, size_t values, double budget_seconds) {
    axis_values space[AXES];
    bench_case start = case_defaults();
    for (int i = 0; i < AXES; i++) {
        space[i] = (axis_values){.which = searched[i], .count = values};
        for (size_t j = 0; j < values; j++)
            space[i].values[j] = (int64_t)j + 1;
        case_set_axis_number(&start, searched[i], 1);
        if (!b->best[i]) b->best[i] = 1 + (int64_t)qc_random_below(&b->random, values);
    }
    case_normalize(&start);
    test_bench bench = {b,           measure, can_run, clock_of, .longest_sample_seconds = 0.005,
                        .rounds = 20};
    return search_axes(&bench, &start, space, AXES, limit_of(&bench, budget_seconds));
}

static void finds_the_best_in_small_and_large_spaces(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        bowl b = {.random = seed, .slope = 0.2};
        const bench_case found = search(&b, seed % 2 ? 4 : 7, 10);
        assert_true(steps_from_best(&b, &found) == 0);
    }
}

static void a_tie_keeps_the_start(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        bowl b = {.random = seed, .best = {1, 1, 1}};
        const bench_case found = search(&b, seed % 2 ? 4 : 7, 10);
        assert_true(steps_from_best(&b, &found) == 0);
    }
}

static void passes_over_what_cannot_run(void **state) {
    (void)state;
    bowl b = {.slope = 0.2, .best = {3, 2, 2}, .refused = 3};
    const bench_case found = search(&b, 4, 10);
    assert_true(steps_from_best(&b, &found) == 1);
}

static void keeps_to_a_short_budget(void **state) {
    (void)state;
    bowl b = {.slope = 0.2};
    search(&b, MAX_PARAM_VALUES, 0.1);
    assert_true(b.now_seconds > 0 && b.now_seconds < 0.15);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_best_in_small_and_large_spaces),
        cmocka_unit_test(a_tie_keeps_the_start),
        cmocka_unit_test(passes_over_what_cannot_run),
        cmocka_unit_test(keeps_to_a_short_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
