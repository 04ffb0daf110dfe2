#include "collective/transport.h"

#include <sched.h>
#include <string.h>

#include "collective/mismatch.h"
#include "window/ring.h"

enum { LINK_SPIN_MS = 20, LINK_NAP_NS = 50000, MOST_WARMED_BYTES = 4096 };

static bool holds(const qc_worker *worker, qc_status status) {
    if (status) qc_health_fail(&worker->comm->windows, status);
    return !status;
}

void qc_add_lap(qc_worker *worker, uint64_t *phase_ns) {
    const int64_t now_ns = qc_now_ns();
    *phase_ns += (uint64_t)(now_ns - worker->lap_ns);
    worker->lap_ns = now_ns;
}

uint8_t *qc_claim(const qc_worker *worker) {
    const qc_comm *comm = worker->comm;
    return qc_ring_payload(&comm->windows, comm->windows.rank, worker->index,
                           comm->lanes[worker->index].published);
}

/* Peers still cache the next slot's lines. Taking them back during the wait spares the next
 * message, which is likely as long as this one, a round trip. With no older message in flight,
 * every peer has finished reading them. */
static void warm_next_slot(const qc_worker *worker, const qc_message *message) {
    if (worker->plan->stage_hints & QC_HINT_STREAM) return;
    const uint8_t *slot = qc_claim(worker);
    const size_t last_part = (size_t)(worker->comm->ranks - 1) * message->part_stride;
    for (size_t at = 0; at < qc_min(last_part + message->part_bytes, MOST_WARMED_BYTES);
         at += QC_CACHE_LINE)
        qc_prefetch_to_write(slot + at);
}

bool qc_publish(const qc_worker *worker, size_t part_bytes, size_t part_stride) {
    qc_comm *comm = worker->comm;
    const qc_message message = {&worker->plan->signature, part_bytes, part_stride};
    const uint8_t *slot = qc_claim(worker);
    const uint32_t number = comm->lanes[worker->index].published++;
    if (comm->windows.ranks > 1) {
        qc_ring_publish(&comm->windows, worker->index, number, message.signature);
        if (number == comm->lanes[worker->index].released) warm_next_slot(worker, &message);
    }
    return !comm->link ||
           holds(worker, comm->link->publish(comm->link, worker->index, slot, &message));
}

/* A link moves only while it is polled, so this cannot sleep on a futex. */
static qc_status await_link(const qc_worker *worker, const uint8_t **parts,
                            const qc_signature **signatures) {
    const qc_windows *windows = &worker->comm->windows;
    qc_link *link = worker->comm->link;
    const int64_t started_ns = qc_now_ns();
    int64_t patrol_ns = started_ns + QC_PATROL_MS * QC_MILLISECOND_NS;
    for (;;) {
        int pending;
        qc_status status = link->poll(link, worker->index, &pending, parts, signatures);
        if (status || pending < 0) return status;

        const int64_t now_ns = qc_now_ns();
        if (now_ns > patrol_ns) {
            status = qc_health_patrol(windows, pending, started_ns, true);
            if (status) return status;
            patrol_ns = now_ns + QC_PATROL_MS * QC_MILLISECOND_NS;
        }
        if (now_ns - started_ns > LINK_SPIN_MS * QC_MILLISECOND_NS)
            qc_pause_ns(LINK_NAP_NS);
        else if (!windows->spin_ns)
            sched_yield();
    }
}

static qc_status await_all(const qc_worker *worker, size_t part_stride, const uint8_t **parts) {
    const qc_comm *comm = worker->comm;
    const qc_signature *own = &worker->plan->signature, *signatures[QC_MAX_RANKS];
    const uint32_t number = comm->lanes[worker->index].released;
    qc_status status = comm->link ? await_link(worker, parts, signatures) : QC_OK;

    for (int rank = 0; !status && rank < comm->ranks; rank++) {
        const int local = qc_local_rank(comm, rank);
        if (local >= 0) {
            parts[rank] = qc_ring_payload(&comm->windows, local, worker->index, number) +
                          (size_t)comm->rank * part_stride;
            if (rank == comm->rank || QC_FAULT(SKIP_WAIT)) continue;
            status = qc_ring_await(&comm->windows, local, worker->index, number, &signatures[rank]);
        }
        if (!status && memcmp(own, signatures[rank], sizeof *own) != 0)
            status = qc_fail_mismatch(comm->rank, own, rank, signatures[rank]);
    }
    return status;
}

bool qc_await(qc_worker *worker, size_t part_stride, const uint8_t **parts) {
    const qc_status status = await_all(worker, part_stride, parts);
    qc_lap(worker, wait_ns);
    return holds(worker, status);
}

/* A window needs no word of this: the next message but one implies it. */
void qc_release(const qc_worker *worker) {
    qc_comm *comm = worker->comm;
    comm->lanes[worker->index].released++;
    if (comm->link) comm->link->release(comm->link, worker->index);
}

bool qc_handshake(qc_worker *worker) {
    const uint8_t *parts[QC_MAX_RANKS];
    if (!qc_publish(worker, 0, 0) || !qc_await(worker, 0, parts)) return false;
    qc_release(worker);
    return true;
}
