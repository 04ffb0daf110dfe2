/* One step of a hand-over: a pass over some slots that reads what is in them, and leaves new data
 * in the same cache lines. For each peer there is a `part` slot, for input that is yet to be
 * summed, and a `results` slot, for finished sums. A step does up to three things, each to a
 * different chunk:
 *
 *   collect   copies each peer's sums from its `results` slot to their destination
 *   make      sums this rank's input with the `part` slots, and writes the result to the output
 *             and, if `relays` is set, to each `results` slot
 *   offer     copies or quantizes more of this rank's input into each `part` slot
 *
 * In a step that only moves data, as for an all-gather, counts are in bytes and "make" just copies
 * the input. One slot then serves as both `results` and `part`: it is emptied, and then refilled.
 */
#ifndef QC_SIMD_HAND_OVER_H
#define QC_SIMD_HAND_OVER_H

#include "platform/cpu.h"
#include "simd/kernels.h"

/* A merged loop copies, quantizes and sums in a single pass. Each iteration handles one tile:
 * QC_HAND_OVER_TILE elements, or QC_MOVED_TILE bytes if the step only moves data. */
enum { QC_HAND_OVER_TILE = 128, QC_MOVED_TILE = 256 };

/* One peer's two slots. The step refills `part` from `offered`, and empties `results` into
 * `collected`. Both counts are in elements, and either may be 0. */
typedef struct qc_step_slots {
    uint8_t *part;    /* holds the peer's input to the sum, and is then refilled from `offered` */
    uint8_t *results; /* holds the peer's sums, and is then refilled with this step's result */
    qc_source offered;
    uint8_t *collected;
    size_t offered_count, collected_count;
} qc_step_slots;

/* Slots start on a cache line. No buffers overlap, except that `output` may be the input's data. */
struct qc_hand_over_step {
    qc_coding sent; /* the format of the data in the `part` slots */
    qc_type input_type, output_type;
    qc_reduction reduction; /* never QC_REDUCE_PREMUL_SUM, which has a factor for each input */
    bool sums;              /* if false, the step only moves data */
    bool relays;            /* the result is also written to the `results` slots */
    unsigned hints;         /* for writing `output` and `collected` */
    unsigned stage_hints;   /* for copying or quantizing `offered` */
    size_t scales_offset;   /* the offset in bytes of the scales within a `part` slot */

    /* The next four fields are tuned to the CPU, and never change the result. */
    size_t lead;           /* how many elements ahead the slots are prefetched */
    bool halves_tiles;     /* a summing merged loop prefetches half a tile at a time */
    bool prefetches_input; /* a merged loop of plain floats prefetches `input` and `offered` */
    bool prefers_memcpy;   /* a step that only moves data calls memcpy on whole buffers */

    qc_source input;
    uint8_t *output;
    size_t count; /* the elements of the result, or 0 if the step makes none */

    int parts_before_input; /* how many `part` slots are added before this rank's input */
    int slot_count;         /* the length of `slots` */
    const qc_step_slots *slots;
};

/* Says whether one loop can do a whole step that sends `float_type` tensors encoded as `sent`. */
bool qc_has_merged_loop(qc_encoding sent, qc_type float_type);

/* Prefetches the first `step->lead` elements of the slots. qc_run_step() prefetches only the
 * elements after those. */
void qc_prefetch_step(const qc_hand_over_step *step);

/* Runs a step in a single loop where `kernels` has one, and otherwise with separate kernels. */
void qc_run_step(const qc_kernels *kernels, const qc_hand_over_step *step);

/* Prefetches lines for writing. If they were only read, the core that wrote them would keep a copy,
 * and overwriting them would cost a second exchange with that core. */
static inline void qc_take_lines(const uint8_t *start, size_t bytes) {
    for (const uint8_t *line = start; line < start + bytes; line += QC_CACHE_LINE)
        qc_prefetch_to_write(line);
}

#endif
