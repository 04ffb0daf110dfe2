/* What the algorithms see of the other ranks, be they behind a window or a link.
 *
 * Worker w of a rank talks only to worker w of the others. On every rank it
 * publishes the same series of messages, and awaits and releases everyone's in that
 * order, with at most QC_IN_FLIGHT published and not released. */
#ifndef QC_COLLECTIVE_TRANSPORT_H
#define QC_COLLECTIVE_TRANSPORT_H

#include "collective/comm.h"

/* One worker's view of a call. */
struct qc_worker {
    qc_comm *comm;
    const qc_plan *plan;
    const qc_kernels *kernels;
    int index;
    bool reads_buffers; /* some rank of this call has its input in qc_comm_buffer() */
    qc_phases *phases;  /* NULL unless this worker's time is being split */
    int64_t lap_ns;
};

/* Where to write the next message. */
uint8_t *qc_claim(const qc_worker *worker);

/* Publishes the claimed message, of which rank r is to read part_bytes at r * part_stride. Like
 * every function here that returns a bool, it returns false if the communicator broke. */
bool qc_publish(const qc_worker *worker, size_t part_bytes, size_t part_stride);

/* Wakes any peer that sleeps while it waits for a published message. Checking for one stalls until
 * all stores are done, so it is put off until the worker has to wait, or leaves the call. */
void qc_announce(const qc_worker *worker);

/* This rank's part of each rank's oldest message, by rank. */
typedef struct qc_inbox {
    const uint8_t *parts[QC_MAX_RANKS];
    const qc_envelope *envelopes[QC_MAX_RANKS];
} qc_inbox;

bool qc_await(qc_worker *worker, size_t part_stride, qc_inbox *inbox);

/* qc_publish() and qc_await() deal with all ranks. These deal with other hosts and this host apart,
 * for an algorithm that sends them different things. Rounds of packets are counted apart from
 * messages, with the same limit in flight. In a round, each rank of the set is sent bytes[rank]
 * from its claimed packet, and must send a packet too. */
uint8_t *qc_claim_packet(const qc_worker *worker, int rank);
bool qc_send_packets(const qc_worker *worker, qc_rank_set ranks, const size_t *bytes);
bool qc_await_packets(qc_worker *worker, qc_rank_set ranks, qc_inbox *inbox);
bool qc_await_slots(qc_worker *worker, size_t part_stride, qc_inbox *inbox);

/* Publish and await only the flags, for an algorithm on one host that finds its payloads itself. */
void qc_publish_flag(const qc_worker *worker);
bool qc_await_flags(qc_worker *worker);

/* Fetches the next flag's line, which peers still cache, so that publishing need not wait for it.
 */
void qc_take_flag(const qc_worker *worker);

/* The oldest messages will not be read again. Peers need not be told: see transport/message.h. */
static inline void qc_release(const qc_worker *worker) {
    worker->comm->counts[worker->index].released++;
}

/* Publishes an empty message and awaits everyone's. Nothing else may be in flight. */
bool qc_handshake(qc_worker *worker);

/* Call this after the last read from a peer's qc_comm_buffer(). A peer that has given up may have
 * rewritten its buffer meanwhile, so in that case this breaks the communicator. */
void qc_confirm_reads(const qc_worker *worker);

/* Fails with the first thing that two ranks' calls differ in. */
qc_status qc_fail_mismatch(int rank, const qc_signature *own, int peer, const qc_signature *theirs);

/* Adds the time since the last lap to a phase. */
#define qc_lap(worker, phase)                                                                      \
    ((worker)->phases ? qc_add_lap(worker, &(worker)->phases->phase) : (void)0)
void qc_add_lap(qc_worker *worker, uint64_t *phase_ns);

#endif
