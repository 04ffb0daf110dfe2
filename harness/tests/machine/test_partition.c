#include <setjmp.h>
#include <stdarg.h>

#include "collective/partition.h"
#include "machine/layout/algebra.h"
#include "platform/random.h"

#include <cmocka.h>

static problem why;

/* Walks slices, workers and chunks in order: each span must start where the last one ended. */
static void check_tiling(size_t elements, int slices, size_t unit, size_t chunk, int workers) {
    const qc_partition partition = qc_partition_make(elements, slices, unit, chunk, workers);
    size_t next = 0;
    for (int slice = 0; slice < slices; slice++) {
        assert_true(next % unit == 0 || next == elements);
        size_t next_chunk = 0;
        for (int worker = 0; worker < workers; worker++) {
            const qc_span chunks = qc_worker_chunks(&partition, worker);
            const size_t longer = (size_t)worker < partition.chunks % (size_t)workers;
            assert_int_equal(chunks.first, next_chunk);
            assert_int_equal(chunks.count, partition.chunks / (size_t)workers + longer);
            for (; next_chunk < chunks.first + chunks.count; next_chunk++) {
                const qc_span span = qc_chunk_elements(&partition, slice, next_chunk);
                assert_int_equal(span.first, next);
                assert_in_range(span.count, slice == 0, chunk);
                next += span.count;
            }
        }
    }
    assert_int_equal(next, elements);
    assert_int_equal(partition.slice_elements,
                     qc_round_up(qc_divide_up(elements, (size_t)slices), unit));
}

static void every_element_has_one_worker(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int trial = 0; trial < 2000; trial++) {
        const size_t unit = (size_t)1 << qc_random_below(&seed, 11);
        const size_t chunk = unit * (1 + qc_random_below(&seed, 40));
        const size_t elements = qc_random_below(&seed, chunk << qc_random_below(&seed, 10));
        const int slices = 1 + (int)qc_random_below(&seed, trial % 2 ? 64 : 2);
        check_tiling(elements, slices, unit, chunk, 1 + (int)qc_random_below(&seed, 200));
    }
}

static void extreme_sizes(void **state) {
    (void)state;
    check_tiling(0, 1, 32, 1024, 1);
    check_tiling(0, 64, 128, 1024, 1024);
    check_tiling(1, 64, 1024, 1024, 1024);
    check_tiling(1152, 1, 128, 1024, 2);
    check_tiling(1000, 3, 32, SIZE_MAX, 2);
    check_tiling((UINT64_C(1) << 33) + 5, 7, 128, 1 << 24, 25);
    check_tiling((UINT64_C(1) << 62) + 1, 3, 32, UINT64_C(1) << 55, 6);

    const qc_partition many = qc_partition_make((UINT64_C(1) << 45) + 1, 1, 32, 32, 3);
    assert_int_equal(many.chunks, (UINT64_C(1) << 40) + 1);
    assert_int_equal(many.chunks_per_worker, many.chunks / 3);
    assert_int_equal(many.longer_workers, 2);
}

/* Where nothing is padded, the inline functions are the layout (chunk, turn, worker, slice). */
static void spans_follow_the_layout(void **state) {
    (void)state;
    enum { CHUNK = 64, TURNS = 3, WORKERS = 5, SLICES = 4 };
    qc_layout layout, next, product;
    qc_layout_make(CHUNK, 1, &layout);
    const uint64_t counts[] = {TURNS, WORKERS, SLICES};
    for (int i = 0; i < 3; i++) {
        qc_layout_make(counts[i], 1, &next);
        assert_true(qc_layout_logical_product(&layout, &next, &product, &why));
        layout = product;
    }
    const qc_partition partition =
        qc_partition_make(qc_layout_size(&layout), SLICES, 32, CHUNK, WORKERS);
    for (int i = 0; i < TURNS * WORKERS * SLICES; i++) {
        const size_t chunk = qc_worker_chunks(&partition, i / TURNS % WORKERS).first + i % TURNS;
        assert_int_equal(qc_chunk_elements(&partition, i / TURNS / WORKERS, chunk).first,
                         qc_layout_eval(&layout, (uint64_t)i * CHUNK));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_element_has_one_worker),
        cmocka_unit_test(extreme_sizes),
        cmocka_unit_test(spans_follow_the_layout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
