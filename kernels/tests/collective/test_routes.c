/* The algorithms must run any op that a contributor may add. This program defines the broadcast and
 * the reduce-scatter itself, so the linker leaves out the library's, and gives them other routes.
 */
#include <stdlib.h>

#include "collective/algorithms/algorithm.h"
#include "platform/random.h"
#include "ranks.h"

enum { MOST_RANKS = 5, MOST_ELEMENTS = 40000 };

/* The span of an input that goes from one rank to another. A third of them are empty. The root
 * serves as a seed. */
static qc_span moved(const qc_call *call, int from, int to) {
    uint64_t random = (uint64_t)(call->root * MOST_RANKS + from) * MOST_RANKS + (uint64_t)to;
    const size_t first = call->elements / 4 * qc_random_below(&random, 4);
    return (qc_span){first, qc_random_below(&random, 3) ? call->elements - first : 0};
}

static void route_at_random(const qc_call *call, qc_seat seat, qc_routes *routes) {
    size_t counts[MOST_RANKS];
    for (int peer = 0; peer < seat.ranks; peer++) {
        routes->sends[peer] = moved(call, seat.rank, peer);
        counts[peer] = moved(call, peer, seat.rank).count;
    }
    qc_lay_slices(routes->receives, seat.ranks, counts, 0);
}

/* Only the root gets the sum, except that on MOST_RANKS ranks rank 0 is left out of it. */
static void route_to_root(const qc_call *call, qc_seat seat, qc_routes *routes) {
    qc_repeat_span(routes->sends, seat.ranks, 0);
    qc_repeat_span(routes->receives, seat.ranks, seat.rank == call->root ? call->elements : 0);
    routes->sends[call->root].count = seat.ranks == MOST_RANKS && !seat.rank ? 0 : call->elements;
    if (seat.ranks == MOST_RANKS) routes->receives[0].count = 0;
}

const qc_op_info qc_broadcast_op = {.check = qc_check_copy, .route = route_at_random};
const qc_op_info qc_reduce_scatter_op = {qc_check_sum, route_to_root, .sums = true};

static float value(int rank, size_t index) {
    return (float)((size_t)rank * MOST_ELEMENTS + index + 1);
}

/* Returns how many elements of the output, or of the zeros after it, are wrong. */
static long count_wrong(qc_op op, const qc_call *call, qc_seat seat) {
    float *due = calloc((size_t)MOST_RANKS * MOST_ELEMENTS, sizeof *due);
    qc_routes own, theirs;
    qc_ops[op]->route(call, seat, &own);
    for (int from = 0; from < seat.ranks; from++) {
        qc_ops[op]->route(call, (qc_seat){from, seat.ranks}, &theirs);
        const qc_span sent = theirs.sends[seat.rank];
        for (size_t i = 0; i < sent.count; i++)
            due[own.receives[from].first + i] += value(from, sent.first + i);
    }
    long wrong = 0;
    for (size_t i = 0; i < (size_t)seat.ranks * call->elements + 1; i++)
        wrong += ((const float *)call->output)[i] != due[i];
    free(due);
    return wrong;
}

static qc_status run_calls(test_ranks *t, qc_comm *comm, int rank) {
    const qc_op op = *(const qc_op *)t->argument;
    static const size_t lengths[] = {1, 1001, MOST_ELEMENTS - 1};
    float *room = malloc(MOST_ELEMENTS * sizeof *room);
    float *input = qc_comm_buffer(comm) ? qc_comm_buffer(comm) : room;
    for (size_t i = 0; i < MOST_ELEMENTS; i++)
        input[i] = value(rank, i);
    qc_status status = QC_OK;
    for (int n = 0; !status && n < 3 * QC_ALGORITHM_COUNT * t->ranks; n++) {
        float *output = calloc((size_t)MOST_RANKS * MOST_ELEMENTS, sizeof *output);
        const qc_call call = {sizeof call,
                              lengths[n % 3],
                              input,
                              NULL,
                              output,
                              QC_FP32,
                              QC_FP32,
                              .algorithm = n / 3 % QC_ALGORITHM_COUNT,
                              .root = n / 3 / QC_ALGORITHM_COUNT};
        status = qc_collective(comm, op, &call);
        t->outcomes[rank].value += count_wrong(op, &call, (qc_seat){rank, t->ranks});
        free(output);
    }
    free(room);
    return status;
}

static void expect(qc_op op, int ranks, qc_status status, const char *words) {
    for (size_t shares = 0; shares < 2; shares++) {
        const qc_comm_options options = {.workers = 2,
                                         .buffer_bytes = shares * MOST_ELEMENTS * sizeof(float)};
        test_ranks *t = ranks_make(ranks, options, run_calls, &op);
        ranks_run_threads(t);
        assert_all(t, status, words);
        for (int rank = 0; !status && rank < ranks; rank++)
            assert_int_equal(t->outcomes[rank].value, 0);
        ranks_free(t);
    }
}

static void any_spans_are_moved(void **state) {
    (void)state;
    for (int ranks = 1; ranks <= MOST_RANKS; ranks++)
        expect(QC_BROADCAST, ranks, QC_OK, "");
}

static void a_sum_goes_only_to_the_ranks_that_get_it(void **state) {
    (void)state;
    for (int ranks = 1; ranks < MOST_RANKS; ranks++)
        expect(QC_REDUCE_SCATTER, ranks, QC_OK, "");
}

static void a_sum_that_leaves_a_rank_out_is_refused(void **state) {
    (void)state;
    expect(QC_REDUCE_SCATTER, MOST_RANKS, QC_ERROR_ARGUMENT, "leaves a rank out");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_spans_are_moved),
        cmocka_unit_test(a_sum_goes_only_to_the_ranks_that_get_it),
        cmocka_unit_test(a_sum_that_leaves_a_rank_out_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
