/* The messages that worker w of each rank sends to worker w of the others.
 *
 * Message n reuses the slot of message n - 4. Two rules make that safe without acknowledgements.
 * First, a rank sends message n only after it has finished reading every rank's message n - 2.
 * Second, it starts to write message n only after every rank's message n - 2 has arrived. By the
 * first rule, those arrivals prove that every rank has finished reading message n - 4. */
#ifndef QC_TRANSPORT_MESSAGE_H
#define QC_TRANSPORT_MESSAGE_H

#include <qcoll/qcoll.h>

/* Raise this version whenever the layout of a packet or a window changes, or the sequence of
 * messages in a call does. Ranks with different versions refuse to join. */
enum { QC_WIRE_VERSION = 5 };

enum { QC_IN_FLIGHT = 2, QC_RING_SLOTS = 2 * QC_IN_FLIGHT };

#define QC_DEFAULT_WINDOW_BYTES ((size_t)2 << 20)
#define QC_NOT_SHARED UINT64_MAX

/* The settings of a call on which all ranks must agree. Ranks compare this struct with memcmp(), so
 * it must have no padding. */
typedef struct qc_signature {
    /* The number of input elements. If the ranks' slices may differ in length (`is_uneven`), this
     * is instead a hash of the lengths, or 0 in an all-to-all. */
    uint64_t elements;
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
    /* The offset of the sender's input in its qc_comm_buffer(), the shared memory where peers can
     * read an input directly. QC_NOT_SHARED means that the input is copied into the message
     * instead. */
    uint64_t input_offset;
    union {
        uint64_t scales_offset;
        /* The time from the end of the sender's last call to the start of this one, for the log of
         * calls that $QCOLL_RECORD turns on. It is sent only across hosts, where scales_offset is
         * unused. */
        uint64_t away_ns;
    };
    double factor; /* the sender's multiplier, for QC_REDUCE_PREMUL_SUM */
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
