/* The hand-over's use of the slots. A rank reads a peer's message, and then writes its own next
 * message into the same cache lines. So a line moves between two cores once per message, instead of
 * once to be read and again to be rewritten.
 *
 * Each slot of a ring is cut into one piece per peer. Two of the four slots alternate in carrying
 * input (QC_PARTS), and the other two in carrying sums (QC_RESULTS). For each slot, a pair of ranks
 * has two pieces, one in each rank's window. The ranks swap those pieces after every message, so
 * each writes to the piece that it last read. No two ranks ever own a piece at the same time. */
#ifndef QC_TRANSPORT_PAIRS_H
#define QC_TRANSPORT_PAIRS_H

#include "platform/sizes.h"
#include "transport/access.h"
#include "transport/window.h"

typedef enum qc_cargo { QC_PARTS, QC_RESULTS } qc_cargo;

typedef struct qc_pair {
    int peer;
    uint8_t *pieces[2]; /* slot 0's pieces: [0] is in this rank's window, [1] in the peer's */
} qc_pair;

/* The pieces that one worker shares with its peers during a call. */
typedef struct qc_pairs {
    qc_pair *with;      /* one for each peer, in the order of their ranks */
    size_t slot_stride; /* the bytes from a piece to the same piece of the next slot */
    /* Bit n says where this call's first message in slot n is written: to the receiver's window if
     * the bit is set, and to the sender's if it is clear. */
    unsigned swapped;
} qc_pairs;

static inline size_t qc_piece_bytes(size_t slot_bytes, int ranks) {
    return slot_bytes / QC_CACHE_LINE / (size_t)(ranks - 1) * QC_CACHE_LINE;
}

/* Finds the memory that a worker shares with each peer in a hand-over. `room` must hold ranks - 1
 * pairs. `ranks` equals windows->ranks, and is a parameter so that callers can pass a constant. */
static inline qc_pairs qc_find_pairs(const qc_windows *windows, int worker, int ranks,
                                     unsigned swapped, qc_pair *room) {
    const int own = windows->rank;
    const size_t bytes = qc_piece_bytes(windows->slot_bytes, ranks);
    for (int i = 0; i < ranks - 1; i++) {
        const int peer = i + (i >= own);
        room[i] =
            (qc_pair){peer,
                      {qc_window_slot(windows, own, worker, 0) + i * bytes,
                       qc_window_slot(windows, peer, worker, 0) + (own - (own > peer)) * bytes}};
    }
    return (qc_pairs){room, windows->slot_bytes, swapped};
}

/* Shifts the pieces of a two-rank communicator to avoid cache conflicts, if messages of
 * `message_bytes` leave room for that. Slots are nearly a power of two apart, so without the shift
 * they would compete for the same L2 sets and have nearly the same offset in their pages.
 *
 * A load stalls behind a recent store with the same page offset (4K aliasing), and large tensors
 * start at page offset 0. A hand-over that also sends sums (`has_results`) uses five buffers at
 * once, so its pieces avoid offset 0. Any other hand-over mostly copies, which is fastest if the
 * pieces start at offset 0 like the tensors. */
static inline void qc_spread_pieces(qc_pairs *pairs, size_t message_bytes, bool has_results) {
    enum { PAGE = 4096, SKEW = 8 * PAGE + PAGE / 4, CLEARANCE = 10 * QC_CACHE_LINE };
    if (message_bytes + (size_t)QC_RING_SLOTS * (SKEW + PAGE) > pairs->slot_stride) return;
    pairs->slot_stride = qc_round_up(pairs->slot_stride, PAGE) + SKEW;
    uint8_t **pieces = pairs->with->pieces;
    for (int i = 0; i < 2; i++)
        pieces[i] += -(uintptr_t)pieces[i] % PAGE + (has_results ? CLEARANCE : 0);
}

static inline unsigned qc_paired_slot(qc_cargo cargo, size_t message) {
    return (unsigned)cargo * QC_IN_FLIGHT + message % QC_IN_FLIGHT;
}

/* Returns the address of a message to or from the peer pairs->with[index]. `message` counts from 0
 * in each call, separately for QC_PARTS and QC_RESULTS. Outgoing message n + QC_IN_FLIGHT
 * overwrites incoming message n. */
static inline uint8_t *qc_piece(const qc_pairs *pairs, int index, qc_cargo cargo, size_t message,
                                bool is_outgoing) {
    const unsigned slot = qc_paired_slot(cargo, message);
    const bool swapped =
        ((pairs->swapped >> slot) + message / QC_IN_FLIGHT) % 2 && !QC_FAULT(KEEP_SLOT);
    return pairs->with[index].pieces[swapped == is_outgoing] + slot * pairs->slot_stride;
}

/* Returns the bits of qc_pairs.swapped to flip after a call that sent `messages` messages of
 * `cargo`. A slot's bit flips if its pieces were swapped an odd number of times. */
static inline unsigned qc_swaps_after(qc_cargo cargo, size_t messages) {
    unsigned swaps = 0;
    for (size_t first = 0; first < QC_IN_FLIGHT; first++) {
        const size_t uses = (messages + QC_IN_FLIGHT - 1 - first) / QC_IN_FLIGHT;
        swaps |= uses % 2 << qc_paired_slot(cargo, first);
    }
    return swaps;
}

#endif
