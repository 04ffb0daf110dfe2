/* The search over knobs with fixed lists of values, as kernels have. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>

#undef fail /* cmocka's; base.h has its own */

#include "commands/tune/tuner.h"
#include "platform/random.h"

enum { AXES = 3, SEEDS = 40 };

/* Each step away from the best value of an axis costs `slope`. The axes are built-in ones, as the
 * search takes any. */
typedef struct bowl {
    uint64_t random;
    double now_seconds, slope;
    int64_t best[AXES];
    int64_t refused, faulty; /* values of the first axis */
    size_t faults;
    bool is_needle; /* Only the best values together gain anything. */
    bool is_valley; /* The time follows valley_height() instead. */
} bowl;

static const axis searched[AXES] = {AXIS_CHUNK, AXIS_MISALIGN, AXIS_WORKERS};

/* From (1, 1), the only way down to (4, 4) changes the first two axes in turn, by one each time. */
static double valley_height(const bench_case *c) {
    const int64_t x = case_axis_number(c, searched[0]), y = case_axis_number(c, searched[1]);
    return x <= 4 && (x == y || x == y + 1) ? (double)(8 - x - y) : 20;
}

static double steps_from_best(const bowl *b, const bench_case *c) {
    if (b->is_valley) return valley_height(c);
    double steps = 0;
    for (int i = 0; i < AXES; i++)
        steps += fabs((double)(case_axis_number(c, searched[i]) - b->best[i]));
    return b->is_needle ? steps > 0 : steps;
}

static bool can_run(void *context, const bench_case *c) {
    return case_axis_number(c, searched[0]) != ((const bowl *)context)->refused;
}

static bool measure(void *context, const bench_case *c, double min_time_seconds, sample *result) {
    bowl *b = context;
    assert_true(can_run(b, c));
    b->now_seconds += min_time_seconds;
    if (case_axis_number(c, searched[0]) == b->faulty) {
        result->failure = "it hangs";
        b->faults++;
        b->now_seconds += 5;
    }
    result->tuning.chunk_elements = (size_t)c->chunk;
    result->seconds =
        (1 + b->slope * steps_from_best(b, c)) * (1 + 0.02 * qc_random_unit(&b->random));
    return true;
}

static double clock_of(void *context) {
    return ((const bowl *)context)->now_seconds;
}

/* From 1 on each axis, over the values 1 to `values`. */
static bench_case search(bowl *b, size_t values, double budget_seconds) {
    knob knobs[AXES];
    bench_case start = default_case;
    for (int i = 0; i < AXES; i++) {
        knobs[i] = (knob){{.which = searched[i], .count = values}, .step = i};
        for (size_t j = 0; j < values; j++)
            knobs[i].values.values[j] = (int64_t)j + 1;
        case_set_axis_number(&start, searched[i], 1);
        if (!b->best[i]) b->best[i] = 1 + (int64_t)qc_random_below(&b->random, values);
    }
    case_normalize(&start);
    test_bench bench = {b,           measure, can_run, clock_of, .longest_sample_seconds = 0.005,
                        .rounds = 20};
    const tune_target target = {&(const tune_kind){0}, start, knobs, AXES};
    const tune_result result = tune_case(&bench, &target, NULL, limit_of(&bench, budget_seconds));
    assert_true(has_choice(&result));
    assert_int_equal(b->faults, bench.fault_count);
    free(bench.faulty);
    return result.settings;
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

static void tries_every_combination_of_a_small_space(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        bowl b = {.random = seed, .slope = 0.2, .is_needle = true};
        const bench_case found = search(&b, 4, 10);
        assert_true(steps_from_best(&b, &found) == 0);
    }
}

/* The budget pays for 70 samples in all, so the search cannot time the 64 combinations. */
static void goes_knob_by_knob_when_time_is_short(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        bowl b = {.random = seed, .slope = 0.2};
        const bench_case found = search(&b, 4, 0.07);
        assert_true(steps_from_best(&b, &found) == 0);
    }
}

static void follows_knobs_that_depend_on_each_other(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        bowl b = {.random = seed, .slope = 0.2, .is_valley = true};
        const bench_case found = search(&b, 7, 10);
        assert_true(steps_from_best(&b, &found) == 0);
    }
}

/* The faults take longer than the whole budget. With 1, the default itself is faulty. */
static void goes_on_past_faults(void **state) {
    (void)state;
    for (int64_t faulty = 1; faulty <= 3; faulty++) {
        bowl b = {.slope = 0.2, .best = {3, 2, 2}, .faulty = faulty};
        const bench_case found = search(&b, 7, 4);
        assert_true(b.faults > 0);
        assert_true(steps_from_best(&b, &found) == (faulty == 3));
    }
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
        cmocka_unit_test(tries_every_combination_of_a_small_space),
        cmocka_unit_test(goes_knob_by_knob_when_time_is_short),
        cmocka_unit_test(follows_knobs_that_depend_on_each_other),
        cmocka_unit_test(goes_on_past_faults),
        cmocka_unit_test(keeps_to_a_short_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
