/* Every access that a collective makes to a buffer or a flag goes through here. Normally these are
 * the bare operations. With QC_CHECKED they also tell a checker, and QC_FAULT() can be true. */
#ifndef QC_TRANSPORT_ACCESS_H
#define QC_TRANSPORT_ACCESS_H

#include "simd/kernels.h"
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

/* How the elements that a kernel reads or writes are held. */
typedef struct qc_coding {
    qc_encoding encoding;
    uint32_t group;
    qc_mx_rule mx_rule;
} qc_coding;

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
                                    size_t elements, unsigned hints, qc_site site) {
    if (!elements) return;
    const size_t scale_bytes = qc_scale_bytes(coding->encoding, coding->group, elements);
    for (int i = 0; i < input_count; i++)
        if (!qc_may_read(inputs[i].data, qc_data_bytes(coding->encoding, elements), site) ||
            (scale_bytes && !qc_may_read(inputs[i].scales, scale_bytes, site)))
            return;
    if (qc_may_write(out, elements * qc_float_bytes(out_type), hints, site))
        kernels->reduce[coding->encoding][out_type](out, inputs, input_count, elements,
                                                    coding->group, hints);
}

static inline void qc_access_cast(const qc_kernels *kernels, void *out, qc_type out_type,
                                  const float *in, size_t elements, unsigned hints, qc_site site) {
    if (elements && qc_may_read(in, elements * sizeof *in, site) &&
        qc_may_write(out, elements * qc_float_bytes(out_type), hints, site))
        kernels->cast[out_type](out, in, elements, hints);
}

/* A release does not cover streaming stores, so whoever made them with these hints fences first. */
static inline void qc_access_fence(unsigned hints, qc_site site) {
    if (!(hints & QC_HINT_STREAM) || QC_FAULT(NO_FENCE)) return;
    qc_stream_fence();
    qc_note_fence(site);
}

#endif
