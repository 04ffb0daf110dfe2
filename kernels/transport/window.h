/* The shared memory of the ranks on one host: one file, in which each rank has a window that all
 * ranks read. Only its owner writes a window, except for the `sleepers` counts of sleeping peers
 * and, in a hand-over, the slots. The file holds no pointers, as each rank maps it at a different
 * address.
 *
 * A window holds one ring per worker, then four extra "short" slots, then the memory that
 * qc_comm_buffer() gives the user for inputs. A ring is a control page (a qc_ring) followed by its
 * slots. Worker 0 sends small messages through the short slots, because after a hand-over its
 * ring's slots may still be in use by peers. */
#ifndef QC_TRANSPORT_WINDOW_H
#define QC_TRANSPORT_WINDOW_H

#include <stdalign.h>
#include <stdatomic.h>

#include "platform/cpu.h"
#include "platform/memory.h"
#include "platform/process.h"
#include "transport/message.h"
#include "transport/rendezvous.h"

enum {
    QC_CONTROL_BYTES = 4096,
    /* Slots start at a different offset on each rank, so that the inputs of a sum do not compete
     * for the same cache sets. */
    QC_STAGGER_BYTES = 4096,
    QC_RING_UNIT_BYTES = 65536, /* a ring's size is a multiple of this, the largest page size */
    QC_SHORT_RING_BYTES = 3 * QC_RING_UNIT_BYTES,
    QC_SHORT_SLOT_BYTES = (QC_SHORT_RING_BYTES - QC_STAGGER_BYTES) / QC_RING_SLOTS,
};

typedef struct qc_slot_header {
    alignas(QC_LINE_PAIR) _Atomic uint32_t flag; /* 1 + the number of the message in the slot */
    qc_envelope envelope;
} qc_slot_header;

typedef enum qc_state { QC_ALIVE, QC_FAILING, QC_FAILED, QC_LEFT } qc_state;

typedef struct qc_rank_header {
    alignas(QC_LINE_PAIR) _Atomic uint32_t state;
    _Atomic uint32_t moves; /* how many times a worker has found its CPU affinity changed */
    qc_status failure;      /* `failure` and `message` are valid once `state` is QC_FAILED */
    char message[QC_MESSAGE_BYTES];
} qc_rank_header;

/* The CPU affinity of a worker's thread, as that thread last read it. */
typedef struct qc_worker_cpus {
    alignas(QC_LINE_PAIR) _Atomic uint64_t thread; /* the thread's id; 0 until `words` is set */
    _Atomic uint64_t words[QC_CPU_WORDS];
    /* Only this worker uses the next two fields: the spin time that it chose, and the sum of all
     * ranks' `moves` at that moment. It chooses again when the sum changes. */
    alignas(QC_LINE_PAIR) int64_t spin_ns;
    uint32_t moves_seen;
} qc_worker_cpus;

/* The time at which a rank entered a call. If $QCOLL_RECORD asks for a log of calls, a sample of
 * the calls is timed from this moment. */
typedef struct qc_arrival {
    alignas(QC_LINE_PAIR) _Atomic uint64_t time_ns;
    _Atomic uint32_t number; /* counts the timed calls, from 1 */
    /* How many calls of this type and size pass until the next is timed. Only rank 0 sets it. */
    _Atomic uint32_t step;
} qc_arrival;

typedef struct qc_ring {
    qc_slot_header slots[QC_RING_SLOTS];
    alignas(QC_LINE_PAIR) _Atomic uint32_t sleepers;
    qc_worker_cpus cpus;
    qc_rank_header rank; /* `rank` and `arrivals` are used only in worker 0's ring */
    qc_arrival arrivals[2];
} qc_ring;

_Static_assert(offsetof(qc_slot_header, envelope) + sizeof(qc_envelope) <= QC_CACHE_LINE,
               "the envelope must arrive with the flag");
_Static_assert(sizeof(qc_ring) <= QC_CONTROL_BYTES, "the control page is full");

typedef struct qc_windows {
    int rank;
    int ranks;
    int workers;
    size_t ring_bytes;
    size_t slot_bytes;
    size_t buffer_bytes;
    size_t used_bytes; /* a window's size, without the padding up to stride_bytes */
    size_t stride_bytes;
    uint8_t *base;
    bool bound;
    int file;
    qc_mapping mapping;
    uint64_t process; /* identifies the process that joined */

    /* How long a waiting worker spins before it sleeps. QC_SPIN_NEVER means no spinning, and 0 lets
     * spin.c choose. */
    int64_t spin_us;
    double quota_cpus;
    int64_t timeout_ns;
    qc_interrupt_fn *interrupt;
    void *context;

    qc_exit_watch exit_watch;
    /* By rank: a descriptor that signals its process's exit, or -1 if it is in this process. */
    int watched[QC_MAX_RANKS];
    int global_ranks[QC_MAX_RANKS]; /* each local rank's number among all hosts' ranks */
} qc_windows;

/* A rank's profile, cache sizes and kind of CPU, as opaque bytes. Every rank receives rank 0's
 * while joining, so that all tune their calls alike. */
typedef struct qc_packed_tuning {
    void *start;
    size_t bytes;
} qc_packed_tuning;

/* The first of two steps of joining: meets the other ranks and reserves this rank's window. Do any
 * other setup that can fail before the second step, so that all ranks learn of a failure. `options`
 * must be valid, with defaults filled in. The caller frees received->start. */
qc_status qc_windows_open(qc_windows *windows, qc_meeting *meeting, const qc_comm_options *options,
                          qc_packed_tuning own, qc_packed_tuning *received, qc_warnings *warnings);

/* The second step of joining, which must follow the first even after a failure. It returns QC_OK if
 * every rank passed QC_OK as `status`; only then may the other ranks' windows be touched. Close the
 * windows even if this fails. */
qc_status qc_windows_confirm(qc_windows *windows, qc_meeting *meeting, qc_status status);

void qc_windows_close(qc_windows *windows);

/* Returns whether this process did not join itself, but inherited the windows through fork(). */
bool qc_windows_are_inherited(const qc_windows *windows);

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

static inline uint8_t *qc_window_short_slot(const qc_windows *windows, int rank, unsigned slot) {
    return (uint8_t *)qc_window_ring(windows, rank, windows->workers) + qc_stagger(rank) +
           (size_t)slot * QC_SHORT_SLOT_BYTES;
}

static inline uint8_t *qc_window_buffer(const qc_windows *windows, int rank) {
    return qc_window_short_slot(windows, rank, 0) + QC_SHORT_RING_BYTES;
}

#endif
