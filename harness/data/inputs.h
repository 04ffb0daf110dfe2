/* The values that cases read. Any rank can make any block of any rank's input, which is how each
 * verifies its output without hearing from the others. */
#ifndef HARNESS_DATA_INPUTS_H
#define HARNESS_DATA_INPUTS_H

#include "cases/operands.h"
#include "data/rank_files.h"

enum {
    BLOCK_ELEMENTS = QC_MAX_GROUP,
    /* Seeded inputs repeat a pool. Its length is a prime number of blocks, so that a chunk in the
     * wrong place still has the wrong values. */
    POOL_BLOCKS = 251,
    POOL_ELEMENTS = POOL_BLOCKS * BLOCK_ELEMENTS,
};

/* Room for a block in any encoding. */
typedef struct block {
    float data[BLOCK_ELEMENTS];
    float scales[BLOCK_ELEMENTS / QC_MIN_GROUP];
} block;

static inline tensor block_tensor(block *b) {
    return (tensor){(uint8_t *)b->data, (uint8_t *)b->scales};
}

typedef struct inputs {
    uint64_t seed;
    const rank_files *files;
    case_values values;
    float *pools[VALUES_FILES]; /* drawn when first needed */
} inputs;

void inputs_select(inputs *from, case_values values);
void inputs_free(inputs *from);

/* After how many elements the values repeat: a multiple of the block. */
size_t inputs_period(const inputs *from);

/* The block of one source that starts at element `first`, and its length. */
size_t inputs_block(const inputs *from, const operands *o, int source, size_t first, tensor to);

void inputs_fill(const inputs *from, const operands *o, int source, tensor to);

/* The first element of any rank that is finite in the files but not in a float type, plus one. 0
 * if there is none. */
size_t first_overflow(const rank_files *files, qc_type type);

#endif
