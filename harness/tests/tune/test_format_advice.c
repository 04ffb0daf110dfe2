/* The decision about the format: on made-up evidence, and as `tune` reaches it on a simulated host.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail /* cmocka's; base.h has its own */

#include "commands/tune/plan.h"
#include "platform/random.h"
#include "simulated_host.h"

static const accuracy_bound no_bound = {NAN, NAN, NULL}, snr_bound = {30, NAN, NULL};

static way timed(double snr_db, verdict said, double low, double high) {
    return (way){
        .loss.snr_db = snr_db,
        .against_floats = {
            .verdict = said, .ratio = sqrt(low * high), .ratio_low = low, .ratio_high = high}};
}

static void each_kind_of_evidence_has_its_answer(void **state) {
    (void)state;
    struct {
        way format;
        format_answer with_bound, without;
    } examples[] = {
        {timed(40, FASTER, 0.5, 0.6), ANSWER_FASTER, ANSWER_NO_BOUND},
        {timed(20, FASTER, 0.5, 0.6), ANSWER_NOT_ALLOWED, ANSWER_NO_BOUND},
        {timed(NAN, FASTER, 0.5, 0.6), ANSWER_NOT_EVALUATED, ANSWER_NO_BOUND},
        {timed(40, SLOWER, 1.5, 1.6), ANSWER_NO_GAIN, ANSWER_NO_GAIN},
        {timed(40, SAME, 0.97, 1.01), ANSWER_NO_GAIN, ANSWER_NO_GAIN},
        {timed(40, INCONCLUSIVE, 0.99, 1.2), ANSWER_NO_GAIN, ANSWER_NO_GAIN},
        {timed(40, INCONCLUSIVE, 0.3, 1.2), ANSWER_CANNOT_TELL, ANSWER_CANNOT_TELL},
        {timed(40, INCONCLUSIVE, 0.9, 4), ANSWER_CANNOT_TELL, ANSWER_CANNOT_TELL},
        {timed(40, INCONCLUSIVE, NAN, NAN), ANSWER_NOT_MEASURED, ANSWER_NOT_MEASURED},
        {timed(20, INCONCLUSIVE, NAN, NAN), ANSWER_NOT_ALLOWED, ANSWER_NOT_MEASURED},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        assert_int_equal(advise_format(&examples[i].format, 1, &snr_bound).answer,
                         examples[i].with_bound);
        assert_int_equal(advise_format(&examples[i].format, 1, &no_bound).answer,
                         examples[i].without);
    }
}

static void a_tie_goes_to_the_more_accurate_format(void **state) {
    (void)state;
    way formats[] = {timed(35, FASTER, 0.5, 0.6), timed(40, FASTER, 0.52, 0.62),
                     timed(50, SLOWER, 2, 3)};
    assert_ptr_equal(advise_format(formats, 3, &snr_bound).format, &formats[1]);
    formats[1] = timed(40, FASTER, 0.55, 0.65);
    assert_ptr_equal(advise_format(formats, 3, &snr_bound).format, &formats[0]);
    assert_true(formats[1].is_outrun && !formats[0].is_outrun && !formats[2].is_outrun);
}

static format_answer tuned_answer(simulated_host host, double budget_seconds) {
    bench_case c = default_case;
    c.op = OP_OF(QC_ALL_REDUCE);
    c.in = QC_BF16;
    c.elements = 4 << 20;
    c.ranks = 2;
    case_normalize(&c);
    tune_plan plan = {&profile_product, .bound = {40, NAN, NULL}};
    assert_true(tune_plan_make(&plan, &(case_list){&c, 1}, &(problem){0}));
    test_bench bench = simulated_bench(&host);
    tune_plan_run(&plan, &bench, budget_seconds);
    const tune_advice advice = plan.tasks[1].advice;
    const format_survey *survey = plan.tasks[1].survey;
    /* The table under "do not quantize" shows no allowed format with a shorter time. */
    for (size_t i = 0; advice.answer == ANSWER_NO_GAIN && i < survey->count; i++)
        assert_true(!meets_bound(&plan.bound, survey->rows[i].loss) ||
                    survey->rows[i].seconds > advice.floats.seconds / (1 + COMPARISON_THRESHOLD));
    tune_plan_free(&plan);
    return advice.given ? advice.answer : ANSWER_NOT_MEASURED;
}

/* With these factors int8 takes about 0.6 and 1.6 times as long as bf16. */
#define PAYS 1.1
#define LOSES 3.1

static void tune_answers_when_the_host_is_quiet(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 10; seed++) {
        simulated_host host = {.random = seed, .noise = 0.01, .quantizing_factor = PAYS};
        assert_int_equal(tuned_answer(host, 30), ANSWER_FASTER);
        host.quantizing_factor = LOSES;
        assert_int_equal(tuned_answer(host, 30), ANSWER_NO_GAIN);
        host.shares_cpus = true;
        assert_int_equal(tuned_answer(host, 30), ANSWER_NOT_MEASURED);
    }
}

static void tune_admits_doubt_rather_than_give_the_wrong_answer(void **state) {
    (void)state;
    size_t answers[ANSWER_NOT_ALLOWED + 1] = {0};
    for (uint64_t seed = 0; seed < 400; seed++) {
        simulated_host host = {.random = seed, .quantizing_factor = seed % 2 ? PAYS : LOSES};
        host.noise = 0.6 * qc_random_unit(&host.random);
        const format_answer answer =
            tuned_answer(host, 0.05 * pow(400, qc_random_unit(&host.random)));
        assert_int_not_equal(answer, seed % 2 ? ANSWER_NO_GAIN : ANSWER_FASTER);
        assert_int_not_equal(answer, ANSWER_NOT_ALLOWED);
        answers[answer]++;
    }
    assert_true(answers[ANSWER_FASTER] && answers[ANSWER_NO_GAIN] && answers[ANSWER_CANNOT_TELL] &&
                answers[ANSWER_NOT_MEASURED]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_evidence_has_its_answer),
        cmocka_unit_test(a_tie_goes_to_the_more_accurate_format),
        cmocka_unit_test(tune_answers_when_the_host_is_quiet),
        cmocka_unit_test(tune_admits_doubt_rather_than_give_the_wrong_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
