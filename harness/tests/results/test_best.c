/* Laws of the rule for the best settings, on seeded random contenders. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail /* cmocka's; base.h has its own */

#include "platform/random.h"
#include "results/best.h"

enum { FIELDS = 2000, MOST = 12 };

typedef struct field {
    contender entries[MOST + 1];
    size_t count;
    uint64_t random;
} field;

/* Times lie within 16% of each other, so that ties are common. The first contender has a time. */
static field random_field(uint64_t seed) {
    field f = {.random = seed};
    f.count = 1 + qc_random_below(&f.random, MOST);
    FOR_EACH (one, f.entries, f.count) {
        one->log_time = 0.15 * qc_random_unit(&f.random);
        one->cores = 1 << qc_random_below(&f.random, 4);
        one->departure = (double)qc_random_below(&f.random, 3);
        if (one != f.entries && !qc_random_below(&f.random, 5))
            one->log_time = seed % 2 ? NAN : INFINITY;
    }
    return f;
}

static void the_best_ties_with_the_fastest_and_no_tie_is_cheaper(void **state) {
    (void)state;
    size_t not_the_fastest = 0;
    for (uint64_t seed = 0; seed < FIELDS; seed++) {
        field f = random_field(seed);
        const contender *best = &f.entries[choose_best(f.entries, f.count)];
        double fastest = f.entries[0].log_time;
        FOR_EACH (one, f.entries, f.count)
            if (one->log_time < fastest) fastest = one->log_time;
        assert_true(best->ties);
        not_the_fastest += best->log_time > fastest;
        FOR_EACH (one, f.entries, f.count) {
            assert_int_equal(one->ties, exp(one->log_time) <= 1.05 * exp(fastest));
            if (!one->ties) continue;
            assert_true(one->cores >= best->cores);
            assert_true(one->cores > best->cores || one->departure >= best->departure);
        }
    }
    assert_true(not_the_fastest > FIELDS / 4);
}

static void neither_order_nor_unit_changes_the_best(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < FIELDS; seed++) {
        field f = random_field(seed);
        size_t order[MOST];
        qc_random_order(&f.random, order, f.count);
        contender shuffled[MOST];
        for (size_t i = 0; i < f.count; i++) {
            shuffled[i] = f.entries[order[i]];
            shuffled[i].log_time += log(1e-9);
        }
        assert_int_equal(order[choose_best(shuffled, f.count)], choose_best(f.entries, f.count));
    }
}

static void a_slow_newcomer_or_a_faster_best_changes_nothing(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < FIELDS; seed++) {
        field f = random_field(seed);
        const size_t best = choose_best(f.entries, f.count);
        f.entries[f.count] = (contender){.log_time = f.entries[best].log_time + 1.01 * TIE_MARGIN};
        assert_int_equal(choose_best(f.entries, f.count + 1), best);
        f.entries[best].log_time -= 0.1 * qc_random_unit(&f.random);
        assert_int_equal(choose_best(f.entries, f.count), best);
    }
}

static void without_times_nothing_ties(void **state) {
    (void)state;
    contender untimed[] = {{.log_time = NAN, .cores = 2}, {.log_time = INFINITY, .cores = 1}};
    assert_int_equal(choose_best(untimed, COUNT_OF(untimed)), 0);
    assert_false(untimed[0].ties || untimed[1].ties);
    assert_int_equal(choose_best(NULL, 0), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_ties_with_the_fastest_and_no_tie_is_cheaper),
        cmocka_unit_test(neither_order_nor_unit_changes_the_best),
        cmocka_unit_test(a_slow_newcomer_or_a_faster_best_changes_nothing),
        cmocka_unit_test(without_times_nothing_ties),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
