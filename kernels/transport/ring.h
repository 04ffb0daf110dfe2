/* Sends and awaits messages through the rings of the ranks on one host. A slot is reused without an
 * acknowledgement, which transport/message.h shows to be safe. */
#ifndef QC_TRANSPORT_RING_H
#define QC_TRANSPORT_RING_H

#include "transport/access.h"
#include "transport/health.h"

/* Returns the slot that holds message `number`. The number may wrap around at 2^32, since that is a
 * multiple of QC_RING_SLOTS. */
static inline unsigned qc_ring_slot(uint32_t number) {
    return QC_FAULT(REUSE_SLOT) ? number % QC_IN_FLIGHT : number % QC_RING_SLOTS;
}

/* Returns the address of the data of a rank's message `number`. With `is_short`, the data is in one
 * of the window's extra slots for small messages, and not in the worker's ring. */
static inline uint8_t *qc_ring_payload(const qc_windows *windows, int rank, int worker,
                                       uint32_t number, bool is_short) {
    if (is_short && !QC_FAULT(SHORT_IN_RING))
        return qc_window_short_slot(windows, rank, qc_ring_slot(number));
    return qc_window_slot(windows, rank, worker, qc_ring_slot(number));
}

static inline qc_slot_header *qc_ring_header(const qc_windows *windows, int rank, int worker,
                                             uint32_t number) {
    return &qc_window_ring(windows, rank, worker)->slots[number % QC_RING_SLOTS];
}

/* Marks a message as ready by setting its flag, but wakes nobody. Returns whether a peer is asleep
 * waiting for this ring. The answer may miss a peer that is just falling asleep. */
static inline bool qc_ring_publish(const qc_windows *windows, int worker, uint32_t number,
                                   const qc_envelope *envelope) {
    qc_slot_header *header = qc_ring_header(windows, windows->rank, worker, number);
    if (qc_may_write(&header->envelope, sizeof *envelope, 0, QC_HERE)) header->envelope = *envelope;
    /* The release store orders this message's bytes, and also this worker's reads of earlier
     * messages, before the flag. */
    qc_flag_store(&header->flag, number + 1,
                  QC_FAULT(RELAXED_FLAG) ? memory_order_relaxed : memory_order_release);
    return QC_LOAD(&qc_window_ring(windows, windows->rank, worker)->sleepers);
}

/* Wakes the peers that are asleep waiting for this worker's messages `first` to `end` - 1. */
static inline void qc_ring_wake(const qc_windows *windows, int worker, uint32_t first,
                                uint32_t end) {
    if (!qc_has_sleepers(&qc_window_ring(windows, windows->rank, worker)->sleepers)) return;
    for (uint32_t back = 1; back <= end - first && back <= QC_RING_SLOTS; back++)
        qc_wake_all(&qc_ring_header(windows, windows->rank, worker, end - back)->flag);
}

/* Says whether a rank's message has arrived. The load is relaxed, so the message may be read only
 * after qc_ring_await(). */
static inline bool qc_ring_has(const qc_windows *windows, int rank, int worker, uint32_t number) {
    return QC_LOAD(&qc_ring_header(windows, rank, worker, number)->flag) == number + 1;
}

/* Waits until `flag`, the ready flag of one of `rank`'s messages, may differ from `seen`. Returns
 * an error if the wait times out or is interrupted, or if any rank has failed, died or left. */
qc_status qc_ring_wait(const qc_windows *windows, int rank, int worker,
                       const _Atomic uint32_t *flag, uint32_t seen);

/* Waits for a rank's message `number`. Points *envelope at the message's envelope, which describes
 * the sender's call. */
static inline qc_status qc_ring_await(const qc_windows *windows, int rank, int worker,
                                      uint32_t number, const qc_envelope **envelope) {
    const qc_slot_header *header = qc_ring_header(windows, rank, worker, number);
    uint32_t seen;
    while ((seen = qc_flag_load(&header->flag, memory_order_acquire)) != number + 1) {
        const qc_status status = qc_ring_wait(windows, rank, worker, &header->flag, seen);
        if (status) return status;
    }
    (void)qc_may_read(&header->envelope, sizeof header->envelope, QC_HERE);
    *envelope = &header->envelope;
    return QC_OK;
}

#endif
