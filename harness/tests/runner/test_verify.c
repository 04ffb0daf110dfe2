/* Inputs, verification and accuracy, against outputs made in one piece by the scalar kernels. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include "data/accuracy.h"
#include "data/verify.h"
#include "format/codec.h"
#include "platform/random.h"

#undef fail /* cmocka has its own */
#include <cmocka.h>

enum { LONG = 2 * POOL_ELEMENTS + 3 * BLOCK_ELEMENTS + 77 };

typedef struct fixture {
    operands o;
    inputs from;
    tensor sources[4];
    tensor output;
} fixture;

static tensor new_tensor(size_t elements) {
    return (tensor){allocate(4 * elements + GUARD_BYTES, 1), allocate(elements + 128, 1)};
}

static void free_tensor(tensor t) {
    free(t.data);
    free(t.scales);
}

static bench_case case_of(case_op op, size_t elements) {
    bench_case c = default_case;
    c.op = op;
    c.elements = elements;
    c.ranks = 3;
    return c;
}

static void quantize_whole(const operands *o, tensor to, tensor from) {
    qc_kernels_for(QC_ISA_SCALAR)
        ->quantize[o->summed][o->input](to.data, to.scales, from.data, o->elements, o->group,
                                        o->mx_rule, 0);
}

static void sum_whole(const fixture *f, int rank) {
    const operands *o = &f->o;
    const qc_part sum = part_between(o, rank, rank);
    tensor codes[4];
    qc_source terms[4];
    for (int i = 0; i < o->sources; i++) {
        codes[i] = new_tensor(o->elements);
        if (o->summed != o->input) quantize_whole(o, codes[i], f->sources[i]);
        const tensor term = o->summed != o->input ? codes[i] : f->sources[i];
        terms[i] = source_of(tensor_at(term, o->summed, o->group, sum.input_first));
    }
    qc_kernels_for(QC_ISA_SCALAR)
        ->reduce[o->summed][o->output](f->output.data, terms, o->sources, sum.count, o->group, 0);
    for (int i = 0; i < o->sources; i++)
        free_tensor(codes[i]);
}

/* With the right output of a sum or of `quantize`. */
static fixture open_fixture(bench_case c, int rank) {
    case_normalize(&c);
    fixture f = {.o = operands_of(&c), .from.seed = 1};
    inputs_select(&f.from, c.values);
    for (int i = 0; i < f.o.sources; i++) {
        f.sources[i] = new_tensor(c.elements);
        inputs_fill(&f.from, &f.o, i, f.sources[i]);
    }
    f.output = new_tensor(f.o.output_elements);
    poison_output(&f.o, f.output, GUARD_BYTES);
    if (c.op == OP_QUANTIZE)
        quantize_whole(&f.o, f.output, f.sources[0]);
    else
        sum_whole(&f, rank);
    return f;
}

static void close_fixture(fixture *f) {
    for (int i = 0; i < f->o.sources; i++)
        free_tensor(f->sources[i]);
    free_tensor(f->output);
    inputs_free(&f->from);
}

static uint64_t wrong_in(const fixture *f, int rank) {
    return verify_output(&f->from, &f->o, rank, f->output, (tolerance){0}).count;
}

static void any_flipped_bit_is_one_wrong_element(void **state) {
    (void)state;
    bench_case quantizing = case_of(OP_OF(QC_ALL_REDUCE), LONG);
    quantizing.in = QC_BF16;
    const bench_case cases[] = {case_of(OP_FUSED, LONG), case_of(OP_FUSED, 5), quantizing,
                                case_of(OP_OF(QC_REDUCE_SCATTER), (size_t)3 * 128 * 2101)};
    uint64_t seed = 7;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const int rank = case_is_collective(&cases[i]);
        fixture f = open_fixture(cases[i], rank);
        assert_int_equal(wrong_in(&f, rank), 0);
        const size_t count = f.o.output_elements;
        const size_t places[] = {0, 1 + qc_random_below(&seed, count - 2), count - 1};
        for (size_t n = 0; n < COUNT_OF(places); n++) {
            f.output.data[2 * places[n]] ^= 1;
            assert_int_equal(wrong_in(&f, rank), n + 1);
        }
        close_fixture(&f);
    }
}

static void an_unwritten_or_overrun_output_is_wrong(void **state) {
    (void)state;
    fixture f = open_fixture(case_of(OP_FUSED, LONG), 0);
    f.output.data[(size_t)2 * LONG] = 0;
    assert_int_equal(wrong_in(&f, 0), 1);
    poison_output(&f.o, f.output, GUARD_BYTES);
    assert_int_equal(wrong_in(&f, 0), LONG);
    close_fixture(&f);
}

static void a_misplaced_chunk_or_slice_is_wrong(void **state) {
    (void)state;
    fixture f = open_fixture(case_of(OP_FUSED, LONG), 0);
    uint64_t before = 0;
    for (size_t chunk = 32; 2 * chunk < LONG; chunk *= 8) {
        memcpy(f.output.data + 2 * chunk, f.output.data, 2 * chunk);
        const uint64_t wrong = wrong_in(&f, 0);
        assert_true(wrong - before > chunk * 9 / 10);
        before = wrong;
    }
    close_fixture(&f);

    f = open_fixture(case_of(OP_OF(QC_REDUCE_SCATTER), (size_t)3 * 4096), 1);
    assert_true(wrong_in(&f, 2) > 4000);
    close_fixture(&f);
}

static void wrong_codes_and_scales_count_their_elements(void **state) {
    (void)state;
    bench_case c = case_of(OP_QUANTIZE, 4097);
    c.format.codes = QC_E2M1;
    fixture f = open_fixture(c, 0);
    assert_int_equal(wrong_in(&f, 0), 0);
    f.output.data[1000] ^= 0x10;
    assert_int_equal(wrong_in(&f, 0), 1);
    f.output.scales[100] ^= 1;
    assert_int_equal(wrong_in(&f, 0), 33);
    close_fixture(&f);
}

static void the_tolerance_takes_another_order_and_no_more(void **state) {
    (void)state;
    bench_case c = case_of(OP_OF(QC_ALL_REDUCE), 5000);
    c.impl = IMPL_MPI;
    fixture f = open_fixture(c, 0);
    float *sums = (float *)f.output.data;
    for (size_t i = 0; i < c.elements; i++) {
        sums[i] = 0;
        for (int source = 2; source >= 0; source--)
            sums[i] += qc_load_float(f.sources[source].data, QC_FP32, i);
    }
    assert_true(wrong_in(&f, 0) > 0);
    assert_int_equal(
        verify_output(&f.from, &f.o, 0, f.output, (tolerance){.any_order = true}).count, 0);
    sums[1] += 1e-4f;
    sums[2] = NAN;
    assert_int_equal(
        verify_output(&f.from, &f.o, 0, f.output, (tolerance){.any_order = true}).count, 2);
    close_fixture(&f);
}

static double share_beyond(case_values values, uint64_t seed, float bound) {
    inputs from = {.seed = seed};
    inputs_select(&from, values);
    double count = 0;
    for (size_t i = 0; i < POOL_ELEMENTS; i++)
        count += fabsf(from.pools[values][i]) > bound;
    inputs_free(&from);
    return count / POOL_ELEMENTS;
}

static void distributions_have_their_tails(void **state) {
    (void)state;
    assert_float_equal(share_beyond(VALUES_NORMAL, 1, 1.96f), 0.05, 0.002);
    assert_float_equal(share_beyond(VALUES_HEAVY_TAILED, 1, 3.182f), 0.05, 0.002);
    assert_float_equal(share_beyond(VALUES_OUTLIERS, 1, 6), 0.9 * 4 / 1024, 0.0002);
    assert_true(share_beyond(VALUES_NORMAL, 1, 1) != share_beyond(VALUES_NORMAL, 2, 1));
}

static accuracy accuracy_in(const fixture *f, accuracy *of_bf16) {
    error_tally error = {0}, bf16_error = {0};
    tally_errors(&f->from, &f->o, 0, f->output, &error, &bf16_error);
    *of_bf16 = accuracy_of(&bf16_error);
    return accuracy_of(&error);
}

static void accuracy_follows_its_definitions(void **state) {
    (void)state;
    bench_case c = case_of(OP_OF(QC_ALL_REDUCE), 10001);
    c.in = QC_BF16;
    fixture f = open_fixture(c, 0);
    double signal = 0, noise = 0, sum = 0, most = 0;
    for (size_t i = 0; i < c.elements; i++) {
        double exact = 0;
        for (int source = 0; source < 3; source++)
            exact += qc_load_float(f.sources[source].data, QC_BF16, i);
        const double error = qc_load_float(f.output.data, QC_BF16, i) - exact;
        signal += exact * exact;
        noise += error * error;
        sum += error;
        most = fmax(most, fabs(error));
    }
    accuracy of_bf16;
    const accuracy found = accuracy_in(&f, &of_bf16);
    assert_float_equal(found.snr_db, 10 * log10(signal / noise), 1e-4);
    assert_float_equal(found.bias, sum / 10001, 1e-9);
    assert_true(found.max_error == most && found.clipped_share == 0);
    /* Half a step is about 2.8 / 254 standard deviations. */
    assert_float_equal(found.flushed_share, 0.009, 0.003);
    assert_true(of_bf16.snr_db > found.snr_db + 6);
    close_fixture(&f);

    c.impl = IMPL_UNQUANTIZED;
    f = open_fixture(c, 0);
    assert_true(accuracy_in(&f, &(accuracy){0}).snr_db == of_bf16.snr_db);
    close_fixture(&f);
}

static void only_the_floor_rule_clips(void **state) {
    (void)state;
    bench_case c = case_of(OP_QUANTIZE, 20000);
    for (qc_mx_rule rule = QC_MX_CEIL; rule <= QC_MX_FLOOR; rule++) {
        c.format = (qc_format){QC_E4M3, QC_SCALE_MX, 32, rule};
        fixture f = open_fixture(c, 0);
        assert_int_equal(accuracy_in(&f, &(accuracy){0}).clipped_share > 0, rule == QC_MX_FLOOR);
        close_fixture(&f);
    }
}

static void buffers_start_in_different_cache_sets(void **state) {
    (void)state;
    bench_case c = case_of(OP_FUSED, 65536);
    c.ranks = 16;
    case_normalize(&c);
    uint8_t *arena = allocate(arena_bytes(&c), 1);
    const buffers b = buffers_lay_out(&c, 0, arena, NULL);
    uint64_t sets = UINT64_C(1) << (b.output.data - arena) / 64 % 64;
    for (int i = 0; i < c.ranks; i++) {
        assert_int_equal((b.inputs[i].data - arena) % 64, 0);
        sets |= UINT64_C(1) << (b.inputs[i].data - arena) / 64 % 64;
    }
    assert_int_equal(__builtin_popcountll(sets), 17);
    c.misalign = 3;
    assert_ptr_equal(buffers_lay_out(&c, 0, arena, NULL).inputs[0].data, arena + 3);
    free(arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_flipped_bit_is_one_wrong_element),
        cmocka_unit_test(an_unwritten_or_overrun_output_is_wrong),
        cmocka_unit_test(a_misplaced_chunk_or_slice_is_wrong),
        cmocka_unit_test(wrong_codes_and_scales_count_their_elements),
        cmocka_unit_test(the_tolerance_takes_another_order_and_no_more),
        cmocka_unit_test(distributions_have_their_tails),
        cmocka_unit_test(accuracy_follows_its_definitions),
        cmocka_unit_test(only_the_floor_rule_clips),
        cmocka_unit_test(buffers_start_in_different_cache_sets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
