#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

#undef fail /* cmocka's; base.h has its own */

#include "cases/communicator.h"
#include "commands/tune/plan.h"
#include "simulated_host.h"
#include "tuning/profile.h"

static simulated_host noisy_host(uint64_t seed) {
    return (simulated_host){.random = seed, .noise = 0.025, .quantizing_factor = 2};
}

static bench_case all_reduce(size_t elements, int workers) {
    bench_case c = default_case;
    c.op = OP_OF(QC_ALL_REDUCE);
    c.elements = elements;
    c.ranks = 4;
    c.workers = workers;
    case_normalize(&c);
    return c;
}

static tune_plan tuned(simulated_host *host, bench_case *cases, size_t count, double min_snr_db,
                       double budget_seconds) {
    tune_plan plan = {&profile_product, .bound = {min_snr_db, NAN, NULL}};
    problem why;
    assert_true(tune_plan_make(&plan, &(case_list){cases, count}, &why));
    test_bench bench = simulated_bench(host);
    tune_plan_run(&plan, &bench, budget_seconds);
    return plan;
}

static tune_result tuned_alone(simulated_host *host, bench_case c, double budget_seconds) {
    tune_plan plan = tuned(host, &c, 1, NAN, budget_seconds);
    const tune_result result = plan.tasks[0].result;
    tune_plan_free(&plan);
    return result;
}

static qc_profile *profile_of(const tune_plan *plan) {
    const int file = memfd_create("profile", 0);
    FILE *stream = fdopen(file, "w");
    profile_product.write(stream, plan);
    fflush(stream);
    char *path = text_printf("/proc/self/fd/%d", file);
    qc_profile *profile;
    assert_int_equal(qc_profile_load(path, QC_ISA_SCALAR, "numa", &profile, &(qc_warnings){0}),
                     QC_OK);
    fclose(stream);
    free(path);
    return profile;
}

static void is_near_the_best_on_sizes_it_was_not_shown(void **state) {
    (void)state;
    static const size_t unseen[] = {24 << 10, 100 << 10, 96 * 4096, 96 * 7168, 3 << 20, 10 << 20};
    enum { SEEDS = 10, SHOWN = 11 };
    double tuned_loss = 0, untuned_loss = 0, best[COUNT_OF(unseen)] = {0};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        bench_case cases[SHOWN];
        for (size_t i = 0; i < SHOWN; i++)
            cases[i] = all_reduce((size_t)16 << 10 << i, 16);
        simulated_host host = noisy_host(seed);
        tune_plan plan = tuned(&host, cases, SHOWN, NAN, 60);
        assert_true(host.clock_seconds < 61);
        qc_profile *profile = profile_of(&plan);
        for (size_t i = 0; i < COUNT_OF(unseen); i++) {
            const bench_case c = all_reduce(unseen[i], 16);
            const qc_job job = job_of(&c);
            const qc_tuning *found = qc_profile_find(profile, &job, c.elements);
            assert_non_null(found);
            const bench_case followed = case_with_tuning(&c, *found);
            if (!best[i]) best[i] = best_seconds(&host, &c);
            tuned_loss += log(true_seconds(&host, &followed) / best[i]);
            untuned_loss += log(true_seconds(&host, &c) / best[i]);
        }
        free(profile);
        tune_plan_free(&plan);
    }
    const size_t trials = SEEDS * COUNT_OF(unseen);
    print_message("loss: tuned %.3f, untuned %.3f\n", tuned_loss / (double)trials,
                  untuned_loss / (double)trials);
    assert_true(tuned_loss / (double)trials < log(1.03));
    assert_true(untuned_loss / (double)trials > log(1.10)); /* else this would prove nothing */
}

static void finds_worker_counts_that_are_no_power_of_two(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 10; seed++) {
        simulated_host host = noisy_host(seed);
        const bench_case c = all_reduce(96 * 7168, 200);
        const tune_result result = tuned_alone(&host, c, 20);
        assert_int_equal(result.outcome, TUNE_FASTER);
        assert_in_range(result.resolved.active_workers, 10, 15);
        assert_in_range(result.good_from, 1500, 8192);
        assert_in_range(result.good_to, 3500, 16384);
        const bench_case chosen = case_with_tuning(&c, tuning_of(&result.settings));
        assert_true(fabs(log(result.over_rivals[0].ratio * true_seconds(&host, &chosen) /
                             true_seconds(&host, &c))) < 0.05);
    }
}

static void rarely_picks_a_lucky_sample(void **state) {
    (void)state;
    int picked = 0;
    for (uint64_t seed = 0; seed < 200; seed++) {
        simulated_host host = noisy_host(seed);
        host.flat = true;
        picked += tuned_alone(&host, all_reduce(1 << 20, 1), 5).outcome != TUNE_DEFAULT;
    }
    assert_in_range(picked, 0, 4);
}

static void ties_go_to_fewer_cores_and_then_the_default(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 10; seed++) {
        simulated_host host = {.random = seed, .noise = 0.003, .flat = true};
        const tune_result result = tuned_alone(&host, all_reduce(1 << 20, 16), 10);
        assert_int_equal(result.outcome, TUNE_FEWER_CORES);
        assert_int_equal(result.settings.active_workers, 1);
        assert_int_equal(result.settings.chunk, 0);
        assert_int_equal(result.settings.algorithm, QC_ALGORITHM_AUTO);
        assert_int_equal(result.settings.store, QC_STORE_AUTO);
        assert_true(result.ties > 0);
    }
}

/* One worker is only as fast as many for a while, as when a neighbour has the other cores. */
static void fewer_cores_do_not_win_when_they_turn_out_slower(void **state) {
    (void)state;
    const bench_case c = all_reduce(96 * 7168, 16);
    simulated_host flat = {.noise = 0.003, .flat = true};
    assert_int_equal(tuned_alone(&flat, c, 10).outcome, TUNE_FEWER_CORES);
    int defaults = 0;
    for (size_t until = 1; until < flat.samples; until += 3) {
        simulated_host host = {.noise = 0.003, .quantizing_factor = 1, .flat_until = until};
        const tune_result result = tuned_alone(&host, c, 10);
        assert_true(result.over_default.ratio > 0.95);
        if (until < 20) assert_true(result.resolved.active_workers > 4);
        defaults += result.outcome == TUNE_DEFAULT;
    }
    assert_true(defaults > 0);
}

static void drops_clear_losers_early(void **state) {
    (void)state;
    simulated_host host = noisy_host(1);
    test_bench bench = simulated_bench(&host);
    const bench_case c = all_reduce(1 << 20, 16);
    candidate candidates[3] = {
        {.c = c}, {.c = c}, {.c = case_with_tuning(&c, (qc_tuning){.active_workers = 1})}};
    assert_ptr_not_equal(find_fastest(&bench, candidates, 3, limit_of(&bench, 10)), &candidates[2]);
    assert_int_equal(candidates[2].count, 1);
    assert_true(candidates[0].count > 2);
}

static void keeps_to_what_the_user_fixed(void **state) {
    (void)state;
    simulated_host host = noisy_host(1);
    bench_case cases[] = {all_reduce(1 << 20, 16), all_reduce(1 << 20, 16)};
    cases[0].store = cases[1].store = QC_STORE_STREAM_ALL;
    cases[0].active_workers = 2;
    cases[1].active_workers = 5;
    tune_plan plan = tuned(&host, cases, 2, NAN, 10);
    assert_int_equal(plan.count, 1);
    assert_int_equal(plan.tasks[0].result.settings.store, QC_STORE_STREAM_ALL);
    assert_int_equal(plan.tasks[0].result.settings.active_workers, 5);
    assert_int_equal(plan.tasks[0].target.c.format.group_elements, 128);
    assert_int_equal(plan.tasks[0].survey->count, GROUP_SIZES);
    tune_plan_free(&plan);
}

static void stops_at_any_sample_with_a_valid_profile(void **state) {
    (void)state;
    size_t most_finished = 0;
    for (size_t stop = 1; stop < 900; stop += 7) {
        simulated_host host = noisy_host(stop);
        host.stop_after = stop;
        bench_case cases[] = {all_reduce(1 << 16, 4), all_reduce(1 << 20, 4)};
        cases[0].in = cases[1].in = QC_BF16;
        tune_plan plan = tuned(&host, cases, 2, stop % 2 ? NAN : 25, 4);
        assert_true(host.samples <= stop);
        if (tune_plan_finished(&plan) > most_finished) most_finished = tune_plan_finished(&plan);
        free(profile_of(&plan));
        tune_plan_free(&plan);
    }
    assert_true(most_finished >= 2);
}

static void a_tiny_budget_keeps_the_default_and_says_so(void **state) {
    (void)state;
    simulated_host host = noisy_host(1);
    const tune_result result = tuned_alone(&host, all_reduce(1 << 20, 16), 0.001);
    assert_int_equal(result.outcome, TUNE_UNCONFIRMED);
    assert_int_equal(result.settings.active_workers, 0);
    assert_in_range(host.samples, 1, 3);
}

/* The format that is advised at this bound; all zero for "do not quantize". */
static qc_format advised(double quantizing_factor, double min_snr_db) {
    simulated_host host = noisy_host(3);
    host.noise = 0.005; /* groups of 32 are 5.7% slower than those of 64, which is nearly a tie */
    host.quantizing_factor = quantizing_factor;
    bench_case c = all_reduce(4 << 20, 4);
    c.in = QC_BF16;
    c.ranks = 2;
    tune_plan plan = tuned(&host, &c, 1, min_snr_db, 30);
    assert_int_equal(plan.count, 2);
    const tune_task *task = &plan.tasks[1];
    assert_true(task->advice.given);
    const qc_format format =
        task->advice.answer == ANSWER_FASTER ? task->survey->chosen->loss.format : (qc_format){0};
    tune_plan_free(&plan);
    return format;
}

static void picks_the_fastest_format_that_meets_the_bound(void **state) {
    (void)state;
    assert_int_equal(advised(1, 10).codes, QC_E2M1);
    assert_int_equal(advised(1, 43.5).codes, QC_INT8);
    assert_int_equal(advised(1, 43.5).group_elements, 64);
    assert_int_equal(advised(1, 42.5).group_elements, 64); /* 128 is faster, but only by 3% */
    assert_int_equal(advised(1, 50).codes, QC_TYPE_NONE);
    assert_int_equal(advised(3, 25).codes, QC_TYPE_NONE);
}

static void proposed_chunks_fit_the_default_window(void **state) {
    (void)state;
    for (int ranks = 1; ranks <= QC_MAX_RANKS; ranks++) {
        for (qc_encoding sent = QC_PLAIN_FP32; sent < QC_ENCODING_COUNT; sent++) {
            if (qc_reduction_fault(QC_REDUCE_SUM, sent, QC_BF16)) continue;
            for (int algorithm = QC_ALGORITHM_AUTO + 1; algorithm < QC_ALGORITHM_COUNT;
                 algorithm++) {
                bench_case c = all_reduce(1 << 30, 1);
                c.ranks = ranks;
                c.in = sent < QC_FIRST_QUANTIZED ? (qc_type)sent : QC_BF16;
                c.impl = sent < QC_FIRST_QUANTIZED ? IMPL_UNQUANTIZED : IMPL_QCOLL;
                c.format = (qc_format){0};
                if (sent >= QC_FIRST_QUANTIZED)
                    c.format =
                        (qc_format){qc_encodings[sent].type, qc_encodings[sent].scale, 32, 0};
                const qc_call call = {.struct_bytes = sizeof call,
                                      .elements = c.elements,
                                      .input_type = c.in,
                                      .output_type = QC_FP32,
                                      .format = c.format,
                                      .chunk_elements = longest_fitting_chunk(&c, algorithm),
                                      .algorithm = algorithm};
                qc_comm_options options = {.struct_bytes = sizeof options, .ranks = ranks};
                assert_int_equal(
                    qc_size_options(&options, QC_PROTOCOL_LIBRARY, QC_ALL_REDUCE, &call), QC_OK);
                assert_true(call.chunk_elements >= 1024 && options.window_bytes <= 2 << 20);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_near_the_best_on_sizes_it_was_not_shown),
        cmocka_unit_test(finds_worker_counts_that_are_no_power_of_two),
        cmocka_unit_test(rarely_picks_a_lucky_sample),
        cmocka_unit_test(ties_go_to_fewer_cores_and_then_the_default),
        cmocka_unit_test(fewer_cores_do_not_win_when_they_turn_out_slower),
        cmocka_unit_test(drops_clear_losers_early),
        cmocka_unit_test(keeps_to_what_the_user_fixed),
        cmocka_unit_test(stops_at_any_sample_with_a_valid_profile),
        cmocka_unit_test(a_tiny_budget_keeps_the_default_and_says_so),
        cmocka_unit_test(picks_the_fastest_format_that_meets_the_bound),
        cmocka_unit_test(proposed_chunks_fit_the_default_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
