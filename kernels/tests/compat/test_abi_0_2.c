/* The numbers that release 0.2 added, on x86-64 and aarch64. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <qcoll/kernel.h>

static void constants_keep_their_values(void **state) {
    (void)state;
    assert_int_equal(QC_INT8R, 9);
    assert_int_equal(QC_ALGORITHM_HAND_OVER, 3);
    assert_int_equal(QC_SUM_EXACT, 0);
    assert_int_equal(QC_SUM_PER_HOST, 1);
    assert_int_equal(QC_SPIN_NEVER, -1);
    const int ops[] = {QC_KERNEL_COPY, QC_KERNEL_REDUCE, QC_KERNEL_CAST, QC_KERNEL_FUSED,
                       QC_KERNEL_QUANTIZE};
    for (size_t i = 0; i < sizeof ops / sizeof *ops; i++)
        assert_int_equal(ops[i], i + 1);
}

#define ASSERT_AT(type, field, offset) assert_int_equal(offsetof(type, field), offset)

static void fields_keep_their_places(void **state) {
    (void)state;
    ASSERT_AT(qc_comm_options, spin_us, 120);
    ASSERT_AT(qc_call, sum, 88);

    assert_int_equal(sizeof(qc_kernel_input), 16); /* in arrays, so neither can grow */
    ASSERT_AT(qc_kernel_input, scales, 8);
    assert_int_equal(sizeof(qc_kernel_param), 16);
    ASSERT_AT(qc_kernel_param, values, 8);

    ASSERT_AT(qc_kernel_call, op, 0);
    ASSERT_AT(qc_kernel_call, input_type, 4);
    ASSERT_AT(qc_kernel_call, output_type, 8);
    ASSERT_AT(qc_kernel_call, format, 12);
    ASSERT_AT(qc_kernel_call, isa, 28);
    ASSERT_AT(qc_kernel_call, input_count, 32);
    ASSERT_AT(qc_kernel_call, elements, 40);
    ASSERT_AT(qc_kernel_call, params, 48);
    ASSERT_AT(qc_kernel_call, inputs, 56);
    ASSERT_AT(qc_kernel_call, output, 64);
    ASSERT_AT(qc_kernel_call, output_scales, 72);

    ASSERT_AT(qc_kernel, version, 0);
    ASSERT_AT(qc_kernel, accepts, 8);
    ASSERT_AT(qc_kernel, run, 16);
    ASSERT_AT(qc_kernel, params, 24);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(constants_keep_their_values),
                                       cmocka_unit_test(fields_keep_their_places)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
