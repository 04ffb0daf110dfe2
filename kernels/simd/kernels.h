/* The kernels, as one table per instruction set.
 *
 * They take any length and alignment, scales included, and touch no byte outside their buffers.
 * Each sets the floating-point mode that it needs and restores the caller's. */
#ifndef QC_SIMD_KERNELS_H
#define QC_SIMD_KERNELS_H

#include "format/format.h"

/* Flags for a kernel's `hints` argument. They change its speed, never its result. */
enum {
    QC_HINT_PREFETCH = 1, /* prefetch, because the data is not in this core's cache */
    QC_HINT_STREAM = 2,   /* write past the cache; call qc_stream_fence() before others read */
};

/* The default prefetch distance. */
enum { QC_PREFETCH_BYTES = 1024 };

/* Overrides for a kernel's default prefetch distance and block size. Each is a power of two within
 * the limits below, or 0 to keep the default. */
typedef struct qc_blocking {
    int prefetch_bytes; /* may be QC_PREFETCH_OFF; unless 0, it overrides QC_HINT_PREFETCH */
    int block_elements; /* how many elements' scales are prepared at once; a kernel may cap it */
} qc_blocking;

enum {
    QC_PREFETCH_OFF = -1,
    QC_MIN_PREFETCH = 64,
    QC_MAX_PREFETCH = 32 << 10,
    QC_MIN_BLOCK = QC_MIN_GROUP,
    QC_MAX_BLOCK = 32 << 10,
};

/* A qc_blocking is packed into the bits of `hints` above the QC_HINT_ flags. Each size is stored as
 * its log2, in four bits. In the prefetch field, 1 stands for QC_PREFETCH_OFF. */
enum { QC_HINT_PREFETCH_SHIFT = 2, QC_HINT_BLOCK_SHIFT = 6 };

static inline unsigned qc_blocking_hints(qc_blocking sizes) {
    const int ahead = sizes.prefetch_bytes == QC_PREFETCH_OFF ? 2 : sizes.prefetch_bytes;
    const int block = sizes.block_elements;
    return (unsigned)((ahead ? __builtin_ctz(ahead) : 0) << QC_HINT_PREFETCH_SHIFT |
                      (block ? __builtin_ctz(block) : 0) << QC_HINT_BLOCK_SHIFT);
}

/* Returns how many bytes ahead to prefetch, or 0 for no prefetching. The result is `usual_bytes`
 * unless `hints` overrides the distance. */
static inline size_t qc_hinted_prefetch(unsigned hints, size_t usual_bytes) {
    const unsigned exponent = hints >> QC_HINT_PREFETCH_SHIFT & 15;
    return exponent ? (size_t)(exponent > 1) << exponent : usual_bytes;
}

static inline size_t qc_hinted_block(unsigned hints, size_t usual_elements) {
    const unsigned exponent = hints >> QC_HINT_BLOCK_SHIFT & 15;
    return exponent ? (size_t)1 << exponent : usual_elements;
}

typedef struct qc_source {
    const void *data;
    const void *scales; /* one for each group; unused if the data is not quantized */
} qc_source;

/* The format of the elements that a kernel reads or writes. */
typedef struct qc_coding {
    qc_encoding encoding;
    uint32_t group;
    qc_mx_rule mx_rule;
} qc_coding;

/* Returns the part of `tensor` that starts at element `first`. If the tensor has scales, `first`
 * must be the start of a group. */
static inline qc_source qc_source_from(const qc_coding *coding, qc_source tensor, size_t first) {
    const size_t scale_bytes = qc_scale_bytes(coding->encoding, coding->group, first);
    return (qc_source){(const uint8_t *)tensor.data + qc_data_bytes(coding->encoding, first),
                       scale_bytes ? (const uint8_t *)tensor.scales + scale_bytes : tensor.scales};
}

/* Like qc_source_from(), for a collective's input, whose elements have `type`. If `type` is a float
 * type, the input is not yet quantized, so `coding` is ignored. */
static inline qc_source qc_unstaged_from(const qc_coding *coding, qc_type type, qc_source tensor,
                                         size_t first) {
    if (!qc_is_float(type)) return qc_source_from(coding, tensor, first);
    return (qc_source){(const uint8_t *)tensor.data + first * qc_float_bytes(type), NULL};
}

static inline bool qc_needs_quantizing(const qc_coding *coding, qc_type type) {
    return qc_is_float(type) && coding->encoding >= QC_FIRST_QUANTIZED;
}

typedef void qc_copy_fn(void *out, const void *in, size_t bytes, unsigned hints);

/* Sums 1 to QC_MAX_RANKS inputs in order. `out` may be an input's data if both have the same type.
 * Unquantized floats have no groups, but `group` must still be a valid group size. */
typedef void qc_reduce_fn(void *out, const qc_source *inputs, int input_count, size_t elements,
                          uint32_t group, unsigned hints);

/* What a reduction computes. A zeroed struct means a plain sum. */
typedef struct qc_formula {
    qc_reduction reduction;
    int divisor;           /* for QC_REDUCE_MEAN: what to divide the sum by */
    const double *factors; /* for QC_REDUCE_PREMUL_SUM: what to multiply each input by */
} qc_formula;

/* Reduces inputs of `type` to that type, for the pairs of type and reduction that EACH_FOLD in
 * tables.h lists. `out` may be the data of an input. */
typedef void qc_fold_fn(void *out, qc_type type, const qc_source *inputs, int input_count,
                        qc_formula formula, size_t elements, unsigned hints);

typedef void qc_cast_fn(void *out, const float *in, size_t elements, unsigned hints);

typedef void qc_quantize_fn(void *codes, void *scales, const void *in, size_t elements,
                            uint32_t group, qc_mx_rule rule, unsigned hints);

/* A merged loop runs a step of a hand-over (see hand_over.h) in one pass, from element `first` to
 * `end`. The range must be a whole number of groups and of tiles (128 elements, or 256 bytes if the
 * step only moves data), and none of the step's buffers may end inside it. Returns `end`, or the
 * element at which it stopped because values were too large or small for it. */
typedef struct qc_hand_over_step qc_hand_over_step;
typedef size_t qc_hand_over_fn(const qc_hand_over_step *step, size_t first, size_t end);

typedef struct qc_kernels {
    qc_isa isa;
    const char *variant; /* such as "avx512_bf16"; see variants.h */
    qc_copy_fn *copy;
    qc_fold_fn *fold;
    qc_reduce_fn *reduce[QC_ENCODING_COUNT][QC_FLOAT_TYPES];     /* [input][output] */
    qc_cast_fn *cast[QC_FLOAT_TYPES];                            /* [output] */
    qc_quantize_fn *quantize[QC_ENCODING_COUNT][QC_FLOAT_TYPES]; /* [output][input] */
    /* The merged loops are indexed by what is sent, and by the type of both input and output. An
     * entry is NULL where there is no such loop. */
    qc_hand_over_fn *hand_over[QC_ENCODING_COUNT][QC_FLOAT_TYPES];
    qc_hand_over_fn *hand_over_bytes; /* for a step that only moves data */
} qc_kernels;

/* Writes `in` to `codes` and `scales` in the given coding. Input that already has that coding is
 * copied, and other input is quantized. */
static inline void qc_copy_or_quantize(const qc_kernels *kernels, const qc_coding *coding,
                                       void *codes, void *scales, qc_source in, qc_type in_type,
                                       size_t elements, unsigned hints) {
    if (qc_needs_quantizing(coding, in_type)) {
        kernels->quantize[coding->encoding][in_type](codes, scales, in.data, elements,
                                                     coding->group, coding->mx_rule, hints);
        return;
    }
    const size_t scale_bytes = qc_scale_bytes(coding->encoding, coding->group, elements);
    kernels->copy(codes, in.data, qc_data_bytes(coding->encoding, elements), hints);
    if (scale_bytes) kernels->copy(scales, in.scales, scale_bytes, hints);
}

void qc_reduce_by_formula(const qc_kernels *kernels, const qc_coding *coding, void *out,
                          qc_type out_type, const qc_source *inputs, int input_count,
                          qc_formula formula, size_t elements, unsigned hints);

/* Reduces the inputs to `out` as `formula` says: by sum, mean, max and so on. The reduction must
 * suit the types, which qc_reduction_fault() checks. Floats and codes are added up in fp32, and
 * rounded once to the output type. */
static inline void qc_reduce(const qc_kernels *kernels, const qc_coding *coding, void *out,
                             qc_type out_type, const qc_source *inputs, int input_count,
                             qc_formula formula, size_t elements, unsigned hints) {
    if (formula.reduction == QC_REDUCE_SUM && qc_is_float(out_type))
        kernels->reduce[coding->encoding][out_type](out, inputs, input_count, elements,
                                                    coding->group, hints);
    else
        qc_reduce_by_formula(kernels, coding, out, out_type, inputs, input_count, formula, elements,
                             hints);
}

/* Returns the formula of a sum that is divided by `divisor`, which may be 1. */
static inline qc_formula qc_sum_over(int divisor) {
    return (qc_formula){divisor == 1 ? QC_REDUCE_SUM : QC_REDUCE_MEAN, divisor, NULL};
}

enum { QC_ISA_COUNT = QC_ISA_NEON + 1 };

/* The names are indexed by qc_isa, and end with NULL. */
extern const char *const qc_isa_names[];

/* Returns the kernels of an instruction set, or NULL if this CPU or build lacks it. QC_ISA_AUTO
 * gives the best that the CPU has. */
const qc_kernels *qc_kernels_for(qc_isa isa);

/* Orders this thread's streaming stores before its later stores. */
void qc_stream_fence(void);

#endif
