/* The kernels, as one table per instruction set.
 *
 * They take any length and alignment, scales included, and touch no byte outside their buffers.
 * Each sets the floating-point mode that it needs and restores the caller's. */
#ifndef QC_SIMD_KERNELS_H
#define QC_SIMD_KERNELS_H

#include "format/format.h"

/* Hints change the speed, never the bits. */
enum {
    QC_HINT_PREFETCH = 1, /* the lines are not in this core's cache */
    QC_HINT_STREAM = 2,   /* write past the cache; call qc_stream_fence() before others read */
};

/* How far ahead of itself a kernel prefetches by default. */
enum { QC_PREFETCH_BYTES = 1024 };

/* Sizes that a kernel takes in place of its own. Each is a power of two within its limits, or 0 to
 * leave it to the kernel. */
typedef struct qc_blocking {
    int prefetch_bytes; /* or QC_PREFETCH_OFF; either overrides QC_HINT_PREFETCH */
    int block_elements; /* whose scales are handled together; cut to what the kernel can hold */
} qc_blocking;

enum {
    QC_PREFETCH_OFF = -1,
    QC_MIN_PREFETCH = 64,
    QC_MAX_PREFETCH = 32 << 10,
    QC_MIN_BLOCK = QC_MIN_GROUP,
    QC_MAX_BLOCK = 32 << 10,
};

/* They travel above the flags of the hints, as exponents of four bits. An exponent of 1 is `off`.
 */
enum { QC_HINT_PREFETCH_SHIFT = 2, QC_HINT_BLOCK_SHIFT = 6 };

static inline unsigned qc_blocking_hints(qc_blocking sizes) {
    const int ahead = sizes.prefetch_bytes == QC_PREFETCH_OFF ? 2 : sizes.prefetch_bytes;
    const int block = sizes.block_elements;
    return (unsigned)((ahead ? __builtin_ctz(ahead) : 0) << QC_HINT_PREFETCH_SHIFT |
                      (block ? __builtin_ctz(block) : 0) << QC_HINT_BLOCK_SHIFT);
}

/* 0 if the kernel is not to prefetch. */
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
    const void *scales; /* unused for a float type */
} qc_source;

/* How the elements that a kernel reads or writes are held. */
typedef struct qc_coding {
    qc_encoding encoding;
    uint32_t group;
    qc_mx_rule mx_rule;
} qc_coding;

/* A tensor from one of its elements on, which starts a group if there are scales. */
static inline qc_source qc_source_from(const qc_coding *coding, qc_source tensor, size_t first) {
    const size_t scale_bytes = qc_scale_bytes(coding->encoding, coding->group, first);
    return (qc_source){(const uint8_t *)tensor.data + qc_data_bytes(coding->encoding, first),
                       scale_bytes ? (const uint8_t *)tensor.scales + scale_bytes : tensor.scales};
}

typedef void qc_copy_fn(void *out, const void *in, size_t bytes, unsigned hints);

/* Sums 1 to QC_MAX_RANKS inputs in order. `out` may be the data of an input of its own type. For a
 * float encoding `group` is any valid group. */
typedef void qc_reduce_fn(void *out, const qc_source *inputs, int input_count, size_t elements,
                          uint32_t group, unsigned hints);

typedef void qc_cast_fn(void *out, const float *in, size_t elements, unsigned hints);

typedef void qc_quantize_fn(void *codes, void *scales, const void *in, size_t elements,
                            uint32_t group, qc_mx_rule rule, unsigned hints);

/* Does the elements of a step (see exchange.h) from `first` on, in whole tiles and groups. No
 * buffer may end before `end`, unless it ends by `first`. Returns `end`, or where it met values
 * that it leaves to the other kernels. */
typedef struct qc_exchange qc_exchange;
typedef size_t qc_exchange_fn(const qc_exchange *exchange, size_t first, size_t end);

typedef struct qc_kernels {
    qc_isa isa;
    const char *variant; /* see variants.h */
    qc_copy_fn *copy;
    qc_reduce_fn *reduce[QC_ENCODING_COUNT][QC_FLOAT_TYPES];     /* by input and output */
    qc_cast_fn *cast[QC_FLOAT_TYPES];                            /* by output */
    qc_quantize_fn *quantize[QC_ENCODING_COUNT][QC_FLOAT_TYPES]; /* by output and input */
    /* By what is sent, and the type of both input and output. Any may be NULL. */
    qc_exchange_fn *exchange[QC_ENCODING_COUNT][QC_FLOAT_TYPES];
    bool has_short_lead; /* see qc_exchange_lead() */
} qc_kernels;

/* The part of qc_reduce() that divides. */
void qc_reduce_and_divide(const qc_kernels *kernels, const qc_coding *coding, void *out,
                          qc_type out_type, const qc_source *inputs, int input_count, int divisor,
                          size_t elements, unsigned hints);

/* Sums the inputs in fp32, divides that in fp32, and rounds the quotient to the output type. */
static inline void qc_reduce(const qc_kernels *kernels, const qc_coding *coding, void *out,
                             qc_type out_type, const qc_source *inputs, int input_count,
                             int divisor, size_t elements, unsigned hints) {
    if (divisor == 1)
        kernels->reduce[coding->encoding][out_type](out, inputs, input_count, elements,
                                                    coding->group, hints);
    else
        qc_reduce_and_divide(kernels, coding, out, out_type, inputs, input_count, divisor, elements,
                             hints);
}

enum { QC_ISA_COUNT = QC_ISA_NEON + 1 };

/* Ends with NULL. */
extern const char *const qc_isa_names[];

/* NULL if this CPU or build lacks the instruction set. QC_ISA_AUTO gives the best that it has. */
const qc_kernels *qc_kernels_for(qc_isa isa);

/* Orders this thread's streaming stores before its later stores. */
void qc_stream_fence(void);

#endif
