/* Worked examples of each reduction's rule. test_kernels holds the other variants to the oracle. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "format/codec.h"
#include "simd/kernels.h"

enum { INPUTS = 3 };

static void reduce(void *out, qc_type type, const void *values, qc_reduction reduction,
                   const double *factors) {
    qc_source inputs[INPUTS];
    for (size_t i = 0; i < INPUTS; i++)
        inputs[i].data = (const uint8_t *)values + qc_type_bytes(type, i);
    const qc_coding coding = {qc_plain_encoding(type), QC_MIN_GROUP, QC_MX_CEIL};
    assert_null(qc_reduction_fault(reduction, coding.encoding, type));
    qc_reduce(qc_kernels_for(QC_ISA_SCALAR), &coding, out, type, inputs, INPUTS,
              (qc_formula){reduction, INPUTS, factors}, 1, 0);
}

static void integers_wrap_and_their_mean_is_truncated(void **state) {
    (void)state;
    static const struct {
        qc_type type;
        qc_reduction reduction;
        int64_t values[INPUTS], result;
    } examples[] = {
        {QC_INT32, QC_REDUCE_SUM, {INT32_MAX, 1, 1}, INT32_MIN + 1},
        {QC_INT64, QC_REDUCE_SUM, {INT32_MAX, 1, 1}, INT32_MAX + 2LL},
        {QC_INT64, QC_REDUCE_SUM, {INT64_MIN, -1, 0}, INT64_MAX},
        {QC_INT32, QC_REDUCE_MEAN, {-4, -3, -1}, -2},
        {QC_INT32, QC_REDUCE_MEAN, {INT32_MAX, 1, 0}, INT32_MIN / 3},
        {QC_INT64, QC_REDUCE_MEAN, {INT64_MAX - 1, 0, 1}, INT64_MAX / 3},
        {QC_INT32, QC_REDUCE_MAX, {-4, INT32_MIN, -5}, -4},
        {QC_INT64, QC_REDUCE_MIN, {INT64_MAX, INT64_MAX - 1, INT64_MAX}, INT64_MAX - 1},
    };
    for (size_t i = 0; i < sizeof examples / sizeof *examples; i++) {
        const qc_type type = examples[i].type;
        int64_t values[INPUTS], result;
        for (size_t input = 0; input < INPUTS; input++)
            qc_store_integer(values, type, input, examples[i].values[input]);
        reduce(&result, type, values, examples[i].reduction, NULL);
        assert_int_equal(qc_load_integer(&result, type, 0), examples[i].result);
    }
}

static void floats_follow_their_rules(void **state) {
    (void)state;
    static const struct {
        qc_type type;
        qc_reduction reduction;
        double values[INPUTS], result, factors[INPUTS];
    } examples[] = {
        {QC_FP64, QC_REDUCE_SUM, {0x1p53, 1, -0x1p53}, .result = 0},
        {QC_FP64, QC_REDUCE_SUM, {0x1p52, 1, -0x1p52}, .result = 1},
        {QC_FP64, QC_REDUCE_SUM, {-0.0, -0.0, -0.0}, .result = 0},
        {QC_FP64, QC_REDUCE_MEAN, {1, 2, 2}, .result = 5 / 3.0},
        {QC_FP16, QC_REDUCE_MEAN, {49152, 49152, 49152}, .result = 49152},
        {QC_BF16, QC_REDUCE_MAX, {-0.0, 0, -0.0}, .result = 0},
        {QC_FP16, QC_REDUCE_MIN, {0, -0.0, 0}, .result = -0.0},
        {QC_FP32, QC_REDUCE_MAX, {1, -NAN, INFINITY}, .result = NAN},
        {QC_FP64, QC_REDUCE_MIN, {NAN, 1, -INFINITY}, .result = NAN},
        {QC_FP32, QC_REDUCE_MIN, {-1, -2, 3}, .result = -2},
        {QC_FP64, QC_REDUCE_PREMUL_SUM, {1, 0, 0}, 0.1, {0.1, 1, 1}},
        {QC_FP32, QC_REDUCE_PREMUL_SUM, {1, 10, 100}, 321, {1, 2, 3}},
        /* A product is rounded to fp32 before it is added, but never to the input's type. */
        {QC_FP32, QC_REDUCE_PREMUL_SUM, {-1, 1 + 0x1p-13, 0}, 0, {1, 1 - 0x1p-13, 1}},
        {QC_BF16, QC_REDUCE_PREMUL_SUM, {1, 1, 0}, 0x1p-12, {1 + 0x1p-12, -1, 1}},
    };
    for (size_t i = 0; i < sizeof examples / sizeof *examples; i++) {
        const qc_type type = examples[i].type;
        double values[INPUTS], stored;
        for (size_t input = 0; input < INPUTS; input++)
            qc_store_real(values, type, input, examples[i].values[input]);
        reduce(&stored, type, values, examples[i].reduction, examples[i].factors);
        const double got = qc_load_real(&stored, type, 0), due = examples[i].result;
        if (isnan(due) ? !isnan(got) : got != due || !signbit(got) != !signbit(due))
            fail_msg("example %zu gives %a, not %a", i, got, due);
    }
}

static void a_factor_multiplies_the_value_of_each_code(void **state) {
    (void)state;
    enum { ELEMENTS = 5000, GROUP = 128 };
    static int8_t codes[2][ELEMENTS];
    static float scales[2][ELEMENTS / GROUP + 1], out[ELEMENTS];
    for (int input = 0; input < 2; input++)
        for (int i = 0; i < ELEMENTS; i++) {
            codes[input][i] = (int8_t)(i * 7 + input);
            scales[input][i / GROUP] = 1 / (float)(i + 3 + input);
        }
    const qc_source inputs[] = {{codes[0], scales[0]}, {codes[1], scales[1]}};
    const qc_formula formula = {QC_REDUCE_PREMUL_SUM, .factors = (double[]){0.3, -1.7}};
    qc_reduce(qc_kernels_for(QC_ISA_AUTO), &(qc_coding){QC_INT8_PT, GROUP, QC_MX_CEIL}, out,
              QC_FP32, inputs, 2, formula, ELEMENTS, 0);
    for (int i = 0; i < ELEMENTS; i++)
        assert_true(out[i] == (float)codes[0][i] * scales[0][i / GROUP] * 0.3f +
                                  (float)codes[1][i] * scales[1][i / GROUP] * -1.7f);
}

static void reductions_without_a_rule_are_refused(void **state) {
    (void)state;
    assert_non_null(qc_reduction_fault(QC_REDUCE_SUM, QC_PLAIN_BYTE, QC_BYTE));
    assert_non_null(qc_reduction_fault(QC_REDUCE_MAX, QC_INT8_PT, QC_FP32));
    assert_non_null(qc_reduction_fault(QC_REDUCE_MIN, QC_PLAIN_BF16, QC_FP32));
    assert_non_null(qc_reduction_fault(QC_REDUCE_SUM, QC_PLAIN_INT32, QC_INT64));
    assert_non_null(qc_reduction_fault(QC_REDUCE_SUM, QC_PLAIN_FP32, QC_FP64));
    assert_non_null(qc_reduction_fault(QC_REDUCE_PREMUL_SUM, QC_PLAIN_INT64, QC_INT64));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_wrap_and_their_mean_is_truncated),
        cmocka_unit_test(floats_follow_their_rules),
        cmocka_unit_test(a_factor_multiplies_the_value_of_each_code),
        cmocka_unit_test(reductions_without_a_rule_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
