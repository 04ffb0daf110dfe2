/* Programs compiled against release 0.2 have these numbers built in, on x86-64 and aarch64. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <qcoll/kernel.h>

#define ASSERT_FROM_ZERO(...)                                                                      \
    assert_from_zero((int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__}) / sizeof(int))

static void assert_from_zero(const int *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        assert_int_equal(values[i], i);
}

static void constants_keep_their_values(void **state) {
    (void)state;
    ASSERT_FROM_ZERO(QC_OK, QC_ERROR_ARGUMENT, QC_ERROR_UNSUPPORTED, QC_ERROR_MEMORY,
                     QC_ERROR_SYSTEM, QC_ERROR_PROFILE, QC_ERROR_TIMEOUT, QC_ERROR_PEER_LOST,
                     QC_ERROR_MISMATCH, QC_ERROR_INTERRUPTED);
    ASSERT_FROM_ZERO(QC_TYPE_NONE, QC_FP32, QC_FP16, QC_BF16, QC_INT8, QC_E4M3, QC_E5M2, QC_HIF8,
                     QC_E2M1, QC_INT8R);
    ASSERT_FROM_ZERO(QC_SCALE_PT, QC_SCALE_MX);
    ASSERT_FROM_ZERO(QC_MX_CEIL, QC_MX_FLOOR);
    ASSERT_FROM_ZERO(QC_ISA_AUTO, QC_ISA_SCALAR, QC_ISA_AVX2, QC_ISA_AVX512, QC_ISA_NEON);
    ASSERT_FROM_ZERO(QC_ALGORITHM_AUTO, QC_ALGORITHM_ONE_SHOT, QC_ALGORITHM_TWO_SHOT,
                     QC_ALGORITHM_HAND_OVER);
    ASSERT_FROM_ZERO(QC_STORE_AUTO, QC_STORE_CACHED, QC_STORE_STREAM, QC_STORE_STREAM_ALL);
    ASSERT_FROM_ZERO(QC_SUM_EXACT, QC_SUM_PER_HOST);
    ASSERT_FROM_ZERO(0, QC_KERNEL_COPY, QC_KERNEL_REDUCE, QC_KERNEL_CAST, QC_KERNEL_FUSED,
                     QC_KERNEL_QUANTIZE);
    assert_int_equal(QC_SPIN_NEVER, -1);
}

#define ASSERT_AT(type, field, offset) assert_int_equal(offsetof(type, field), offset)

static void fields_keep_their_places(void **state) {
    (void)state;
    assert_int_equal(sizeof(qc_format), 16); /* passed by value, so it cannot grow */
    ASSERT_AT(qc_format, codes, 0);
    ASSERT_AT(qc_format, scale, 4);
    ASSERT_AT(qc_format, group_elements, 8);
    ASSERT_AT(qc_format, mx_rule, 12);

    ASSERT_AT(qc_comm_options, struct_bytes, 0);
    ASSERT_AT(qc_comm_options, name, 8);
    ASSERT_AT(qc_comm_options, rank, 16);
    ASSERT_AT(qc_comm_options, ranks, 20);
    ASSERT_AT(qc_comm_options, timeout_ms, 24);
    ASSERT_AT(qc_comm_options, workers, 28);
    ASSERT_AT(qc_comm_options, window_bytes, 32);
    ASSERT_AT(qc_comm_options, buffer_bytes, 40);
    ASSERT_AT(qc_comm_options, cpus, 48);
    ASSERT_AT(qc_comm_options, memory_nodes, 56);
    ASSERT_AT(qc_comm_options, memory_node_count, 64);
    ASSERT_AT(qc_comm_options, huge_pages, 68);
    ASSERT_AT(qc_comm_options, isa, 72);
    ASSERT_AT(qc_comm_options, profile, 80);
    ASSERT_AT(qc_comm_options, placement, 88);
    ASSERT_AT(qc_comm_options, parallel, 96);
    ASSERT_AT(qc_comm_options, interrupt, 104);
    ASSERT_AT(qc_comm_options, context, 112);
    ASSERT_AT(qc_comm_options, spin_us, 120);

    ASSERT_AT(qc_call, struct_bytes, 0);
    ASSERT_AT(qc_call, elements, 8);
    ASSERT_AT(qc_call, input, 16);
    ASSERT_AT(qc_call, scales, 24);
    ASSERT_AT(qc_call, output, 32);
    ASSERT_AT(qc_call, input_type, 40);
    ASSERT_AT(qc_call, output_type, 44);
    ASSERT_AT(qc_call, format, 48);
    ASSERT_AT(qc_call, chunk_elements, 64);
    ASSERT_AT(qc_call, active_workers, 72);
    ASSERT_AT(qc_call, algorithm, 76);
    ASSERT_AT(qc_call, store, 80);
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
