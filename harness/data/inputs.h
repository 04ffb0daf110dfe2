/* Provides the input values of cases: seeded random numbers, or the tensors of --data. Inputs are
 * made in blocks of BLOCK_ELEMENTS. Any rank can make any block of any rank's input, so each can
 * verify its output without hearing from the others. */
#ifndef HARNESS_DATA_INPUTS_H
#define HARNESS_DATA_INPUTS_H

#include "cases/operands.h"
#include "data/rank_files.h"

enum {
    BLOCK_ELEMENTS = QC_MAX_GROUP,
    /* A random input cycles through a pool of random values. The pool is a prime number of blocks
     * long, so that a chunk written to the wrong offset does not happen to hold the right
     * values. */
    POOL_BLOCKS = 251,
    POOL_ELEMENTS = POOL_BLOCKS * BLOCK_ELEMENTS,
};

/* Room for a block in any encoding. */
typedef struct block {
    float data[2 * BLOCK_ELEMENTS]; /* an fp64 or int64 element takes two floats */
    float scales[BLOCK_ELEMENTS / QC_MIN_GROUP];
} block;

static inline tensor block_tensor(block *b) {
    return (tensor){(uint8_t *)b->data, (uint8_t *)b->scales};
}

typedef struct inputs {
    uint64_t seed;
    const rank_files *files;
    case_values values;
    size_t pool_elements; /* must be a prime number of blocks; 0 means POOL_ELEMENTS */
    /* An extra offset into the pool. Changing it gives new inputs without drawing a new pool. */
    size_t skew;
    float *pools[VALUES_FILES]; /* one pool for each distribution, drawn when first needed */
} inputs;

void inputs_select(inputs *from, case_values values);
void inputs_free(inputs *from);

/* Returns after how many elements the values repeat, which is a multiple of BLOCK_ELEMENTS. The
 * tensors of --data do not repeat, so for them the result exceeds their length. */
size_t inputs_period(const inputs *from);

/* Writes the block of input `source` that starts at element `first`, and returns its length. */
size_t inputs_block(const inputs *from, const operands *o, int source, size_t first, tensor to);

/* fill_by_blocks() fills a whole tensor in `encoding`, calling `make` to write each block. Once the
 * inputs start to repeat, it copies earlier blocks instead. */
typedef size_t block_fn(const inputs *from, const operands *o, int source, size_t first, tensor to);
void fill_by_blocks(block_fn *make, qc_encoding encoding, const inputs *from, const operands *o,
                    int source, tensor to);

void inputs_fill(const inputs *from, const operands *o, int source, tensor to);

/* Finds the first element, of any rank, that is finite in the files but overflows the float type
 * `type`. Returns its index plus one, or 0 if there is none. */
size_t first_overflow(const rank_files *files, qc_type type);

/* Fills one input with values that ordinary data lacks, such as rounding ties, subnormals and NaNs.
 * `may_overflow` adds numbers so large that their products or sums can overflow. The result then
 * depends on the order of the operations, by more than any tolerance could allow. */
void fill_special(const operands *o, uint64_t *random, bool may_overflow, tensor to);

#endif
