/* Runs one call on a kernel table and on the oracle, and fails the test if they differ.
 *
 * The table's call gets a random setting: hints, a floating-point mode, and for each buffer a place
 * that is flush against a guard page or misaligned between canaries. */
#ifndef QC_TESTS_SIMD_COMPARE_H
#define QC_TESTS_SIMD_COMPARE_H

#include "simd/hand_over.h"

enum { MOST_ELEMENTS = 1 << 17 };

typedef struct comparison {
    const qc_kernels *kernels;
    uint64_t seed, random;
    bool quick;
    bool ends_aligned; /* puts every buffer against the guard page after it */
    bool inexact_fp16; /* lets fp16 outputs be one step off */
} comparison;

void compare_copy(comparison *self, const void *in, size_t bytes);
void compare_cast(comparison *self, qc_type out_type, const void *in, size_t elements);
void compare_reduce(comparison *self, qc_encoding encoding, qc_type out_type,
                    const qc_source *inputs, int input_count, size_t elements, uint32_t group);
void compare_formula(comparison *self, const qc_coding *coding, qc_type out_type,
                     const qc_source *inputs, int input_count, qc_formula formula, size_t elements);
void compare_quantize(comparison *self, qc_encoding encoding, qc_type in_type, const void *in,
                      size_t elements, uint32_t group, qc_mx_rule rule);

/* The step has its types, flags and counts, and its buffers are filled with stretches of `floats`,
 * which has MOST_ELEMENTS of the input type. */
enum { MOST_SLOTS = 5, MOST_IN_STEP = 8192 };
void compare_step(comparison *self, qc_hand_over_step x, const void *floats);

#endif
