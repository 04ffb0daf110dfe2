/* One step of a hand-over: a pass over some slots that reads what is in them, and leaves new data
 * in the same lines. A step does up to three things, each to a different chunk:
 *
 *   collect   copies each slot of results to its destination
 *   make      sums the input with the parts in the slots, and writes that result to the output and,
 *             if it relays, to each slot of results
 *   offer     copies or quantizes a source into each slot of parts
 *
 * A step that only moves data counts in bytes. It makes its result by copying the input, and each
 * of its slots is both: it is collected, and then gets the offer.
 */
#ifndef QC_SIMD_HAND_OVER_H
#define QC_SIMD_HAND_OVER_H

#include "platform/cpu.h"
#include "simd/kernels.h"

/* A merged loop, which copies, quantizes and sums together, does this many elements a pass. */
enum { QC_HAND_OVER_TILE = 128, QC_MOVED_TILE = 256 };

/* Two slots, with the source that refills one and the destination that the other is emptied to.
 * Counts are in elements, and either may be 0. */
typedef struct qc_step_slots {
    uint8_t *part;    /* holds a term of the sum, and then gets `offered` */
    uint8_t *results; /* holds what goes to `collected`, and then gets the step's result */
    qc_source offered;
    uint8_t *collected;
    size_t offered_count, collected_count;
} qc_step_slots;

/* Slots start on a cache line. No buffers overlap, except that `output` may be the input's data. */
struct qc_hand_over_step {
    qc_coding sent; /* how the parts are held in their slots */
    qc_type input_type, output_type;
    qc_reduction reduction; /* never a premultiplied sum */
    bool sums;              /* if false, the step only moves data */
    bool relays;            /* the result goes to the slots of results too */
    unsigned hints;         /* for writing `output` and `collected` */
    unsigned stage_hints;   /* for copying or quantizing `offered` */
    size_t scales_offset;   /* the bytes from the start of a part to its scales */

    /* The next four fields are tuned to the CPU, and never change the result. */
    size_t lead;           /* how many elements ahead the slots are prefetched */
    bool halves_tiles;     /* a merged loop that makes a result fetches for half a tile at a time */
    bool prefetches_input; /* a merged loop of plain floats prefetches `input` and `offered` */
    bool prefers_memcpy;   /* a step that only moves data copies each buffer whole */

    qc_source input;
    uint8_t *output;
    size_t count; /* the elements of the result, or 0 if the step makes none */

    int parts_before_input; /* in the order of the sum */
    int slot_count;         /* the length of `slots` */
    const qc_step_slots *slots;
};

/* Says whether one loop can do a whole step that sends `float_type` tensors encoded as `sent`. */
bool qc_has_merged_loop(qc_encoding sent, qc_type float_type);

/* Prefetches the first `step->lead` elements of the slots, which the step itself does not. */
void qc_prefetch_step(const qc_hand_over_step *step);

/* Runs a step in a single loop where `kernels` has one, and otherwise with separate kernels. */
void qc_run_step(const qc_kernels *kernels, const qc_hand_over_step *step);

/* Fetches lines for writing, so that they need not be taken from their last owner a second time. */
static inline void qc_take_lines(const uint8_t *start, size_t bytes) {
    for (const uint8_t *line = start; line < start + bytes; line += QC_CACHE_LINE)
        qc_prefetch_to_write(line);
}

#endif
