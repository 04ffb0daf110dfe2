#include "collective/transport.h"

#include <string.h>

#include "transport/ring.h"
#include "transport/spin.h"

enum { FULL_LINK_SPIN_NS = 20000000, LINK_SLEEP_NS = 50000, MOST_WARMED_BYTES = 4096 };
enum { QUICK_POLLS = 512 };

static bool succeeds(const qc_worker *worker, qc_status status) {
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
                           comm->counts[worker->index].published, worker->plan->is_short);
}

/* Prefetches the next slot for writing, which takes its lines out of the peers' caches before the
 * next message needs them. Call this only if the worker has released (finished reading) every
 * message before the one just published. Otherwise a peer could still be reading that slot. */
static void warm_next_slot(const qc_worker *worker, size_t bytes) {
    if (worker->plan->stage_hints & QC_HINT_STREAM) return;
    const uint8_t *slot = qc_claim(worker);
    for (size_t at = 0; at < qc_min(bytes, MOST_WARMED_BYTES); at += QC_CACHE_LINE)
        qc_prefetch_to_write(slot + at);
}

void qc_take_flag(const qc_worker *worker) {
    const qc_windows *windows = &worker->comm->windows;
    const uint32_t number = worker->comm->counts[worker->index].published;
    qc_prefetch_to_write((uint8_t *)qc_ring_header(windows, windows->rank, worker->index, number));
}

void qc_announce(const qc_worker *worker) {
    qc_message_counts *counts = &worker->comm->counts[worker->index];
    if (counts->announced == counts->published) return;
    qc_ring_wake(&worker->comm->windows, worker->index, counts->announced, counts->published);
    counts->announced = counts->published;
}

void qc_publish_flag(const qc_worker *worker) {
    qc_comm *comm = worker->comm;
    const uint32_t number = comm->counts[worker->index].published++;
    if (qc_ring_publish(&comm->windows, worker->index, number, &worker->plan->envelope))
        qc_announce(worker);
}

static uint8_t *next_packet(const qc_worker *worker, int rank) {
    const int turn = (int)(worker->comm->counts[worker->index].packets_sent % QC_IN_FLIGHT);
    return qc_link_packet(worker->comm->link, worker->index, turn, rank);
}

uint8_t *qc_claim_packet(const qc_worker *worker, int rank) {
    return next_packet(worker, rank) + QC_PACKET_HEADER_BYTES;
}

/* Starts sending a packet (a message to another host) to each of `ranks`. If `are_alike`, the
 * packet that was written for the lowest of `ranks` goes to all of them. */
static bool send_packets(const qc_worker *worker, qc_rank_set ranks, const size_t *bytes,
                         bool are_alike) {
    qc_link *link = worker->comm->link;
    qc_message_counts *counts = &worker->comm->counts[worker->index];
    const int turn = (int)(counts->packets_sent % QC_IN_FLIGHT);
    const qc_envelope *envelope = &worker->plan->envelope;
    QC_FOR_RANKS (rank, ranks) {
        const int from = are_alike ? qc_first_rank(ranks) : rank;
        uint8_t *packet = next_packet(worker, from);
        const size_t packet_bytes = QC_PACKET_HEADER_BYTES + bytes[from];
        if (from == rank) memcpy(packet, envelope, sizeof *envelope);
        counts->sent_bytes += packet_bytes;
        uint8_t *incoming = next_packet(worker, rank) + link->packet_bytes;
        if (!succeeds(worker,
                      link->start(link, worker->index, turn, rank, packet, packet_bytes, incoming)))
            return false;
    }
    counts->packets_sent++;
    return true;
}

bool qc_send_packets(const qc_worker *worker, qc_rank_set ranks, const size_t *bytes) {
    return send_packets(worker, ranks, bytes, false);
}

/* Sends each rank r on another host the part_bytes[r] bytes at slot + r * part_stride. With a
 * stride of 0, all get the first part_bytes[0] bytes. The bytes are copied in after the packet's
 * header, which costs less than sending the header and the data as two packets. */
static bool send_parts(const qc_worker *worker, const uint8_t *slot, const size_t *part_bytes,
                       size_t part_stride) {
    const qc_rank_set remotes = worker->comm->link->remotes;
    size_t bytes[QC_MAX_RANKS];
    QC_FOR_RANKS (rank, remotes) {
        bytes[rank] = part_bytes[part_stride ? rank : 0];
        memcpy(qc_claim_packet(worker, rank), slot + (size_t)rank * part_stride, bytes[rank]);
        if (!part_stride) break;
    }
    return send_packets(worker, remotes, bytes, !part_stride);
}

bool qc_publish(const qc_worker *worker, const size_t *part_bytes, size_t part_stride) {
    qc_comm *comm = worker->comm;
    const uint8_t *slot = qc_claim(worker);
    const uint32_t number = comm->counts[worker->index].published;
    qc_publish_flag(worker);
    if (comm->windows.ranks > 1 && number == comm->counts[worker->index].released)
        warm_next_slot(worker, part_stride ? (size_t)comm->ranks * part_stride : *part_bytes);
    return !comm->link || send_parts(worker, slot, part_bytes, part_stride);
}

/* Returns how long to spin for a packet from another host. By default this is longer than for a
 * local peer, since a packet on a slow network can outlast the usual spin. Sleeping then would also
 * delay the packets queued behind it. */
static int64_t link_spin_ns(const qc_worker *worker) {
    const qc_windows *windows = &worker->comm->windows;
    const int64_t spin_ns = qc_spin_ns(windows, worker->index);
    return !windows->spin_us && spin_ns == QC_FULL_SPIN_NS ? FULL_LINK_SPIN_NS : spin_ns;
}

/* Waits for the `pending` ranks' packets. Packets make progress only while the link is polled, so
 * this loop polls, with short pauses once the spin time is up, and never sleeps on a futex. */
static qc_status await_link(const qc_worker *worker, int turn, qc_rank_set pending) {
    const qc_windows *windows = &worker->comm->windows;
    qc_link *link = worker->comm->link;
    qc_timeout timeout = qc_timeout_start(windows->timeout_ns);
    const int64_t started_ns = timeout.asked_ns;
    for (int64_t spin_ns = -1; pending;) {
        const int rank = qc_first_rank(pending);
        bool done = false;
        qc_status status = link->poll(link, worker->index, turn, rank, &done);
        if (status) return status;
        if (done) {
            pending &= pending - 1;
            continue;
        }
        const int64_t now_ns = qc_now_ns();
        if (spin_ns < 0) spin_ns = link_spin_ns(worker);
        if (now_ns - timeout.asked_ns >= qc_shorter_ns(QC_POLL_NS, timeout.left_ns))
            status = qc_health_poll(windows, rank, &timeout, true);
        if (status) return status;
        if (now_ns - started_ns >= spin_ns) qc_pause_ns(LINK_SLEEP_NS);
    }
    return QC_OK;
}

static inline qc_status await_local(const qc_worker *worker, int local, uint32_t number,
                                    const qc_envelope **envelope) {
    const qc_windows *windows = &worker->comm->windows;
    *envelope = &worker->plan->envelope;
    if (local == windows->rank || QC_FAULT(SKIP_WAIT)) return QC_OK;
    /* A peer that keeps pace with this rank marks its message as ready within about the time of one
     * cache miss. So poll briefly before starting the costlier wait. */
    int polls = QUICK_POLLS;
    while (polls && !qc_ring_has(windows, local, worker->index, number))
        polls--;
    if (!polls) qc_announce(worker);
    return qc_ring_await(windows, local, worker->index, number, envelope);
}

static inline qc_status compare_calls(const qc_worker *worker, int rank,
                                      const qc_envelope *theirs) {
    const qc_signature *own = &worker->plan->envelope.signature;
    if (rank == worker->comm->rank || !memcmp(own, &theirs->signature, sizeof *own)) return QC_OK;
    return qc_fail_mismatch(worker->comm->rank, own, rank, &theirs->signature);
}

bool qc_await_packets(qc_worker *worker, qc_rank_set ranks, qc_inbox *inbox) {
    const qc_comm *comm = worker->comm;
    const qc_link *link = comm->link;
    const int turn = (int)(comm->counts[worker->index].packets_awaited++ % QC_IN_FLIGHT);
    qc_announce(worker);
    if (!QC_FAULT(SKIP_POLL) && !succeeds(worker, await_link(worker, turn, ranks))) return false;
    QC_FOR_RANKS (rank, ranks) {
        const uint8_t *packet =
            qc_link_packet(link, worker->index, turn, rank) + link->packet_bytes;
        inbox->envelopes[rank] = (const qc_envelope *)packet;
        inbox->parts[rank] = packet + QC_PACKET_HEADER_BYTES;
        if (qc_may_read(packet, sizeof(qc_envelope), QC_HERE) &&
            !succeeds(worker, compare_calls(worker, rank, inbox->envelopes[rank])))
            return false;
    }
    if (ranks == link->remotes && comm->recorder && worker->index == 0)
        qc_record_envelopes(comm, inbox->envelopes);
    qc_lap(worker, wait_ns);
    return true;
}

bool qc_await_slots(qc_worker *worker, size_t part_stride, qc_inbox *inbox) {
    const qc_comm *comm = worker->comm;
    const uint32_t number = comm->counts[worker->index].released;
    qc_status status = QC_OK;
    for (int local = 0; !status && local < comm->windows.ranks; local++) {
        const int rank = comm->windows.global_ranks[local];
        inbox->parts[rank] =
            qc_ring_payload(&comm->windows, local, worker->index, number, worker->plan->is_short) +
            (size_t)comm->rank * part_stride;
        status = await_local(worker, local, number, &inbox->envelopes[rank]);
        if (!status) status = compare_calls(worker, rank, inbox->envelopes[rank]);
    }
    qc_lap(worker, wait_ns);
    return succeeds(worker, status);
}

bool qc_await(qc_worker *worker, size_t part_stride, qc_inbox *inbox) {
    const qc_link *link = worker->comm->link;
    return (!link || qc_await_packets(worker, link->remotes, inbox)) &&
           qc_await_slots(worker, part_stride, inbox);
}

bool qc_await_flags(qc_worker *worker) {
    const qc_comm *comm = worker->comm;
    const uint32_t number = comm->counts[worker->index].released;
    qc_status status = QC_OK;
    for (int i = 0; !status && i < comm->ranks - 1; i++) {
        const int peer = i + (i >= comm->rank);
        const qc_envelope *envelope;
        status = await_local(worker, peer, number, &envelope);
        if (!status) status = compare_calls(worker, peer, envelope);
    }
    qc_lap(worker, wait_ns);
    return succeeds(worker, status);
}

bool qc_handshake(qc_worker *worker) {
    qc_inbox inbox;
    if (!qc_publish(worker, &(size_t){0}, 0) || !qc_await(worker, 0, &inbox)) return false;
    qc_release(worker);
    return true;
}

void qc_confirm_reads(const qc_worker *worker) {
    if (!QC_FAULT(NO_CONFIRM)) succeeds(worker, qc_health_confirm_reads(&worker->comm->windows));
}
