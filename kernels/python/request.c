#include "python/request.h"

#include "format/types.h"
#include "platform/error.h"

static qc_status barrier(qc_comm *comm, const qc_call *call) {
    (void)call;
    return qc_barrier(comm);
}

static const size_t *copy_counts(size_t *room, const size_t *given, int ranks, size_t usual) {
    for (int rank = 0; rank < ranks; rank++)
        room[rank] = given ? given[rank] : usual;
    return room;
}

static const size_t *only_for(size_t *room, int root, int ranks, size_t count) {
    for (int rank = 0; rank < ranks; rank++)
        room[rank] = rank == root ? count : 0;
    return room;
}

static size_t total_of(const size_t *counts, int ranks) {
    size_t total = 0;
    for (int rank = 0; rank < ranks; rank++)
        if (__builtin_add_overflow(total, counts[rank], &total)) return SIZE_MAX;
    return total;
}

/* Expresses an all-to-all, a gather or a scatter as a qc_all_to_all() with explicit counts. */
static qc_status trade(const qc_request *request, int ranks, qc_translation *made) {
    qc_call *call = &made->call;
    const size_t in = call->elements, out = request->output_elements, slices = (size_t)ranks;
    made->collective = qc_all_to_all;
    call->input_counts =
        request->verb == QC_VERB_GATHER
            ? only_for(made->input_counts, call->root, ranks, in)
            : copy_counts(made->input_counts, call->input_counts, ranks, in / slices);
    call->output_counts =
        request->verb == QC_VERB_SCATTER
            ? only_for(made->output_counts, call->root, ranks, out)
            : copy_counts(made->output_counts, call->output_counts, ranks, out / slices);
    const size_t sent = total_of(call->input_counts, ranks);
    if (sent == in) return QC_OK;
    return qc_fail(QC_ERROR_ARGUMENT, "the input has %zu elements, but its %d slices have %zu", in,
                   ranks, sent);
}

/* Chooses the libqcoll function for the request, and sets `written` to the number of elements that
 * it will write on this rank. */
static qc_status choose(const qc_request *request, int rank, int ranks, qc_translation *made,
                        size_t *written) {
    qc_call *call = &made->call;
    *written = call->elements;
    switch (request->verb) {
    case QC_VERB_ALL_REDUCE: made->collective = qc_all_reduce; break;
    case QC_VERB_BROADCAST: made->collective = qc_broadcast; break;
    case QC_VERB_BARRIER: made->collective = barrier; break;
    case QC_VERB_REDUCE:
        call->input_counts = only_for(made->input_counts, call->root, ranks, call->elements);
        __attribute__((fallthrough));
    case QC_VERB_REDUCE_SCATTER:
        made->collective = qc_reduce_scatter;
        *written = call->input_counts ? call->input_counts[rank] : call->elements / (size_t)ranks;
        break;
    case QC_VERB_ALL_GATHER:
        made->collective = qc_all_gather;
        *written = call->output_counts ? total_of(call->output_counts, ranks)
                                       : call->elements * (size_t)ranks;
        break;
    case QC_VERB_GATHER:
    case QC_VERB_SCATTER:
    case QC_VERB_ALL_TO_ALL:
        if (trade(request, ranks, made)) return QC_ERROR_ARGUMENT;
        *written = total_of(call->output_counts, ranks);
    }
    return QC_OK;
}

static const size_t *scale_counts(size_t *room, const size_t *counts, int ranks, size_t factor) {
    for (int rank = 0; counts && rank < ranks; rank++)
        room[rank] = counts[rank] * factor;
    return counts ? room : NULL;
}

qc_status qc_translate(const qc_request *request, int rank, int ranks, qc_translation *made) {
    qc_call *call = &made->call;
    *call = request->call;
    call->struct_bytes = sizeof *call;
    if (call->root < 0 || call->root >= ranks)
        return qc_fail(QC_ERROR_ARGUMENT, "the root is %d; it must be from 0 to %d", call->root,
                       ranks - 1);
    size_t written;
    if (choose(request, rank, ranks, made, &written)) return QC_ERROR_ARGUMENT;
    if (written != request->output_elements)
        return qc_fail(QC_ERROR_ARGUMENT, "the output has %zu elements, but the call gives %zu",
                       request->output_elements, written);

    const size_t bytes = qc_type_bytes(call->output_type, 1);
    if (request->element_bytes <= bytes) return QC_OK;
    const size_t parts = request->element_bytes / bytes;
    call->elements *= parts;
    call->input_counts = scale_counts(made->input_counts, call->input_counts, ranks, parts);
    call->output_counts = scale_counts(made->output_counts, call->output_counts, ranks, parts);
    return QC_OK;
}
