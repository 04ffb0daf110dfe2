/* Uses what release 0.2 added to qcoll.h, as C or as C++. */
#include <pthread.h>
#include <qcoll/qcoll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { RANKS = 2, ELEMENTS = 1024, GROUP = 64 };

static const qc_format int8r = {QC_INT8R, QC_SCALE_PT, GROUP, QC_MX_CEIL};

static void require(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "wrong: %s\nlast error: %s\n", what, qc_last_error());
    exit(1);
}

/* One value to a group. Its transform is flat, so int8r holds it exactly. */
static float spike(int rank, int index) {
    return index % GROUP == 5 ? (float)(127 << rank) : 0;
}

static void *run_rank(void *argument) {
    const int rank = *(int *)argument;
    char name[32];
    snprintf(name, sizeof name, "api-0.2-%d", (int)getpid());
    qc_comm_options options;
    memset(&options, 0, sizeof options);
    options.struct_bytes = sizeof options;
    options.name = name;
    options.rank = rank;
    options.ranks = RANKS;
    options.profile = "";
    options.spin_us = rank ? QC_SPIN_NEVER : 10;
    qc_comm *comm;
    require(qc_comm_create(&options, &comm) == QC_OK, "joining");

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
    require(qc_all_reduce(comm, &call) == QC_OK, "a hand-over");
    for (int i = 0; i < ELEMENTS; i++)
        require(output[i] == spike(0, i) + spike(1, i), "a sum of int8r");

    /* On one host nothing is quantized, so values that no codes hold are summed exactly. */
    call.algorithm = QC_ALGORITHM_AUTO;
    call.sum = QC_SUM_PER_HOST;
    for (int i = 0; i < ELEMENTS; i++)
        input[i] = (float)(i * i + rank);
    require(qc_all_reduce(comm, &call) == QC_OK, "a call with sums per host");
    for (int i = 0; i < ELEMENTS; i++)
        require(output[i] == (float)(2 * i * i + 1), "a sum per host");

    qc_comm_destroy(comm);
    return NULL;
}

int main(void) {
    int ranks[RANKS] = {0, 1};
    pthread_t peer;
    require(pthread_create(&peer, NULL, run_rank, &ranks[1]) == 0, "starting a thread");
    run_rank(&ranks[0]);
    pthread_join(peer, NULL);
    return 0;
}
