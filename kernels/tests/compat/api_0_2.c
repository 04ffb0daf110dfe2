/* Calls every function of release 0.2, as C or as C++. */
#include <pthread.h>
#include <qcoll/qcoll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { RANKS = 2, ELEMENTS = 1024, GROUP = 128 };

#define EXPECT(condition) expect(condition, #condition)

static void expect(bool holds, const char *condition) {
    if (holds) return;
    fprintf(stderr, "not true: %s\nlast error: %s\n", condition, qc_last_error());
    exit(1);
}

static const qc_format int8 = {QC_INT8, QC_SCALE_PT, GROUP, QC_MX_CEIL};
static const qc_format int8r = {QC_INT8R, QC_SCALE_PT, GROUP, QC_MX_CEIL};
static const qc_format mxfp8 = {QC_E4M3, QC_SCALE_MX, 0, QC_MX_CEIL};

/* Small whole numbers, which e4m3 holds exactly under a power-of-two scale. */
static float value(int rank, int index) {
    return (float)((index + 3 * rank) % 17 - 8);
}

static void expect_sums(const float *sums, int first, int count) {
    for (int i = 0; i < count; i++)
        EXPECT(sums[i] == value(0, first + i) + value(1, first + i));
}

static qc_comm *join(int rank) {
    char name[32];
    snprintf(name, sizeof name, "api-0.2-%d", (int)getpid());
    qc_comm_options options;
    memset(&options, 0, sizeof options);
    options.struct_bytes = sizeof options;
    options.name = name;
    options.rank = rank;
    options.ranks = RANKS;
    options.buffer_bytes = ELEMENTS * sizeof(float);
    options.profile = "";
    options.spin_us = rank ? QC_SPIN_NEVER : 10;
    qc_comm *comm;
    EXPECT(qc_comm_create(&options, &comm) == QC_OK);
    EXPECT(qc_comm_warnings(comm) != NULL);
    return comm;
}

/* One value to a group. Its transform is flat, so int8r holds it exactly. */
static float spike(int rank, int index) {
    return index % GROUP == 5 ? (float)(127 << rank) : 0;
}

static void sum_in_other_arithmetic(qc_comm *comm, int rank) {
    float input[ELEMENTS], output[ELEMENTS];
    qc_call call;
    memset(&call, 0, sizeof call);
    call.struct_bytes = sizeof call;
    call.elements = ELEMENTS;
    call.input = input;
    call.output = output;
    call.input_type = call.output_type = QC_FP32;
    call.format = int8r;
    call.algorithm = QC_ALGORITHM_HAND_OVER;
    call.sum = QC_SUM_EXACT;
    for (int i = 0; i < ELEMENTS; i++)
        input[i] = spike(rank, i);
    EXPECT(qc_all_reduce(comm, &call) == QC_OK);
    for (int i = 0; i < ELEMENTS; i++)
        EXPECT(output[i] == spike(0, i) + spike(1, i));

    /* On one host nothing is quantized, so values that no codes hold are summed exactly. */
    call.algorithm = QC_ALGORITHM_AUTO;
    call.sum = QC_SUM_PER_HOST;
    for (int i = 0; i < ELEMENTS; i++)
        input[i] = (float)(i * i + rank);
    EXPECT(qc_all_reduce(comm, &call) == QC_OK);
    for (int i = 0; i < ELEMENTS; i++)
        EXPECT(output[i] == (float)(2 * i * i + 1));
}

static void *run_rank(void *argument) {
    const int rank = *(int *)argument;
    qc_comm *comm = join(rank);
    float *input = (float *)qc_comm_buffer(comm), slice[ELEMENTS / RANKS], output[ELEMENTS];
    for (int i = 0; i < ELEMENTS; i++)
        input[i] = value(rank, i);

    qc_call call;
    memset(&call, 0, sizeof call);
    call.struct_bytes = sizeof call;
    call.elements = ELEMENTS;
    call.input = input;
    call.output = output;
    call.input_type = call.output_type = QC_FP32;
    call.format = mxfp8;
    EXPECT(qc_all_reduce(comm, &call) == QC_OK);
    expect_sums(output, 0, ELEMENTS);

    call.output = slice;
    EXPECT(qc_reduce_scatter(comm, &call) == QC_OK);
    expect_sums(slice, rank * ELEMENTS / RANKS, ELEMENTS / RANKS);

    memset(output, 0, sizeof output);
    memset(&call.format, 0, sizeof call.format);
    call.elements = ELEMENTS / RANKS;
    call.input = slice;
    call.output = output;
    EXPECT(qc_all_gather(comm, &call) == QC_OK);
    expect_sums(output, 0, ELEMENTS);

    sum_in_other_arithmetic(comm, rank);
    EXPECT(qc_barrier(comm) == QC_OK);
    qc_comm_destroy(comm);
    return NULL;
}

static void quantize_and_back(void) {
    const float input[] = {254, -127.5F, 3};
    float scale, output[3];
    int8_t codes[3];
    EXPECT(qc_codes_bytes(int8, 3) == sizeof codes && qc_scales_bytes(int8, 3) == sizeof scale);
    EXPECT(qc_quantize(int8, 3, input, QC_FP32, codes, &scale) == QC_OK);
    EXPECT(scale == 2 && codes[0] == 127 && codes[1] == -64 && codes[2] == 2);
    EXPECT(qc_dequantize(int8, 3, codes, &scale, output, QC_FP32) == QC_OK);
    EXPECT(output[0] == 254 && output[1] == -128 && output[2] == 4);
    EXPECT(qc_dequantize(int8, 3, codes, &scale, output, QC_INT8) == QC_ERROR_ARGUMENT);
    EXPECT(*qc_last_error() != '\0');
}

int main(void) {
    quantize_and_back();
    int ranks[RANKS] = {0, 1};
    pthread_t peer;
    EXPECT(pthread_create(&peer, NULL, run_rank, &ranks[1]) == 0);
    run_rank(&ranks[0]);
    pthread_join(peer, NULL);
    printf("qcoll %s: the collectives are right\n", qc_version());
    return 0;
}
