/* The exchange of slice lengths that starts an all-to-all with input_counts or output_counts. A
 * rank knows only what it sends and receives itself. Yet all ranks must cut the call into the same
 * chunks, and all must fail if a sender and a receiver disagree on a length. */
#include "collective/transport.h"
#include "transport/health.h"

/* How many elements a rank sends to one peer, and how many it expects from that peer. Each rank's
 * message is an array of these, indexed by peer. */
typedef struct traded {
    uint64_t sent, received;
} traded;

static qc_status compare(const qc_inbox *inbox, int ranks, qc_spread *spread) {
    *spread = (qc_spread){0};
    for (int from = 0; from < ranks; from++) {
        for (int to = 0; to < ranks; to++) {
            const size_t sent = ((const traded *)inbox->parts[from])[to].sent;
            const size_t expected = ((const traded *)inbox->parts[to])[from].received;
            if (sent != expected)
                return qc_fail(QC_ERROR_MISMATCH,
                               "ranks disagree on a count: rank %d sends %zu elements to rank %d, "
                               "which expects %zu",
                               from, sent, to, expected);
            spread->longest = qc_max(spread->longest, sent);
            spread->total += sent;
        }
    }
    return QC_OK;
}

bool qc_trade_counts(qc_comm *comm, qc_spread *spread) {
    const qc_plan *own = comm->plan;
    qc_plan opening;
    memcpy(&opening, own, offsetof(qc_plan, routes));
    /* The tuning chosen so far depends on this rank's own counts, and may differ between ranks. So
     * the ranks compare only the tuning that the caller asked for. */
    qc_signature *signature = &opening.envelope.signature;
    signature->algorithm = (uint8_t)own->call.algorithm;
    signature->active_workers = (uint16_t)own->call.active_workers;
    signature->chunk_elements = own->call.chunk_elements;
    opening.is_short = true;

    qc_worker worker = {comm, &opening, .kernels = comm->overrides.kernels};
    const size_t bytes = (size_t)comm->ranks * sizeof(traded);
    traded *row = (traded *)qc_claim(&worker);
    if (qc_may_write(row, bytes, 0, QC_HERE))
        for (int rank = 0; rank < comm->ranks; rank++)
            row[rank] = (traded){own->routes.sends[rank].count, own->routes.receives[rank].count};

    qc_inbox inbox;
    if (!qc_publish(&worker, &bytes, 0) || !qc_await(&worker, 0, &inbox)) return false;
    for (int rank = 0; rank < comm->ranks; rank++)
        (void)qc_may_read(inbox.parts[rank], bytes, QC_HERE);
    const qc_status status = compare(&inbox, comm->ranks, spread);
    qc_release(&worker);
    qc_announce(&worker);
    if (status) qc_health_fail(&comm->windows, status);
    return !status;
}
