/* Wrappers for every access that a collective makes to a buffer or a flag. In the normal build they
 * are the plain operations. `qcoll check` builds them with QC_CHECKED: they then report each access
 * to its race checker, and QC_FAULT(name) is true if that bug is being injected. */
#ifndef QC_TRANSPORT_ACCESS_H
#define QC_TRANSPORT_ACCESS_H

#include "simd/hand_over.h"
#include "transport/hooks.h"

#define QC_HERE ((qc_site){__FILE__, __LINE__})

#ifdef QC_CHECKED
#define QC_FAULT(name) qc_hook_fault(QC_FAULT_##name)
#define qc_may_read(start, bytes, site) qc_hook_read(start, bytes, site)
#define qc_may_write(start, bytes, hints, site)                                                    \
    qc_hook_write(start, bytes, (hints)&QC_HINT_STREAM, site)
#define qc_flag_store(flag, value, order) qc_hook_flag_store(flag, value, order, QC_HERE)
#define qc_flag_load(flag, order) qc_hook_flag_load(flag, order, QC_HERE)
#define qc_note_fence(site) qc_hook_fence(site)
#define qc_note_chunk(chunk) qc_hook_chunk(chunk)
#else
#define QC_FAULT(name) false
#define qc_may_read(start, bytes, site) ((void)(start), (void)(bytes), (void)(site), true)
#define qc_may_write(start, bytes, hints, site) ((void)(hints), qc_may_read(start, bytes, site))
#define qc_flag_store(flag, value, order) atomic_store_explicit(flag, value, order)
#define qc_flag_load(flag, order) atomic_load_explicit(flag, order)
#define qc_note_fence(site) ((void)(site))
#define qc_note_chunk(chunk) ((void)(chunk))
#endif

static inline bool qc_may_touch(const void *start, size_t bytes, bool writes, unsigned hints,
                                qc_site site) {
    if (!bytes) return true;
    return writes ? qc_may_write(start, bytes, hints, site) : qc_may_read(start, bytes, site);
}

static inline bool qc_may_touch_sent(const qc_coding *sent, qc_source source, size_t elements,
                                     bool writes, unsigned hints, qc_site site) {
    return qc_may_touch(source.data, qc_data_bytes(sent->encoding, elements), writes, hints,
                        site) &&
           qc_may_touch(source.scales, qc_scale_bytes(sent->encoding, sent->group, elements),
                        writes, hints, site);
}

static inline void qc_access_copy(const qc_kernels *kernels, void *out, const void *in,
                                  size_t bytes, unsigned hints, qc_site site) {
    if (bytes && qc_may_read(in, bytes, site) && qc_may_write(out, bytes, hints, site))
        kernels->copy(out, in, bytes, hints);
}

static inline void qc_access_reduce(const qc_kernels *kernels, const qc_coding *coding, void *out,
                                    qc_type out_type, const qc_source *inputs, int input_count,
                                    qc_formula formula, size_t elements, unsigned hints,
                                    qc_site site) {
    if (!elements) return;
    for (int i = 0; i < input_count; i++)
        if (!qc_may_touch_sent(coding, inputs[i], elements, false, 0, site)) return;
    if (qc_may_write(out, qc_type_bytes(out_type, elements), hints, site))
        qc_reduce(kernels, coding, out, out_type, inputs, input_count, formula, elements, hints);
}

static inline void qc_access_cast(const qc_kernels *kernels, void *out, qc_type out_type,
                                  const float *in, size_t elements, unsigned hints, qc_site site) {
    if (elements && qc_may_read(in, elements * sizeof *in, site) &&
        qc_may_write(out, elements * qc_float_bytes(out_type), hints, site))
        kernels->cast[out_type](out, in, elements, hints);
}

static inline bool qc_may_read_input(const qc_coding *sent, qc_source input, qc_type type,
                                     size_t elements, qc_site site) {
    if (!qc_is_float(type)) return qc_may_touch_sent(sent, input, elements, false, 0, site);
    return qc_may_touch(input.data, elements * qc_float_bytes(type), false, 0, site);
}

static inline void qc_access_stage(const qc_kernels *kernels, const qc_coding *sent, void *codes,
                                   void *scales, qc_source in, qc_type in_type, size_t elements,
                                   unsigned hints, qc_site site) {
    if (elements && qc_may_read_input(sent, in, in_type, elements, site) &&
        qc_may_touch_sent(sent, (qc_source){codes, scales}, elements, true, hints, site))
        qc_copy_or_quantize(kernels, sent, codes, scales, in, in_type, elements, hints);
}

/* Reports to the checker the accesses that one pass of a hand-over (`step`) makes for one peer
 * (`slots`). Returns false if the checker refuses an access, in which case the step must be
 * skipped. */
static inline bool qc_may_use_slots(const qc_hand_over_step *step, const qc_step_slots *slots,
                                    qc_site site) {
    const size_t bytes = qc_type_bytes(step->output_type, 1),
                 collected = slots->collected_count * bytes;
    const qc_source part = {slots->part, slots->part + step->scales_offset};
    return qc_may_touch_sent(&step->sent, part, step->sums ? step->count : 0, false, 0, site) &&
           qc_may_touch(slots->results, collected, false, 0, site) &&
           qc_may_touch(slots->collected, collected, true, step->hints, site) &&
           qc_may_touch(slots->results, step->relays ? step->count * bytes : 0, true, 0, site) &&
           qc_may_read_input(&step->sent, slots->offered, step->input_type, slots->offered_count,
                             site) &&
           qc_may_touch_sent(&step->sent, part, slots->offered_count, true, 0, site);
}

static inline void qc_access_step(const qc_kernels *kernels, const qc_hand_over_step *step,
                                  qc_site site) {
    const size_t made = step->sums || step->output != step->input.data ? step->count : 0;
    bool may =
        qc_may_read_input(&step->sent, step->input, step->input_type, step->count, site) &&
        qc_may_touch(step->output, qc_type_bytes(step->output_type, made), true, step->hints, site);
    for (int i = 0; may && i < step->slot_count; i++)
        may = qc_may_use_slots(step, &step->slots[i], site);
    if (may) qc_run_step(kernels, step);
}

/* Fences streaming stores, if `hints` asked for them. A worker calls this before it sets a
 * message's ready flag, since a release store does not order streaming stores. */
static inline void qc_access_fence(unsigned hints, qc_site site) {
    if (!(hints & QC_HINT_STREAM) || QC_FAULT(NO_FENCE)) return;
    qc_stream_fence();
    qc_note_fence(site);
}

#endif
