/* How the algorithms exchange messages with other ranks, through shared memory or between hosts.
 *
 * Worker w of a rank talks only to worker w of the others. A worker publishes (sends) a message,
 * awaits the matching message of every rank, and releases those messages when it has read them. All
 * ranks do so in the same order. A worker may have at most QC_IN_FLIGHT messages that it has
 * published but not yet released. */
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
    qc_phases *phases;  /* the time spent copying, waiting and summing; NULL if not timed */
    int64_t lap_ns;
};

/* Returns the slot in which to write the next message. */
uint8_t *qc_claim(const qc_worker *worker);

/* Sends the message that was written to qc_claim()'s slot. Rank r gets the part_bytes[r] bytes at
 * offset r * part_stride. With a stride of 0, every rank gets the first part_bytes[0] bytes. Like
 * every function here that returns a bool, it returns false if the communicator broke. */
bool qc_publish(const qc_worker *worker, const size_t *part_bytes, size_t part_stride);

/* Wakes any peer that is asleep waiting for a message that this worker has published. A reliable
 * check for sleepers takes an atomic read-modify-write, which stalls until earlier stores are done.
 * So a worker usually calls this only when it has to wait, or leaves the call. */
void qc_announce(const qc_worker *worker);

/* The messages that a worker has awaited but not yet released. parts[r] points at the data that
 * rank r sent to this rank. envelopes[r] points at rank r's description of its call. */
typedef struct qc_inbox {
    const uint8_t *parts[QC_MAX_RANKS];
    const qc_envelope *envelopes[QC_MAX_RANKS];
} qc_inbox;

bool qc_await(qc_worker *worker, size_t part_stride, qc_inbox *inbox);

/* These functions are for an algorithm that sends different data to ranks on other hosts (in
 * packets) and to ranks on this host (in slots). qc_send_packets() sends bytes[rank] bytes to each
 * of `ranks`, and each of those ranks must send a packet back. Up to QC_IN_FLIGHT such exchanges
 * may be under way, in addition to the messages in slots. */
uint8_t *qc_claim_packet(const qc_worker *worker, int rank);
bool qc_send_packets(const qc_worker *worker, qc_rank_set ranks, const size_t *bytes);
bool qc_await_packets(qc_worker *worker, qc_rank_set ranks, qc_inbox *inbox);
bool qc_await_slots(qc_worker *worker, size_t part_stride, qc_inbox *inbox);

/* Send and await a bare "ready" flag, for a one-host algorithm that moves the data itself. */
void qc_publish_flag(const qc_worker *worker);
bool qc_await_flags(qc_worker *worker);

/* Prefetches, for writing, the flag that will mark this worker's next message as ready. Peers still
 * have the flag's cache line, so setting the flag would otherwise wait for that line. */
void qc_take_flag(const qc_worker *worker);

/* Marks the oldest message of every rank as read. Peers need not be told (see message.h). */
static inline void qc_release(const qc_worker *worker) {
    worker->comm->counts[worker->index].released++;
}

/* Publishes an empty message and awaits everyone's. Nothing else may be in flight. */
bool qc_handshake(qc_worker *worker);

/* Fails the communicator if any rank of this host has failed. Call this after the last read from a
 * peer's qc_comm_buffer(), since a failed peer may have rewritten its buffer during the read. */
void qc_confirm_reads(const qc_worker *worker);

/* Exchanges an all-to-all's slice lengths with the other ranks, and fails if a sender and a
 * receiver disagree. *spread gets the longest slice of any rank, and the total of all slices. */
bool qc_trade_counts(qc_comm *comm, qc_spread *spread);

/* Returns QC_ERROR_MISMATCH, with a message that names the first difference between two calls. */
qc_status qc_fail_mismatch(int rank, const qc_signature *own, int peer, const qc_signature *theirs);

/* Adds the time since the previous qc_lap() to the field `phase` of worker->phases, such as
 * wait_ns. Does nothing if worker->phases is NULL. */
#define qc_lap(worker, phase)                                                                      \
    ((worker)->phases ? qc_add_lap(worker, &(worker)->phases->phase) : (void)0)
void qc_add_lap(qc_worker *worker, uint64_t *phase_ns);

#endif
