/* An all-reduce through release 0.2's MPI layer, as C or as C++, on any number of ranks. */
#include <qcoll/mpi.h>
#include <stdio.h>
#include <string.h>

static int give_up(const char *cause) {
    fprintf(stderr, "%s\n", cause);
    return MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    qc_comm_options options;
    memset(&options, 0, sizeof options);
    options.struct_bytes = sizeof options;
    qc_comm *comm;
    if (qc_comm_create_mpi(MPI_COMM_WORLD, &options, &comm) != QC_OK)
        return give_up(qc_last_error());

    float value = (float)(rank + 1), sum = 0;
    qc_call call;
    memset(&call, 0, sizeof call);
    call.struct_bytes = sizeof call;
    call.elements = 1;
    call.input = &value;
    call.output = &sum;
    call.input_type = call.output_type = QC_FP32;
    if (qc_all_reduce(comm, &call) != QC_OK) return give_up(qc_last_error());
    if (2 * sum != (float)(ranks * (ranks + 1))) return give_up("the sum is wrong");

    qc_comm_destroy(comm);
    return MPI_Finalize();
}
