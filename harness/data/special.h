/* Makes inputs with the values that ordinary data lacks: rounding ties, zeros, subnormals, the
 * largest numbers, infinities, NaNs and every code. */
#ifndef HARNESS_DATA_SPECIAL_H
#define HARNESS_DATA_SPECIAL_H

#include "cases/operands.h"

/* Fills one input. `may_overflow` allows numbers whose products or sums can overflow, which makes
 * the answer depend on the order of the operations by more than any tolerance. */
void fill_special(const operands *o, uint64_t *random, bool may_overflow, tensor to);

#endif
