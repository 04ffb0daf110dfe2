#include "ranks.h"

enum { ELEMENTS = 6 * 1024, ODD_RANK = 1 };

typedef struct difference {
    const char *words;
    qc_op op;
    qc_call call; /* the fields that are not zero replace the others' */
} difference;

static qc_status call_differently(test_ranks *t, qc_comm *comm, int rank) {
    static const float input[2 * ELEMENTS];
    float output[2 * ELEMENTS];
    const difference *odd = rank == ODD_RANK ? t->argument : &(difference){0};
    qc_call call = odd->call;
    call.struct_bytes = sizeof call;
    call.input = call.scales = input;
    call.output = output;
    if (!call.elements) call.elements = ELEMENTS;
    if (!call.format.codes) call.format.codes = QC_E4M3;
    if (!call.input_type) call.input_type = call.format.codes;
    if (!call.output_type) call.output_type = QC_BF16;
    if (!call.chunk_elements) call.chunk_elements = 1024;
    if (!call.active_workers) call.active_workers = 2;
    if (!call.algorithm) call.algorithm = QC_ALGORITHM_ONE_SHOT;
    const qc_status status = qc_collective(comm, odd->op, &call);
    t->outcomes[rank].value = qc_barrier(comm);
    return status;
}

static void every_rank_hears_what_a_call_differs_in(void **state) {
    (void)state;
    static const difference differences[] = {
        {"the op", .op = QC_REDUCE_SCATTER},
        {"has barrier", .op = QC_BARRIER},
        {"the size", .call = {.elements = ELEMENTS + 1}},
        {"the size", .call = {.elements = 1}},
        {"has e5m2/pt", .call = {.format = {.codes = QC_E5M2}}},
        {"has e4m3/mx", .call = {.format = {.codes = QC_E4M3, .scale = QC_SCALE_MX}}},
        {"the format's group", .call = {.format = {.group_elements = 64}}},
        {"the input type", .call = {.input_type = QC_FP16}},
        {"the output type", .call = {.output_type = QC_FP32}},
        {"has mean", .call = {.reduction = QC_REDUCE_MEAN}},
        {"the chunk", .call = {.chunk_elements = 2048}},
        {"the algorithm", .call = {.algorithm = QC_ALGORITHM_TWO_SHOT}},
        {"the active workers", .call = {.active_workers = 1}},
        {"the active workers", .call = {.active_workers = 3}},
    };
    for (size_t i = 0; i < sizeof differences / sizeof *differences; i++) {
        const qc_comm_options options = {.workers = 3};
        test_ranks *t = ranks_make(3, options, call_differently, &differences[i]);
        ranks_run_threads(t);
        assert_all(t, QC_ERROR_MISMATCH, differences[i].words);
        assert_all(t, QC_ERROR_MISMATCH, "rank 1 has");
        for (int rank = 0; rank < t->ranks; rank++)
            assert_int_equal(t->outcomes[rank].value, QC_ERROR_MISMATCH);
        ranks_free(t);
    }
}

typedef struct uneven_difference {
    const char *words;
    qc_op op;
    qc_call usual, odd;
} uneven_difference;

static qc_status move_differently(test_ranks *t, qc_comm *comm, int rank) {
    const uneven_difference *d = t->argument;
    uint8_t input[16] = {0}, output[16];
    qc_call call = rank == ODD_RANK ? d->odd : d->usual;
    call.struct_bytes = sizeof call;
    call.input = input;
    call.output = output;
    call.input_type = call.output_type = QC_BYTE;
    return qc_collective(comm, d->op, &call);
}

static void every_rank_hears_of_counts_and_roots_that_differ(void **state) {
    (void)state;
    const size_t ones[] = {1, 1, 1}, last[] = {1, 1, 2}, other[] = {1, 1, 3};
    const uneven_difference differences[] = {
        {"the root", QC_BROADCAST, {.elements = 3}, {.elements = 3, .root = 2}},
        {"the tag", QC_BROADCAST, {.elements = 3}, {.elements = 3, .tag = 7}},
        {"the counts",
         QC_ALL_GATHER,
         {.elements = 1, .output_counts = (size_t[]){1, 2, 1}},
         {.elements = 1, .output_counts = last}},
        {"the slices", QC_ALL_TO_ALL, {.elements = 3}, {.elements = 3, .input_counts = ones}},
        {"rank 2 sends 1 elements to rank 1, which expects 3",
         QC_ALL_TO_ALL,
         {.elements = 3, .input_counts = ones},
         {.elements = 3, .output_counts = other}},
    };
    for (size_t i = 0; i < sizeof differences / sizeof *differences; i++) {
        test_ranks *t = ranks_make(3, (qc_comm_options){0}, move_differently, &differences[i]);
        ranks_run_threads(t);
        assert_all(t, QC_ERROR_MISMATCH, differences[i].words);
        ranks_free(t);
    }
}

static void join_differently(int ranks, qc_comm_options odd, const char *words) {
    test_ranks *t = ranks_make(ranks, (qc_comm_options){0}, NULL, NULL);
    qc_comm_options *options = &t->options[ODD_RANK];
    options->workers = odd.workers;
    options->window_bytes = odd.window_bytes;
    options->buffer_bytes = odd.buffer_bytes;
    options->ranks += odd.ranks;
    ranks_run_threads(t);
    assert_all(t, QC_ERROR_MISMATCH, words);
    ranks_free(t);
}

static void every_rank_hears_what_the_options_differ_in(void **state) {
    (void)state;
    join_differently(4, (qc_comm_options){.workers = 2}, "workers: rank 0 has 1, rank 1 has 2");
    join_differently(4, (qc_comm_options){.window_bytes = 1 << 20}, "window_bytes");
    join_differently(4, (qc_comm_options){.buffer_bytes = 1}, "buffer_bytes");
    join_differently(2, (qc_comm_options){.ranks = 1}, "ranks: rank 0 has 2, rank 1 has 3");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_rank_hears_what_a_call_differs_in),
        cmocka_unit_test(every_rank_hears_of_counts_and_roots_that_differ),
        cmocka_unit_test(every_rank_hears_what_the_options_differ_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
