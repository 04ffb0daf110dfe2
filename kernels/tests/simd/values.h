/* Random inputs for the kernels. */
#ifndef QC_TESTS_SIMD_VALUES_H
#define QC_TESTS_SIMD_VALUES_H

#include "format/format.h"

typedef enum flavour {
    ORDINARY,     /* finite and of like size, so that sums round and cancel */
    SPIKED,       /* the same, but for a few values of any bits */
    SIGNED_ZEROS, /* codes or floats that are mostly -0 */
    TINY,         /* near and among the subnormals */
    HUGE_VALUES,  /* near overflow */
    ANY_BITS,
    FLAVOURS,
} flavour;

void fill_bytes(uint64_t *random, void *out, size_t bytes);
void fill_floats(uint64_t *random, void *out, qc_type type, size_t elements, flavour kind);

/* One input of a reduce kernel. */
void fill_input(uint64_t *random, void *data, void *scales, qc_encoding encoding, size_t elements,
                uint32_t group, flavour kind);

#endif
