/* The shared memory of the ranks on one host: one file, in which each rank has a window that it
 * alone writes (but for the counts of sleepers) and that all read. It holds no pointers.
 *
 * A window is one ring per worker, then the zero-copy buffer. A ring is a control page, then its
 * slots. */
#ifndef QC_WINDOW_WINDOW_H
#define QC_WINDOW_WINDOW_H

#include <stdalign.h>
#include <stdatomic.h>

#include "platform/cpu.h"
#include "platform/process.h"
#include "window/message.h"

enum {
    QC_CONTROL_BYTES = 4096,
    /* Slots start at a different offset on each rank, so that the inputs of a sum do not compete
     * for the same cache sets. */
    QC_STAGGER_BYTES = 4096,
    QC_RING_UNIT_BYTES = 65536, /* the largest page size */
};

typedef struct qc_slot_header {
    alignas(QC_LINE_PAIR) _Atomic uint32_t flag; /* 1 + the number of the message in the slot */
    qc_signature signature;
} qc_slot_header;

typedef enum qc_state { QC_ALIVE, QC_FAILING, QC_FAILED, QC_LEFT } qc_state;

typedef struct qc_rank_header {
    alignas(QC_LINE_PAIR) _Atomic uint32_t state;
    qc_status failure; /* with the message, valid in QC_FAILED */
    char message[QC_MESSAGE_BYTES];
    qc_cpu_set cpus;
} qc_rank_header;

typedef struct qc_ring {
    qc_slot_header slots[QC_RING_SLOTS];
    alignas(QC_LINE_PAIR) _Atomic uint32_t sleepers;
    qc_rank_header rank; /* used in worker 0's ring */
} qc_ring;

_Static_assert(offsetof(qc_slot_header, signature) + sizeof(qc_signature) <= QC_CACHE_LINE,
               "the signature must arrive with the flag");
_Static_assert(sizeof(qc_ring) <= QC_CONTROL_BYTES, "the control page is full");

typedef struct qc_windows {
    int rank;
    int ranks;
    int workers;
    size_t ring_bytes;
    size_t slot_bytes;
    size_t buffer_bytes;
    size_t used_bytes; /* of a window */
    size_t stride_bytes;
    uint8_t *base;
    bool bound;

    int64_t spin_ns;
    int64_t timeout_ns;
    qc_interrupt_fn *interrupt;
    void *context;

    qc_lifeline lifeline;
    int watched[QC_MAX_RANKS]; /* the ranks' lifelines; -1 for those in this process */
    int labels[QC_MAX_RANKS];  /* their numbers in a group that spans hosts, for messages */
} qc_windows;

/* Meets the other ranks. The options are valid and have their defaults filled in. Close the
 * windows even if this fails. */
qc_status qc_windows_open(qc_windows *windows, const qc_comm_options *options,
                          qc_warnings *warnings);
void qc_windows_close(qc_windows *windows);

static inline size_t qc_slot_bytes(size_t ring_bytes) {
    return (ring_bytes - QC_CONTROL_BYTES - QC_STAGGER_BYTES) / QC_RING_SLOTS;
}

static inline size_t qc_ring_bytes(size_t slot_bytes) {
    return QC_CONTROL_BYTES + QC_STAGGER_BYTES + QC_RING_SLOTS * slot_bytes;
}

static inline uint8_t *qc_window(const qc_windows *windows, int rank) {
    return windows->base + (size_t)rank * windows->stride_bytes;
}

static inline qc_ring *qc_window_ring(const qc_windows *windows, int rank, int worker) {
    return (qc_ring *)(qc_window(windows, rank) + (size_t)worker * windows->ring_bytes);
}

static inline qc_rank_header *qc_window_header(const qc_windows *windows, int rank) {
    return &qc_window_ring(windows, rank, 0)->rank;
}

static inline size_t qc_stagger(int rank) {
    return (size_t)rank * 9 * QC_CACHE_LINE % QC_STAGGER_BYTES;
}

static inline uint8_t *qc_window_slot(const qc_windows *windows, int rank, int worker,
                                      unsigned slot) {
    return (uint8_t *)qc_window_ring(windows, rank, worker) + QC_CONTROL_BYTES + qc_stagger(rank) +
           slot * windows->slot_bytes;
}

static inline uint8_t *qc_window_buffer(const qc_windows *windows, int rank) {
    return qc_window(windows, rank) + (size_t)windows->workers * windows->ring_bytes +
           qc_stagger(rank);
}

#endif
