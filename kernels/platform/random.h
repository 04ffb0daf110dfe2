/* Seeded random numbers (SplitMix64), the same on every machine. Any seed is a valid state. */
#ifndef QC_PLATFORM_RANDOM_H
#define QC_PLATFORM_RANDOM_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t qc_random_next(uint64_t *state) {
    uint64_t bits = *state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

static inline size_t qc_random_below(uint64_t *state, size_t limit) {
    return qc_random_next(state) % limit;
}

/* Returns a number in [0, 1). */
static inline double qc_random_unit(uint64_t *state) {
    return (double)(qc_random_next(state) >> 11) * 0x1p-53;
}

/* Fills `order` with 0..count-1, shuffled. */
static inline void qc_random_order(uint64_t *state, size_t *order, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const size_t other = qc_random_below(state, i + 1);
        order[i] = other == i ? i : order[other];
        order[other] = i;
    }
}

#endif
