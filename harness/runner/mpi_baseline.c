#include "runner/mpi_baseline.h"

typedef struct mpi_slices {
    int counts[QC_MAX_RANKS], starts[QC_MAX_RANKS];
} mpi_slices;

static void lay_slices(mpi_slices *slices, const size_t *counts, int ranks) {
    for (int rank = 0, start = 0; counts && rank < ranks; start += slices->counts[rank++]) {
        slices->counts[rank] = (int)counts[rank];
        slices->starts[rank] = start;
    }
}

static MPI_Datatype datatype_of(qc_type type) {
    switch (type) {
    case QC_FP32: return MPI_FLOAT;
    case QC_FP64: return MPI_DOUBLE;
    case QC_INT32: return MPI_INT32_T;
    case QC_INT64: return MPI_INT64_T;
    case QC_BYTE: return MPI_BYTE;
    default: return MPI_UINT16_T; /* fp16 and bf16, which MPI only copies and never sums */
    }
}

static MPI_Op operation_of(qc_reduction reduction) {
    return reduction == QC_REDUCE_MAX ? MPI_MAX : reduction == QC_REDUCE_MIN ? MPI_MIN : MPI_SUM;
}

static void run_uneven(MPI_Comm ranks, const operands *o, const qc_call *call, const void *input) {
    MPI_Datatype type = datatype_of(call->output_type);
    mpi_slices in, out;
    lay_slices(&in, call->input_counts, o->ranks);
    lay_slices(&out, call->output_counts, o->ranks);
    if (o->op->collective == QC_REDUCE_SCATTER)
        MPI_Reduce_scatter(input, call->output, in.counts, type, operation_of(call->reduction),
                           ranks);
    else if (o->op->collective == QC_ALL_GATHER)
        MPI_Allgatherv(input, (int)call->elements, type, call->output, out.counts, out.starts, type,
                       ranks);
    else
        MPI_Alltoallv(input, in.counts, in.starts, type, call->output, out.counts, out.starts, type,
                      ranks);
}

void run_mpi_collective(MPI_Comm ranks, int rank, const operands *o, const qc_call *call) {
    const void *input = o->in_place ? MPI_IN_PLACE : call->input;
    if (qc_has_counts(call)) {
        run_uneven(ranks, o, call, input);
        return;
    }
    void *output = call->output;
    const int count = (int)call->elements, slice = count / o->ranks;
    MPI_Datatype type = datatype_of(call->output_type);
    MPI_Op operation = operation_of(call->reduction);
    switch (o->op->collective) {
    case QC_ALL_REDUCE: MPI_Allreduce(input, output, count, type, operation, ranks); break;
    case QC_REDUCE_SCATTER:
        MPI_Reduce_scatter_block(input, output, slice, type, operation, ranks);
        break;
    case QC_ALL_GATHER: MPI_Allgather(input, count, type, output, count, type, ranks); break;
    case QC_BARRIER: MPI_Barrier(ranks); break;
    case QC_BROADCAST: /* MPI_Bcast() has one buffer, so the root copies input to output. */
        if (rank == call->root && !o->in_place) {
            MPI_Bcast((void *)call->input, count, type, call->root, ranks);
            memcpy(output, input, qc_type_bytes(call->output_type, call->elements));
        } else {
            MPI_Bcast(output, count, type, call->root, ranks);
        }
        break;
    case QC_ALL_TO_ALL: MPI_Alltoall(input, slice, type, output, slice, type, ranks); break;
    default: break; /* mpi_op() in cases/impls.c keeps other ops away */
    }
}
