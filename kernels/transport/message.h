/* The messages that worker w of each rank sends to worker w of the others.
 *
 * A rank publishes message n only after it has finished reading every rank's message n - 2, and
 * starts to write it only after these have arrived. Their arrival shows that everyone has finished
 * reading message n - 4, so a ring of four slots needs no acknowledgements. */
#ifndef QC_TRANSPORT_MESSAGE_H
#define QC_TRANSPORT_MESSAGE_H

#include <qcoll/qcoll.h>

/* Raise this version whenever a packet, a window or a series of messages changes. */
enum { QC_WIRE_VERSION = 5 };

enum { QC_IN_FLIGHT = 2, QC_RING_SLOTS = 2 * QC_IN_FLIGHT };

#define QC_DEFAULT_WINDOW_BYTES ((size_t)2 << 20)
#define QC_NOT_SHARED UINT64_MAX

/* What the ranks of a call must agree on. It has no padding. */
typedef struct qc_signature {
    uint64_t elements; /* in an uneven call, a digest of the counts that the ranks share */
    uint64_t chunk_elements;
    uint32_t tag;
    uint16_t group;
    uint16_t active_workers;
    uint8_t op;
    uint8_t root;
    uint8_t sent;
    uint8_t input_type;
    uint8_t output_type;
    uint8_t algorithm;
    uint8_t reduction;
    uint8_t mx_rule : 1;
    uint8_t sum : 1;
    uint8_t is_custom : 1; /* the algorithm is not one of the library's */
    uint8_t is_uneven : 1;
    uint8_t unused : 4;
} qc_signature;

/* The header of every message: the call that it belongs to, and where the sender's input is. */
typedef struct qc_envelope {
    qc_signature signature;
    /* Where in its buffer peers are to read the sender's input; QC_NOT_SHARED if it is copied. */
    uint64_t input_offset;
    union {
        uint64_t scales_offset;
        /* Across hosts, where no input is shared: the sender's time between calls, if recorded. */
        uint64_t away_ns;
    };
    double factor; /* the sender's, in a premultiplied sum */
} qc_envelope;

typedef uint64_t qc_rank_set;

static inline qc_rank_set qc_rank_bit(int rank) {
    return (qc_rank_set)1 << rank;
}

static inline int qc_first_rank(qc_rank_set ranks) {
    return ranks ? __builtin_ctzll(ranks) : QC_MAX_RANKS;
}

static inline int qc_next_rank(qc_rank_set ranks, int rank) {
    return qc_first_rank(ranks >> rank >> 1 << rank << 1);
}

#define QC_FOR_RANKS(rank, set) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                   \
    for (int rank = qc_first_rank(set); rank < QC_MAX_RANKS; rank = qc_next_rank(set, rank))

#endif
