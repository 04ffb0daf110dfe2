/* Every access that a collective makes to a buffer or a flag goes through here. Normally these are
 * the bare operations. With QC_CHECKED they also tell a checker, and QC_FAULT() can be true. */
#ifndef QC_TRANSPORT_ACCESS_H
#define QC_TRANSPORT_ACCESS_H

#include "simd/exchange.h"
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

static inline void qc_access_copy(const qc_kernels *kernels, void *out, const void *in,
                                  size_t bytes, unsigned hints, qc_site site) {
    if (bytes && qc_may_read(in, bytes, site) && qc_may_write(out, bytes, hints, site))
        kernels->copy(out, in, bytes, hints);
}

static inline void qc_access_quantize(const qc_kernels *kernels, const qc_coding *coding,
                                      void *codes, void *scales, const void *in, qc_type in_type,
                                      size_t elements, unsigned hints, qc_site site) {
    if (elements && qc_may_read(in, elements * qc_float_bytes(in_type), site) &&
        qc_may_write(codes, qc_data_bytes(coding->encoding, elements), hints, site) &&
        qc_may_write(scales, qc_scale_bytes(coding->encoding, coding->group, elements), hints,
                     site))
        kernels->quantize[coding->encoding][in_type](codes, scales, in, elements, coding->group,
                                                     coding->mx_rule, hints);
}

static inline void qc_access_reduce(const qc_kernels *kernels, const qc_coding *coding, void *out,
                                    qc_type out_type, const qc_source *inputs, int input_count,
                                    int divisor, size_t elements, unsigned hints, qc_site site) {
    if (!elements) return;
    const size_t scale_bytes = qc_scale_bytes(coding->encoding, coding->group, elements);
    for (int i = 0; i < input_count; i++)
        if (!qc_may_read(inputs[i].data, qc_data_bytes(coding->encoding, elements), site) ||
            (scale_bytes && !qc_may_read(inputs[i].scales, scale_bytes, site)))
            return;
    if (qc_may_write(out, elements * qc_float_bytes(out_type), hints, site))
        qc_reduce(kernels, coding, out, out_type, inputs, input_count, divisor, elements, hints);
}

static inline void qc_access_cast(const qc_kernels *kernels, void *out, qc_type out_type,
                                  const float *in, size_t elements, unsigned hints, qc_site site) {
    if (elements && qc_may_read(in, elements * sizeof *in, site) &&
        qc_may_write(out, elements * qc_float_bytes(out_type), hints, site))
        kernels->cast[out_type](out, in, elements, hints);
}

static inline bool qc_may_touch(const void *start, size_t bytes, bool writes, unsigned hints,
                                qc_site site) {
    if (!bytes) return true;
    return writes ? qc_may_write(start, bytes, hints, site) : qc_may_read(start, bytes, site);
}

static inline bool qc_may_touch_sent(const qc_coding *sent, qc_source source, size_t elements,
                                     bool writes, qc_site site) {
    return qc_may_touch(source.data, qc_data_bytes(sent->encoding, elements), writes, 0, site) &&
           qc_may_touch(source.scales, qc_scale_bytes(sent->encoding, sent->group, elements),
                        writes, 0, site);
}

static inline bool qc_may_read_input(const qc_exchange *x, qc_source input, size_t elements,
                                     qc_site site) {
    if (!x->quantizes) return qc_may_touch_sent(&x->sent, input, elements, false, site);
    return qc_may_touch(input.data, elements * qc_float_bytes(x->input_type), false, 0, site);
}

/* A step's accesses for one peer. Each slot is read before it is written. */
static inline bool qc_may_exchange(const qc_exchange *x, const qc_exchange_peer *peer,
                                   qc_site site) {
    const size_t bytes = qc_float_bytes(x->output_type), collected = peer->collected_count * bytes;
    const qc_source part = {peer->part, peer->part + x->scales_offset};
    return qc_may_touch_sent(&x->sent, part, x->sums ? x->count : 0, false, site) &&
           qc_may_touch(peer->results, collected, false, 0, site) &&
           qc_may_touch(peer->collected, collected, true, x->hints, site) &&
           qc_may_touch(peer->results, x->relays ? x->count * bytes : 0, true, 0, site) &&
           qc_may_read_input(x, peer->offered, peer->offered_count, site) &&
           qc_may_touch_sent(&x->sent, part, peer->offered_count, true, site);
}

static inline void qc_access_exchange(const qc_kernels *kernels, const qc_exchange *x,
                                      qc_site site) {
    const size_t made = x->sums || x->output != x->input.data ? x->count : 0;
    bool may = qc_may_read_input(x, x->input, x->count, site) &&
               qc_may_touch(x->output, made * qc_float_bytes(x->output_type), true, x->hints, site);
    for (int i = 0; may && i < x->peer_count; i++)
        may = qc_may_exchange(x, &x->peers[i], site);
    if (may) qc_run_exchange(kernels, x);
}

/* A release does not cover streaming stores, so whoever made them with these hints fences first. */
static inline void qc_access_fence(unsigned hints, qc_site site) {
    if (!(hints & QC_HINT_STREAM) || QC_FAULT(NO_FENCE)) return;
    qc_stream_fence();
    qc_note_fence(site);
}

#endif
