/* Paired slots, through which two ranks hand each other messages. A rank fetches for writing what
 * its peer left in a slot, and leaves its own next message there. So a line crosses between two
 * cores once, and not once to be read and again to be taken back.
 *
 * Each slot of a ring is cut into one piece per peer. Two of the four slots take turns to carry
 * parts of inputs, and two to carry results. For each slot, a pair of ranks has a piece in either's
 * window, and the two pieces change hands with every message: a rank writes to the one that it last
 * read. So it only ever writes what it alone holds, within a call and across calls. */
#ifndef QC_TRANSPORT_PAIRS_H
#define QC_TRANSPORT_PAIRS_H

#include "platform/sizes.h"
#include "transport/access.h"
#include "transport/window.h"

typedef enum qc_cargo { QC_PARTS, QC_RESULTS } qc_cargo;

typedef struct qc_pair {
    int peer;
    uint8_t *pieces[2]; /* in the first slot of this rank's window, and of the peer's */
} qc_pair;

/* One worker's paired slots during a call. */
typedef struct qc_pairs {
    qc_pair *with;      /* one for each peer, in the order of their ranks */
    size_t slot_stride; /* the bytes from a piece to the same piece of the next slot */
    /* Bit n is set if this call's first messages in slot n go to the receivers' windows. */
    unsigned swapped;
} qc_pairs;

static inline size_t qc_piece_bytes(size_t slot_bytes, int ranks) {
    return slot_bytes / QC_CACHE_LINE / (size_t)(ranks - 1) * QC_CACHE_LINE;
}

/* Finds the memory that a worker shares with each peer in a hand-over. `room` must hold ranks - 1
 * pairs. `ranks` repeats windows->ranks so that it can be a constant. */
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

/* Moves the pieces of two ranks to where they suit the caches, if messages of `message_bytes` leave
 * room for that. Slots are nearly a power of two apart, so this puts them into different sets of L2
 * and different quarters of a page.
 *
 * A load waits for a recent store that has the same offset in its page. A loop that also relays
 * results has five buffers, so its pieces keep clear of offset 0, where large tensors start.
 * Without results most of the time goes to the copy, which is fastest at that very offset. */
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

/* Returns the address of a message to or from peer `index`. A call numbers its inputs and its
 * results separately, from 0. Outgoing message n + QC_IN_FLIGHT overwrites incoming message n. */
static inline uint8_t *qc_piece(const qc_pairs *pairs, int index, qc_cargo cargo, size_t message,
                                bool is_outgoing) {
    const unsigned slot = qc_paired_slot(cargo, message);
    const bool swapped =
        ((pairs->swapped >> slot) + message / QC_IN_FLIGHT) % 2 && !QC_FAULT(KEEP_SLOT);
    return pairs->with[index].pieces[swapped == is_outgoing] + slot * pairs->slot_stride;
}

/* Returns a bit for each slot that changes hands an odd number of times in `messages` messages. */
static inline unsigned qc_swaps_after(qc_cargo cargo, size_t messages) {
    unsigned swaps = 0;
    for (size_t first = 0; first < QC_IN_FLIGHT; first++) {
        const size_t uses = (messages + QC_IN_FLIGHT - 1 - first) / QC_IN_FLIGHT;
        swaps |= uses % 2 << qc_paired_slot(cargo, first);
    }
    return swaps;
}

#endif
