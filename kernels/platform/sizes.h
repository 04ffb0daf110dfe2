/* Arithmetic on sizes and spans. */
#ifndef QC_PLATFORM_SIZES_H
#define QC_PLATFORM_SIZES_H

#include <stdbool.h>
#include <stddef.h>

static inline size_t qc_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t qc_max(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t qc_divide_up(size_t value, size_t divisor) {
    return (value + divisor - 1) / divisor;
}

static inline size_t qc_round_up(size_t value, size_t multiple) {
    return qc_divide_up(value, multiple) * multiple;
}

typedef struct qc_span {
    size_t first;
    size_t count;
} qc_span;

static inline bool qc_overlap(qc_span a, qc_span b) {
    return a.count && b.count && a.first < b.first + b.count && b.first < a.first + a.count;
}

#endif
