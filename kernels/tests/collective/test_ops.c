/* The harness and the soak take what they expect from an op's own file. So these tests state each
 * op a second time, by example, and check the laws that the algorithms rely on. */
#include "collective/algorithms/algorithm.h"
#include "collective/comm.h"
#include "ranks.h"

enum { RANKS = 3, ELEMENTS = 6 };

/* Element i of rank r's input is 10 * r + i. This is what rank 1 must get. The root is 2. */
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
    {QC_BROADCAST, 6, {20, 21, 22, 23, 24, 25}, 0, 0, 1},
    {QC_ALL_TO_ALL, 6, {2, 3, 12, 13, 22, 23}, 0, 0, 2.0 / 3},
};

_Static_assert(sizeof examples / sizeof *examples == QC_OP_COUNT, "every op needs an example");

static qc_status run_example(test_ranks *t, qc_comm *comm, int rank) {
    const example *e = t->argument;
    for (int algorithm = 0; algorithm < QC_ALGORITHM_COUNT; algorithm++) {
        float input[ELEMENTS], output[RANKS * ELEMENTS] = {0};
        for (int i = 0; i < ELEMENTS; i++)
            input[i] = (float)(10 * rank + i);
        const qc_call call = {sizeof call, ELEMENTS, input,   NULL,
                              output,      QC_FP32,  QC_FP32, .algorithm = algorithm,
                              .root = 2};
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
        const qc_call call = {.elements = qc_has_data(e->op) ? ELEMENTS : 0, .root = 2};
        qc_routes routes;
        op->route(&call, (qc_seat){1, RANKS}, &routes);
        const qc_in_place starts = qc_in_place_of(&routes, 1);
        assert_int_equal(qc_extent(routes.receives, RANKS), e->count);
        assert_int_equal(starts.input_first, e->input_first);
        assert_int_equal(starts.output_first, e->output_first);
        assert_float_equal(op->bus_factor(RANKS), e->bus_factor, 1e-6);
    }
}

static void what_one_rank_sends_is_what_the_other_receives(void **state) {
    (void)state;
    static qc_routes routes[QC_MAX_RANKS];
    for (int op = 0; op < QC_OP_COUNT; op++)
        for (int ranks = 1; ranks <= QC_MAX_RANKS; ranks++) {
            const qc_call call = {.elements = qc_has_data(op) ? 3 * (size_t)ranks : 0,
                                  .root = ranks / 2};
            for (int rank = 0; rank < ranks; rank++)
                qc_ops[op]->route(&call, (qc_seat){rank, ranks}, &routes[rank]);
            for (int to = 0; to < ranks; to++)
                for (int from = 0; from < ranks; from++) {
                    const qc_span *parts = routes[to].receives;
                    assert_int_equal(routes[from].sends[to].count, parts[from].count);
                    for (int other = 0; !qc_ops[op]->sums && other < from; other++)
                        assert_false(qc_overlap(parts[other], parts[from]));
                }
        }
}

/* One token of two elements, which rank 4 of 6 holds, goes through a mixture's three calls. */
static qc_status route_one_token(test_ranks *t, qc_comm *comm, int rank) {
    const size_t held[6] = {[4] = 2}, none[6] = {0}, to_expert[6] = {[1] = 2};
    int64_t token[2] = {7, -8}, all[2] = {0}, sum[2] = {0}, moved[2] = {0};
    qc_call call = {sizeof call, held[rank], rank == 4 ? token : NULL, NULL, all,
                    QC_INT64,    QC_INT64,   .output_counts = held};
    qc_status status = qc_all_gather(comm, &call);
    call = (qc_call){sizeof call,         2, all, NULL, rank == 4 ? sum : NULL, QC_INT64, QC_INT64,
                     .input_counts = held};
    if (!status) status = qc_reduce_scatter(comm, &call);
    call = (qc_call){sizeof call,
                     held[rank],
                     token,
                     NULL,
                     moved,
                     QC_INT64,
                     QC_INT64,
                     .input_counts = rank == 4 ? to_expert : none,
                     .output_counts = rank == 1 ? held : none};
    if (!status) status = qc_all_to_all(comm, &call);
    t->outcomes[rank].value = (all[0] != 7) + (all[1] != -8) + (sum[1] != (rank == 4 ? -48 : 0)) +
                              (moved[1] != (rank == 1 ? -8 : 0));
    return status;
}

static void one_token_on_six_ranks(void **state) {
    (void)state;
    test_ranks *t = ranks_make(6, (qc_comm_options){.workers = 2}, route_one_token, NULL);
    ranks_run_threads(t);
    assert_all(t, QC_OK, "");
    for (int rank = 0; rank < 6; rank++)
        assert_int_equal(t->outcomes[rank].value, 0);
    ranks_free(t);
}

/* Counts the messages and the plans of a job whose long sums take turns with short calls. */
static qc_status alternate(test_ranks *t, qc_comm *comm, int rank) {
    static _Thread_local float x[RANKS << 15];
    const qc_call sum = {sizeof sum, RANKS << 15, x,       NULL,
                         x,          QC_FP32,     QC_FP32, .algorithm = QC_ALGORITHM_HAND_OVER};
    qc_status status = QC_OK;
    for (int round = 0; !status && round < 12; round++) {
        status = qc_all_reduce(comm, &sum);
        const uint32_t before = comm->counts->published;
        const qc_call small = {sizeof small, RANKS << round % 3,    x, NULL, x,
                               QC_FP32,      .output_type = QC_FP32};
        if (!status) status = round % 2 ? qc_broadcast(comm, &small) : qc_all_to_all(comm, &small);
        t->outcomes[rank].value += comm->counts->published - before;
    }
    t->outcomes[rank].value += 100 * comm->plans.made;
    return status;
}

static void a_short_call_is_one_message_and_is_planned_once(void **state) {
    (void)state;
    test_ranks *t = ranks_make(RANKS, (qc_comm_options){0}, alternate, NULL);
    ranks_run_threads(t);
    assert_all(t, QC_OK, "");
    assert_int_equal(t->outcomes[0].value, 12 + 100 * (1 + 6));
    ranks_free(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_op_gives_its_example_under_every_algorithm),
        cmocka_unit_test(what_one_rank_sends_is_what_the_other_receives),
        cmocka_unit_test(one_token_on_six_ranks),
        cmocka_unit_test(a_short_call_is_one_message_and_is_planned_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
