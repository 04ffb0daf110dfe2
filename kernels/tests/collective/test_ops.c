/* The harness and the soak take what they expect from an op's own file. So these tests state each
 * op a second time, by example, and check the laws that the algorithms rely on. */
#include "collective/algorithms/algorithm.h"
#include "collective/comm.h"
#include "ranks.h"

enum { RANKS = 3, ELEMENTS = 6 };

/* Element i of rank r's input is 10 * r + i. This is what rank 1 must get. */
typedef struct example {
    qc_op op;
    size_t count;
    float output[RANKS * ELEMENTS];
    size_t input_first, output_first; /* in place */
    double bus_factor;
} example;

static const example examples[] = {
    {QC_ALL_REDUCE, 6, {30, 33, 36, 39, 42, 45}, 0, 0, 4.0 / 3},
    {QC_REDUCE_SCATTER, 2, {36, 39}, 0, 2, 2.0 / 3},
    {QC_ALL_GATHER,
     18,
     {0, 1, 2, 3, 4, 5, 10, 11, 12, 13, 14, 15, 20, 21, 22, 23, 24, 25},
     6,
     0,
     2.0 / 3},
    {QC_BARRIER, .bus_factor = 2.0 / 3},
};

_Static_assert(sizeof examples / sizeof *examples == QC_OP_COUNT, "every op needs an example");

static qc_status run_example(test_ranks *t, qc_comm *comm, int rank) {
    const example *e = t->argument;
    for (int algorithm = 0; algorithm < QC_ALGORITHM_COUNT; algorithm++) {
        float input[ELEMENTS], output[RANKS * ELEMENTS] = {0};
        for (int i = 0; i < ELEMENTS; i++)
            input[i] = (float)(10 * rank + i);
        const qc_call call = {sizeof call, ELEMENTS, input,   NULL,
                              output,      QC_FP32,  QC_FP32, .algorithm = algorithm};
        const qc_status status = qc_collective(comm, e->op, &call);
        if (status) return status;
        for (int i = 0; i < RANKS * ELEMENTS; i++)
            t->outcomes[rank].value += output[i] != e->output[i];
    }
    return QC_OK;
}

static void each_op_gives_its_example_under_every_algorithm(void **state) {
    (void)state;
    for (const example *e = examples; e < examples + QC_OP_COUNT; e++) {
        test_ranks *t = ranks_make(RANKS, (qc_comm_options){0}, run_example, (void *)e);
        ranks_run_threads(t);
        assert_all(t, QC_OK, "");
        assert_int_equal(t->outcomes[1].value, 0);
        ranks_free(t);

        const qc_op_info *op = qc_ops[e->op];
        const size_t elements = qc_has_data(e->op) ? ELEMENTS : 0;
        const qc_in_place starts = qc_in_place_of(op, elements, RANKS, 1);
        assert_int_equal(qc_output_elements(op, elements, RANKS), e->count);
        assert_int_equal(starts.input_first, e->input_first);
        assert_int_equal(starts.output_first, e->output_first);
        assert_float_equal(op->bus_factor(RANKS), e->bus_factor, 1e-6);
    }
}

static void parts_lie_within_the_output_and_never_overlap(void **state) {
    (void)state;
    for (int op = 0; op < QC_OP_COUNT; op++)
        for (int ranks = 1; ranks <= QC_MAX_RANKS; ranks++) {
            const qc_slicing slicing = qc_ops[op]->slicing(ranks);
            assert_true(slicing.input == 1 || slicing.input == ranks);
            assert_true(slicing.output == 1 || !qc_ops[op]->sums);
            const size_t elements = qc_has_data(op) ? (size_t)slicing.input : 0;
            for (int to = 0; to < ranks; to++) {
                bool is_written[QC_MAX_RANKS] = {0};
                for (int from = 0; from < ranks; from++) {
                    const qc_part part =
                        qc_part_of(qc_ops[op], elements, (qc_route){ranks, from, to});
                    if (!part.count) continue;
                    assert_in_range(part.output_first, 0, slicing.output - 1);
                    assert_false(is_written[part.output_first]);
                    is_written[part.output_first] = true;
                }
            }
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_op_gives_its_example_under_every_algorithm),
        cmocka_unit_test(parts_lie_within_the_output_and_never_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
