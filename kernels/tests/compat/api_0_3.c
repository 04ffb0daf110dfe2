/* Makes the calls that release 0.3 added, on two threads. */
#include <pthread.h>
#include <qcoll/qcoll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef qc_status collective(qc_comm *comm, const qc_call *call);
typedef int64_t triple[3];

/* Makes the call on three integers, and compares the output, which starts as zeros. */
static void expect(qc_comm *comm, collective *op, qc_call call, const triple input,
                   const triple expected) {
    triple output = {0};
    call.struct_bytes = sizeof call;
    call.input = input;
    call.output = output;
    call.input_type = call.output_type = QC_INT64;
    if (op(comm, &call) == QC_OK && !memcmp(output, expected, sizeof output)) return;
    fprintf(stderr, "wrong output for input %d: %s\n", (int)input[0], qc_last_error());
    exit(1);
}

static void *run_rank(void *argument) {
    const int rank = *(int *)argument;
    char name[32];
    snprintf(name, sizeof name, "api-0.3-%d", (int)getpid());
    const qc_comm_options options = {
        .struct_bytes = sizeof options, .name = name, .rank = rank, .ranks = 2, .profile = ""};
    qc_comm *comm;
    if (qc_comm_create(&options, &comm)) exit(1);

    static const triple inputs[] = {{1, 8, -3}, {4, 2, -6}};
    const int64_t *x = inputs[rank];
    expect(comm, qc_broadcast, (qc_call){.elements = 3, .root = 1, .tag = 7}, x, inputs[1]);
    expect(comm, qc_all_reduce, (qc_call){.elements = 3, .reduction = QC_REDUCE_MAX}, x,
           (triple){4, 8, -3});
    expect(comm, qc_all_reduce, (qc_call){.elements = 3, .reduction = QC_REDUCE_MEAN}, x,
           (triple){2, 5, -4});

    static const size_t counts[] = {1, 2};
    static const triple swapped[] = {{1, 4}, {8, 2}}, slices[] = {{5}, {10, -9}};
    expect(comm, qc_all_to_all, (qc_call){.elements = 2}, x, swapped[rank]);
    expect(comm, qc_reduce_scatter, (qc_call){.elements = 3, .input_counts = counts}, x,
           slices[rank]);
    expect(comm, qc_all_gather, (qc_call){.elements = counts[rank], .output_counts = counts}, x,
           (triple){1, 4, 2});

    double value = 3;
    const qc_call scaled = {.struct_bytes = sizeof scaled,
                            .elements = 1,
                            .input = &value,
                            .output = &value,
                            .input_type = QC_FP64,
                            .output_type = QC_FP64,
                            .reduction = QC_REDUCE_PREMUL_SUM,
                            .factor = rank + 0.5};
    if (qc_all_reduce(comm, &scaled) || value != 6) exit(1);
    qc_comm_destroy(comm);
    return NULL;
}

int main(void) {
    int ranks[] = {0, 1};
    pthread_t peer;
    if (pthread_create(&peer, NULL, run_rank, &ranks[1])) return 1;
    run_rank(&ranks[0]);
    return pthread_join(peer, NULL);
}
