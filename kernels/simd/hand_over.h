/* One step of a hand-over: a pass over the slots that a rank shares with its peers, which reads
 * what they left there and leaves new data in the same lines. */
#ifndef QC_SIMD_EXCHANGE_H
#define QC_SIMD_EXCHANGE_H

#include "platform/cpu.h"
#include "simd/kernels.h"

enum {
    QC_EXCHANGE_TILE = 128,  /* elements that a merged loop takes at once */
    QC_EXCHANGE_AHEAD = 640, /* elements by which the fetching of lines usually leads it */
};

/* A step that both makes a result and offers has the most buffers to fetch from. Zen 3, the usual
 * host for AVX2, then does best with few lines on their way. */
static inline size_t qc_exchange_lead(bool has_short_lead, bool makes, bool offers) {
    return has_short_lead && makes && offers ? 384 : QC_EXCHANGE_AHEAD;
}

/* Counts are in elements, and any may be 0. */
typedef struct qc_exchange_peer {
    uint8_t *part;    /* a slot: holds the peer's part of this rank's chunk, and gets `offered` */
    uint8_t *results; /* another: holds what goes to `collected`, and gets this rank's result */
    qc_source offered;
    uint8_t *collected;
    size_t offered_count, collected_count;
} qc_exchange_peer;

/* Slots start on a line. Of the other buffers, only `output` may be the data of `input`. */
struct qc_exchange {
    qc_coding sent;
    qc_type input_type, output_type;
    bool averages;         /* the sum is divided by the number of ranks */
    bool quantizes;        /* else the input is as it is sent */
    bool sums;             /* else the result is a copy of the input, and there are no parts */
    bool relays;           /* the result goes to the peers too */
    bool prefetches_input; /* in a merged loop of floats */
    unsigned hints;        /* for `output` and `collected` */
    unsigned stage_hints;  /* for `offered` */
    size_t scales_offset;  /* in a part */

    qc_source input; /* this rank's chunk */
    uint8_t *output;
    size_t count;

    int rank; /* so many of the peers come before it in a sum */
    int peer_count;
    const qc_exchange_peer *peers;
};

/* The vector code has one for floats that are sent as they are, and for bf16 that is quantized on
 * the way to a type whose rounding it can do without packing. A macro, as OVERRIDES is. */
#define QC_HAS_MERGED_LOOP(sent, float_type)                                                       \
    ((sent) == (float_type) ||                                                                     \
     ((float_type) == QC_BF16 &&                                                                   \
      ((sent) == QC_INT8 || (sent) == QC_INT8R || qc_types[sent].mantissa_bits)))

/* Fetches the first lines of the slots, which the loops leave out as they fetch ahead. */
void qc_start_exchange(const qc_kernels *kernels, const qc_exchange *x);

/* Runs the table's merged loop wherever that applies, and its other kernels elsewhere. */
void qc_run_exchange(const qc_kernels *kernels, const qc_exchange *x);

/* Fetches lines for writing, so that they need not be taken from their last owner a second time. */
static inline void qc_take_lines(const uint8_t *start, size_t bytes) {
    for (const uint8_t *line = start; line < start + bytes; line += QC_CACHE_LINE)
        qc_prefetch_to_write(line);
}

#endif
